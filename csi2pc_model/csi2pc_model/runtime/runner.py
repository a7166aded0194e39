"""A network ready to run, by whichever library."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]
Arrays = Sequence[NDArray[Any]]  # a network's inputs or outputs, in order. The first output is the points.


@dataclass(frozen=True)
class Runner:
    """From a network's inputs to its outputs, all with no batch axis."""

    name: str  # such as "onnx int8"
    run_batch: Callable[[Arrays], Arrays]

    def __call__(self, *inputs: NDArray[Any]) -> Arrays:
        return [output[0] for output in self.run_batch(as_batch(inputs))]


def as_batch(inputs: Arrays) -> Arrays:
    """One sample's inputs as a batch of one."""
    return [np.ascontiguousarray(np.asarray(array)[None]) for array in inputs]


NO_NETWORK = Runner("no network", lambda inputs: [])
