"""Scores a model beside the baselines, on recordings with any kind of truth."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from csi2pc_model.dataset.pairs import Pairs, load_pairs, with_scans
from csi2pc_model.dataset.rooms import group_by_room
from csi2pc_model.evaluation.baselines import ScoredRoom, match_room
from csi2pc_model.evaluation.drawn_clouds import DrawnClouds
from csi2pc_model.evaluation.scoring import ScoredFrame, Scorer, Sighting
from csi2pc_model.model.model import Model
from csi2pc_model.recordings.recording import Recording
from csi2pc_model.reporting import progress, warn
from csi2pc_model.training.examples import Examples, examples_in_hindsight, load_examples
from csi2pc_model.training.retrieval import packet_hashes

UsedIn = Literal["training", "validation"] | None
SIGHTING = np.dtype([("frame", np.int32), ("id", np.int64), ("x", "f4"), ("y", "f4"), ("error_m", "f4")])


class Result(NamedTuple):
    """One recording's scores, at about 700 bytes a frame."""

    pairs: Pairs  # the frames that were scored
    room: ScoredRoom
    used_in: UsedIn
    scores: NDArray[np.float32]  # (frame, row, figure)
    people: NDArray[np.void]  # a SIGHTING of each true person in each frame
    tracks: NDArray[np.void]  # the same for the model's people
    withheld: list[str]  # for each frame, the cause or ""
    unfamiliar: NDArray[np.bool_]  # (frame,)

    @property
    def head_counts(self) -> NDArray[np.intp]:
        """How many people are truly in each frame."""
        return np.bincount(self.people["frame"], minlength=len(self.scores))

    @property
    def seconds(self) -> NDArray[np.float64]:
        return (self.pairs.ends - self.pairs.ends[0]) / 1e9


def evaluate(
    model: Model, recordings: Sequence[Recording], every: int = 1, clouds: DrawnClouds | None = None
) -> list[Result]:
    """Score one frame in `every` of each recording. The model's clouds are added to `clouds`, if it is given."""
    model.refuse_moved_radios(recordings)
    stored = None if model.untaught else load_examples(model.folder)
    distinct = _without_copies(with_scans(load_pairs(recordings, model.card.streams)))
    parts = {whole: whole.part(slice(None, None, every)) for whole in distinct}
    rooms: dict[Pairs, ScoredRoom] = {}
    groups = group_by_room(distinct)
    examples = stored or examples_in_hindsight(groups)
    for group in groups:
        rooms |= dict.fromkeys(group, match_room(group, examples))

    def scored_frames() -> Iterator[tuple[Pairs, ScoredFrame]]:
        for whole, room in rooms.items():
            for frame in Scorer(whole, parts[whole], room, examples.window_s).score(model, clouds):
                yield whole, frame

    results = []
    with threadpool_limits(1, "blas"):
        shown = progress(scored_frames(), "Scoring frames", sum(map(len, parts.values())))
        for whole, scored in groupby(shown, key=lambda each: each[0]):
            frames = [frame for _, frame in scored]
            results.append(_result(parts[whole], rooms[whole], _used_in(whole, model, examples), frames))
    return sorted(results, key=lambda result: result.pairs.name)


def judged(results: Sequence[Result]) -> Sequence[Result]:
    """The recordings behind the overall figures: those that are new to the model, if there are any."""
    return [result for result in results if not result.used_in] or results


def _without_copies(recordings: list[Pairs]) -> list[Pairs]:
    """A recording given twice, under any name, would pass for twice the evidence."""
    by_content: dict[str, Pairs] = {}
    for pairs in recordings:
        if pairs.digest in by_content:
            warn(f"leaving out {pairs.path}: it is a copy of {by_content[pairs.digest].path}")
        else:
            by_content[pairs.digest] = pairs
    return list(by_content.values())


def _used_in(pairs: Pairs, model: Model, examples: Examples) -> UsedIn:
    """Known by content, so that moving, renaming, converting or cutting a training recording does not hide it."""
    uses = [used for used in model.card.trained_on if used.digest == pairs.digest]
    if any(not used.held_out for used in uses):
        return "training"
    if np.isin(packet_hashes(pairs, range(len(pairs))), examples.packet_hashes).any():
        return "training"
    return "validation" if uses else None


def _result(pairs: Pairs, room: ScoredRoom, used_in: UsedIn, frames: list[ScoredFrame]) -> Result:
    return Result(
        pairs,
        room,
        used_in,
        scores=np.stack([frame.scores for frame in frames]),
        people=_as_array([frame.people for frame in frames]),
        tracks=_as_array([frame.tracks for frame in frames]),
        withheld=[frame.withheld for frame in frames],
        unfamiliar=np.array([frame.unfamiliar for frame in frames]),
    )


def _as_array(frames: list[list[Sighting]]) -> NDArray[np.void]:
    return np.array([(frame, *each) for frame, sightings in enumerate(frames) for each in sightings], SIGHTING)
