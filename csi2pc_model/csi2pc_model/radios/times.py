"""Dates and times as loggers and spreadsheets write them. Each function raises ValueError for any other text."""

import re
from datetime import datetime, timedelta
from decimal import Decimal

from csi2pc_model.radios.clock import SECOND

UNITS_NS = {"s": SECOND, "ms": 1_000_000, "us": 1000, "ns": 1}
LOGGED_DATES_NS = range(1_200_000_000 * SECOND, 4_000_000_000 * SECOND)  # the years 2008 to 2096
DATE = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)[T _](\d\d?):(\d\d):(\d\d)(?:[.,](\d{1,9}))?(Z| ?[-+]\d\d:?\d\d)?")
YEAR_LAST = re.compile(r"(?<![\w.])(\d\d?)([-/. ])(\d\d?|[A-Za-z]{3})\2(20\d\d)(?=,? \d\d?:)")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
TIME_OF_DAY = re.compile(r"(?i)(?<![\w:])(\d\d?):(\d\d):(\d\d(?:[.,]\d{1,9})?)(?![\w:]) ?([ap]m)?")
NUMBER = re.compile(r"[-+]?[0-9]{1,20}(?:\.[0-9]{0,20})?(?:[eE][-+]?[0-9]{1,2})?")
GROUPED = re.compile(r"([-+]?[0-9]{1,3}([.,'])[0-9]{3}(?:\2[0-9]{3})+)([.,][0-9]+)?")  # as 1,234,567.5


def number(cell: str) -> Decimal:
    """Exact, since a float has too few digits for a date in nanoseconds. The decimal mark may be a comma."""
    cell = cell.replace(" ", "")
    if grouped := GROUPED.fullmatch(cell):
        cell = grouped[1].replace(grouped[2], "") + (grouped[3] or "")
    cell = cell.replace(",", ".")
    if not NUMBER.fullmatch(cell):
        raise ValueError(cell)
    return Decimal(cell)


def date_ns(text: str) -> int:
    """The first date in `text` that is written year first. One with no zone is in this host's."""
    match = DATE.search(text)
    if not match:
        raise ValueError(text)
    year, month, day, hour, minute, second, fraction, zone = match.groups("")
    moment = datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T{hour:0>2}:{minute}:{second}{zone.strip()}")
    if not 1970 < moment.year < 2100:
        raise ValueError(text)
    return int(moment.timestamp()) * SECOND + int(fraction.ljust(9, "0"))


def local_date_ns(text: str) -> int:
    """The first date in `text` that is written year last, if its day can be told from its month."""
    match = YEAR_LAST.search(text)
    if not match:
        raise ValueError(text)
    first, separator, second, year = match.groups()
    if second.isalpha():
        day, month = int(first), MONTHS.index(second.lower()) + 1
    elif separator == "." or int(first) > 12 or int(first) == int(second):
        day, month = int(first), int(second)
    elif int(second) > 12:
        day, month = int(second), int(first)
    else:
        raise ValueError(text)
    seconds, fraction_ns = divmod(time_of_day_ns(text[match.end() :]), SECOND)
    moment = datetime(int(year), month, day) + timedelta(seconds=seconds)
    return int(moment.timestamp()) * SECOND + fraction_ns


def time_of_day_ns(text: str) -> int:
    match = TIME_OF_DAY.search(text)
    if not match:
        raise ValueError(text)
    hour = int(match[1])
    if match[4]:
        hour = hour % 12 + (12 if match[4].lower() == "pm" else 0)
    return int((hour * 3600 + int(match[2]) * 60 + number(match[3])) * SECOND)


def unix_unit(value: Decimal) -> str:
    """The unit in which a number is a credible Unix time."""
    for unit, unit_ns in UNITS_NS.items():
        if int(value * unit_ns) in LOGGED_DATES_NS:
            return unit
    raise ValueError(value)
