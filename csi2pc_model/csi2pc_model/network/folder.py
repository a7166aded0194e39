"""The model folder: model.json, and arrays in safetensors files, from which no code can run."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save_file

from csi2pc_model.errors import InputError
from csi2pc_model.network.card import CARD_FILE, Card, read_card
from csi2pc_model.network.fast_settings import FastSettings
from csi2pc_model.network.paper_input import paper_layout
from csi2pc_model.network.sites import Site, sites_from_arrays, sites_to_arrays

if TYPE_CHECKING:
    from torch import nn

WEIGHTS_FILE = "weights.safetensors"
SITES_FILE = "sites.safetensors"
MOST_BYTES = 2**30


class Stored(NamedTuple):
    card: Card
    sites: list[Site]
    probe: NDArray[np.float32]  # a few of the network's real inputs, on which faster paths are checked
    weights: Path


def build_network(card: Card) -> "nn.Module":
    """The card's network, untrained."""
    if isinstance(card.network, FastSettings):
        from csi2pc_model.network.fast import FastNetwork

        return FastNetwork(card.network, len(card.sites))
    from csi2pc_model.network.paper import PaperNetwork

    return PaperNetwork(card.network, *paper_layout(card.streams))


def write_folder(
    folder: Path, card: Card, network: "nn.Module", sites: Sequence[Site], probe: NDArray[np.float32]
) -> None:
    folder.mkdir(exist_ok=True)
    weights = {name: tensor.detach().cpu().numpy() for name, tensor in network.state_dict().items()}
    for name, arrays in {WEIGHTS_FILE: weights, SITES_FILE: sites_to_arrays(sites) | {"probe": probe}}.items():
        save_file({key: np.asarray(array, order="C") for key, array in arrays.items()}, folder / name)
    (folder / CARD_FILE).write_text(card.model_dump_json(indent=1), encoding="utf-8")


def _checked(path: Path) -> Path:
    if not path.is_file():
        raise InputError(path, "is missing")
    if path.stat().st_size > MOST_BYTES:
        raise InputError(path, f"is larger than the limit of {MOST_BYTES // 2**20} MiB")
    try:
        safe_open(path, "numpy")
    except SafetensorError as error:
        raise InputError(path, f"is cut or damaged ({error})") from error
    return path


def read_folder(folder: Path) -> Stored:
    card = read_card(folder)
    weights, arrays = _checked(folder / WEIGHTS_FILE), load_file(_checked(folder / SITES_FILE))
    shapes = [(stream.receive_count * stream.transmit_count, len(stream.tones)) for stream in card.streams]
    try:
        sites, probe = sites_from_arrays(arrays, len(card.sites), len(card.streams)), arrays["probe"]
    except KeyError as error:
        raise InputError(folder / SITES_FILE, f"does not match {CARD_FILE}: it lacks {error}") from error
    if any([link.reference.shape for link in site.links] != shapes for site in sites):
        raise InputError(folder / SITES_FILE, f"does not match the radios in {CARD_FILE}")
    return Stored(card, sites, probe, weights)
