from csi2pc_model.live.matcher import Matcher

MS = 10**6
NOW = 1_800_000_000 * 10**9


def run(matcher):
    """Two seconds of clouds and scans, named by their number, with each scan 30 ms after its cloud."""
    pairs = []
    for number in range(20):
        matcher.add_prediction(number, NOW + number * 100 * MS)
        pairs.append(matcher.take())
        matcher.add_truth(number, NOW + (number * 100 + 30) * MS)
        pairs.append(matcher.take())
    return [pair for pair in pairs if pair]


def test_each_cloud_meets_its_scan_once_also_after_time_jumps_back():
    matcher = Matcher()
    for _ in range(3):
        assert run(matcher) == [(number, number) for number in range(20)]


def test_a_slow_reader_gets_the_newest_pair_and_no_backlog():
    matcher = Matcher()
    for number in range(5):
        matcher.add_prediction(number, NOW + number * 100 * MS)
        matcher.add_truth(number, NOW + number * 100 * MS)
    assert (matcher.take(), matcher.take()) == ((4, 4), None)


def test_nothing_pairs_outside_the_tolerance():
    assert not run(Matcher(0.02))
