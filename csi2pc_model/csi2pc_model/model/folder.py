"""The model folder: the card, and arrays in safetensors files. Opening one runs no code from it."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from safetensors.numpy import load_file

from csi2pc_model.dataset.sites import Site, sites_from_arrays, sites_to_arrays
from csi2pc_model.errors import InputError
from csi2pc_model.model.card import CARD_FILE, Card, read_card
from csi2pc_model.presets.preset import Preset, UntaughtPreset
from csi2pc_model.presets.registry import make_preset
from csi2pc_model.runtime.array_files import checked_arrays, write_arrays
from csi2pc_model.runtime.runner import Arrays

if TYPE_CHECKING:
    from torch import nn

WEIGHTS_FILE = "weights.safetensors"
SITES_FILE = "sites.safetensors"


class ModelFolder(NamedTuple):
    """An opened and checked folder. Its weights are read only when a network is needed."""

    path: Path
    card: Card
    preset: Preset
    sites: list[Site]
    probe: list[Arrays]  # a few real samples of the network's inputs, on which faster paths are checked

    @property
    def weights(self) -> Path:
        return self.path / WEIGHTS_FILE

    def untrained_network(self) -> "nn.Module":
        return self.preset.network(self.probe[0][0].shape, len(self.sites))


def _probe_name(input_number: int) -> str:
    return f"probe.{input_number}" if input_number else "probe"


def write_folder(path: Path, card: Card, network: "nn.Module", sites: Sequence[Site], probe: Sequence[Arrays]) -> None:
    path.mkdir(exist_ok=True)
    weights = {name: tensor.detach().cpu().numpy() for name, tensor in network.state_dict().items()}
    write_arrays(path / WEIGHTS_FILE, weights)
    inputs = {_probe_name(i): np.stack(samples) for i, samples in enumerate(zip(*probe, strict=True))}
    write_arrays(path / SITES_FILE, sites_to_arrays(sites) | inputs)
    write_card(path, card)


def write_card(path: Path, card: Card) -> None:
    """The whole folder, for a model with no network."""
    path.mkdir(exist_ok=True)
    (path / CARD_FILE).write_text(card.model_dump_json(indent=1), encoding="utf-8")


def read_folder(path: Path) -> ModelFolder:
    card = read_card(path)
    preset = make_preset(card.network, card.streams)
    if isinstance(preset, UntaughtPreset):
        return ModelFolder(path, card, preset, [], [])
    checked_arrays(path / WEIGHTS_FILE)
    sites_file = path / SITES_FILE
    arrays = load_file(checked_arrays(sites_file))
    shapes = [(stream.chains, len(stream.tones)) for stream in card.streams]
    try:
        sites = sites_from_arrays(arrays, len(card.sites), len(card.streams))
        if any([channel.reference.shape for channel in site.channels] != shapes for site in sites):
            raise InputError(sites_file, f"does not match the radios in {CARD_FILE}")
        inputs = [arrays[_probe_name(i)] for i in range(len(preset.input_names))]
        blank = preset.blank_inputs(sites)
    except KeyError as error:
        raise InputError(sites_file, f"does not match {CARD_FILE}: it lacks {error}") from error
    if [array.shape[1:] for array in inputs] != [array.shape for array in blank] or not min(map(len, inputs)):
        raise InputError(sites_file, f"does not match the settings in {CARD_FILE}, which training fixes")
    return ModelFolder(path, card, preset, sites, list(zip(*inputs, strict=False)))
