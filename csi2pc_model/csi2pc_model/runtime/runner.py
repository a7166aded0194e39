"""A network ready to run, by whichever library."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]

INPUT, OUTPUT = "features", "points"  # their names in an ONNX graph


@dataclass(frozen=True)
class Runner:
    """From one input, with no batch axis, to its points."""

    name: str  # such as "onnx int8"
    run_batch: Callable[[Array], Array]

    def __call__(self, features: Array) -> Array:
        return self.run_batch(np.ascontiguousarray(features, np.float32)[None])[0]
