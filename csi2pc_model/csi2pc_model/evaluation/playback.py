"""One self-contained HTML page that plays predicted clouds against LiDAR in 3D. The report builds on it."""

from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from numpy.typing import NDArray
from plotly.offline import get_plotlyjs

from csi2pc_model.files import staged
from csi2pc_model.reporting import printable
from csi2pc_model.truth.scan import Points

SHOWN_POINTS = 1200  # of each part of a cloud
STEP_M = 0.005  # points are stored as int16 multiples of this, which reaches 160 m


class Frame(NamedTuple):
    label: str
    truth: Points
    predicted: Points
    truth_moving: NDArray[np.bool_]  # which points to colour as a person
    predicted_moving: NDArray[np.bool_]


def write_playback(out: Path, frames: Sequence[Frame], title: str, figures: dict[str, str], simulated: bool) -> None:
    """Play `frames` at 10 Hz, under `figures` (name: value). A frame adds about 20 kB to the page."""
    write_page(out, "playback.html", frames, len(frames), title=title, figures=figures, simulated=simulated)


def write_page(out: Path, template: str, frames: Sequence[Frame], played: int, **values: Any) -> None:
    """The first `played` frames loop; the page may show the rest on request."""
    pages = Environment(
        loader=PackageLoader(__package__, "pages"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    clouds = {
        "step": STEP_M,
        "played": played,
        "bounds": _bounds(frames),
        "frames": [_packed(frame) for frame in frames],
    }
    page = pages.get_template(template).render(plotly=get_plotlyjs(), clouds=clouds, **values)
    with staged(out, replace=True) as draft:
        draft.write_text(page, encoding="utf-8", errors="backslashreplace")


def _bounds(frames: Sequence[Frame]) -> list[list[float]]:
    """The range of each axis: one for all frames, so that the view holds still, and deaf to a few strays."""
    points = np.concatenate(
        [np.zeros((1, 3)), *(cloud for f in frames for cloud in (f.truth, f.predicted))]
    )  # never empty
    low, high = np.nanquantile(points, (0.0005, 0.9995), axis=0)
    return np.stack([low - 0.2, high + 0.2], axis=1).round(2).tolist()


def _packed(frame: Frame) -> dict[str, str]:
    parts = {
        "room": frame.truth[~frame.truth_moving],
        "person": frame.truth[frame.truth_moving],
        "predictedRoom": frame.predicted[~frame.predicted_moving],
        "predictedPerson": frame.predicted[frame.predicted_moving],
    }
    return {"label": printable(frame.label)} | {name: _encoded(points) for name, points in parts.items()}


def _encoded(points: Points) -> str:
    shown = np.random.default_rng(0).permutation(points[np.isfinite(points).all(axis=1)])[:SHOWN_POINTS]
    return b64encode((shown / STEP_M).round().clip(-32767, 32767).astype("<i2").tobytes()).decode()
