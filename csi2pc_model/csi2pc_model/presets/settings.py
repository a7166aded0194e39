"""What the settings of both presets have in common."""

from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator


class BaseSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    preset: str
    rate_hz: float = Field(default=100.0, gt=0, le=2000)
    width: int
    heads: int = Field(default=4, ge=1, le=64)

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width {self.width} is not a multiple of heads {self.heads}")
        return self
