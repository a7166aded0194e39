"""A line of figures for held-out frames, to show what adapting a model changed."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from csi2pc_model.evaluation import metrics
from csi2pc_model.evaluation.scoring import estimate_frame, view_of_scan
from csi2pc_model.network.model import load
from csi2pc_model.recordings.pairs import Pairs
from csi2pc_model.recordings.scene import Room
from csi2pc_model.training.examples import group_by_room, room_of, spread_frames

FRAMES = 200  # of each room


def held_out_figures(folder: Path, recordings: Sequence[Pairs]) -> str:
    model, chamfers, positions, familiar = load(folder), [], [], []
    for group in group_by_room(recordings):
        room = Room(room_of(group))
        for pairs, frame in spread_frames(group, FRAMES):
            estimate, scan = estimate_frame(model, pairs, frame), pairs.scan(frame)
            chamfers.append(metrics.chamfer_m(estimate.points, scan))
            familiar.append(estimate.familiar)
            if len(people := view_of_scan(scan, room).people):
                positions.append(metrics.position_m(estimate.people, people))
    position = f"position {np.mean(positions):.3f} m" if positions else "nobody there"
    simulated = " (simulated)" * any(pairs.simulated for pairs in recordings)
    return f"{position}, Chamfer {np.mean(chamfers):.3f} m, {1 - np.mean(familiar):.0%} of frames unfamiliar{simulated}"
