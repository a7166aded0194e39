"""Scores a model beside the baselines, on recordings with any kind of truth."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from operator import itemgetter
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from csi2pc_model.dataset.pairs import Pairs, load_pairs, with_scans
from csi2pc_model.dataset.rooms import group_by_room
from csi2pc_model.evaluation.baselines import ScoredRoom, match_room
from csi2pc_model.evaluation.drawn_clouds import DrawnClouds
from csi2pc_model.evaluation.figures import COLUMN, MODEL
from csi2pc_model.evaluation.frames import Drawing, drawings_of
from csi2pc_model.evaluation.paths import Sighting, SwitchCounter
from csi2pc_model.evaluation.scoring import ScoredFrame, Scorer
from csi2pc_model.model.model import Model
from csi2pc_model.processes import pipelined
from csi2pc_model.recordings.recording import Recording
from csi2pc_model.reporting import progress, warn
from csi2pc_model.training.examples import Examples, examples_in_hindsight, load_examples
from csi2pc_model.training.retrieval import packet_hashes

STRETCH_FRAMES = 400  # at most this many frames are scored together, and shuffled among themselves
LONGEST_TRACKED_STEP_S = 1.0  # between scored frames; with longer steps, ids cannot be judged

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


class _Take(NamedTuple):
    whole: Pairs
    pairs: Pairs  # those of its frames that are scored
    room: ScoredRoom


class _Stretch(NamedTuple):
    take_number: int
    frames: list[int]
    drawings: list[Drawing]


def evaluate(
    model: Model, recordings: Sequence[Recording], every: int = 1, clouds: DrawnClouds | None = None
) -> list[Result]:
    """Score one frame in `every` of each recording. The model's clouds are added to `clouds`, if it is given."""
    model.refuse_moved_radios(recordings)
    stored = None if model.untaught else load_examples(model.folder)
    distinct = _without_copies(with_scans(load_pairs(recordings, model.card.streams)))
    groups = group_by_room(distinct)
    examples = stored or examples_in_hindsight(groups)
    takes = []
    for group in groups:
        room = match_room(group, examples)
        takes += [_Take(whole, whole.part(slice(None, None, every)), room) for whole in group]

    results = []
    stretch_count = sum(len(_stretches(take.pairs)) for take in takes)
    with threadpool_limits(1, "blas"):
        # This process runs the model, and others score what it has drawn so far.
        scored = pipelined(_StretchScorer(takes, examples.window_s), _draw(model, takes, clouds), stretch_count)
        numbered = ((number, frame) for number, frames in scored for frame in frames)
        shown = progress(numbered, "Scoring frames", sum(len(take.pairs) for take in takes))
        for number, of_take in groupby(shown, key=itemgetter(0)):
            take, frames = takes[number], [frame for _, frame in of_take]
            results.append(_result(take, _used_in(take.whole, model, examples), frames))
    return sorted(results, key=lambda result: result.pairs.name)


def _stretches(pairs: Pairs) -> list[list[int]]:
    return [part.tolist() for part in np.array_split(np.arange(len(pairs)), math.ceil(len(pairs) / STRETCH_FRAMES))]


def _draw(model: Model, takes: Sequence[_Take], clouds: DrawnClouds | None) -> Iterator[_Stretch]:
    """The model runs as one stream through each recording."""
    for number, (_, pairs, _) in enumerate(takes):
        stream = drawings_of(model.estimates(pairs, pairs.ends.tolist()), pairs.to_level)
        for frames in _stretches(pairs):
            drawings = list(islice(stream, len(frames)))
            if clouds:
                for drawing in drawings:
                    clouds.add(pairs, drawing)
            yield _Stretch(number, frames, drawings)


class _StretchScorer:
    """Gives the number of a stretch's take, and its scores. It keeps a Scorer only for the take that it last met."""

    def __init__(self, takes: Sequence[_Take], key_window_s: float) -> None:
        self._takes, self._key_window_s = takes, key_window_s
        self._scorers: dict[int, Scorer] = {}

    def __call__(self, stretch: _Stretch) -> tuple[int, list[ScoredFrame]]:
        number = stretch.take_number
        if number not in self._scorers:
            self._scorers = {number: Scorer(*self._takes[number], self._key_window_s)}
        return number, self._scorers[number].score(stretch.frames, stretch.drawings)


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


def _result(take: _Take, used_in: UsedIn, frames: list[ScoredFrame]) -> Result:
    scores = np.stack([frame.scores for frame in frames])
    scores[:, MODEL, COLUMN["id_switches"]] = _switches_a_minute(take.pairs, frames)
    return Result(
        take.pairs,
        take.room,
        used_in,
        scores,
        people=_as_array([frame.people for frame in frames]),
        tracks=_as_array([frame.tracks for frame in frames]),
        withheld=[frame.withheld for frame in frames],
        unfamiliar=np.array([frame.unfamiliar for frame in frames]),
    )


def _switches_a_minute(pairs: Pairs, frames: list[ScoredFrame]) -> list[float]:
    """For each frame, or NaN where ids cannot be judged."""
    step_s = pairs.step_s
    if not 0 < step_s <= LONGEST_TRACKED_STEP_S:
        return [math.nan] * len(frames)
    counter = SwitchCounter()
    return [
        counter.switches(frame.people, frame.tracks, frame.matches) * 60 / step_s if frame.people else math.nan
        for frame in frames
    ]


def _as_array(frames: list[list[Sighting]]) -> NDArray[np.void]:
    return np.array([(frame, *each) for frame, sightings in enumerate(frames) for each in sightings], SIGHTING)
