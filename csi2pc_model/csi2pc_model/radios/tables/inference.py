"""Works out a home-made table's columns from their names, if it has any, and from what its first rows hold."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from csi2pc_model.radios.options import ADVICE, Options
from csi2pc_model.radios.tables.columns import ALIASES, MAC, Columns, mac_address, rssi_dbm, whole
from csi2pc_model.radios.tables.rows import LEAST_VALUES, Row
from csi2pc_model.radios.tables.time_column import TIME_NAME, Merit, TimeColumn, as_time, parsed

SAMPLE_ROWS = 16
OUT_OF_ORDER = "row whose columns of values are not numbered in rising order; save them so, with pairs side by side"
NO_TIMES = f"it has no times, or only coarse ones; {ADVICE['packet_rate']}"
MAC_NAME = re.compile(r"mac|addr|bssid|source|src|sender|transmitter")
OTHER_MAC_NAME = re.compile(r"dst|dest|dmac|receiver|(^|_)rx")
RSSI_NAME = re.compile(r"(^|_)rssi?($|_)")
RECEIVER_NAME = re.compile(r"^(node|receiver|rx|device|board|sensor|esp)(_?id)?$")
CHANNEL_NAME = re.compile(r"^(ch|chan|(wifi_)?channel)$")
CREDIBLE_RSSI = range(-110, -4)
FLAGS = {"bandwidth": range(2), "secondary_channel": range(3), "first_word": range(2)}  # as the chip numbers them


class Shape(NamedTuple):
    """What all the rows of one table have in common."""

    before: int
    after: int
    names: tuple[str, ...]
    is_complex: bool


class Column(NamedTuple):
    place: int  # as in Columns
    name: str  # "" if the table has no header
    cells: list[str]


class Inferred(NamedTuple):
    shape: Shape
    columns: Columns
    by_device: bool = False  # whether the times are the radio's own
    notice: str = ""  # what was assumed
    fault: str = ""  # why the rows cannot be read


def shape_of(row: Row) -> Shape:
    return Shape(len(row.before), len(row.after), row.names, row.is_complex)


def plain_name(name: str) -> str:
    """From such as "Host Time (ms)" or "hostTimeMs" to host_time_ms."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower().replace("\xb5", "u")
    return "_".join(re.findall("[a-z0-9]+", name))


def known_names(header: Sequence[str]) -> int:
    return sum(any(pattern.search(name) for pattern in (TIME_NAME, MAC_NAME, RSSI_NAME)) for name in header)


def column_names(sample: Sequence[Row], headers: Sequence[list[str]]) -> tuple[list[str], list[str]]:
    """The names of the other cells, and of the values. A header fits if it has one name for the values, or one each."""
    before, after = len(sample[0].before), len(sample[0].after)
    if sample[0].names:
        return [*map(plain_name, sample[0].names), *[""] * (before + after - len(sample[0].names))], []
    if after and not any(row.after[-1] for row in sample):  # each row ends with a delimiter
        headers = [*headers, *([*header, ""] for header in headers)]
    fitting = [
        each for each in headers if len(each) == before + after + 1 or len(each) >= before + after + LEAST_VALUES
    ]
    if not fitting:
        return [""] * (before + after), []
    header = max(reversed(fitting), key=known_names)
    return header[:before] + header[len(header) - after :], header[before : len(header) - after]


def in_order(value_names: Sequence[str]) -> bool:
    """Whether numbered names rise. Negative tones have lost their signs, so the numbers may first fall."""
    numbers = [int(found[-1]) for name in value_names if (found := re.findall("[0-9]{1,9}", name))]
    if len(numbers) < LEAST_VALUES:
        return True
    lowest = numbers.index(min(numbers))
    falling, rising = numbers[:lowest], numbers[lowest:]
    return rising == sorted(rising) and falling == sorted(falling, reverse=True) and len(rising) > len(numbers) / 3


def holds(column: Column, allowed: range) -> bool:
    values = parsed(whole, column.cells)
    return bool(values) and all(int(value) in allowed for value in values)


def is_transmitter(column: Column) -> bool:
    if OTHER_MAC_NAME.search(column.name):
        return False
    is_address: Callable[[str], object] = mac_address if MAC_NAME.search(column.name) else MAC.search
    return sum(bool(is_address(cell)) for cell in column.cells) >= 0.8 * len(column.cells)


def role(column: Column) -> str:
    """The firmware's name for what a column holds, or ""."""
    name = ALIASES.get(column.name, column.name)
    if is_transmitter(column):
        return "mac"
    if RSSI_NAME.search(name) and parsed(rssi_dbm, column.cells):
        return "rssi"
    is_unnamed = not name or name.isdecimal()
    if is_unnamed and holds(column, CREDIBLE_RSSI):
        return "rssi"
    if CHANNEL_NAME.search(name) and holds(column, range(1, 178)):
        return "channel"
    if name in FLAGS and holds(column, FLAGS[name]):
        return name
    if RECEIVER_NAME.search(name) and len(set(column.cells)) <= SAMPLE_ROWS // 2:
        return "receiver"
    return ""


def infer(sample: Sequence[Row], headers: Sequence[list[str]], options: Options) -> Inferred:
    """`headers` are the lines above that may name the columns. Of two columns with one role, the first is taken."""
    [(shape, _)] = Counter(map(shape_of, sample)).most_common(1)
    sample = [row for row in sample if shape_of(row) == shape]
    names, value_names = column_names(sample, headers)
    places: dict[str, int] = {}
    times: dict[int, TimeColumn] = {}
    for index, name in enumerate(names):
        column = Column(index - shape.before, name, [(row.before + row.after)[index] for row in sample])
        if found := role(column):
            places.setdefault(found, column.place)
        elif time := as_time(name, column.cells, options.time_unit):
            times[column.place] = time
    if not in_order(value_names):
        return Inferred(shape, Columns(places), fault=OUT_OF_ORDER)
    if options.packet_rate:
        return Inferred(shape, Columns(places))
    if not times:
        return Inferred(shape, Columns(places), notice=NO_TIMES)
    if "receiver" in places:  # each board has a counter of its own, so only the host's time is common to them
        times = {place: time for place, time in times.items() if time.merit == Merit.DATE} or times
    # Of two that are as good, the later: a row's number usually comes before its time.
    place = min(reversed(times), key=lambda place: times[place].merit)
    merit, parse, notice = times[place]
    if merit == Merit.UNKNOWN_UNIT:
        return Inferred(shape, Columns(places), fault=notice)
    by_device = merit not in (Merit.DATE, Merit.TIME_OF_DAY)
    return Inferred(shape, Columns(places | {"local_timestamp": place}, parse), by_device, notice)
