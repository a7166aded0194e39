"""The pairing rule, the rate_limiter of predictions, and clocks."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings.builders import MS, NOW

from csi2pc_model.csi.clocks import JumpRemover, JumpWatch, LidarClock
from csi2pc_model.csi.rate_limiter import RateLimiter
from csi2pc_model.dataset.pairing import nearest_packets

S = 1000 * MS


@given(st.lists(st.integers(0, 500), unique=True), st.lists(st.integers(-50, 550)))
def test_a_scan_gets_its_nearest_packet_within_25_ms(packets, scans):
    packets.sort()
    found = nearest_packets(NOW + np.array(packets, int) * MS, NOW + np.array(scans, int) * MS)
    for scan, index in zip(scans, found, strict=True):
        distance, best = min(((abs(stamp - scan), i) for i, stamp in enumerate(packets)), default=(99, -1))
        assert index == (best if distance <= 25 else -1)


def test_the_tolerance_is_exact_to_the_nanosecond():
    assert nearest_packets([NOW], [NOW + 25 * MS, NOW + 25 * MS + 1]).tolist() == [0, -1]


@pytest.mark.parametrize("packet_hz", [10, 30, 70, 100, 1000])
def test_cadence_holds_its_rate_under_jitter(packet_hz):
    jitter = np.random.default_rng(0).uniform(-0.1, 0.1, 60 * packet_hz)
    stamps = ((np.arange(60 * packet_hz) + jitter) * S / packet_hz).astype(int) + NOW
    due = list(filter(RateLimiter(10).due, stamps.tolist()))
    assert 594 <= len(due) <= 601
    assert np.diff(due).min() > 66 * MS


def test_cadence_makes_up_nothing_after_a_gap_and_resumes_after_a_jump():
    def due(*stretches):
        return [stamp // MS for stamp in filter(RateLimiter(10).due, (ms * MS for part in stretches for ms in part))]

    assert due(range(0, 150, 10), range(5000, 5250, 10)) == [0, 100, 5000, 5100, 5200]
    assert due(range(5000, 5150, 10), range(0, 250, 10)) == [5000, 5100, 10, 110, 210]
    assert due(range(5000, 5150, 10), [3000], range(5150, 5250, 10)) == [5000, 5100, 5200]


def test_one_late_packet_is_no_jump():
    watch = JumpWatch()
    assert [watch.jumped(s * S) for s in (5, 6, 1, 7, 2, 3, 4)] == [False] * 5 + [True, False]


def test_receivers_stay_in_step_across_a_jump():
    timeline = JumpRemover()
    placed = [(timeline.packet("a", s * S), timeline.packet("b", s * S)) for s in (7, 8, 9, 0, 1, 2)]
    assert all(a == b for a, b in placed)
    assert placed[4][0] - placed[2][0] > 3 * S
    assert timeline.scan(2 * S) == placed[5][0]


def place_scans(stamp_of, latency_of=lambda _: 40, seconds=6):
    """Each scan's error in ms, or None where the clock would not vouch for it."""
    clock, errors = LidarClock(), []
    events = [(ms + 1, False, ms) for ms in range(0, seconds * 1000 + 3000, 10)]
    events += [(ms + latency_of(ms), True, ms) for ms in range(0, seconds * 1000, 100)]
    for arrival, is_scan, ms in sorted(events):
        if is_scan:
            error = (clock.place(stamp_of(ms), NOW + arrival * MS) - NOW) / MS - ms
            errors.append(error if clock.steady else None)
        else:
            clock.add_packet(NOW + ms * MS, NOW + arrival * MS)
    return errors, clock


def test_a_shared_clock_is_left_alone():
    errors, clock = place_scans(lambda ms: NOW + ms * MS, lambda ms: 100 + ms % 70)
    assert set(errors) == {0} and not clock.notice


def test_ptp_is_taken_off_exactly():
    errors, clock = place_scans(lambda ms: NOW + ms * MS + 37 * S, lambda ms: 100 + ms % 70)
    assert set(errors) == {0} and "PTP" in clock.notice


@pytest.mark.parametrize("stamp_of", [lambda ms: 4280 * S + ms * MS, lambda _: 0], ids=["boot", "unstamped"])
def test_another_clock_is_placed_by_arrival(stamp_of):
    errors, clock = place_scans(stamp_of, lambda _: 5)
    assert set(errors) == {4} and "clock of its own" in clock.notice


def test_a_reboot_costs_under_a_second_and_misplaces_nothing():
    errors, _ = place_scans(lambda ms: (4280 * S if ms < 3000 else -2 * S) + ms * MS, lambda _: 5)
    assert set(errors) == {4, None} and errors.count(None) < 10


def test_a_backlog_at_the_start_is_not_taken_for_a_clock():
    errors, clock = place_scans(lambda ms: NOW + ms * MS, lambda ms: max(2500 - ms, 40))
    assert set(errors) == {0, None} and errors[20:] == [0] * 40 and not clock.offset_ns


def test_a_difference_that_could_be_either_is_reported():
    _, clock = place_scans(lambda ms: NOW + (ms - 500) * MS)
    assert "synchronise" in clock.notice
