"""The arrays of a MAT file, read directly where they are plain doubles, as in MM-Fi, and by scipy otherwise."""

import math
import struct
from collections.abc import Sequence
from io import BytesIO

import numpy as np
from numpy.typing import NDArray

# From MathWorks' "MAT-File Format", level 5: a matrix element, its flags, and three dimensions with their padding.
_MATRIX = struct.Struct("<II IIBB6x II3I4x II")
_INT8, _INT32, _UINT32, _DOUBLE, _ELEMENT, _DOUBLE_CLASS = 1, 5, 6, 9, 14, 6


def read_arrays(data: bytes, names: Sequence[str], max_values: int) -> list[NDArray[np.floating]]:
    """The named real arrays. ValueError says what is wrong with the file."""
    arrays = _plain_arrays(data) or _any_arrays(data, names, max_values)
    for name in names:
        if name not in arrays:
            raise ValueError(f"has no {name}")
        if not isinstance(arrays[name], np.ndarray) or arrays[name].dtype.kind not in "fiu":
            raise ValueError(f"has a {name} that is not an array of real numbers")
    return [arrays[name] for name in names]


def _plain_arrays(data: bytes) -> dict[str, NDArray[np.floating]]:
    """Nothing, unless the file is wholly uncompressed 3-D doubles. This is twenty times as fast as loadmat."""
    arrays: dict[str, NDArray[np.floating]] = {}
    at = 128
    if data[124:at] != b"\x00\x01IM":
        return {}
    while at + _MATRIX.size <= len(data):
        element, size, *tags, rows, columns, pages, name_kind, name_size = _MATRIX.unpack_from(data, at)
        name_at, count = at + _MATRIX.size, rows * columns * pages
        values_at, at = name_at + -(-name_size // 8) * 8 + 8, at + 8 + size
        if (
            [element, *tags, name_kind] != [_ELEMENT, _UINT32, 8, _DOUBLE_CLASS, 0, _INT32, 12, _INT8]
            or not values_at + 8 * count == at <= len(data)
            or struct.unpack_from("<I", data, values_at - 8) != (_DOUBLE,)
        ):
            return {}
        name = data[name_at : name_at + name_size].decode("latin-1")
        arrays[name] = np.ndarray((rows, columns, pages), "<f8", data, values_at, order="F")
    return arrays if at == len(data) else {}


def _any_arrays(data: bytes, names: Sequence[str], max_values: int) -> dict[str, NDArray[np.floating]]:
    from scipy.io import loadmat, whosmat

    try:
        if all(math.prod(shape) <= max_values for name, shape, _ in whosmat(BytesIO(data)) if name in names):
            return loadmat(BytesIO(data), variable_names=names)
    except NotImplementedError as error:
        raise ValueError("is in MATLAB's HDF5 format; save it with -v7") from error
    except Exception as error:  # scipy raises half a dozen kinds for a damaged file
        raise ValueError("is cut short or is not a MAT file" if data else "is empty") from error
    raise ValueError(f"is over the limit of {max_values:,} values")
