"""One self-contained HTML page that plays a model's clouds beside the truth in 3D. The report builds on it."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from csi2pc_model.evaluation import wording
from csi2pc_model.evaluation.figures import FIGURE, METHODS, SHUFFLED, Figure, Method
from csi2pc_model.evaluation.html_page import write_html
from csi2pc_model.reporting import printable
from csi2pc_model.truth.background import join
from csi2pc_model.truth.scan import Points
from csi2pc_model.truth.voxels import thinned

SHOWN_POINTS = 2000  # of each part of a frame
STEP_M = 0.005  # points are stored as int16 multiples of this, from the middle of their clip, which reaches 160 m
STRAY_SHARE = 0.002  # of the rooms' points, which may lie outside the view on each side
MARGINS_M = np.array([0.2, 0.2, 0.01], np.float32)  # the grid is drawn at the bottom, which should be the floor


class PlaybackFrame(NamedTuple):
    label: str
    true_room: Points
    true_people: Points
    drawn_room: Points
    drawn_people: Points
    withheld: str = ""  # the cause


class Clip(NamedTuple):
    title: str
    frames: Sequence[PlaybackFrame]


class Headline(NamedTuple):
    """A figure at the top of a page, beside a baseline's if one is given."""

    figure: Figure
    value: float | None
    baseline: Method | None = None
    baseline_value: float | None = None


def write_playback(
    out: Path,
    frames: Sequence[PlaybackFrame],
    title: str,
    scores: Mapping[str, float],
    blind: Mapping[str, float],
    simulated: bool,
) -> None:
    """Play `frames` at 10 Hz, under the model's and the blind control's figures, which are given by their keys."""
    control = METHODS[SHUFFLED]
    headlines = [Headline(FIGURE[key], scores[key], control, blind[key]) for key in scores]
    clips = [Clip(title, frames)]
    write_page(out, "playback.html", clips, title=title, headlines=headlines, baselines=[control], simulated=simulated)


def write_page(out: Path, template: str, clips: Sequence[Clip], truth_title: str = "LiDAR", **values: Any) -> None:
    # Most frames have the same room as the one before, so each distinct cloud is stored once and given a number.
    numbers: dict[str, int] = {}
    packed = [_packed(clip, numbers) for clip in clips]
    playback = {"step": STEP_M, "clips": packed, "clouds": list(numbers)}
    write_html(out, template, playback=playback, truth_title=truth_title, wording=wording, **values)


def _packed(clip: Clip, numbers: dict[str, int]) -> dict[str, Any]:
    low, high = _bounds(clip.frames)
    middle = (low + high) / 2

    def number_of(points: Points) -> int:
        steps = ((thinned(points, SHOWN_POINTS) - middle) / STEP_M).round().clip(-32767, 32767)
        return numbers.setdefault(b64encode(steps.astype("<i2").tobytes()).decode(), len(numbers))

    frames = [
        {
            "label": printable(frame.label),
            "withheld": frame.withheld,
            "trueRoom": number_of(frame.true_room),
            "truePeople": number_of(frame.true_people),
            "drawnRoom": number_of(frame.drawn_room),
            "drawnPeople": number_of(frame.drawn_people),
        }
        for frame in clip.frames
    ]
    return {"title": printable(clip.title), "middle": middle.tolist(), "size": (high - low).tolist(), "frames": frames}


def _bounds(frames: Sequence[PlaybackFrame]) -> tuple[Points, Points]:
    """One box for all frames, so that the view holds still. It has all the people in it, and nearly all the room."""
    points = join([cloud for frame in frames for cloud in (frame.true_people, frame.drawn_people)])
    rooms = join([cloud for frame in frames[::10] for cloud in (frame.true_room, frame.drawn_room)])
    if len(rooms):
        points = join([points, np.quantile(rooms, (STRAY_SHARE, 1 - STRAY_SHARE), axis=0)])
    if not len(points):
        points = np.zeros((1, 3), np.float32)
    return points.min(axis=0) - MARGINS_M, points.max(axis=0) + MARGINS_M
