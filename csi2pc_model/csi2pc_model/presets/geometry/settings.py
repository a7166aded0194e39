"""The settings of `geometry`. With the radios' places filled in, they are the whole model."""

from typing import Annotated

from pydantic import Field

from csi2pc_model.presets.common.settings import Settings
from csi2pc_model.radios.rig import FARTHEST_M
from csi2pc_model.truth.standard_body import POINTS

Metres = Annotated[float, Field(ge=-FARTHEST_M, le=FARTHEST_M)]


class GeometrySettings(Settings):
    preset: str = "geometry"
    window_s: float = Field(default=0.3, ge=0.15, le=1)  # of each Doppler spectrum
    points: int = Field(default=POINTS, ge=POINTS, le=POINTS)
    particles: int = Field(default=8000, ge=200, le=100_000)
    floor_m: Metres = 0.0  # the floor's z, in the radios' frame
    lost_m: float = Field(default=1.5, gt=0)  # a place with a larger expected error is withheld
    hold_s: float = Field(default=2.0, ge=0.5)  # someone who stops is still drawn for this long

    # Setting up fills these in.
    radios: list[tuple[Metres, Metres, Metres]] = Field(default=[], max_length=33)  # the transmitter, then each stream
    crop: tuple[Metres, Metres, Metres, Metres] | None = None  # the least x and y, then the greatest
