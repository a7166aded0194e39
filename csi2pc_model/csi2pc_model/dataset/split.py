"""Which recordings train, validate and test under the paper's protocols."""

import re
from collections.abc import Sequence
from typing import Protocol, TypeVar, get_args

from csi2pc_model.choices import SplitProtocol
from csi2pc_model.errors import InputError
from csi2pc_model.recordings.recording import Labels

PROTOCOLS = get_args(SplitProtocol)


class Labelled(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def labels(self) -> Labels: ...


Item = TypeVar("Item", bound=Labelled)


def _names(items: Sequence[Labelled], label: str, fewest: int) -> list[str]:
    """The label's values, with S2 before S10."""
    for item in items:
        if not getattr(item.labels, label):
            raise InputError(item.name, f"has no {label} label, which the {label} protocol needs")
    names = {getattr(item.labels, label) for item in items}
    if len(names) < fewest:
        raise InputError(f"the {label} protocol", f"needs {fewest} {label}s or more, and the data has {len(names)}")
    return sorted(names, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))


def _test_subjects(subjects: list[str]) -> list[str]:
    """MM-Fi's are S05, S10 and so on. Other names give every fifth, or the last."""
    if all(re.fullmatch(r"S[0-9]{1,9}", name) for name in subjects):
        fifths = [name for name in subjects if int(name[1:]) % 5 == 0]
        if 0 < len(fifths) < len(subjects) - 1:
            return fifths
    return subjects[4::5] or subjects[-1:]


def split(items: Sequence[Item], protocol: str | None) -> tuple[list[Item], list[Item], list[Item]]:
    """Training, validation and test by the paper's protocols. With none, everything is training."""
    if protocol is None:
        return list(items), [], []
    if protocol not in PROTOCOLS:
        raise InputError("protocol", f"must be one of {', '.join(PROTOCOLS)}, not {protocol!r}")
    if protocol == "subject":
        subjects = _names(items, "subject", 3)
        tested = _test_subjects(subjects)
        rest = [name for name in subjects if name not in tested]
        validated = rest[15::16] or rest[-1:]  # 2 of MM-Fi's 32
        trained = [name for name in rest if name not in validated]
        return _with(items, "subject", trained), _with(items, "subject", validated), _with(items, "subject", tested)
    rooms = _names(items, "room", 2)
    middle = (len(rooms) + 1) // 2
    first_half, second_half = _with(items, "room", rooms[:middle]), _with(items, "room", rooms[middle:])
    return (first_half, [], second_half) if protocol == "room" else (second_half, [], first_half)


def _with(items: Sequence[Item], label: str, names: list[str]) -> list[Item]:
    return [item for item in items if getattr(item.labels, label) in names]
