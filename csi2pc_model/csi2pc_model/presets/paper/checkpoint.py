"""Reads a checkpoint of the authors' released code, without running anything in it."""

import re
from pathlib import Path

import numpy as np
import torch
from pydantic import ValidationError
from torch import Tensor

from csi2pc_model.errors import InputError
from csi2pc_model.files import refuse_larger
from csi2pc_model.presets.paper.network import PaperNetwork
from csi2pc_model.presets.paper.settings import PaperSettings

MAX_BYTES = 2_000_000_000  # theirs, with its optimiser, is 365 MB

# Their names -> ours, applied in order.
RENAMES = {
    r"^module\.": "",
    r"^temporal_encoder\.conv": "temporal",
    r"^antenna_embeddings\.weight": "antennas",
    r"^subcarrier_embeddings\.weight": "tones",
    r"^decoder\.query_embeddings": "queries",
    r"^output_proj\.mlp": "head",
    r"\.transformer_..coder\.layers": "",
    r"self_attn": "own",
    r"multihead_attn": "cross",
    r"out_proj": "out",
    r"linear1": "feed.up",
    r"linear2": "feed.down",
    r"norm1": "own.norm",
    r"^(decoder\.\d+)\.norm2": r"\1.cross.norm",
    r"norm[23]": "feed.norm",
}


def our_names(name: str) -> list[str]:
    """Our tensors that make up this one of theirs. They keep query, key and value in one."""
    for pattern, replacement in RENAMES.items():
        name = re.sub(pattern, replacement, name)
    if "in_proj_" in name:
        return [name.replace("in_proj_", part) for part in ("query.", "key.", "value.")]
    return [name]


def _renamed(theirs: dict[str, Tensor]) -> dict[str, Tensor]:
    ours = {"scale": torch.ones(()), "offset": torch.zeros(3)}
    for their_name, tensor in theirs.items():
        names = our_names(their_name)
        parts = [tensor] if len(names) == 1 else [part.clone() for part in tensor.chunk(len(names))]
        ours |= {name: part.float() for name, part in zip(names, parts, strict=True)}
    return ours


def from_stock(theirs: dict[str, Tensor], heads: int) -> tuple[PaperSettings, PaperNetwork]:
    """Our network with the weights of theirs. All sizes but the head count show in the weights."""
    weights = _renamed(theirs)
    points, width = weights["queries"].shape
    settings = PaperSettings(
        points=points,
        width=width,
        heads=heads,
        encoder_layers=sum(bool(re.fullmatch(r"encoder\.\d+\.feed\.up\.bias", name)) for name in weights),
        decoder_layers=sum(bool(re.fullmatch(r"decoder\.\d+\.feed\.up\.bias", name)) for name in weights),
        feed_forward=len(weights["encoder.0.feed.up.bias"]),
        head="two-layer",
    )
    with torch.device("meta"):  # sizes that a file only claims take no memory
        network = PaperNetwork(settings, len(weights["antennas"]), len(weights["tones"]))
    network.load_state_dict(weights, assign=True)
    return settings, network.eval()


def read_checkpoint(path: Path) -> tuple[PaperSettings, PaperNetwork]:
    """The network gives clouds in the authors' standardised units until its scale and offset are set."""
    refuse_larger(path, MAX_BYTES)
    # Beside tensors it holds one NumPy number, the loss, under the name that NumPy 1 or 2 gave its maker.
    scalar = np.float64(0).__reduce__()[0]
    allowed: list = [(scalar, f"numpy.{core}.multiarray.scalar") for core in ("core", "_core")]
    try:
        with torch.serialization.safe_globals([*allowed, np.dtype, np.dtypes.Float64DType, np.dtypes.Float32DType]):
            checkpoint = torch.load(path, "cpu", weights_only=True, mmap=True)
    except Exception as error:  # torch has no one type for a damaged file
        raise InputError(path, "is not a whole PyTorch checkpoint of only tensors and numbers") from error
    try:
        settings, network = from_stock(checkpoint["model_state_dict"], checkpoint["head_num"])
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(path, f"cannot be used: {' '.join(map(str, problem['loc']))} {problem['msg']}") from error
    except (LookupError, TypeError, AttributeError, ValueError, RuntimeError) as error:
        raise InputError(path, "does not have the layout of the authors' checkpoints") from error
    if not all(tensor.isfinite().all() for tensor in network.parameters()):
        raise InputError(path, "holds weights that are not finite")
    return settings, network
