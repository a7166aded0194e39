"""Keeps training's large arrays where the system can page them out."""

import math
import os
import tempfile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.errors import InputError
from csi2pc_model.files import cache_folder

LARGEST_MAPPING = 32 << 20  # bytes, unless one array needs more


class Disk:
    def __init__(self) -> None:
        self._free: NDArray[np.uint8] = np.empty(0, np.uint8)
        self._mapped = 0  # bytes

    def _grow(self, least: int) -> None:
        """Each mapping holds a file open, so it is as large as all before it, and serves many arrays."""
        size, folder = max(least, min(self._mapped, LARGEST_MAPPING)), cache_folder("stretches")
        with tempfile.TemporaryFile(dir=folder) as file:
            try:  # a mapped page that finds the disk full would kill the process with no message
                os.posix_fallocate(file.fileno(), 0, size)
            except OSError as error:
                raise InputError(folder, str(error.strerror)) from error
            self._free = np.asarray(np.memmap(file, np.uint8, "r+"))
        self._mapped += size

    def keep(self, array: NDArray[Any]) -> NDArray[Any]:
        size = math.ceil(array.nbytes / 64) * 64
        if size > len(self._free):
            self._grow(size)
        kept, self._free = self._free[: array.nbytes].view(array.dtype).reshape(array.shape), self._free[size:]
        kept[...] = array
        return kept
