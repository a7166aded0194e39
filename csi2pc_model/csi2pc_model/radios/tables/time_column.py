"""Finds a home-made table's time among its columns, and the unit of that time."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal
from enum import IntEnum
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from csi2pc_model.radios.clock import SECOND
from csi2pc_model.radios.options import ADVICE
from csi2pc_model.radios.tables.columns import counter_ns
from csi2pc_model.radios.times import UNITS_NS, date_ns, local_date_ns, number, time_of_day_ns, unix_unit

TIME_NAME = re.compile(r"time|stamp|tick|clock|elapsed|(^|_)(t|ts|tsf)($|_)")
COUNT_NAME = re.compile(r"seq|(^|_)(id|idx|index|no|n|num|count|counter|frame|packet|pkt|sample)$")
UNIT_NAMES = {
    "s": re.compile(r"(^|_)(s|secs?|seconds?)$"),
    "ms": re.compile(r"(^|_)(ms|msecs?)$|milli"),
    "us": re.compile(r"(^|_)(us|usecs?)$|micro|^local_timestamp$"),
    "ns": re.compile(r"(^|_)(ns|nsecs?)$|nano"),
}
# Units are a thousand times apart, so at most one puts a step in this range: 2 to 500 packets a second.
USUAL_STEPS_NS = range(SECOND // 500, SECOND // 2 + 1)
LEAST_UNNAMED_STEP = 4  # whole numbers that rise by less are taken to count packets
LONGEST_STEP_NS = 60 * SECOND


class Merit(IntEnum):
    """Of several columns of time, the first kind here is taken. A radio's counter has no jitter from the link."""

    NAMED_COUNTER = 0
    DATE = 1
    TIME_OF_DAY = 2
    RISING_NUMBER = 3
    UNKNOWN_UNIT = 4


class TimeColumn(NamedTuple):
    merit: Merit
    parse: Callable[[str], int]  # a cell, to nanoseconds
    notice: str = ""  # what was assumed, or, for an unknown unit, why the rows cannot be read


def scaled_ns(unit: str, cell: str) -> int:
    time_ns = int(number(cell) * UNITS_NS[unit])
    if not 0 <= time_ns < 2**62:
        raise ValueError(cell)
    return time_ns


def parsed(parse: Callable[[str], Decimal | float], cells: Sequence[str]) -> list[Decimal]:
    """Empty unless nearly all the cells parse."""
    values = []
    for cell in cells:
        with suppress(ValueError):
            values.append(Decimal(parse(cell)))
    return values if len(values) >= 0.8 * len(cells) else []


def typical_step(values: Sequence[Decimal]) -> Decimal:
    """The size of a step, for a column that runs one way. It is 0 for any other, and for one that hardly changes."""
    steps = [later - earlier for earlier, later in pairwise(values)]
    rising, falling = sum(step > 0 for step in steps), sum(step < 0 for step in steps)
    if max(rising, falling) <= len(steps) / 5 or min(rising, falling) > len(steps) / 8:
        return Decimal(0)
    sizes = sorted(abs(step) for step in steps)
    if len(sizes) > 4:
        sizes = sizes[:-2]  # a stale or damaged row makes two long steps
    return Decimal(sum(sizes)) / len(sizes)


def counter_parser(unit: str, values: Sequence[Decimal]) -> Callable[[str], int]:
    is_chips_counter = unit == "us" and all(value == int(value) for value in values)
    return counter_ns if is_chips_counter else partial(scaled_ns, unit)


def as_time(name: str, cells: Sequence[str], given_unit: str) -> TimeColumn | None:
    """How to read a column as the time, judged by its name and its first cells. None if it is not one."""
    for merit, parse in ((Merit.DATE, date_ns), (Merit.TIME_OF_DAY, time_of_day_ns)):
        if times := parsed(parse, cells):
            return TimeColumn(merit, parse) if typical_step(times) else None
    values = parsed(number, cells)
    step = typical_step(values)
    if not step:
        return None
    with suppress(ValueError):
        unit = unix_unit(values[0])
        if step * UNITS_NS[unit] < LONGEST_STEP_NS:
            return TimeColumn(Merit.DATE, partial(scaled_ns, unit))
    named_unit = next((unit for unit, pattern in UNIT_NAMES.items() if pattern.search(name)), "")
    is_named = bool(named_unit or TIME_NAME.search(name))
    merit = Merit.NAMED_COUNTER if is_named else Merit.RISING_NUMBER
    counts_packets = step < LEAST_UNNAMED_STEP and all(value == int(value) for value in values)
    if not is_named and (COUNT_NAME.search(name) or (counts_packets and not given_unit)):
        return None
    if unit := given_unit or named_unit:
        return TimeColumn(merit, counter_parser(unit, values))
    subject = f"time column {name}" if name else "time column"
    for unit, unit_ns in UNITS_NS.items():
        step_ns = int(step * unit_ns)
        if step_ns in USUAL_STEPS_NS or (unit == "s" and 0 < step_ns < USUAL_STEPS_NS.start):
            notice = (
                f"its {subject} is taken to be in {unit}, which makes about {SECOND / step_ns:.0f} packets a second"
            )
            return TimeColumn(merit, counter_parser(unit, values), f"{notice}; if that is wrong, {ADVICE['time_unit']}")
    doubt = f"row whose {subject} rises by about {step:.3g}, which fits more than one unit; {ADVICE['time_unit']}"
    return TimeColumn(Merit.UNKNOWN_UNIT, counter_ns, doubt)


def host_time_ns(line: str, cells: Sequence[str]) -> int:
    """The date in a row, or 0 if it has none. Loggers append their time, so the last cell is tried first."""
    for parse in (date_ns, local_date_ns):
        with suppress(ValueError):
            return parse(line)
    for cell in reversed(cells):
        with suppress(ValueError):
            if len(cell) >= 10 and "e" not in cell.lower():  # anything shorter has lost the seconds
                return scaled_ns(unix_unit(number(cell)), cell)
    return 0
