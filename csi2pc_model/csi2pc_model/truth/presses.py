"""From a walker's presses at marks on the floor to where they were at each moment.

A press tells only of an arrival. When the walker set off again is worked out from their usual pace.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from csi2pc_model.radios.rig import Mark
from csi2pc_model.truth.table import UNKNOWN

STEP_NS = 100_000_000
FASTEST_M_S = 2.5  # a quicker leg means a wrong press
BRISKEST_PACE_M_S = 1.7  # the most that is believed as someone's usual pace
FEWEST_TO_FIT = 8  # legs, to tell the pace from the time spent at a mark
LEEWAY_S, LEEWAY_SHARE = 0.3, 0.25  # of a leg's usual time; a leg that is later than this began with standing
DELAY_SHARE = 0.5  # within the leeway, another pace and another delay are equally likely, so each gets half
LONGEST_HESITATION_S = 4.0  # after which the walker may have been anywhere
INERTIA_S = 0.2  # nobody starts, stops or turns at once, so the path is smoothed by a Gaussian this wide

Floats = NDArray[np.float64]


class Press(NamedTuple):
    stamp_ns: int
    place: Mark
    told_ns: int | None  # when the walker was sent here from the last mark; None if they came from elsewhere
    retried: bool = False  # a press for this mark was undone, so the walker may have gone astray on the way


class Stretch(NamedTuple):
    """An unbroken time in which the truth is known."""

    stamps: NDArray[np.int64]
    places: Floats  # (moment, xy), NaN for nobody


class _Leg(NamedTuple):
    start: Press
    end: Press
    metres: float
    seconds: float  # since being told to go
    after_pause: bool


def is_too_quick(start: Press, end: Press) -> bool:
    return end.told_ns is not None and _leg(start, end).metres > FASTEST_M_S * _leg(start, end).seconds


def walked(presses: Sequence[Press]) -> list[Stretch]:
    """The path, wherever the presses tell it well enough. A wrong press spoils the legs on both its sides."""
    wrong = {end for start, end in pairwise(presses) if is_too_quick(start, end)}
    legs = [_leg(start, end) for start, end in pairwise(presses) if end.told_ns is not None]
    legs = [leg for leg in legs if leg.start not in wrong and leg.end not in wrong]
    if not legs:
        return []
    runs: list[list[tuple[int, Mark]]] = []  # of waypoints
    for leg, standing_s in zip(legs, _standing_s(legs), strict=True):
        if np.isnan(standing_s):
            continue
        if not runs or runs[-1][-1][0] != leg.start.stamp_ns:
            runs.append([(leg.start.stamp_ns, leg.start.place)])
        set_off_ns = leg.end.stamp_ns - round((leg.seconds - standing_s) * 1e9)
        runs[-1] += [(set_off_ns, leg.start.place), (leg.end.stamp_ns, leg.end.place)]
    return [_smooth_path(run) for run in runs]


def nobody(start_ns: int, end_ns: int) -> Stretch:
    stamps = np.arange(start_ns, end_ns, STEP_NS)
    return Stretch(stamps, np.full((len(stamps), 2), np.nan))


def _leg(start: Press, end: Press) -> _Leg:
    assert end.told_ns is not None
    metres = float(np.hypot(*np.subtract(end.place, start.place)))
    return _Leg(start, end, metres, (end.stamp_ns - end.told_ns) / 1e9, after_pause=end.told_ns > start.stamp_ns)


def _standing_s(legs: list[_Leg]) -> Floats:
    """How long the walker stayed at each leg's start after being told to go. NaN where that cannot be told."""
    metres, seconds = np.array([(leg.metres, leg.seconds) for leg in legs]).T
    after_pause, retried = np.array([(leg.after_pause, leg.end.retried) for leg in legs]).T
    walking_s = metres * _seconds_a_metre(metres, seconds)
    # The usual delay is that of reading the next mark's name and turning, or after a pause that of getting going.
    usual_s = np.zeros(len(legs))
    for alike in (after_pause, ~after_pause):
        if alike.any():
            usual_s[alike] = max(float(np.median((seconds - walking_s)[alike])), 0)
    late_s, leeway_s = seconds - walking_s - usual_s, LEEWAY_S + LEEWAY_SHARE * walking_s
    hesitation_s = (late_s - leeway_s).clip(min=0)
    standing_s = usual_s + DELAY_SHARE * np.minimum(late_s, leeway_s) + hesitation_s
    standing_s = standing_s.clip(0, seconds - metres / FASTEST_M_S)
    return np.where(hesitation_s > np.where(retried, 0, LONGEST_HESITATION_S), np.nan, standing_s)


def _seconds_a_metre(metres: Floats, seconds: Floats) -> float:
    """The slope of a leg's time against its length, taken between the shortest and the longest third of the legs."""
    with_delays = float(np.median(seconds / metres))
    order = np.argsort(metres)
    third = len(order) // 3
    short, long = order[:third], order[len(order) - third :]
    if len(order) < FEWEST_TO_FIT or np.median(metres[long]) - np.median(metres[short]) < 0.5:
        return with_delays
    slopes = (seconds[long, None] - seconds[short]) / (metres[long, None] - metres[short]).clip(min=0.1)
    return min(max(float(np.median(slopes)), 1 / BRISKEST_PACE_M_S), with_delays)


def _smooth_path(waypoints: list[tuple[int, Mark]]) -> Stretch:
    first_ns, last_ns = waypoints[0][0], waypoints[-1][0]
    since_ns = np.arange(0, last_ns - first_ns + 1, STEP_NS)
    times = [stamp_ns - first_ns for stamp_ns, _ in waypoints]
    by_axis = np.array([place for _, place in waypoints]).T
    straight = np.column_stack([np.interp(since_ns, times, values) for values in by_axis])
    return Stretch(first_ns + since_ns, gaussian_filter1d(straight, INERTIA_S * 1e9 / STEP_NS, axis=0, mode="nearest"))


def table_text(stretches: Sequence[Stretch]) -> str:
    """The stretches as a table of truth, with a row of question marks where each one ends."""
    lines = ["time_s,x,y"]
    for stamps, places in sorted(stretches, key=lambda stretch: stretch.stamps[0]):
        for stamp_ns, (x, y) in zip(stamps.tolist(), places.tolist(), strict=True):
            cells = "," if np.isnan(x) else f"{x:.3f},{y:.3f}"
            lines.append(f"{stamp_ns / 1e9:.3f},{cells}")
        lines.append(f"{stamps[-1] / 1e9 + 0.001:.3f},{UNKNOWN},{UNKNOWN}")
    return "\n".join(lines) + "\n"
