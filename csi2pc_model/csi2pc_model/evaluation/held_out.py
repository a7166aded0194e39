"""A line of figures for held-out frames, to show what adapting a model changed."""

import math
from collections.abc import Sequence

import numpy as np

from csi2pc_model.dataset.pairs import Pairs
from csi2pc_model.dataset.rooms import group_by_room, room_in
from csi2pc_model.evaluation import metrics
from csi2pc_model.evaluation.scenes import scene_of
from csi2pc_model.evaluation.scoring import view_of_scan
from csi2pc_model.model.model import Model
from csi2pc_model.training.examples import Examples

FRAMES = 200  # of each room


def held_out_figures(model: Model, recordings: Sequence[Pairs], trained_on: Examples) -> str:
    """`trained_on` gives the true rooms, since a few held-out seconds may show someone on one spot throughout."""
    chamfers, positions, familiar = [], [], []
    for group in group_by_room(recordings):
        surfaces = scene_of(group, trained_on.rooms).surfaces
        step = math.ceil(sum(map(len, group)) / FRAMES)
        for whole in group:
            pairs = whole.part(slice(None, None, step))
            room = room_in(pairs, surfaces)
            # The stream starts where the recording does, even if only its end is held out.
            for frame, estimate in enumerate(model.estimates(pairs, pairs.ends.tolist())):
                scan = pairs.scan(frame)
                chamfers.append(metrics.chamfer_m(estimate.points, scan))
                familiar.append(estimate.familiar)
                people = view_of_scan(scan, room).people
                if len(people):
                    positions.append(metrics.position_m(estimate.people, people))
    position = f"position {np.mean(positions):.3f} m" if positions else "nobody there"
    simulated = " (simulated)" if any(pairs.simulated for pairs in recordings) else ""
    return f"{position}, Chamfer {np.mean(chamfers):.3f} m, {1 - np.mean(familiar):.0%} of frames unfamiliar{simulated}"
