"""The settings that every preset has, and those that presets of a kind share."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator


class Settings(BaseModel):
    """A preset's settings. Users change them by name, and the model's card stores them."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    # Adapting a model keeps its network, so only `schedule` may change, and `adapting` shortens it by default.
    schedule: ClassVar[frozenset[str]] = frozenset()
    adapting: ClassVar[Mapping[str, Any]] = {}
    replaced_by: ClassVar[str] = ""  # for a preset that only runs stored models: the one that trains new ones

    preset: str
    window_s: float = Field(default=1.0, gt=0, le=3)  # the past that the model sees
    rate_hz: float = Field(default=100.0, gt=0, le=2000)  # of the slots that packets are resampled to
    points: int = Field(default=1200, ge=1, le=16384)  # of each cloud

    @model_validator(mode="before")
    @classmethod
    def _names_are_known(cls, fields: Any) -> Any:
        for name in fields:
            if name not in cls.model_fields:
                guesses = get_close_matches(str(name), cls.model_fields, n=1)
                hint = f"; did you mean {guesses[0]}?" if guesses else ""
                raise ValueError(f"{name}: no such setting{hint}")
        return fields

    @property
    def slots(self) -> int:
        """How many a window has."""
        return max(1, round(self.window_s * self.rate_hz))


class EpochSettings(Settings):
    """For a preset that is trained by ChamferTask."""

    schedule = frozenset({"epochs", "batch_size", "learning_rate"})
    adapting: ClassVar[Mapping[str, Any]] = {"epochs": 2}

    epochs: int = Field(default=10, ge=1)
    batch_size: int = Field(default=24, ge=1)
    learning_rate: float = Field(default=1e-3, gt=0)


class TransformerSettings(Settings):
    width: int
    heads: int = Field(default=4, ge=1, le=64)

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width {self.width} is not a multiple of heads {self.heads}")
        return self
