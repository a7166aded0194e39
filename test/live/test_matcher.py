import pytest

from csi2pc_model.live.matcher import Matcher

MS, S = 10**6, 10**9
NOW = 1_800_000_000 * S


def run(matcher, start_ns, arrival_ns, lidar_offset_ns=0):
    """Two seconds of clouds and scans, named by their number, with each scan 30 ms after its cloud."""
    pairs = []
    for number in range(20):
        at = number * 100 * MS
        matcher.add_prediction(number, start_ns + at, arrival_ns + at)
        pairs.append(matcher.take())
        matcher.add_scan(number, start_ns + at + 30 * MS + lidar_offset_ns, arrival_ns + at + 30 * MS)
        pairs.append(matcher.take())
    return [pair for pair in pairs if pair]


@pytest.mark.parametrize("offset_ns", [0, 37 * S, 4280 * S - NOW], ids=["shared", "ptp", "boot"])
def test_each_cloud_meets_its_scan_once_on_any_lidar_clock(offset_ns):
    matcher = Matcher()
    assert run(matcher, NOW, 0, offset_ns) == [(number, number) for number in range(20)]
    assert bool(matcher.clock.notice) == bool(offset_ns)


def test_matching_goes_on_after_time_jumps_back():
    matcher = Matcher()
    for loop in range(3):
        pairs = run(matcher, NOW, loop * 2 * S)
        assert len(pairs) >= 10
        assert all(cloud == scan for cloud, scan in pairs)


def test_a_slow_reader_gets_the_newest_pair_and_no_backlog():
    matcher = Matcher()
    for number in range(5):
        matcher.add_prediction(number, NOW + number * 100 * MS, number * 100 * MS)
        matcher.add_scan(number, NOW + number * 100 * MS, number * 100 * MS)
    assert (matcher.take(), matcher.take()) == ((4, 4), None)


def test_nothing_pairs_outside_the_tolerance():
    assert not run(Matcher(0.02), NOW, 0)
