"""Writes a model folder, whole or not at all."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from torch import nn

from csi2pc_model.dataset.calibration import Calibration
from csi2pc_model.dataset.pairs import Pairs, spread_frames
from csi2pc_model.files import staged
from csi2pc_model.model.card import Card, Settings, UsedRecording
from csi2pc_model.model.features import extract
from csi2pc_model.model.folder import write_folder
from csi2pc_model.training.examples import save_examples

PROBE_WINDOWS = 12


def sources(recordings: Sequence[Pairs], *, held_out: bool) -> list[UsedRecording]:
    return [UsedRecording(name=pairs.name, digest=pairs.digest, held_out=held_out) for pairs in recordings]


def describe(
    settings: Settings, found: Calibration, trained_on: list[UsedRecording], history: list[dict[str, float]]
) -> Card:
    return Card(
        network=settings,
        streams=found.recordings[0][0].streams,
        frame_id=found.frames[0],
        sites=found.names,
        other_frames={site: frame for site, frame in enumerate(found.frames) if frame != found.frames[0]},
        simulated=any(pairs.simulated for pairs, _ in found.recordings),
        trained_on=trained_on,
        history=history,
    )


def save_model(out: Path, card: Card, network: nn.Module, found: Calibration, earlier: Path | None = None) -> None:
    settings, train = card.network, [pairs for pairs, _ in found.recordings]
    windows = [pairs.window_at(frame, settings.window_s) for pairs, frame in spread_frames(train, PROBE_WINDOWS)]
    probe = np.stack([extract(window, found.sites, settings).values for window in windows])
    with staged(out) as draft:
        write_folder(draft, card, network, found.sites, probe)
        save_examples(found.rooms, draft, settings.window_s, settings.points, earlier)
