"""Works out a home-made table's columns from their names, if it has any, and from what its first rows hold."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from csi2pc_model.radios.options import ADVICE
from csi2pc_model.radios.tables.columns import ALIASES, MAC, Columns, mac_address, rssi_dbm, whole
from csi2pc_model.radios.tables.rows import LEAST_VALUES, Row
from csi2pc_model.radios.tables.time_column import TIME_NAME, Merit, TimeColumn, as_time, parsed

SAMPLE_ROWS = 16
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
    time: TimeColumn | None


def shape_of(row: Row) -> Shape:
    return Shape(len(row.before), len(row.after), row.names, row.is_complex)


def plain_name(name: str) -> str:
    """From such as "Host Time (ms)" or "hostTimeMs" to host_time_ms."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower().replace("\xb5", "u")
    return "_".join(re.findall("[a-z0-9]+", name))


def known_names(header: Sequence[str]) -> int:
    return sum(any(pattern.search(name) for pattern in (TIME_NAME, MAC_NAME, RSSI_NAME)) for name in header)


def column_names(shape: Shape, headers: Sequence[list[str]]) -> list[str]:
    """From the header that fits: it has one name for all the values, or a name for each."""
    others = shape.before + shape.after
    if shape.names:
        return [*map(plain_name, shape.names), *[""] * (others - len(shape.names))]
    fitting = [header for header in headers if len(header) == others + 1 or len(header) >= others + LEAST_VALUES]
    if not fitting:
        return [""] * others
    header = max(fitting, key=known_names)
    return header[: shape.before] + header[len(header) - shape.after :]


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
    if not name and holds(column, CREDIBLE_RSSI):
        return "rssi"
    if CHANNEL_NAME.search(name) and holds(column, range(1, 178)):
        return "channel"
    if name in FLAGS and holds(column, FLAGS[name]):
        return name
    if RECEIVER_NAME.search(name) and len(set(column.cells)) <= SAMPLE_ROWS // 2:
        return "receiver"
    return ""


def infer(sample: Sequence[Row], headers: Sequence[list[str]], time_unit: str) -> Inferred:
    """`headers` are the lines above that may name the columns. Of two columns with one role, the first is taken."""
    [(shape, _)] = Counter(map(shape_of, sample)).most_common(1)
    rows = [row.before + row.after for row in sample if shape_of(row) == shape]
    places: dict[str, int] = {}
    times: dict[int, TimeColumn] = {}
    for index, name in enumerate(column_names(shape, headers)):
        column = Column(index - shape.before, name, [cells[index] for cells in rows])
        if found := role(column):
            places.setdefault(found, column.place)
        elif time := as_time(name, column.cells, time_unit):
            times[column.place] = time
    if "receiver" in places:  # each board has a counter of its own, so only the host's time is common to them
        times = {place: time for place, time in times.items() if time.merit == Merit.DATE} or times
    if not times:
        return Inferred(shape, Columns(places), None)
    # Of two that are as good, the later: a row's number usually comes before its time.
    place = min(reversed(times), key=lambda place: times[place].merit)
    return Inferred(shape, Columns(places | {"local_timestamp": place}, times[place].parse), times[place])
