"""Writes a model's clouds as PLY files."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

import numpy as np
from threadpoolctl import threadpool_limits

from csi2pc_model.dataset.pairs import load_pairs
from csi2pc_model.files import staged
from csi2pc_model.model.model import Estimate, Model
from csi2pc_model.model.overlap import remembering
from csi2pc_model.recordings.recording import Recording
from csi2pc_model.reporting import progress, warn


def _ply(estimate: Estimate, comments: list[str]) -> bytes:
    """Written here because importing open3d takes as long as predicting a thousand frames, and it drops comments."""
    header = [
        "ply",
        "format binary_little_endian 1.0",
        *(f"comment {comment}" for comment in comments),
        f"element vertex {len(estimate.points)}",
        *(f"property float {name}" for name in ("x", "y", "z", "moving")),
        "end_header\n",
    ]
    return "\n".join(header).encode() + np.column_stack([estimate.points, estimate.moving]).astype("<f4").tobytes()


def write_predictions(model: Model, recordings: Sequence[Recording], out: Path) -> int:
    """One file for each moment, as OUT/RECORDING/FRAME.ply. Gives their number."""
    moments = [(pairs, *moment) for pairs in load_pairs(recordings, model.card.streams) for moment in pairs.moments()]
    unfamiliar = Counter[str]()
    model = remembering(model)
    with staged(out) as draft, threadpool_limits(1, "blas"):
        for pairs, name, end_ns in progress(moments, "Predicting", len(moments)):
            estimate = model.estimate_window(pairs.window(end_ns, model.card.network.window_s))
            unfamiliar[pairs.name] += not estimate.familiar
            marks = {"simulated": pairs.simulated or model.card.simulated, "unfamiliar": not estimate.familiar}
            (draft / pairs.name).mkdir(parents=True, exist_ok=True)
            comments = [f"stamp_ns {end_ns}", f"frame_id {quote(estimate.frame_id)}"]
            comments += [mark for mark, applies in marks.items() if applies]
            (draft / pairs.name / f"{name}.ply").write_bytes(_ply(estimate, comments))
    if count := unfamiliar.total():
        warn(
            f"{count:,} of {len(moments):,} frames, most of them in {unfamiliar.most_common(1)[0][0]}, have CSI unlike "
            "what the model was trained on, so their clouds cannot be trusted. If this is another room, or a radio "
            "has moved, adapt the model: run csi2pc train on new recordings",
            option="start_from",
        )
    if not model.card.metric:
        warn(
            "These clouds are in standardised units, not metres: import the checkpoint with recordings to fit a scale."
        )
    return len(moments)
