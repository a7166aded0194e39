"""The `fast` preset's settings."""

from typing import Literal, Self

from pydantic import Field, model_validator

from csi2pc_model.presets.settings import BaseSettings

MOST_PEOPLE = 4
MOST_DIRECTIONS = 32
MOST_ATTENTION = 2**28  # heads x tokens x tokens, which the network holds though its file does not


class FastSettings(BaseSettings):
    preset: Literal["fast"] = "fast"
    window_s: float = Field(3.0, gt=0, le=3)
    points: int = Field(1200, ge=64, le=16384)

    token_slots: int = Field(10, ge=2, le=200)  # resampled packets that make one token
    directions: int = Field(0, ge=0, le=MOST_DIRECTIONS)  # of the echo; 0 gives 8, and 2 more for each further receiver
    people: int = Field(0, ge=0, le=MOST_PEOPLE)  # the most at once; 0 takes it from the LiDAR
    body_points: int = Field(160, ge=8, le=4096)
    width: int = Field(64, ge=4, le=512)
    encoder_layers: int = Field(2, ge=1, le=12)

    steps: int = Field(0, ge=0)  # 0 follows the amount of data
    batch_size: int = Field(32, ge=1, le=4096)
    learning_rate: float = Field(6e-3, gt=0)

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
