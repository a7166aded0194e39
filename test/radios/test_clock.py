import numpy as np
import pytest
from radios.builders import decode, esp32, intel, nexmon, noise, pcap

from csi2pc_model.csi.packet import Packet
from csi2pc_model.radios.clock import HostClock

MS = 1_000_000


def steps_ms(packets):
    return (np.diff([packet.stamp_ns for packet in packets]) / MS).tolist()


def logged(times_us):
    return decode(*(esp32(time_us=time) for time in times_us))[0]


@pytest.mark.parametrize("record", [lambda time: esp32(time_us=time), lambda time: intel(noise(1, 1, 30), time)])
def test_the_counter_crosses_2_to_the_32_and_then_the_radio_reboots(record):
    times = [2**32 - 15_000, 2**32 - 5000, 5000, 15_000, 600_000_000, 300_000, 310_000]
    packets, _ = decode(b"".join(map(record, times)))
    assert steps_ms(packets) == [10, 10, 10, 599_985, 100, 10]
    assert [packet.device_time_ns // 1000 for packet in packets[2::3]] == [2**32 + 5000, 300_000]


def test_a_counter_printed_with_a_sign_runs_on():
    assert steps_ms(logged([2**31 - 5000, 5000 - 2**31, 15_000 - 2**31])) == [10, 10]


def test_one_damaged_reading_does_not_move_the_rest():
    first, *_, last = logged([90_000_000, 9_001_000, 90_020_000, 90_500_000])
    assert last.stamp_ns - first.stamp_ns == 500 * MS


def test_stamps_rise_even_if_the_counter_repeats():
    assert steps_ms(logged([4, 4, 4, 1004])) == [0.001, 0.001, 0.998]


def test_a_long_pause_in_a_pcap_is_kept():
    assert steps_ms(decode(pcap([nexmon(noise(64))] * 2, step_s=7200))[0]) == [7_200_000]


def arrive(clock, radio_ns, now_ns):
    packet = Packet(np.ones((1, 1, 1), np.complex64), np.ones(1, np.int16), radio_ns, device_time_ns=radio_ns)
    return clock.restamp([packet], now_ns)[0].stamp_ns


@pytest.mark.parametrize("drift", [-100e-6, 100e-6])
def test_host_stamps_ignore_jitter_and_follow_drift(drift):
    clock, true = HostClock(), 10**18 + np.arange(6000) * 10 * MS
    delays = np.random.default_rng(0).exponential(8 * MS, len(true)).astype(int)
    arrivals = np.maximum.accumulate(true + delays).tolist()
    radio = ((true - true[0] + MS) * (1 + drift)).astype(int).tolist()
    stamps = np.array([arrive(clock, *pair) for pair in zip(radio, arrivals, strict=True)])
    assert abs(stamps - true)[100:].max() < 2 * MS
    assert (np.diff(stamps) > 0).all() and (stamps <= arrivals).all()


@pytest.mark.parametrize(
    ("radio_ms", "host_ms"),
    [(5, 9300), (5010, 1000), (5010, 60_000), (5000, 9010)],
    ids=["reboot", "back", "on", "stuck"],
)
def test_host_stamps_recover_at_once_when_either_clock_jumps(radio_ms, host_ms):
    clock = HostClock()
    arrive(clock, 5000 * MS, 9000 * MS)
    assert arrive(clock, radio_ms * MS, host_ms * MS) == host_ms * MS
