"""Whether the model beats the baselines, in one word and one sentence."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from csi2pc_model.evaluation.figures import BASELINES, COLUMN, FIGURE, METHODS, MODEL, NEIGHBOUR
from csi2pc_model.evaluation.intervals import Table, interval

MARGIN = 0.05  # the share of a baseline's error by which the model's must be lower
TIE_M = 0.001  # errors that differ by less are the same
FEWEST_FRAMES = 150  # with a person in view: five blocks of the bootstrap

# The whole cloud does not decide: there, a few points in every likely place can beat a body in nearly the right one.
DECIDING = ("position_m", "moving_chamfer_m")


class Verdict(NamedTuple):
    answer: Literal["yes", "no", "cannot tell"]
    sentence: str


def _lead(scores: Table, key: str, baseline: int) -> Table:
    """Positive where the model's error is under the baseline's by more than the margin."""
    return (1 - MARGIN) * scores[..., baseline, COLUMN[key]] - scores[..., MODEL, COLUMN[key]]


def clearly_better(draws: Table, key: str, baseline: int) -> bool:
    return interval(_lead(draws, key, baseline))[0] > 0


def fair_baselines(trained_on: bool) -> list[int]:
    """On training data the nearest neighbour looks up the very frame that is scored, which no model can beat."""
    return [row for row in BASELINES if not (trained_on and row == NEIGHBOUR)]


def worse_than(means: Table, key: str, baselines: Sequence[int] = BASELINES) -> list[int]:
    """Those of the baselines that have a lower error than the model."""
    errors = means[:, COLUMN[key]]
    return [row for row in baselines if errors[MODEL] > errors[row] + TIE_M]


def judge(means: Table, draws: Table, frames_with_people: int, trained_on: bool) -> Verdict:
    """A model that is not ahead gets a no on any data. A yes takes fresh data, and enough of it."""
    if not frames_with_people:
        return _cannot_tell("nobody is in view, and a fixed cloud can draw an empty room")
    deciding = [key for key in DECIDING if np.isfinite(means[MODEL, COLUMN[key]])]
    baselines = fair_baselines(trained_on)
    worse = {key: worse_than(means, key, baselines) for key in deciding}
    if any(worse.values()):
        return _no(f"worse than {_baselines_on_figures(worse)}")
    unbeaten = {key: [row for row in baselines if _lead(means, key, row) <= 0] for key in deciding}
    if any(unbeaten.values()):
        return _no(f"not clearly better than {_baselines_on_figures(unbeaten)}")
    if trained_on:
        return _cannot_tell("it was trained on all of this data, so score a new recording")
    if frames_with_people < FEWEST_FRAMES:
        counted = f"only {frames_with_people} frames have someone in view, counting at most ten a second"
        return _cannot_tell(f"{counted}, and it takes {FEWEST_FRAMES}")
    if not all(clearly_better(draws, key, row) for key in deciding for row in _scored(means)):
        return _cannot_tell("it is ahead on average, but its lead varies too much between recordings or moments")
    beaten = _baselines_on_figures(dict.fromkeys(deciding, _scored(means)))
    whole = _on_the_whole_cloud(means, draws)
    return Verdict("yes", f"Yes, the model beats the baselines: it is clearly better than {beaten}{whole}.")


def _scored(means: Table) -> list[int]:
    """A model that was trained on nothing has no nearest neighbour."""
    return [row for row in BASELINES if np.isfinite(means[row, COLUMN["position_m"]])]


def _on_the_whole_cloud(means: Table, draws: Table) -> str:
    if np.isnan(means[MODEL, COLUMN["chamfer_m"]]):
        return ""
    if worse := worse_than(means, "chamfer_m"):
        return f", but on the whole cloud worse than {named(worse)}"
    if level := [row for row in _scored(means) if not clearly_better(draws, "chamfer_m", row)]:
        return f", but on the whole cloud not clearly better than {named(level)}"
    return ", and on the whole cloud too"


def _no(comparison: str) -> Verdict:
    return Verdict("no", f"No, the model does not beat the baselines: it is {comparison}.")


def _cannot_tell(reason: str) -> Verdict:
    return Verdict("cannot tell", f"Cannot tell whether the model beats the baselines: {reason}.")


def _baselines_on_figures(baselines: dict[str, list[int]]) -> str:
    """Such as "the blind baseline in position error, and than the fixed cloud in error on the person"."""
    figures = defaultdict(list)
    for key, rows in baselines.items():
        if rows:
            figures[named(rows)].append(FIGURE[key].title.lower())
    return ", and than ".join(f"{names} in {_listed(words)}" for names, words in figures.items())


def named(rows: Sequence[int]) -> str:
    return _listed([METHODS[row].in_a_sentence for row in rows])


def _listed(words: list[str]) -> str:
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else words[0]
