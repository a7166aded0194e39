"""The header and cells of a CSV of positions, as people and spreadsheets write them. Faults raise ValueError."""

import re
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple

from csi2pc_model.radios.times import DATE, UNITS_NS, date_ns, unix_unit

NANOSECONDS = UNITS_NS | {"sec": 10**9, "secs": 10**9, "seconds": 10**9, "µs": 10**3}
METRES = {"m": 1.0, "metres": 1.0, "meters": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "in": 0.0254}
ROLES = {
    "time": ("time", "t", "timestamp", "time_stamp", "stamp", "datetime", "date_time"),
    "x": ("x", "pos_x", "position_x", "x_pos"),
    "y": ("y", "pos_y", "position_y", "y_pos"),
    "z": ("z", "pos_z", "position_z", "z_pos"),
    "person": ("person", "person_id", "id", "subject", "tag", "tag_id", "track", "track_id"),
}
BLANKS = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-")
DATES_FROM_NS = 10**18  # the year 2001; an earlier time counts from the start of the recording


class Column(NamedTuple):
    number: int
    unit: str  # empty if its name gives none


def header_columns(cells: list[str]) -> dict[str, Column]:
    """The columns by role, from names such as `x`, `X (cm)` or `time_ms`. Empty unless time, x and y are all there."""
    columns: dict[str, Column] = {}
    for number, cell in enumerate(cells):
        words = re.findall(r"[^\W_]+", cell.lower())
        for role, names in ROLES.items():
            units = NANOSECONDS if role == "time" else METRES
            unit = words[-1] if len(words) > 1 and words[-1] in units else ""
            if "_".join(words[:-1] if unit else words) in names:
                columns.setdefault(role, Column(number, unit))
    return columns if columns.keys() >= {"time", "x", "y"} else {}


def number(cell: str, decimal_comma: bool) -> Decimal:
    """Between commas, a comma within a cell may mark thousands or decimals, so it is refused."""
    text = cell.replace("\N{MINUS SIGN}", "-")
    if decimal_comma and "." not in text:
        text = text.replace(",", ".")
    if not re.fullmatch(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,2})?", text):
        raise ValueError(f"{cell!r} is not a plain number such as 1.25")
    return Decimal(text)


def metres(cell: str, unit: str, decimal_comma: bool) -> float:
    """NaN for a blank cell."""
    if cell.lower() in BLANKS:
        return float("nan")
    return float(number(cell, decimal_comma)) * METRES[unit or "m"]


def nanoseconds(cell: str, unit: str, decimal_comma: bool) -> int:
    """From a number, elapsed time such as 1:30, or a date that starts with its year and is local unless it says."""
    if DATE.fullmatch(cell):
        return date_ns(cell)
    if re.fullmatch(r"([0-9]+:){1,2}[0-9]{2}([.,][0-9]+)?", cell):
        seconds = Decimal(0)
        for part in cell.split(":"):
            seconds = 60 * seconds + number(part, decimal_comma=True)
        return round(seconds * 10**9)
    try:
        value = number(cell, decimal_comma)
    except ValueError:
        raise ValueError(f"the time {cell!r} is not seconds, m:ss, or a date such as 2026-01-31 14:05:00") from None
    with suppress(ValueError):  # it is no Unix time
        unit = unit or unix_unit(value)
    return round(value * NANOSECONDS[unit or "s"])
