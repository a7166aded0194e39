"""The model folder: the card, and arrays in safetensors files. Opening one runs no code from it."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from safetensors.numpy import load_file

from csi2pc_model.dataset.sites import Site, sites_from_arrays, sites_to_arrays
from csi2pc_model.errors import InputError
from csi2pc_model.model.card import CARD_FILE, Card, read_card
from csi2pc_model.presets.preset import Preset
from csi2pc_model.presets.registry import make_preset
from csi2pc_model.runtime.array_files import checked_arrays, write_arrays
from csi2pc_model.runtime.runner import Array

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
    probe: Array  # a few of the network's real inputs, on which faster paths are checked

    @property
    def weights(self) -> Path:
        return self.path / WEIGHTS_FILE

    def untrained_network(self) -> "nn.Module":
        return self.preset.network(self.probe.shape[1:], len(self.sites))


def write_folder(path: Path, card: Card, network: "nn.Module", sites: Sequence[Site], probe: Array) -> None:
    path.mkdir(exist_ok=True)
    weights = {name: tensor.detach().cpu().numpy() for name, tensor in network.state_dict().items()}
    write_arrays(path / WEIGHTS_FILE, weights)
    write_arrays(path / SITES_FILE, sites_to_arrays(sites) | {"probe": probe})
    (path / CARD_FILE).write_text(card.model_dump_json(indent=1), encoding="utf-8")


def read_folder(path: Path) -> ModelFolder:
    card = read_card(path)
    checked_arrays(path / WEIGHTS_FILE)
    sites_file = path / SITES_FILE
    arrays = load_file(checked_arrays(sites_file))
    try:
        sites, probe = sites_from_arrays(arrays, len(card.sites), len(card.streams)), arrays["probe"]
    except KeyError as error:
        raise InputError(sites_file, f"does not match {CARD_FILE}: it lacks {error}") from error
    shapes = [(stream.receive_count * stream.transmit_count, len(stream.tones)) for stream in card.streams]
    if any([channel.reference.shape for channel in site.channels] != shapes for site in sites):
        raise InputError(sites_file, f"does not match the radios in {CARD_FILE}")
    preset = make_preset(card.network, card.streams)
    if probe.shape[1:] != preset.input_shape(sites) or not len(probe):
        raise InputError(sites_file, f"does not match the settings in {CARD_FILE}, which training fixes")
    return ModelFolder(path, card, preset, sites, probe)
