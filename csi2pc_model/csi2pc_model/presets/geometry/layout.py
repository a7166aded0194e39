"""Where the radios stand and where people may walk. A place or a velocity on the floor is a complex number, x + iy."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from csi2pc_model.runtime.runner import Array

Planar = NDArray[np.complex64]

LIGHT_M_S = 299_792_458.0
TORSO_M = 1.1  # the height from which most of the echo comes
BODY_RADIUS_M = 0.15  # no echo comes from nearer to a radio than this
BEYOND_RADIOS_M = 1.0  # how far the area reaches past the outermost radio, where no crop bounds it


class Paths(NamedTuple):
    """From the transmitter by way of a walker to each receiver. All are (receiver, place)."""

    rates: Array  # how fast the path grows, in metres a second. Its Doppler shift is -rate / wavelength.
    detours: Array  # how much longer it is than the direct path, in metres
    losses_db: Array  # by the radar equation, but for a constant


class Radios:
    def __init__(self, places: ArrayLike, floor_m: float) -> None:
        """`places` (radio, xyz) has the transmitter first."""
        xyz = np.asarray(places, float)
        self.places: Planar = (xyz[:, 0] + 1j * xyz[:, 1]).astype(np.complex64)
        self.direct_m = np.linalg.norm(xyz[1:] - xyz[0], axis=1).astype(np.float32)
        self._heights_squared = ((xyz[:, 2] - floor_m - TORSO_M) ** 2 + BODY_RADIUS_M**2).astype(np.float32)

    def paths(self, places: Planar, velocities: Planar) -> Paths:
        offsets = places - self.places[:, None]
        distances = np.sqrt(offsets.real**2 + offsets.imag**2 + self._heights_squared[:, None])
        receding = (offsets.real * velocities.real + offsets.imag * velocities.imag) / distances
        return Paths(
            rates=receding[0] + receding[1:],
            detours=distances[0] + distances[1:] - self.direct_m[:, None],
            losses_db=20 * np.log10(distances[0] * distances[1:]),
        )


class Area:
    """The crop if there is one. Otherwise a circle round the radios, which is the same however the frame is turned."""

    def __init__(self, radios: Radios, crop: tuple[float, float, float, float] | None) -> None:
        self.is_round = crop is None
        if crop:
            self.low, self.high = complex(*crop[:2]), complex(*crop[2:])
        else:
            gaps = np.abs(radios.places - radios.places[:, None])
            ends = np.argwhere(gaps > 0.99 * gaps.max())  # of the longest gaps between two radios
            middle = complex(radios.places[ends].mean())
            radius = float(np.abs(radios.places - middle).max()) + BEYOND_RADIOS_M
            self.low, self.high = middle - radius * (1 + 1j), middle + radius * (1 + 1j)
        self.middle, self.size = (self.low + self.high) / 2, self.high - self.low

    def holds(self, places: Planar) -> NDArray[np.bool_]:
        offsets = places - self.middle
        if self.is_round:
            return np.abs(offsets) <= self.size.real / 2
        return (np.abs(offsets.real) <= self.size.real / 2) & (np.abs(offsets.imag) <= self.size.imag / 2)

    def spots(self, rng: np.random.Generator, count: int) -> Planar:
        """Random places, spread evenly."""
        first, second = rng.random((2, count))
        if self.is_round:
            places = self.middle + self.size.real / 2 * np.sqrt(first) * np.exp(2j * np.pi * second)
        else:
            places = self.low + first * self.size.real + 1j * second * self.size.imag
        return places.astype(np.complex64)

    def __str__(self) -> str:
        if self.is_round:
            return f"within {self.size.real / 2:.1f} m of ({self.middle.real:.1f}, {self.middle.imag:.1f})"
        return f"x from {self.low.real:g} to {self.high.real:g} m, and y from {self.low.imag:g} to {self.high.imag:g} m"
