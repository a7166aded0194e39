"""Leads someone over a rig's marks, and keeps their presses. It has no clock of its own, and shows nothing itself."""

import math
import random
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Literal, NamedTuple

from csi2pc_model.csi.motion import Motion
from csi2pc_model.errors import InputError
from csi2pc_model.radios.rig import Rig
from csi2pc_model.truth.presses import Press, Stretch, is_too_quick, nobody, walked

SECOND = 1_000_000_000
FEWEST_MARKS = 2
NEAREST_MARKS_M = 0.3
PAUSE_EVERY = 8  # marks
PAUSES_S = (2.0, 5.0)
FIRST_EMPTY_S = 60.0  # into the walk, or a third of the way through a short one
EMPTY_EVERY_S = 600.0
LEAVING_S = 15.0
MOTION_DELAY_NS = 1_500_000_000  # within which the detector notices that someone is back


class Cue(NamedTuple):
    """What the walker should do now."""

    action: Literal["walk", "stand", "leave", "stay out"]
    mark: str = ""  # to walk to, or to stand on
    then: str = ""  # the mark after that one; empty if a pause follows
    until_ns: int = 0  # when it ends by itself; a walk ends with a press


class _Step(NamedTuple):
    mark: str
    pause_s: float  # on arriving


@dataclass
class _Quiet:
    """A time in which the radios showed no motion."""

    start_ns: int
    end_ns: int


class Guide:
    def __init__(self, rig: Rig, start_ns: int, seconds: float, empty_s: float, seed: int | None = None) -> None:
        """`seconds` is how long the walk is meant to last. An `empty_s` of 0 leaves out the empty stretches."""
        check_marks(rig)
        self.presses: list[Press] = []
        self._marks = rig.marks
        self._random = random.Random(seed)
        self._steps = [_Step(next(iter(rig.marks)), 0.0)]  # one for each press so far, and two planned
        self._blocked: set[frozenset[str]] = set()
        self._told_ns: int | None = None  # as in Press, for the next one
        self._retried = False
        self.empty_s = empty_s
        self._next_empty_ns = start_ns + round(min(FIRST_EMPTY_S, seconds / 3) * SECOND)
        self._end_ns = start_ns + round(seconds * SECOND)
        self._absences: list[list[_Quiet]] = []  # one for each time that the walker was sent out
        self._was_quiet = False
        self.cue = self._walk_on()

    @property
    def last_was_too_quick(self) -> bool:
        return len(self.presses) > 1 and is_too_quick(*self.presses[-2:])

    def press(self, now_ns: int) -> bool:
        """The walker has arrived. False if they were not walking to a mark."""
        self.advance(now_ns)
        if self.cue.action != "walk":
            return False
        step = self._steps[len(self.presses)]
        self.presses.append(Press(now_ns, self._marks[step.mark], self._told_ns, self._retried))
        self._told_ns, self._retried = now_ns, False
        time_to_empty = now_ns + (LEAVING_S + self.empty_s) * SECOND < self._end_ns
        if self.empty_s and now_ns >= self._next_empty_ns and time_to_empty:
            self.cue = Cue("leave", until_ns=now_ns + round(LEAVING_S * SECOND))
        elif step.pause_s:
            self.cue = Cue("stand", step.mark, until_ns=now_ns + round(step.pause_s * SECOND))
        else:
            self.cue = self._walk_on()
        return True

    def undo(self) -> bool:
        """Take back the last press, and name its mark again. False if there is none."""
        if not self.presses:
            return False
        if self.cue.action == "stay out":  # the walker is evidently still here
            self._absences.pop()
        self._told_ns, self._retried = self.presses.pop().told_ns, True
        self.cue = self._walk_on()
        return True

    def skip(self) -> bool:
        """The straight way to the mark is blocked. Name another, and never ask for this way again."""
        done = len(self.presses)
        if self.cue.action != "walk" or not done:
            return False
        self._blocked.add(frozenset((self._steps[done - 1].mark, self._steps[done].mark)))
        del self._steps[done:]
        self._told_ns = None
        self.cue = self._walk_on()
        return True

    def advance(self, now_ns: int) -> None:
        """Move on from a cue whose time is up."""
        if self.cue.action == "leave" and now_ns >= self.cue.until_ns:
            self._absences.append([])
            self._was_quiet = False
            self.cue = Cue("stay out", until_ns=self.cue.until_ns + round(self.empty_s * SECOND))
        if self.cue.action == "stay out" and now_ns >= self.cue.until_ns:
            self._next_empty_ns = now_ns + round(EMPTY_EVERY_S * SECOND)
            self._told_ns = None
            self.cue = self._walk_on()
        if self.cue.action == "stand" and now_ns >= self.cue.until_ns:
            self._told_ns = self.cue.until_ns
            self.cue = self._walk_on()

    def add_motion(self, verdicts: Iterable[Motion]) -> None:
        """Nobody can press from outside, so the radios tell whether the walker had left in time, and stayed out."""
        if self.cue.action != "stay out":
            return
        quiet_times = self._absences[-1]
        for verdict in verdicts:
            is_quiet = verdict.state == "quiet"
            if is_quiet and self._was_quiet:
                quiet_times[-1].end_ns = verdict.stamp_ns
            elif is_quiet:
                quiet_times.append(_Quiet(verdict.stamp_ns, verdict.stamp_ns))
            self._was_quiet = is_quiet

    def empty_stretches(self) -> list[Stretch]:
        """Of each time that the walker was sent out, the longest part with no motion."""
        longest = [max(times, key=lambda quiet: quiet.end_ns - quiet.start_ns) for times in self._absences if times]
        stretches = [nobody(quiet.start_ns, quiet.end_ns - MOTION_DELAY_NS) for quiet in longest]
        return [stretch for stretch in stretches if len(stretch.stamps) > 1]

    def truth(self) -> list[Stretch]:
        return walked(self.presses) + self.empty_stretches()

    def _walk_on(self) -> Cue:
        done = len(self.presses)
        while len(self._steps) < done + 2:
            self._steps.append(self._next_step())
        step, following = self._steps[done], self._steps[done + 1]
        return Cue("walk", step.mark, then="" if step.pause_s else following.mark)

    def _next_step(self) -> _Step:
        """The line that has been walked least, to the mark that has been visited least. Pauses go round the marks."""
        names = [step.mark for step in self._steps]
        here = names[-1]
        visits, ways = Counter(names), Counter(pairwise(names))
        pauses = Counter(step.mark for step in self._steps if step.pause_s)
        wants_pause = len(names) % PAUSE_EVERY == PAUSE_EVERY - 1

        def cost(mark: str) -> tuple[float, ...]:
            is_blocked = frozenset((here, mark)) in self._blocked
            stood = pauses[mark] if wants_pause else 0
            return (
                is_blocked,
                stood,
                ways[here, mark] + ways[mark, here],
                ways[here, mark],
                visits[mark],
                self._random.random(),
            )

        mark = min((mark for mark in self._marks if mark != here), key=cost)
        return _Step(mark, self._random.uniform(*PAUSES_S) if wants_pause else 0.0)


def check_marks(rig: Rig) -> None:
    if len(rig.marks) < FEWEST_MARKS:
        raise InputError(rig.path, f"a guided walk needs at least {FEWEST_MARKS} marks, and about 16 cover a room")
    for (name, place), (other, other_place) in combinations(rig.marks.items(), 2):
        if math.dist(place, other_place) < NEAREST_MARKS_M:
            raise InputError(rig.path, f"the marks {name} and {other} are under {NEAREST_MARKS_M} m apart")
