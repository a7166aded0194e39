"""The model folder: model.json, and arrays in safetensors files, from which no code can run."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

from csi2pc_model.csi.packet import Stream
from csi2pc_model.dataset.sites import Site, sites_from_arrays, sites_to_arrays
from csi2pc_model.errors import InputError
from csi2pc_model.files import refuse_larger
from csi2pc_model.model.card import CARD_FILE, Card, Settings, read_card
from csi2pc_model.presets.fast.features import token_size
from csi2pc_model.presets.fast.settings import FastSettings
from csi2pc_model.presets.paper.features import paper_layout

if TYPE_CHECKING:
    from torch import nn

WEIGHTS_FILE = "weights.safetensors"
SITES_FILE = "sites.safetensors"
MOST_BYTES = 2**30
HEADER_BYTES = 2**20  # more than the names of any network's weights take


class Stored(NamedTuple):
    card: Card
    sites: list[Site]
    probe: NDArray[np.float32]  # a few of the network's real inputs, on which faster paths are checked
    weights: Path


def build_network(card: Card) -> "nn.Module":
    """The card's network, untrained."""
    if isinstance(card.network, FastSettings):
        from csi2pc_model.presets.fast.network import FastNetwork

        return FastNetwork(card.network, len(card.sites))
    from csi2pc_model.presets.paper.network import PaperNetwork

    return PaperNetwork(card.network, *paper_layout(card.streams))


def input_shape(settings: Settings, streams: Sequence[Stream]) -> tuple[int, ...]:
    if isinstance(settings, FastSettings):
        return settings.tokens, token_size(settings.directions) + 1
    return *paper_layout(streams), 2, settings.slots


def refuse_too_large(subject: object, network: "nn.Module") -> None:
    """Fail before the work, where its folder would not load."""
    if (size := sum(tensor.nbytes for tensor in network.state_dict().values())) > MOST_BYTES - HEADER_BYTES:
        raise InputError(subject, f"the weights would take {size:,} bytes, which is over the limit of {MOST_BYTES:,}")


def write_folder(
    folder: Path, card: Card, network: "nn.Module", sites: Sequence[Site], probe: NDArray[np.float32]
) -> None:
    folder.mkdir(exist_ok=True)
    write_arrays(folder / WEIGHTS_FILE, {name: t.detach().cpu().numpy() for name, t in network.state_dict().items()})
    write_arrays(folder / SITES_FILE, sites_to_arrays(sites) | {"probe": probe})
    (folder / CARD_FILE).write_text(card.model_dump_json(indent=1), encoding="utf-8")


def write_arrays(file: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
    """safetensors' own save_file would let only the owner read the file."""
    file.write_bytes(save({name: np.asarray(array, order="C") for name, array in arrays.items()}))


def checked_arrays(file: Path, most_bytes: int = MOST_BYTES) -> Path:
    """The same file, if it is whole safetensors. Only its header is read."""
    if not file.is_file():
        raise InputError(file, "is missing")
    refuse_larger(file, most_bytes)
    file.open("rb").close()  # safetensors would call a file that may not be read missing
    try:
        safe_open(file, "numpy")
    except SafetensorError as error:
        raise InputError(file, f"is cut or damaged ({error})") from error
    return file


def read_folder(folder: Path) -> Stored:
    card = read_card(folder)
    weights, arrays = checked_arrays(folder / WEIGHTS_FILE), load_file(checked_arrays(folder / SITES_FILE))
    shapes = [(stream.receive_count * stream.transmit_count, len(stream.tones)) for stream in card.streams]
    try:
        sites, probe = sites_from_arrays(arrays, len(card.sites), len(card.streams)), arrays["probe"]
    except KeyError as error:
        raise InputError(folder / SITES_FILE, f"does not match {CARD_FILE}: it lacks {error}") from error
    if any([channel.reference.shape for channel in site.channels] != shapes for site in sites):
        raise InputError(folder / SITES_FILE, f"does not match the radios in {CARD_FILE}")
    if probe.shape[1:] != input_shape(card.network, card.streams) or not len(probe):
        raise InputError(folder / SITES_FILE, f"does not match the settings in {CARD_FILE}, which training fixes")
    return Stored(card, sites, probe, weights)
