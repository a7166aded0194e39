"""The headers of Nexmon's forks, and the kinds of frame that one capture mixes."""

import struct
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from radios.builders import MAC, decode, int16_pairs, mac_bytes, nexmon, noise, pcap, pcap_of_frames, span, udp_packet

from csi2pc_model.radios.capture import read_capture


def test_ubilocates_chains_and_frame_count():
    magnitudes = np.arange(1, 17).reshape(4, 4, 1) * np.ones(128, int)
    datagrams = [
        struct.pack("<HBB6s4H", 0x1111, 15, 15, mac_bytes(MAC), 0, 4 * core + stream, 0xD89F, count)
        + (magnitudes[core, stream] << 18).astype("<u4").tobytes()  # a real part, with exponent 0
        + bytes(128)
        for count in (0, 1, 3, 101, 106)  # some of these are numbers of chips
        for core in range(4)
        for stream in range(4)
    ]
    packets, skipped = decode(pcap(datagrams))
    assert_array_equal([packet.values for packet in packets], [magnitudes[..., :113]] * 5)
    assert np.isnan(packets[0].rssi_dbm) and packets[0].centre_hz == 5795e6 and not skipped


@pytest.mark.parametrize("transmitter", [MAC, "02:00:00:00:24:12", "02:00:00:00:26:d8"])  # two end like a chanspec
@pytest.mark.parametrize("extra", [0, 4])
def test_the_header_of_the_plus_branches(transmitter, extra):
    values = noise(128)
    addresses = b"\xff" * 6 + mac_bytes(transmitter) + bytes(6)
    header = b"\x11" * 4 + addresses + struct.pack("<HHh10x3H", 0x88, 16, -61, 0, 0xD826, 0x65)
    [packet], _ = decode(pcap([header + int16_pairs(values) + bytes(extra)]))
    assert_array_equal(packet.values[0, 0], values[packet.tones])
    assert (packet.transmitter, packet.rssi_dbm, packet.centre_hz, len(packet.tones)) == (transmitter, -61, 5190e6, 113)


@pytest.mark.parametrize(("width", "bins", "sent"), [(1, 64, 64), (1, 64, 255), (2, 128, 255), (3, 256, 255)])
def test_the_header_of_2018(width, bins, sent):
    values = noise(256)
    datagram = b"\x11" * 4 + mac_bytes(MAC) + struct.pack("<I", 0x02000000 | width << 16) + int16_pairs(values[:sent])
    packets, _ = decode(pcap([datagram] * 2))
    assert_array_equal([packet.values[0, 0] for packet in packets], [values[:bins][packets[0].tones]] * 2)
    assert (packets[0].transmitter, packets[0].bandwidth_hz) == (MAC, bins * 312_500)


def test_a_header_of_another_length_is_refused_not_misread():
    usual = nexmon(noise(64))
    packets, skipped = decode(pcap([usual[:18] + bytes(52) + usual[18:]]))
    assert not packets
    assert skipped == {"Nexmon datagram whose header and size fit no known firmware": 1}


def frame(bins, tones, noise_db=-30, fade_db=0, seed=0):
    """A channel of two echoes on `tones`, over noise. Below tone 0 it is weaker by `fade_db`."""
    tones = np.array(tones)
    values = noise(bins, seed=seed) * (3000 / 80) * 10 ** (noise_db / 20)
    channel = 3000 * np.exp(0.2j * tones) + 900 * np.exp(-0.1j * tones)
    values[tones] += channel * np.where(tones < 0, 10 ** (-fade_db / 20), 1)
    return values.round()


def around(*centres, tones):
    return [centre + tone for centre in centres for tone in tones]


LEGACY, HT20, HT40 = span(1, 26), span(1, 28), span(2, 58)


@pytest.mark.parametrize("noise_db", [-40, -17])
@pytest.mark.parametrize(
    ("bins", "kinds"),
    [
        (64, [(HT20, 20), (LEGACY, 20)]),
        (128, [(HT40, 40), (around(-32, 32, tones=LEGACY), 40), (around(32, tones=HT20), 20)]),
        (
            256,
            [
                (span(2, 122), 80),
                (around(-96, -32, 32, 96, tones=LEGACY), 80),
                (around(64, tones=HT40), 40),
                (around(-96, -32, tones=LEGACY), 40),
                (around(-32, tones=HT20), 20),
                (around(96, tones=LEGACY), 20),
            ],
        ),
    ],
)
def test_each_kind_of_frame_keeps_only_its_own_tones(bins, kinds, noise_db):
    frames = [frame(bins, tones, noise_db, seed=seed) for seed, (tones, _) in enumerate(kinds * 3)]
    packets, _ = decode(pcap(map(nexmon, frames)))
    reported = {64: set(HT20) - {28}, 128: set(HT40) - {2}, 256: set(span(2, 122)) - {2}}[bins]
    for packet, values, (tones, megahertz) in zip(packets, frames, kinds * 3, strict=True):
        assert packet.tones.tolist() == sorted(reported.intersection(tones))
        assert packet.bandwidth_hz == megahertz * 1e6
        assert_array_equal(packet.values[0, 0], values[packet.tones])


def test_a_faded_half_of_the_channel_is_not_taken_for_noise():
    [packet], _ = decode(pcap([nexmon(frame(128, HT40, fade_db=17))]))
    assert len(packet.tones) == 113


def test_junk_where_a_legacy_frame_has_no_tones_is_left_out():
    values = frame(64, LEGACY)
    values[[27, -27]] = 30_000
    assert decode(pcap([nexmon(values)]))[0][0].tones.tolist() == LEGACY


def test_a_status_word_that_leaks_into_tone_minus_28_does_not_come_out():
    clean, leaky = frame(64, HT20), frame(64, HT20)
    clean[35] = leaky[35] = leaky[36] = 5000 - 2000j
    packets, _ = decode(pcap([nexmon(clean), nexmon(leaky)]))
    assert [packet.tones[0] for packet in packets] == [-28, -27]
    assert_array_equal(packets[1].values, packets[0].values[..., 1:])


@pytest.mark.parametrize("step_s", [-3600, 10**8])
def test_a_host_clock_that_is_set_back_or_by_years_is_told(step_s, tmp_path):
    frames = [udp_packet(nexmon(noise(64)))] * 5
    data = bytearray(pcap_of_frames(frames))
    for index in (3, 4):
        struct.pack_into("<I", data, 24 + index * (16 + len(frames[0])), 1_600_000_000 + step_s)
    (path := tmp_path / "set.pcap").write_bytes(data)
    notices = set()
    packets = list(read_capture(path, skipped=Counter(), notices=notices))
    assert packets[-1].stamp_ns - packets[0].stamp_ns < 10**9
    assert "host's clock is set" in notices.pop()
