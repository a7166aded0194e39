import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from radios import builders as build
from radios.builders import MAC, OTHER_MAC, decode, facts, noise, span


@pytest.mark.parametrize("shape", [(1, 1, 56), (3, 2, 56), (2, 3, 114), (3, 3, 114)])
def test_atheros_values_and_antennas(shape):
    values = noise(*shape, most=512)
    [packet], skipped = decode(build.atheros(values, time_us=77))
    assert_array_equal(packet.values, values)
    assert packet.tones.tolist() == (span(1, 28) if shape[2] == 56 else span(2, 58))
    assert (packet.transmitter, packet.centre_hz, packet.rssi_dbm, packet.device_time_ns) == (MAC, 2437e6, -45, 77_000)
    assert not skipped


def test_one_atheros_log_in_both_byte_orders_with_and_without_a_flag_byte():
    def log(flag, order):
        return decode(flag + b"".join(build.atheros(noise(3, 2, 56, seed=time), time, order) for time in range(1, 5)))

    expected, _ = log(b"", "<")
    assert len(expected) == 4
    for packets, skipped in (log(b"\0", "<"), log(b"", ">"), log(b"\xff", ">")):
        assert facts(packets) == facts(expected)
        assert not skipped


def test_an_atheros_record_without_csi_is_skipped_not_repeated():
    first, second = noise(2, 3, 1, 56)
    empty = build.atheros(payload=bytes(1924))
    packets, skipped = decode(empty + build.atheros(first) + empty + build.atheros(second))
    assert_array_equal([packet.values for packet in packets], [first, second])
    assert skipped == {"record without CSI": 2}


def test_an_acknowledgement_names_no_transmitter():
    packets, _ = decode(build.atheros(noise(1, 1, 56), payload=b"\xd4" + bytes(range(1, 14))) * 2)
    assert [packet.transmitter for packet in packets] == ["", ""]


@pytest.mark.parametrize(("antennas", "chains"), [((0, 1, 2), [0, 1, 2]), ((1, 2, 0), [2, 0, 1]), ((2, 0), [1, 0])])
def test_intel_chains_are_put_in_antenna_order(antennas, chains):
    values = noise(len(antennas), 2, 30, most=128)
    [packet], _ = decode(build.intel(values, antennas=antennas))
    assert_array_equal(packet.values, values[chains])
    assert packet.rssi_dbm == pytest.approx(40 - 44 - 30)


def test_intel_tones_follow_the_width():
    (narrow, wide), _ = decode(build.intel(noise(1, 1, 30)) + build.intel(noise(1, 1, 30), rate=0x901))
    assert narrow.tones.tolist() == [*range(-28, -1, 2), -1, *range(1, 28, 2), 28]
    assert (wide.tones.tolist(), wide.bandwidth_hz) == (list(range(-58, 59, 4)), 40e6)


def test_intel_takes_the_transmitter_from_the_frame_logged_before():
    csi = build.intel(noise(3, 1, 30))
    packets, skipped = decode(build.intel_frame(MAC) + csi + csi + build.intel_frame(OTHER_MAC), csi)
    assert [packet.transmitter for packet in packets] == [MAC, "", OTHER_MAC]
    assert not skipped


@pytest.mark.parametrize(
    ("tones", "high_efficiency", "pilots"),
    [(span(1, 26), False, {7, 21}), (span(2, 122), False, {11, 39, 75, 103}), (span(2, 122), True, {22, 48, 90, 116})],
)
def test_feitcsi_leaves_out_the_pilots(tones, high_efficiency, pilots):
    values, kept = noise(2, 2, len(tones), most=30_000), [abs(tone) not in pilots for tone in tones]
    [packet], _ = decode(build.feitcsi(values, high_efficiency=high_efficiency, wall_us=1_700_000_000_000_000))
    assert_array_equal(packet.values, values[..., kept])
    assert_array_equal(packet.tones, np.array(tones)[kept])
    assert (packet.transmitter, packet.rssi_dbm, packet.stamp_ns) == (MAC, -44, 1_700_000_000 * 10**9)


@pytest.mark.parametrize(("tones", "padding", "high_efficiency"), [(484, 14, False), (1992, 28, True)])
def test_the_padding_in_the_middle_of_160_mhz_is_dropped(tones, padding, high_efficiency):
    values = noise(2, 1, tones)
    padded = np.insert(values, [tones // 2] * padding, 0, axis=2)
    (plain, mended), _ = decode(*(build.feitcsi(each, high_efficiency=high_efficiency) for each in (values, padded)))
    assert_array_equal(mended.values, plain.values)


def test_an_unknown_number_of_tones_is_named():
    assert decode(build.feitcsi(noise(1, 1, 100))) == ([], {"100 tones, which fit no 802.11a/n/ac/ax layout": 1})


@pytest.mark.parametrize(("version", "basic"), [(1, 1), (2, 2), (3, 3), (4, 4), (5, 5), (6, 6), (7, 6)])
def test_every_version_of_picoscenes(version, basic):
    values = noise(3, 2, 56)
    [packet], _ = decode(build.picoscenes(0x9300, values.shape, build.atheros_csi(values), 9, version, basic))
    assert_array_equal(packet.values, values)
    assert (packet.transmitter, packet.centre_hz, packet.rssi_dbm, packet.device_time_ns) == (MAC, 5.2e9, -50, 9000)
    assert packet.stamp_ns == (1_700_000_000 * 10**9 if basic >= 4 else 9000)


def test_picoscenes_with_intel_cards():
    old, new = noise(2, 1, 30), noise(2, 1, 52)
    (first, second), _ = decode(
        build.picoscenes(0x5300, old.shape, build.intel_csi(old), antennas=0b0001),
        build.picoscenes(0x2100, new.shape, build.int16_pairs(new), offset=32),
    )
    assert_array_equal(first.values, old[::-1])
    data_tones = [abs(tone) not in (7, 21) for tone in span(1, 26)]
    assert_array_equal(second.values, (new.imag + 1j * new.real)[..., data_tones])
    assert second.tones[[0, -1]].tolist() == [6, 58]


@pytest.mark.parametrize(("version", "kind", "dtype"), [(2, b"CD\x40", "<c16"), (7, b"CF\x20", "<c8")])
def test_picoscenes_with_a_software_radio(version, kind, dtype):
    values, tones = noise(2, 3, 52), np.array(span(1, 26), "<i2").tobytes()
    matrix = b"BBv2" + struct.pack("<B4Q", 4, 52, 3, 2, 1) + kind + b"C" + values.astype(dtype).tobytes()
    csi, after = (matrix, tones + bytes(2)) if version == 7 else (tones + matrix, b"")
    [packet], _ = decode(build.picoscenes(0x1234, values.shape, csi, version=version, after=after))
    assert_array_equal(packet.values, values)
    assert packet.tones.tolist() == span(1, 26)


@pytest.mark.parametrize(("firmware_us", "record_us"), [(0, 7000), (7000, 0)])
def test_picoscenes_takes_whichever_time_is_not_left_at_zero(firmware_us, record_us):
    csi = build.int16_pairs(noise(52))
    [packet], _ = decode(build.picoscenes(0x2000, (1, 1, 52), csi, record_us, firmware_us=firmware_us))
    assert packet.device_time_ns == 7_000_000


def test_intel_lengths_in_either_byte_order_give_the_same_packets():
    assert facts(decode(build.STREAMS["intel5300 little-endian"])[0]) == facts(decode(build.STREAMS["intel5300"])[0])


def test_a_newer_picoscenes_is_refused_not_misread():
    packets, skipped = decode(build.picoscenes(0x2000, (1, 1, 56), bytes(224), version=8))
    assert not packets
    assert "newer than" in next(iter(skipped))


def test_mixed_shapes_keep_their_order():
    packets, _ = decode(build.STREAMS["atheros"])
    assert [len(packet.values) for packet in packets] == [1, 2] * 3
    assert [packet.stamp_ns // 1000 for packet in packets] == list(range(1000, 60_000, 10_000))
    assert facts(packets) == facts([decode(record)[0][0] for record in build.RECORDS["atheros"][1]])
