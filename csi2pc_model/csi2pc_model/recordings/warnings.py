"""Telling the user what was left out of their data, and why."""

from collections import Counter
from collections.abc import Iterable

from csi2pc_model.errors import InputError
from csi2pc_model.radios.options import advised_option
from csi2pc_model.radios.skipped import tally
from csi2pc_model.reporting import warn

MAX_LINES = 10


def nothing_read(what: str, skipped: Counter[str]) -> str:
    """Why a recording gave no CSI, or no truth."""
    return f"has no usable {what} ({_tally(skipped)})" if skipped else f"has no {what}"


def warnings_of(name: str, notices: Iterable[str], skipped: Counter[str]) -> list[str]:
    lines = sorted(notices)
    if skipped:
        lines.append(_tally(skipped))
    return [f"{name}: {line}" for line in lines]


def report(faults: list[InputError], notices: list[str], *, anything_left: bool) -> None:
    """Say which recordings are left out. If they all are, the first one's fault is the error."""
    if faults and not anything_left:
        raise faults[0]
    lines = [(f"leaving out {fault}", fault.option) for fault in faults]
    lines += [(notice, advised_option(notice)) for notice in notices]
    for line, option in lines[:MAX_LINES]:
        warn(line, option)
    if len(lines) > MAX_LINES:
        warn(f"and {len(lines) - MAX_LINES} more like these; csi2pc inspect lists what a recording skips")


def _tally(skipped: Counter[str]) -> str:
    return "skipped " + tally(skipped, most=5)
