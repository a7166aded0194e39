"""The `fast` preset's settings."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from csi2pc_model.presets.common.settings import TransformerSettings

MOST_PEOPLE = 4
MOST_DIRECTIONS = 32
MOST_ATTENTION = 2**28  # heads x tokens x tokens, which the network holds though its file does not


class FastSettings(TransformerSettings):
    schedule = frozenset({"steps", "batch_size", "learning_rate"})
    adapting: ClassVar[Mapping[str, Any]] = {"steps": 2000}

    preset: Literal["fast"] = "fast"
    window_s: float = Field(default=3.0, gt=0, le=3)
    points: int = Field(default=1200, ge=64, le=16384)

    token_slots: int = Field(default=10, ge=2, le=200)  # resampled packets that make one token
    directions: int = Field(
        default=0, ge=0, le=MOST_DIRECTIONS
    )  # of the echo; 0 gives 8, and 2 more for each further receiver
    people: int = Field(default=0, ge=0, le=MOST_PEOPLE)  # the most at once; 0 takes it from the LiDAR
    body_points: int = Field(default=160, ge=8, le=4096)
    width: int = Field(default=64, ge=4, le=512)
    encoder_layers: int = Field(default=2, ge=1, le=12)

    steps: int = Field(default=0, ge=0)  # 0 follows the amount of data
    batch_size: int = Field(default=32, ge=1, le=4096)
    learning_rate: float = Field(default=6e-3, gt=0)

    @model_validator(mode="after")
    def _attention_fits(self) -> Self:
        if self.heads * self.tokens**2 > MOST_ATTENTION:
            raise ValueError(f"{self.heads} heads on {self.tokens:,} tokens are over the limit; raise token_slots")
        return self

    @property
    def tokens(self) -> int:
        return max(1, round(self.window_s * self.rate_hz / self.token_slots))

    @property
    def slots(self) -> int:
        return self.tokens * self.token_slots
