"""The guided walk, and the truth that its presses give."""

import math
from collections import Counter
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from csi2pc_model.csi.motion import Motion
from csi2pc_model.errors import InputError
from csi2pc_model.live.guide import Guide
from csi2pc_model.radios.rig import Rig
from csi2pc_model.truth.presses import table_text, walked
from csi2pc_model.truth.table import read_table

MARKS = {f"{x}{y}": (1.5 * x, 1.5 * y) for x, y in product(range(3), range(2))}


def guide_of(marks=MARKS, seconds=600, empty_s=0):
    return Guide(Rig(Path("rig.yaml"), "room", None, {}, marks), 0, seconds, empty_s, seed=1)


def ns(seconds):
    return round(seconds * 1e9)


def obey(guide, presses, delay_s=0.0):
    """Walk at 1 m/s, after standing for `delay_s` at each mark. Gives the true waypoints."""
    now = guide.presses[-1].stamp_ns / 1e9 if guide.presses else 1.0
    stops = [(now, *(guide.presses[-1].place if guide.presses else MARKS["00"]))]
    for _ in range(presses):
        while guide.cue.action != "walk":
            now = guide.cue.until_ns / 1e9
            guide.advance(guide.cue.until_ns)
        here, there = stops[-1][1:], MARKS[guide.cue.mark]
        stops += [(now + delay_s, *here), (now := now + delay_s + math.dist(here, there), *there)]
        assert guide.press(ns(now))
    return np.array(stops)


def errors(guide, stops):
    stamps, places = map(np.concatenate, zip(*walked(guide.presses), strict=True))
    true = np.column_stack([np.interp(stamps / 1e9, stops[:, 0], stops[:, axis]) for axis in (1, 2)])
    return np.linalg.norm(places - true, axis=1)


def test_the_order_takes_every_way_and_pauses_on_every_mark():
    guide = guide_of()
    obey(guide, 61)
    ways = Counter(pairwise(press.place for press in guide.presses))
    assert len(ways) == 6 * 5 and max(ways.values()) <= 3
    stood = {start.place for start, end in pairwise(guide.presses) if end.told_ns > start.stamp_ns}
    assert stood == set(MARKS.values())


@pytest.mark.parametrize("delay_s", [0.0, 1.0])
def test_the_truth_finds_when_the_walker_sets_off(delay_s):
    guide = guide_of()
    stops = obey(guide, 40, delay_s)
    assert len(walked(guide.presses)) == 1
    assert errors(guide, stops).mean() < 0.04 and errors(guide, stops).max() < 0.2


def test_a_slip_that_is_undone_leaves_no_trace():
    clean, slipped = guide_of(), guide_of()
    obey(clean, 20)
    obey(slipped, 11)
    cue = slipped.cue
    slipped.press(slipped.presses[-1].stamp_ns + ns(0.3))
    assert slipped.last_was_too_quick and slipped.undo() and slipped.cue == cue
    obey(slipped, 9)
    assert table_text(slipped.truth()) == table_text(clean.truth())


@pytest.mark.parametrize(("late_s", "undone", "stretches"), [(2, False, 1), (2, True, 2), (9, False, 2)])
def test_a_leg_that_may_have_gone_astray_has_no_truth(late_s, undone, stretches):
    guide = guide_of()
    obey(guide, 11)
    last = guide.presses[-1]
    if undone:
        guide.press(last.stamp_ns + ns(1))
        guide.undo()
    guide.press(last.stamp_ns + ns(math.dist(last.place, MARKS[guide.cue.mark]) + late_s))
    obey(guide, 9)
    assert len(guide.truth()) == stretches


def test_a_blocked_way_is_not_asked_for_again():
    guide = guide_of()
    obey(guide, 2)
    blocked = {guide.presses[-1].place, MARKS[guide.cue.mark]}
    assert guide.skip()
    obey(guide, 60)
    assert blocked not in [{start.place, end.place} for start, end in pairwise(guide.presses)]


def test_the_room_is_empty_only_while_the_radios_are_quiet(tmp_path):
    guide = guide_of(seconds=120, empty_s=30)
    while guide.cue.action != "leave":
        obey(guide, 1)
    out_ns = guide.cue.until_ns
    assert not guide.press(out_ns - ns(5))
    for tenth in range(300):  # the walker is 4 s late in leaving, and back 5 s early
        guide.advance(out_ns + ns(tenth / 10))
        guide.add_motion([Motion(out_ns + ns(tenth / 10), not 40 <= tenth < 250)])
    guide.advance(out_ns + ns(30))
    guide.press(out_ns + ns(35))
    obey(guide, 3)
    (tmp_path / "truth.csv").write_text(table_text(guide.truth()))
    stamps = out_ns + np.array([ns(seconds) for seconds in (-16, -10, 2, 5, 23, 24, 33, 36)])
    moments = read_table(tmp_path / "truth.csv").positions(stamps)
    assert [moment and len(moment.places) for moment in moments] == [1, None, None, 0, 0, None, None, 1]


def test_radios_that_cannot_judge_do_not_vouch_for_an_empty_room():
    guide = guide_of(seconds=120, empty_s=30)
    while guide.cue.action != "leave":
        obey(guide, 1)
    out_ns = guide.cue.until_ns
    guide.advance(out_ns)
    guide.add_motion(Motion(out_ns + ns(tenth / 10), None) for tenth in range(300))
    assert not guide.empty_stretches()


@given(st.lists(st.tuples(st.sampled_from(["press"] * 5 + ["undo", "skip"]), st.floats(0.2, 8)), max_size=60))
def test_any_keys_give_a_table_that_reads_and_stays_among_the_marks(tmp_path_factory, keys):
    guide, now = guide_of(seconds=200, empty_s=5), 0.0
    for key, wait_s in keys:
        now += wait_s
        guide.advance(ns(now))
        guide.add_motion([Motion(ns(now), False)])
        if key == "press":
            guide.press(ns(now))
        else:
            getattr(guide, key)()
    if truth := guide.truth():
        assert all(
            one.stamps[-1] < other.stamps[0] for one, other in pairwise(sorted(truth, key=lambda s: s.stamps[0]))
        )
        (file := tmp_path_factory.mktemp("walk") / "truth.csv").write_text(table_text(truth))
        (route,) = read_table(file).routes
        assert not (route.places[:, :2] < -0.001).any() and not (route.places[:, :2] > (3.001, 1.501)).any()


@pytest.mark.parametrize(("marks", "said"), [({"a": (0, 0)}, "at least 2"), ({"a": (0, 0), "b": (0, 0.1)}, "a and b")])
def test_marks_that_lead_nowhere_are_refused(marks, said):
    with pytest.raises(InputError, match=said):
        guide_of(marks)
