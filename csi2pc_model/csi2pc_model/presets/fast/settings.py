"""The `fast` preset's settings."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from pydantic import Field

from csi2pc_model.presets.common.settings import TransformerSettings

MOST_PEOPLE = 4
WALKING_M_S = 0.3

# What the network says of a person, and in how many numbers.
DESCRIPTION = {
    "presence": 1,  # a logit
    "place": 2,  # xy
    "scatter": 3,  # the Cholesky factor of the place's error: the logarithms of xx and yy, then yx
    "posture": 3,  # a logit for each of POSTURES
    "axis": 2,  # cosine and sine of twice the heading, which is short where the heading is unsure
    "code": 4,  # what else the body's shape depends on
}
DESCRIPTION_SIZE = sum(DESCRIPTION.values())
RHYTHM = 6  # numbers a token, from which postures are told


class FastSettings(TransformerSettings):
    schedule = frozenset({"steps", "batch_size", "learning_rate"})
    adapting: ClassVar[Mapping[str, Any]] = {"steps": 0}

    preset: Literal["fast"] = "fast"
    window_s: float = Field(default=1.6, gt=0, le=3)  # that attention sees; the memory reaches further
    points: int = Field(default=1200, ge=64, le=16384)

    token_slots: int = Field(default=10, ge=2, le=200)  # resampled packets that make one token
    directions: int = Field(default=0, ge=0, le=32)  # of each receiver's echo; 0 gives 12, or 5 with one antenna
    people: int = Field(default=0, ge=0, le=MOST_PEOPLE)  # the most at once; 0 takes it from the teacher
    by_doppler: bool | None = None  # whether Doppler shifts alone can place a person; None goes by the receivers
    places: int = Field(default=384, ge=1, le=4096)  # of each site, that have a fingerprint
    body_points: int = Field(default=160, ge=8, le=4096)
    width: int = Field(default=64, ge=4, le=512)
    encoder_layers: int = Field(default=1, ge=1, le=12)

    steps: int = Field(default=0, ge=0)  # 0 follows the amount of data
    batch_size: int = Field(default=16, ge=1, le=4096)  # stretches of about ten seconds
    learning_rate: float = Field(default=4e-3, gt=0)

    @property
    def token_s(self) -> float:
        return self.token_slots / self.rate_hz

    @property
    def window_tokens(self) -> int:
        return max(2, round(self.window_s / self.token_s))

    @property
    def views(self) -> int:
        """Of the echo, in each of which it is fitted to the places."""
        return 3 if self.people == 1 else 5

    @property
    def state_shapes(self) -> list[tuple[int, ...]]:
        """Of what the network remembers: the past tokens that each layer attends to, their rhythm, and the tracks."""
        past = self.window_tokens - 1
        return [(self.encoder_layers + 1, past, self.width), (past, RHYTHM), (self.people, 2, DESCRIPTION_SIZE)]

    def tokens_in(self, seconds: float) -> int:
        return max(1, round(seconds / self.token_s))
