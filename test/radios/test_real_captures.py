"""Real files, checked by what physics and their own headers say."""

import struct
from collections import Counter

import dpkt
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from radios.builders import decode, facts, pcap

from csi2pc_model import read_csi
from csi2pc_model.radios.capture import capture_format, read_capture

CAPTURES = {  # packets, skipped records, and the first packet's shape
    "atheros/big_endian.dat": (16, 0, (3, 2, 56)),
    "atheros/ht20_3x2.dat": (401, 0, (3, 2, 56)),
    "atheros/ht40_2x2.dat": (253, 1, (2, 2, 114)),
    "esp32/esp_csi_384.csv": (167, 0, (1, 1, 114)),
    "esp32/tool_cut_line.csv": (833, 1, (1, 1, 51)),
    "esp32/tool_no_header.csv": (13, 0, (1, 1, 52)),
    "feitcsi/he20.csi": (28, 0, (2, 1, 234)),
    "feitcsi/ht40.csi": (34, 0, (2, 1, 108)),
    "feitcsi/vht80.csi": (40, 0, (2, 1, 234)),
    "intel5300/3x2.dat": (540, 0, (3, 2, 30)),
    "intel5300/mixed_antennas.dat": (1377, 0, (3, 1, 30)),
    "intel5300/mixed_streams.dat": (29, 0, (3, 1, 30)),
    "nexmon/bcm4339.pcap": (334, 0, (1, 3, 52)),
    "nexmon/bcm43455c0_40mhz.pcap": (81, 0, (1, 1, 54)),
    "nexmon/bcm43455c0_80mhz.pcap": (566, 0, (1, 1, 104)),
    "nexmon/bcm4358.pcap": (1, 0, (2, 2, 241)),
    "nexmon/bcm4366c0.pcap": (293, 0, (1, 1, 52)),
    "picoscenes/ax200.csi": (885, 0, (2, 1, 52)),
    "picoscenes/qca9300.csi": (1000, 0, (3, 1, 56)),
}


@pytest.fixture
def captures(shared):
    return shared / "captures"


def power(path):
    return np.mean([abs(packet.values) ** 2 for packet in read_capture(path)], axis=0)


@pytest.mark.parametrize("name", CAPTURES)
def test_every_capture_reads_as_a_smooth_channel(name, captures):
    """Echoes in a room are short, so neighbouring tones are alike. A wrong order, bit offset or guard breaks that."""
    skipped = Counter()
    packets = list(read_capture(captures / name, skipped=skipped))
    assert (len(packets), skipped.total(), packets[0].values.shape) == CAPTURES[name]
    assert capture_format(captures / name) == name.split("/")[0]
    assert facts(read_csi(captures / name)) == facts(packets)
    likeness = [
        abs(np.sum(p.values[..., 1:] * p.values[..., :-1].conj(), axis=2)).sum() / np.sum(abs(p.values) ** 2)
        for p in packets
    ]
    assert np.median(likeness) > 0.85
    data = (captures / name).read_bytes()
    assert facts(decode(*(data[at : at + 9973] for at in range(0, len(data), 9973)))[0]) == facts(packets)


def test_atheros_antennas_rank_as_their_rssi_does(captures):
    antennas = power(captures / "atheros/ht20_3x2.dat").mean(axis=(1, 2))  # RSSI is 38, 52 and 35
    assert 10 * np.log10(antennas) == pytest.approx([43.5, 45.8, 43.5], abs=0.3)


def test_a_single_stream_frame_leaves_the_second_atheros_stream_empty(captures):
    chains = power(captures / "atheros/ht40_2x2.dat").mean(axis=2)
    assert chains[:, 0].min() > 100 * chains[:, 1].max()


def test_intel_antennas_stay_put_when_the_permutation_changes(captures):
    data, at, antenna_rssi = (captures / "intel5300/mixed_antennas.dat").read_bytes(), 0, []
    while at < len(data):
        antenna_rssi.append(list(data[at + 13 : at + 16]))
        at += 2 + struct.unpack_from(">H", data, at)[0]
    pairs = zip(read_capture(captures / "intel5300/mixed_antennas.dat"), antenna_rssi, strict=True)
    agree = [
        (abs(packet.values[1]).sum() > abs(packet.values[2]).sum()) == (rssi[1] > rssi[2])
        for packet, rssi in pairs
        if len(packet.values) == 3 and abs(rssi[1] - rssi[2]) >= 2
    ]
    assert len(agree) > 200 and np.mean(agree) > 0.9


def test_20_mhz_beacons_fill_only_their_part_of_an_80_mhz_channel(captures):
    [(tones, bandwidth_hz)] = {
        (p.stream.tones, p.bandwidth_hz) for p in read_capture(captures / "nexmon/bcm4366c0.pcap")
    }
    assert tones == tuple(tone for tone in range(-122, -69) if tone != -96)  # 26 each side of channel 100
    assert bandwidth_hz == 20e6


@pytest.mark.parametrize("name", ["feitcsi/he20.csi", "feitcsi/ht40.csi", "feitcsi/vht80.csi", "picoscenes/ax200.csi"])
def test_no_empty_pilot_is_kept(name, captures):
    assert all(packet.values.any(axis=(0, 1)).all() for packet in read_capture(captures / name))


def test_nexmon_agrees_with_dpkt_and_reads_alike_as_pcapng(captures):
    with (path := captures / "nexmon/bcm43455c0_80mhz.pcap").open("rb") as file:
        times, frames = zip(*dpkt.pcap.Reader(file), strict=True)
    datagrams, packets = [dpkt.ethernet.Ethernet(frame).data.data.data for frame in frames], list(read_capture(path))
    for packet, datagram, time in zip(packets, datagrams, times, strict=True):
        real, imaginary = np.frombuffer(datagram, "<i2", 512, 18).reshape(256, 2).T
        assert_array_equal(packet.values[0, 0], (real + 1j * imaginary)[packet.tones])
        assert packet.stamp_ns / 1e9 == pytest.approx(time, abs=2e-6)
    assert facts(decode(pcap(datagrams, dpkt.pcapng.Writer))[0], timed=False) == facts(packets, timed=False)


def test_an_ax200_keeps_time_though_its_records_often_say_zero(captures):
    steps_s = np.diff([packet.stamp_ns for packet in read_capture(captures / "picoscenes/ax200.csi")]) / 1e9
    assert steps_s.min() > 1e-5 and steps_s.max() < 0.1
