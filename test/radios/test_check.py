import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from radios.builders import MAC, OTHER_MAC, span

from csi2pc_model.cli.terminal import with_option
from csi2pc_model.csi.packet import Packet
from csi2pc_model.radios.check import SignalCheck
from csi2pc_model.radios.waterfall import Waterfall

TONES = np.array(span(1, 28), np.int16)


def stream(count=300, rate_hz=100, **fields):
    values = np.exp(1j * np.random.default_rng(0).uniform(0, 6, (count, 3, 1, 56))).astype(np.complex64)
    return [Packet(each, TONES, int(index * 1e9 / rate_hz), MAC, **fields) for index, each in enumerate(values)]


def report(packets, skipped=None):
    check = SignalCheck()
    for packet in packets:
        check.add(packet)
    result = check.report(skipped or {})
    json.dumps(result.as_dict(), allow_nan=False)
    assert result.lines()[-1] == f"verdict: {result.verdict}"
    return result


def scaled(packets, scale):
    return [packet._replace(values=packet.values * np.asarray(scale, np.float32)) for packet in packets]


def test_a_steady_stream_is_fit():
    found = report(stream(rssi_dbm=-50))
    [only] = found.streams
    assert found.fit and not found.findings
    assert (only.packets, only.rssi_dbm, only.gaps, only.gain_steps) == (300, -50, 0, 0)
    assert only.rate_hz == pytest.approx(100)


def test_packets_on_another_channel_are_another_stream():
    found = report(stream(200, centre_hz=2.412e9) + stream(100, centre_hz=2.437e9))
    assert [(each.packets, each.centre_hz) for each in found.streams] == [(200, 2.412e9), (100, 2.437e9)]


def test_gaps_and_gain_steps_are_counted_across_batches():
    packets = stream(400)
    [found] = report(packets[:128] + scaled(packets[178:], 2)).streams
    assert (found.gaps, found.longest_gap_s, found.gain_steps) == (1, pytest.approx(0.51), 1)


def test_a_zero_chain_and_dead_tones_are_warned_of():
    scale = np.ones((3, 1, 56))
    scale[1] = scale[..., 0] = 0
    found = report(scaled(stream(), scale))
    assert (found.streams[0].dead_antennas, found.streams[0].dead_tones) == ([(1, 0)], [-28])
    assert found.fit and "dead antennas (rx1-tx0)" in found.verdict


@pytest.mark.parametrize(
    ("packets", "words"),
    [
        ([], "no packets"),
        (stream(3), "too few"),
        (stream(rate_hz=5), "5.0 packets a second"),
        (stream(rate_hz=1e6), "stamps do not advance"),
        (stream()[:50] + stream()[250:], "gaps take 67%"),
        (stream(rate_hz=1e5), "no radio reports 100,000 packets a second"),
        (stream(rssi_dbm=15), "+15 dBm is impossible"),
        (stream(rssi_dbm=-128), "-128 dBm is impossible"),
        ([p._replace(device_time_ns=index % 3 * 10**9) for index, p in enumerate(stream())], "not in order of time"),
        (scaled(stream(), 0), "all zero"),
        (scaled(stream(), np.nan), "not finite"),
        ([packet._replace(values=np.ones((3, 1, 56), np.complex64)) for packet in stream()], "repeat"),
    ],
)
def test_an_unfit_stream_is_told_what_to_do(packets, words):
    found = report(packets)
    assert not found.fit
    assert words in found.verdict and ";" in found.verdict


def test_a_step_of_the_hosts_clock_is_told_from_a_gap_in_the_radios_own_time():
    packets = stream()
    packets[150:] = [packet._replace(stamp_ns=packet.stamp_ns + 3600 * 10**9) for packet in packets[150:]]
    found = report(packets)
    assert found.fit and "clock steps forward (1 x, by 3,600 s" in found.verdict
    assert (found.streams[0].rate_hz, found.streams[0].gaps) == (pytest.approx(100), 0)
    found = report([packet._replace(device_time_ns=packet.stamp_ns) for packet in packets])
    assert not found.fit and (found.streams[0].gaps, found.streams[0].clock_steps) == (1, 0)


def test_streams_are_kept_apart_and_each_receiver_is_judged():
    neighbour = [packet._replace(transmitter=OTHER_MAC) for packet in stream(100, rate_hz=1)]
    found = report(stream() + neighbour, {"record cut short": 90})
    assert found.as_dict()["transmitters"] == {MAC: 300, OTHER_MAC: 100}
    assert found.fit and "75% of the packets" in found.verdict
    assert found.findings[0].option == "transmitter"
    assert replace(found, wording=with_option).verdict.endswith("choose one sender with --transmitter")
    assert "skipped: 90 x record cut short" in found.lines()
    assert "left: 2.0 packets" in report(stream() + stream(20, 2, receiver="left")).verdict


def test_memory_stays_flat_however_many_transmitters_are_heard():
    check, [packet], sizes = SignalCheck(), stream(1), []
    tracemalloc.start()
    for index in range(4096):
        check.add(packet._replace(transmitter=str(index)))
        if index in (1023, 4095):
            sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[1] < 1.1 * sizes[0]
    assert check.report({}).packets == 4096


def test_the_waterfall_shows_the_newest_on_top_and_ignores_gain_and_other_streams():
    def picture(packets):
        waterfall = Waterfall()
        for packet in packets:
            waterfall.add(packet)
        return waterfall.image()

    packets = stream(50)
    packets[-1].values[1] *= 0.1
    image = picture(packets)
    assert (image.shape, image.dtype) == ((300, 168, 3), np.uint8)
    assert image[0, 56:112].sum() < image[0, :56].sum() / 2 and not image[50:].any()
    other = packets[0]._replace(values=np.ones((1, 1, 56), np.complex64))
    assert (picture([*scaled(packets, 8), other]) == image).all()
    assert picture(scaled(packets, np.nan)).shape == image.shape and picture([]).ndim == 3
