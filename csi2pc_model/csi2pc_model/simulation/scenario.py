"""What to simulate."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal
from zlib import crc32

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

Action = Literal["walk", "exercise", "empty", "pair", "visit", "stand", "sit", "lie", "rest", "carry"]

START_NS = 1_767_225_600 * 10**9  # every take starts on 2026-01-01
ACTIONS: tuple[Action, ...] = ("walk", "walk", "walk", "exercise", "visit", "pair")
NAMED_FIELDS = ("on_sofa", "open_door", "drift", "restart", "moved_chair", "moved_router")  # suffixes of a take's name


class Scenario(BaseModel):
    """One take. A room's layout and a subject's build follow from their numbers alone, whatever the seed."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    room: int = Field(default=1, ge=1)
    subject: int = Field(default=1, ge=1)
    take: int = Field(default=1, ge=1)
    action: Action = "walk"
    seconds: float = Field(default=30.0, ge=0.1, le=4 * 3600)
    radio: Literal["atheros", "esp32"] = "atheros"
    receivers: int = Field(default=1, ge=1, le=4)
    rate_hz: float = Field(default=100.0, ge=1, le=5000)
    seed: int = Field(default=0, ge=0)  # of movement and noise

    height_m: float | None = Field(default=None, ge=1.1, le=2.0)  # instead of the subject's own
    on_sofa: bool = False  # sit and lie there, instead of on the chair and the floor
    open_door: bool = False  # the teacher sees through the doorway into the hall

    # How a later day differs. Takes with equal values here share one day.
    drift: float = Field(default=0.0, ge=0, le=10)  # 1 is a night's worth
    restart: int = Field(default=0, ge=0)  # how often the receivers were restarted
    moved_chair: bool = False
    moved_router: bool = False

    @property
    def name(self) -> str:
        changes = [name for name in NAMED_FIELDS if getattr(self, name)]
        return "-".join([f"R{self.room:02}/S{self.subject:02}/{self.action}{self.take}", *changes])

    def random(self, *purpose: str | int) -> np.random.Generator:
        """Random numbers of this take's own. A later day repeats them, so that only the change shows."""
        return seeded(self.seed, self.room, self.subject, self.action, self.take, *purpose)


def seeded(*key: str | int) -> np.random.Generator:
    return np.random.default_rng([crc32(part.encode()) if isinstance(part, str) else part for part in key])


def default_scenarios(
    subjects: Iterable[int] = range(1, 7),
    rooms: Sequence[int] = (1,),
    actions: Sequence[str] = ACTIONS,
    **settings: Any,
) -> list[Scenario]:
    """Each subject doing each action in each room. An action named twice gets two takes."""
    takes = [{"action": action, "take": actions[: index + 1].count(action)} for index, action in enumerate(actions)]
    return [
        Scenario.model_validate({"room": room, "subject": subject, **take, **settings})
        for subject in subjects
        for room in rooms
        for take in takes
    ]
