"""The stretches of the recordings that the report plays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from csi2pc_model.evaluation.drawn_clouds import DrawnClouds
from csi2pc_model.evaluation.evaluate import Result
from csi2pc_model.evaluation.playback import SHOWN_POINTS, Clip, PlaybackFrame
from csi2pc_model.evaluation.worst_frames import WorstFrame
from csi2pc_model.truth.background import join
from csi2pc_model.truth.scan import Points
from csi2pc_model.truth.standard_body import standard_body
from csi2pc_model.truth.truth import NO_POINTS, Person
from csi2pc_model.truth.voxels import thinned

SAMPLES = 3
SAMPLE_FRAMES = 240  # of all samples together
CONTEXT_FRAMES = 20  # before and after a worst frame
BODY_POINTS = 500
PLAYED_STEP_S = 0.1  # as in player.js


class Stretch(NamedTuple):
    title: str
    result: Result
    frames: range


def samples(results: Sequence[Result]) -> list[Stretch]:
    """The middle of the first, middle and last recordings that show someone: chosen without a look at the scores."""
    results = [result for result in results if len(result.people)] or results
    chosen = [results[i] for i in np.unique(np.linspace(0, len(results) - 1, SAMPLES).round().astype(int))]
    length = SAMPLE_FRAMES // len(chosen)
    stretches = []
    for result in chosen:
        frames = range(0, len(result.scores), _stride(result))
        start = max(len(frames) - length, 0) // 2
        stretches.append(Stretch(result.pairs.name, result, frames[start : start + length]))
    return stretches


def context_of(worst: WorstFrame) -> Stretch:
    stride = _stride(worst.result)
    middle, first = divmod(worst.frame, stride)
    frames = range(first, len(worst.result.scores), stride)
    around = frames[max(middle - CONTEXT_FRAMES, 0) : middle + CONTEXT_FRAMES + 1]
    return Stretch(f"{worst.title} ({worst.result.pairs.name})", worst.result, around)


def _stride(result: Result) -> int:
    """A quicker teacher's frames are not all shown, so that its clips play at their true speed."""
    step_s = result.pairs.step_s
    return max(round(PLAYED_STEP_S / step_s), 1) if step_s else 1


def make_clip(stretch: Stretch, clouds: DrawnClouds) -> Clip:
    title, result, frames = stretch
    pairs, seconds, true_room = result.pairs, result.seconds, _shown_room(result)
    shown = []
    for frame in frames:
        drawn_room, drawn_people = clouds.room_and_people(pairs, frame)
        playback_frame = PlaybackFrame(
            label=f"{pairs.name} at {seconds[frame]:.1f} s",
            true_room=true_room,
            true_people=join([_shown_body(person) for person in pairs.people(frame)]),
            drawn_room=drawn_room,
            drawn_people=NO_POINTS if result.withheld[frame] else drawn_people,
            withheld=result.withheld[frame],
        )
        shown.append(playback_frame)
    return Clip(title, shown)


def _shown_body(person: Person) -> Points:
    return thinned(person.points, BODY_POINTS) if len(person.points) else standard_body(person.place)


def _shown_room(result: Result) -> Points:
    """The recording's own surfaces, without what its sensor saw far outside the room."""
    own, usual = result.pairs.room, result.room.surfaces
    if len(usual):
        own = own[((own >= usual.min(axis=0)) & (own <= usual.max(axis=0))).all(axis=1)]
    return thinned(own, SHOWN_POINTS)
