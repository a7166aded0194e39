"""The arrays of a MAT file, read by scipy."""

import math
from collections.abc import Sequence
from io import BytesIO

import numpy as np
from numpy.typing import NDArray


def real_arrays(data: bytes, names: Sequence[str], max_values: int) -> list[NDArray[np.floating]]:
    """The named real arrays. ValueError says what is wrong with the file."""
    arrays = load_arrays(data, max_values, names)
    for name in names:
        if name not in arrays:
            raise ValueError(f"has no {name}")
        if not isinstance(arrays[name], np.ndarray) or arrays[name].dtype.kind not in "fiu":
            raise ValueError(f"has a {name} that is not an array of real numbers")
    return [arrays[name] for name in names]


def load_arrays(data: bytes, max_values: int, names: Sequence[str] | None = None) -> dict[str, NDArray]:
    """The named variables, or all. Their sizes are checked first, since a small compressed file can hold huge ones."""
    from scipy.io import loadmat, whosmat  # slow to import, and only MAT files need it

    try:
        sizes = [math.prod(shape) for name, shape, _ in whosmat(BytesIO(data)) if names is None or name in names]
        if max(sizes, default=0) <= max_values:
            return loadmat(BytesIO(data), variable_names=names)
    except NotImplementedError as error:
        raise ValueError("is in MATLAB's HDF5 format; save it with -v7") from error
    except Exception as error:  # scipy raises half a dozen kinds for a damaged file
        raise ValueError("is cut short or is not a MAT file" if data else "is empty") from error
    raise ValueError(f"is over the limit of {max_values:,} values")
