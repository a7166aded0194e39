"""Writes a model folder, whole or not at all."""

from collections.abc import Sequence
from pathlib import Path

from torch import nn

from csi2pc_model.dataset.calibration import Calibration
from csi2pc_model.dataset.pairs import Pairs, spread_frames
from csi2pc_model.files import staged
from csi2pc_model.model.card import Card, UsedRecording
from csi2pc_model.model.folder import ModelFolder, write_folder
from csi2pc_model.presets.common.settings import Settings
from csi2pc_model.presets.registry import make_preset
from csi2pc_model.runtime.runner import Arrays
from csi2pc_model.runtime.torch_runner import torch_runner
from csi2pc_model.training.examples import save_examples

PROBE_SAMPLES = 12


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
        standard_body=all(pairs.teacher != "cloud" for pairs in recordings),
        trained_on=trained_on,
        history=history,
    )


def _probe(card: Card, network: nn.Module, calibration: Calibration) -> list[Arrays]:
    """The network's inputs at a few moments of the training data."""
    preset, sites = make_preset(card.network, card.streams), calibration.sites
    runner = torch_runner("cpu float32", network, preset.blank_inputs(sites))
    samples = []
    for pairs, frame in spread_frames([pairs for pairs, _ in calibration.recordings], PROBE_SAMPLES):
        predictor = preset.predictor(runner, sites)
        predictor.add(pairs.window_at(frame, card.network.window_s), int(pairs.ends[frame]))
        samples.append(predictor.inputs())
    return samples


def save_model(
    out: Path, card: Card, network: nn.Module, calibration: Calibration, earlier: ModelFolder | None = None
) -> None:
    settings = card.network
    with staged(out) as draft:
        write_folder(draft, card, network, calibration.sites, _probe(card, network, calibration))
        save_examples(calibration.rooms, draft, settings.window_s, settings.points, earlier.path if earlier else None)
