"""Arrays in safetensors files, from which no code can run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from csi2pc_model.errors import InputError
from csi2pc_model.files import refuse_larger

MOST_BYTES = 2**30


def write_arrays(file: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
    # safetensors' own save_file would let only the owner read the file.
    file.write_bytes(save({name: np.asarray(array, order="C") for name, array in arrays.items()}))


def checked_arrays(file: Path, most_bytes: int = MOST_BYTES) -> Path:
    """The same file, if it is whole safetensors. Only its header is read."""
    if not file.is_file():
        raise InputError(file, "is missing")
    refuse_larger(file, most_bytes)
    file.open("rb").close()  # raises PermissionError, where safetensors would say that the file is missing
    try:
        safe_open(file, "numpy")
    except SafetensorError as error:
        raise InputError(file, f"is cut or damaged ({error})") from error
    return file
