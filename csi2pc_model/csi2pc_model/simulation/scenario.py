"""What to simulate."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any, Literal
from zlib import crc32

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

Action = Literal["walk", "exercise", "empty", "pair", "visit", "stand", "sit", "lie", "rest", "carry"]
TeacherName = Literal[
    "lidar", "spinning", "tilted", "livox", "depth",
    "laser-legs", "laser-waist", "positions", "robot-laser", "robot-lidar",
]  # fmt: skip

ACTIONS: tuple[Action, ...] = ("walk", "walk", "walk", "exercise", "visit", "pair")
# A take's name ends with those of these fields that are set.
NAMED_FIELDS = ("on_sofa", "open_door", "drift", "restart", "moved_chair", "moved_furniture", "moved_router")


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
    stops: tuple[tuple[float, float, float], ...] = ()  # (time, x, y) of a walk, in place of a random one

    teacher: TeacherName = "lidar"
    transforms: bool = True  # whether /tf_static and /tf place the teacher
    lost_share: float = Field(default=0.0, ge=0, le=0.9)  # of each receiver's packets
    diffuse: float = Field(default=0.0, ge=0, le=10)  # the power of diffuse multipath, against that of the other paths

    # How a later day differs. Takes with equal values here share one day.
    drift: float = Field(default=0.0, ge=0, le=10)  # 1 is a night's worth
    restart: int = Field(default=0, ge=0)  # how often the receivers were restarted
    moved_chair: bool = False
    moved_furniture: bool = False
    moved_router: bool = False

    @property
    def name(self) -> str:
        words = [f"R{self.room:02}/S{self.subject:02}/{self.action}{self.take}"]
        if self.teacher != "lidar":
            words.append(self.teacher)
        words += [name for name in NAMED_FIELDS if getattr(self, name)]
        return "-".join(words)

    @property
    def has_robot(self) -> bool:
        return self.teacher in ("robot-laser", "robot-lidar")

    @property
    def has_odometry(self) -> bool:
        return self.has_robot and self.transforms

    def random(self, *purpose: str | int) -> np.random.Generator:
        """Random numbers of this take's own. A later day repeats them, so that only the change shows."""
        return seeded(self.seed, self.room, self.subject, self.action, self.take, *purpose)


def seeded(*key: str | int) -> np.random.Generator:
    """Random numbers that depend on the key alone. Words count by their CRC, which is the same in every process."""
    numbers = [crc32(part.encode()) if isinstance(part, str) else part for part in key]
    return np.random.default_rng(numbers)


def default_scenarios(
    subjects: Iterable[int] = range(1, 7),
    rooms: Sequence[int] = (1,),
    actions: Sequence[str] = ACTIONS,
    **settings: Any,
) -> list[Scenario]:
    """Each subject doing each action in each room. An action named twice gets two takes."""
    scenarios = []
    for subject, room in product(subjects, rooms):
        for index, action in enumerate(actions):
            take = actions[:index].count(action) + 1
            fields = {"room": room, "subject": subject, "action": action, "take": take}
            scenarios.append(Scenario.model_validate(fields | settings))
    return scenarios
