"""Writes a model folder, whole or not at all."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from torch import nn

from csi2pc_model.dataset.calibration import Calibration
from csi2pc_model.dataset.pairs import Pairs, spread_frames
from csi2pc_model.dataset.window import Window
from csi2pc_model.files import staged
from csi2pc_model.model.card import Card, UsedRecording
from csi2pc_model.model.folder import ModelFolder, write_folder
from csi2pc_model.presets.common.settings import Settings
from csi2pc_model.presets.registry import make_preset
from csi2pc_model.training.examples import save_examples

PROBE_WINDOWS = 12


def used_recordings(recordings: Sequence[Pairs], *, held_out: bool) -> list[UsedRecording]:
    return [UsedRecording(name=pairs.name, digest=pairs.digest, held_out=held_out) for pairs in recordings]


def make_card(
    settings: Settings, calibration: Calibration, trained_on: list[UsedRecording], history: list[dict[str, float]]
) -> Card:
    recordings = [pairs for pairs, _ in calibration.recordings]
    frames = calibration.frames
    return Card(
        network=settings,
        streams=recordings[0].streams,
        frame_id=frames[0],
        sites=calibration.names,
        other_frames={site: frame for site, frame in enumerate(frames) if frame != frames[0]},
        simulated=any(pairs.simulated for pairs in recordings),
        trained_on=trained_on,
        history=history,
    )


def save_model(
    out: Path, card: Card, network: nn.Module, calibration: Calibration, earlier: ModelFolder | None = None
) -> None:
    settings, preset = card.network, make_preset(card.network, card.streams)
    frames = spread_frames([pairs for pairs, _ in calibration.recordings], PROBE_WINDOWS)
    windows = [Window(pairs.window_at(frame, settings.window_s), calibration.sites) for pairs, frame in frames]
    probe = np.stack([preset.features(window) for window in windows], dtype=np.float32)
    with staged(out) as draft:
        write_folder(draft, card, network, calibration.sites, probe)
        save_examples(calibration.rooms, draft, settings.window_s, settings.points, earlier.path if earlier else None)
