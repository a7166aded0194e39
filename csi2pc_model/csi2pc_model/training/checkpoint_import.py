"""Makes a model folder of the authors' checkpoint, fitting what that leaves out: the scales of input and output."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from pydantic import ValidationError
from scipy.optimize import minimize

from csi2pc_model.csi.packet import Stream
from csi2pc_model.dataset.calibration import calibrate_sites
from csi2pc_model.dataset.pairs import Frame, load_pairs, spread_frames, with_scans
from csi2pc_model.errors import InputError
from csi2pc_model.files import staged
from csi2pc_model.model.card import Card, explain
from csi2pc_model.model.folder import write_folder
from csi2pc_model.presets.common.chamfer import chamfer
from csi2pc_model.presets.common.chamfer_task import frames_as_tensors
from csi2pc_model.presets.paper import Paper
from csi2pc_model.presets.paper.checkpoint import read_checkpoint
from csi2pc_model.presets.paper.features import amplitude_and_phase, paper_layout
from csi2pc_model.presets.paper.network import PaperNetwork
from csi2pc_model.presets.paper.settings import PaperSettings
from csi2pc_model.recordings.mmfi import mmfi_tones
from csi2pc_model.recordings.recording import Recording
from csi2pc_model.reporting import inform, progress, warn
from csi2pc_model.runtime.weights import refuse_too_large
from csi2pc_model.training.saving import make_card, save_model, used_recordings

INPUT_FRAMES = 200
SCALE_FRAMES = 16


@torch.no_grad()
def fit_scale(network: PaperNetwork, settings: PaperSettings, frames: Sequence[Frame]) -> float:
    """Set the network's scale and offset, and give the Chamfer distance that is left.

    The authors took one mean from every coordinate and divided by one deviation. The scans' own are a first guess;
    theirs included padding, so the two numbers are then moved to where the clouds fit best.
    """
    features = Paper(settings, frames[0][0].streams).features
    inputs, scans = frames_as_tensors(frames, features, [], settings, np.random.default_rng(0))
    clouds = torch.cat([network(csi[None]) for csi in progress(inputs, "Fitting the scale", len(inputs))])

    def error(guess: Sequence[float]) -> float:
        return float(chamfer(clouds * abs(guess[0]) + guess[1], scans)) / 2

    start = np.array([scans.std(), scans.mean()], np.float64)
    simplex = start + 0.2 * start[0] * np.eye(3, 2)
    best = minimize(error, start, method="Nelder-Mead", options={"initial_simplex": simplex, "xatol": 1e-3})
    network.scale.fill_(abs(best.x[0]))
    network.offset.fill_(best.x[1])
    return float(best.fun)


def import_checkpoint(path: Path, out: Path, recordings: Sequence[Recording]) -> Card:
    """With no recordings, the clouds stay in the authors' standardised units."""
    settings, network = read_checkpoint(path)
    refuse_too_large(path, lambda: network)
    chains, tones = len(network.antennas), len(network.tones)
    streams = [Stream("csi", "", chains, 1, tuple(mmfi_tones(tones)[0].tolist()))]
    try:
        card = Card(network=settings, streams=streams, frame_id="lidar", metric=False)
    except ValidationError as error:
        raise InputError(
            path, f"takes {chains} antennas x {tones} tones, which is over the limit: {explain(error)}"
        ) from error
    if not recordings:
        warn("The checkpoint holds no scale, so clouds will not be in metres. Name recordings with LiDAR to fit one.")
        probe = [Paper(settings, streams).blank_inputs([])]
        with staged(out) as draft:
            write_folder(draft, card, network, [], probe)
        return card

    paired = with_scans(load_pairs(recordings))
    if paper_layout(paired[0].streams) != (chains, tones):
        heard = "; ".join(map(str, paired[0].streams))
        raise InputError(paired[0].path, f"has {heard}, and {path} takes {chains} antennas x {tones} tones")
    frames = spread_frames(paired, INPUT_FRAMES)
    inputs = np.stack([amplitude_and_phase(pairs.window_at(i, settings.window_s), settings) for pairs, i in frames])
    settings = settings.model_copy(update={"input_moments": (float(inputs.mean()), float(inputs.std()))})
    left_m = fit_scale(network, settings, spread_frames(paired, SCALE_FRAMES))
    inform(
        f"Scale {network.scale:.3f} m, offset {network.offset[0]:.3f} m; Chamfer distance {left_m:.3f} m on these scans"
    )
    calibration = calibrate_sites(paired, settings.window_s)
    card = make_card(settings, calibration, used_recordings(paired, held_out=False), history=[])
    save_model(out, card, network, calibration)
    return card
