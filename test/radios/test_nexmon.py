import struct
from functools import partial
from types import SimpleNamespace

import dpkt
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from radios.builders import MAC, OTHER_MAC, decode, facts, mac_bytes, nexmon, noise, pcap, span, udp_packet

from csi2pc_model.errors import InputError
from csi2pc_model.radios.capture import read_capture
from csi2pc_model.radios.options import Options
from csi2pc_model.radios.wiros import wifi_packet


def by_tone(packet):
    return dict(zip(packet.tones.tolist(), packet.values[0, 0].tolist(), strict=True))


def test_bins_are_in_fft_order_with_the_real_part_first():
    bins = np.zeros(64, complex)
    bins[1], bins[63] = 3 + 4j, 5 - 6j
    [packet], _ = decode(pcap([nexmon(bins)]))
    assert {tone: value for tone, value in by_tone(packet).items() if value} == {1: 3 + 4j, -1: 5 - 6j}
    assert (packet.transmitter, packet.centre_hz, packet.bandwidth_hz, packet.rssi_dbm) == (MAC, 5180e6, 20e6, -50)
    assert packet.stamp_ns == 1_600_000_000 * 10**9


@pytest.mark.parametrize(
    ("count", "junk", "tones"),
    [
        (64, [0, *range(28, 36)], span(1, 28)[:-1]),
        (128, [0, 1, 2, *range(59, 70), 127], [tone for tone in span(2, 58) if tone != 2]),
        (256, [0, 1, 2, *range(123, 134), 255], [tone for tone in span(2, 122) if tone != 2]),
    ],
)
def test_junk_in_guards_and_status_bins_changes_nothing(count, junk, tones):
    clean = noise(count)
    poisoned = clean.copy()
    poisoned[junk] = 30_000
    packets, _ = decode(pcap([nexmon(poisoned)]))
    assert facts(packets) == facts(decode(pcap([nexmon(clean)]))[0])
    assert by_tone(packets[0]) == {tone: clean[tone] for tone in tones}


def float_words(values, exponents, exponent_bits, magnitude_bits):
    def part(number):
        return abs(int(number)) | int(number < 0) << magnitude_bits

    return [
        (part(value.real) << magnitude_bits + 1 | part(value.imag)) << exponent_bits | int(power) % 2**exponent_bits
        for value, power in zip(values, exponents, strict=True)
    ]


@pytest.mark.parametrize(
    ("chip", "exponent_bits", "magnitude_bits"), [(3, 5, 8), (0xDEAD, 5, 8), (0x6A, 6, 11), (9, 6, 11)]
)
def test_packed_floats(chip, exponent_bits, magnitude_bits):
    values, exponents = noise(128, most=2**magnitude_bits), np.arange(128) % 2**exponent_bits - 2 ** (exponent_bits - 1)
    [packet], _ = decode(pcap([nexmon(float_words(values, exponents, exponent_bits, magnitude_bits), chip=chip)]))
    assert_array_equal(packet.values[0, 0], (values * 2.0**exponents)[packet.tones])


def test_an_unknown_chip_is_told_from_its_values_or_the_option_is_named(tmp_path):
    values = noise(64)
    [packet], _ = decode(pcap([nexmon(values, chip=9)]))
    assert_array_equal(packet.values[0, 0], values[packet.tones])

    (path := tmp_path / "odd").write_bytes(pcap([nexmon(float_words(values, [0] * 64, 5, 8), chip=9)]))
    with pytest.raises(InputError, match=r"name the chip$") as refusal:
        list(read_capture(path))
    assert refusal.value.option == "chip"
    [packet] = read_capture(path, Options(chip="4358"))
    assert_array_equal(packet.values[0, 0], values[packet.tones])


@pytest.mark.parametrize("high_byte", [False, True])
def test_cores_and_streams_make_one_packet(high_byte):
    values = noise(3, 4, 2, 64)
    datagrams = [
        nexmon(frame[core, stream], core, stream, high_byte=high_byte)
        for frame in values
        for stream in range(2)
        for core in (3, 0, 1, 2)
    ]
    packets, _ = decode(pcap(datagrams))
    assert_array_equal([packet.values for packet in packets], values[..., packets[0].tones])


def test_a_lost_datagram_leaves_its_chain_empty_and_borrows_from_no_other_frame():
    chains = [(0, 0, 1), (0, 1, 1), (1, 0, 1), (1, 1, 2)]
    (first, second), _ = decode(pcap([nexmon(noise(64), *chain) for chain in chains]))
    assert first.values.any(axis=2).tolist() == [[True, True], [True, False]]
    assert second.values.shape == (1, 1, 55)


def test_100_frames_with_one_sequence_number_give_100_packets():
    assert len(decode(pcap([nexmon(noise(64, seed=seed)) for seed in range(100)]))[0]) == 100


def test_a_filter_keeps_one_transmitter_and_lists_those_heard_if_it_keeps_none(tmp_path):
    (path := tmp_path / "two").write_bytes(pcap([nexmon(noise(64), mac=mac) for mac in [MAC, OTHER_MAC] * 5]))
    assert [packet.transmitter for packet in read_capture(path)] == [MAC, OTHER_MAC] * 5
    assert [packet.transmitter for packet in read_capture(path, Options(transmitter=MAC))] == [MAC] * 5
    with pytest.raises(InputError, match=f"heard {MAC}, {OTHER_MAC}"):
        list(read_capture(path, Options(transmitter="AA:00:00:00:00:00")))


def test_other_traffic_extra_bytes_and_short_datagrams():
    whole = nexmon(noise(256))
    packets, skipped = decode(pcap([whole, b"a DNS query, say" * 3, whole + bytes(4), whole[:274], whole]))
    assert len(packets) == 3
    assert skipped == {"packet of other network traffic": 1, "record cut short": 1}


DATAGRAMS = [nexmon(noise(64, seed=seed)) for seed in range(4)]


def big_endian_pcap():
    records = [udp_packet(datagram) for datagram in DATAGRAMS]
    heads = [
        struct.pack(">4I", 1_600_000_000, 250_000 * index, len(each), len(each)) for index, each in enumerate(records)
    ]
    return struct.pack(">IHH8xII", 0xA1B2C3D4, 2, 4, 65535, 1) + b"".join(map(bytes.__add__, heads, records))


def nanosecond_pcapng():
    def block(kind, body):
        return struct.pack("<II", kind, 12 + len(body)) + body + struct.pack("<I", 12 + len(body))

    file = block(0x0A0D0D0A, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1)) + block(1, struct.pack("<HHI", 1, 0, 0))
    file += block(1, struct.pack("<HHI HH5s3x HHB3x I", 1, 0, 0, 2, 5, b"wlan0", 9, 1, 9, 0))
    for index, each in enumerate(map(udp_packet, DATAGRAMS)):
        time = divmod(1_600_000_000 * 10**9 + index * 250_000_000, 2**32)
        file += block(6, struct.pack("<5I", 1, *time, len(each), len(each)) + each + bytes(-len(each) % 4))
    return file + block(5, bytes(36))


@pytest.mark.parametrize(
    "container",
    [
        big_endian_pcap,
        nanosecond_pcapng,
        partial(pcap, DATAGRAMS, dpkt.pcapng.Writer, 0.25),
        partial(pcap, DATAGRAMS, partial(dpkt.pcap.Writer, nano=True), 0.25),
        partial(pcap, DATAGRAMS, partial(dpkt.pcap.Writer, linktype=113), 0.25, link=bytes(14) + b"\x08\0"),
        partial(pcap, DATAGRAMS, partial(dpkt.pcap.Writer, linktype=276), 0.25, link=b"\x08\0" + bytes(18)),
        lambda: b"tcpdump: listening on wlan0\n" + pcap(DATAGRAMS, step_s=0.25),
    ],
)
def test_every_container_gives_the_same_packets(container):
    packets, skipped = decode(container())
    assert facts(packets) == facts(decode(pcap(DATAGRAMS, step_s=0.25))[0])
    assert len(packets) == 4
    assert not skipped


def wifi_message(values, **changes):
    """`values` is (receive, transmit, FFT bin), laid out as WiROS's publisher does."""
    flat = np.fft.fftshift(values, axes=2).transpose(1, 0, 2).ravel()
    header = SimpleNamespace(stamp=SimpleNamespace(sec=5, nanosec=7), frame_id="")
    fields = {"txmac": list(mac_bytes(MAC)), "chan": 36, "n_sub": 64, "n_rows": 4, "n_cols": 4, "rssi": -50}
    return SimpleNamespace(header=header, csi_real=flat.real, csi_imag=flat.imag, rx_id="router", **fields | changes)


def test_wiros_gives_what_the_routers_own_datagrams_give():
    values = noise(4, 4, 64)
    values[:, 2:] = 0
    [direct], _ = decode(pcap([nexmon(values[core, stream], core, stream) for core in range(4) for stream in range(2)]))
    packet = wifi_packet(wifi_message(values))
    assert facts([packet]) == facts([direct._replace(stamp_ns=5_000_000_007, receiver="router")])


def test_a_wiros_message_whose_sizes_disagree_is_refused():
    with pytest.raises(InputError, match="1024 values for 4 x 4 x 128"):
        wifi_packet(wifi_message(noise(4, 4, 64), n_sub=128))
