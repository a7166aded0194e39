"""What a reader must know before trusting the figures."""

from collections import Counter
from collections.abc import Sequence

from csi2pc_model.evaluation.evaluate import Result, judged
from csi2pc_model.evaluation.figures import COLUMN, MODEL
from csi2pc_model.evaluation.intervals import Table
from csi2pc_model.evaluation.verdict import fair_baselines, named, worse_than
from csi2pc_model.model.model import Model

NOTED_SHARE = 0.05  # of frames, from which withheld estimates or phantoms are pointed out
FEW_RECORDINGS = 5
ACTIVITIES = {"walking_m": "walk", "staying_m": "stay on one spot"}


def notes_on(model: Model, results: Sequence[Result], means: Table) -> list[str]:
    return [*_on_the_data(model, results), *_on_withholding(results), *_on_the_figures(results, means)]


def _among(count: int, results: Sequence[Result]) -> str:
    return f"{count} of {len(results)} recordings" if len(results) > 1 else "the recording"


def _on_the_data(model: Model, results: Sequence[Result]) -> list[str]:
    notes = []
    if any(result.pairs.simulated for result in results):
        notes.append("The data is simulated, so these figures say nothing of a real room.")
    elif model.card.simulated:
        notes.append("The model was trained on simulated data.")
    if model.untaught:
        notes.append(
            "The model was trained on nothing, so there is no nearest neighbour, and the fixed cloud is fitted to "
            "these very recordings. The model draws people, and no room."
        )
    if used := sum(bool(result.used_in) for result in results):
        flattery = "the figures flatter it, and the nearest neighbour too, which is left out of the verdict"
        effect = flattery if used == len(results) else "the overall figures leave those out"
        notes.append(f"The model was trained on {_among(used, results)}, validation included; {effect}.")
    if unscanned := sum(result.pairs.teacher != "cloud" for result in results):
        notes.append(
            f"In {_among(unscanned, results)} the truth gives people's places and no 3D scan. The figures that need "
            "a scan are left out there, and the true people are shown as standard bodies."
        )
    if new := sum(not result.room.known for result in results):
        notes.append(
            f"In {_among(new, results)} the truth shows a room that the model was not trained in. "
            "Its old room then counts as moving, and so does the baselines'."
        )
    if others := sorted({result.pairs.frame_id for result in results} - {*model.card.frames}):
        frames = " or ".join(model.card.frames)
        notes.append(f"The model draws in the frame {frames}, but the truth is in {', '.join(others)}.")
    return notes


def _on_withholding(results: Sequence[Result]) -> list[str]:
    notes = []
    causes = Counter(cause for result in results for cause in result.withheld if cause)
    if any(result.scores[:, MODEL, COLUMN["withheld"]].mean() >= NOTED_SHARE for result in results):
        share = causes.total() / sum(len(result.withheld) for result in results)
        commonest, _ = causes.most_common(1)[0]
        notes.append(
            f"The model withheld {share:.0%} of all frames, whose people count as missed. "
            f"The commonest cause: {commonest}."
        )
    if any(result.unfamiliar.mean() >= NOTED_SHARE for result in results):
        notes.append("Where the CSI is unfamiliar, adapt the model to new recordings.")
    return notes


def _on_the_figures(results: Sequence[Result], means: Table) -> list[str]:
    notes = []
    phantoms = means[MODEL, COLUMN["phantoms"]]
    if phantoms >= NOTED_SHARE:
        notes.append(f"The model reports someone in {phantoms:.0%} of the frames that have nobody in view.")
    counted = judged(results)
    for key, activity in ACTIVITIES.items():
        if better := worse_than(means, key, fair_baselines(trained_on=bool(counted[0].used_in))):
            notes.append(f"On people who {activity}, the model is worse than {named(better)}.")
    count = len(counted)
    if count < FEW_RECORDINGS:
        basis = "one recording" if count == 1 else f"{count} recordings"
        notes.append(f"The intervals rest on only {basis}, and say little of other people or days.")
    return notes
