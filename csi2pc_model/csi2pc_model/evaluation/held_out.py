"""A line of figures for held-out frames, to show what adapting a model changed."""

import math
from collections.abc import Sequence

import numpy as np

from csi2pc_model.dataset.pairs import Pairs
from csi2pc_model.evaluation import metrics
from csi2pc_model.evaluation.frames import levelled
from csi2pc_model.model.model import Model
from csi2pc_model.truth.truth import NO_POINTS

MOST_FRAMES = 200


def held_out_figures(model: Model, recordings: Sequence[Pairs]) -> str:
    """Each stream starts where its recording does, even if only the end of it is held out."""
    step = math.ceil(sum(map(len, recordings)) / MOST_FRAMES)
    positions, chamfers, withheld = [], [], []
    for whole in recordings:
        pairs = whole.part(slice(None, None, step))
        for frame, in_own_frame in enumerate(model.estimates(pairs, pairs.ends.tolist())):
            estimate, places = levelled(in_own_frame, pairs.to_level), pairs.places(frame)
            withheld.append(bool(estimate.withheld))
            if len(places):
                positions.append(metrics.position_m(NO_POINTS if estimate.withheld else estimate.people, places))
            if pairs.teacher == "cloud":
                chamfers.append(metrics.chamfer_m(estimate.points, pairs.scan(frame)))

    figures = [f"position {np.mean(positions):.3f} m" if positions else "nobody there"]
    if chamfers:
        figures.append(f"Chamfer {np.mean(chamfers):.3f} m")
    figures.append(f"{np.mean(withheld):.0%} of frames withheld")
    line = ", ".join(figures)
    return f"{line} (simulated)" if any(pairs.simulated for pairs in recordings) else line
