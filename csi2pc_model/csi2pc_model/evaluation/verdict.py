"""Whether the model beats the baselines, in one word and one sentence."""

from typing import Literal, NamedTuple

from csi2pc_model.evaluation.figures import COLUMN, FIXED_WHOLE, MODEL, NEIGHBOUR, SHUFFLED
from csi2pc_model.evaluation.intervals import Table, interval

MARGIN = 0.05
FEWEST_FRAMES = 150  # with a person in view: five blocks of the bootstrap

# Not the whole cloud: there, a few points in every likely place can beat a body in nearly the right one.
DECIDING = {"moving_chamfer_m": "the moving part", "position_m": "position"}
BASELINES = {FIXED_WHOLE: "a fixed cloud", SHUFFLED: "shuffled CSI", NEIGHBOUR: "nearest-neighbour retrieval"}


class Verdict(NamedTuple):
    answer: Literal["yes", "no", "cannot tell"]
    sentence: str


def _lead(scores: Table, key: str, baseline: int) -> Table:
    """Positive where the model's error is under the baseline's by more than the margin."""
    return (1 - MARGIN) * scores[..., baseline, COLUMN[key]] - scores[..., MODEL, COLUMN[key]]


def clearly_better(draws: Table, key: str, baseline: int) -> bool:
    return interval(_lead(draws, key, baseline))[0] > 0


def judge(means: Table, draws: Table, frames_with_people: int, trained_on: bool) -> Verdict:
    """A model that is not ahead gets a no on any data. A yes takes fresh data, and enough of it."""
    if not frames_with_people:
        return _cannot_tell("nobody is in view, and a fixed cloud can draw an empty room")
    unbeaten = {key: [name for row, name in BASELINES.items() if _lead(means, key, row) <= 0] for key in DECIDING}
    if worst := max(unbeaten.values(), key=len):
        lost = _listed([DECIDING[key] for key in DECIDING if unbeaten[key] == worst], "or")
        short = f"it is not clearly better than {_listed(worst, 'or')} on {lost}"
        return Verdict("no", f"No, the model does not beat the baselines: {short}.")
    if trained_on:
        return _cannot_tell("it was trained on all of this data")
    if frames_with_people < FEWEST_FRAMES:
        return _cannot_tell(f"only {frames_with_people} frames have someone in view, and it takes {FEWEST_FRAMES}")
    if not all(clearly_better(draws, key, row) for key in DECIDING for row in BASELINES):
        return _cannot_tell("it is ahead on average, but its lead varies too much between recordings or moments")
    beaten = f"{_listed(list(BASELINES.values()), 'and')} on {_listed(list(DECIDING.values()), 'and')}"
    level = [name for row, name in BASELINES.items() if not clearly_better(draws, "chamfer_m", row)]
    whole = (
        f"but on the whole cloud not clearly better than {_listed(level, 'or')}"
        if level
        else "and on the whole cloud too"
    )
    return Verdict("yes", f"Yes, the model beats the baselines: it is clearly better than {beaten}, {whole}.")


def _cannot_tell(reason: str) -> Verdict:
    return Verdict("cannot tell", f"Cannot tell whether the model beats the baselines: {reason}.")


def _listed(words: list[str], joiner: str) -> str:
    return f"{', '.join(words[:-1])} {joiner} {words[-1]}" if len(words) > 1 else words[0]
