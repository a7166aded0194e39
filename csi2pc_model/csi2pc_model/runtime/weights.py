"""A torch network's weights, to and from a file."""

from collections.abc import Callable
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import nn

from csi2pc_model.errors import InputError
from csi2pc_model.runtime.array_files import MOST_BYTES, checked_arrays

HEADER_BYTES = 2**20  # more than the names of any network's weights take


def _weight_shapes(build: Callable[[], nn.Module]) -> dict[str, torch.Tensor]:
    """The network's tensors with no values, so that a network of any size takes no memory."""
    with torch.device("meta"):
        return build().state_dict()


def refuse_too_large(subject: object, build: Callable[[], nn.Module]) -> None:
    """Fail now, before any training, if the network's file would be too large to load."""
    size = sum(tensor.nbytes for tensor in _weight_shapes(build).values())
    if size > MOST_BYTES - HEADER_BYTES:
        raise InputError(subject, f"the weights would take {size:,} bytes, which is over the limit of {MOST_BYTES:,}")


def with_weights(build: Callable[[], nn.Module], weights: Path) -> nn.Module:
    shapes = {name: tensor.shape for name, tensor in _weight_shapes(build).items()}
    tensors = load_file(checked_arrays(weights))
    if {name: tensor.shape for name, tensor in tensors.items()} != shapes:
        raise InputError(weights, "does not hold the weights of this model's network")
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise InputError(weights, "holds weights that are not finite")
    network = build()
    network.load_state_dict(tensors)
    return network


def load_network(build: Callable[[], nn.Module], weights: Path) -> nn.Module:
    """For inference. A network with a method `fold_constants` works out there what does not depend on its input."""
    network = with_weights(build, weights).eval().requires_grad_(False)
    fold_constants = getattr(network, "fold_constants", None)
    if fold_constants:
        fold_constants()
    return network
