"""A CSV of time, x and y, with optional z and person. A person's rows are waypoints, joined by straight lines."""

import csv
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.errors import InputError
from csi2pc_model.files import refuse_larger
from csi2pc_model.truth.clouds import MAX_RANGE_M
from csi2pc_model.truth.positions import MAX_PEOPLE
from csi2pc_model.truth.scan import Positions
from csi2pc_model.truth.table_cells import Column, header_columns, metres, nanoseconds

MAX_TABLE_BYTES = 256 << 20
HEADER_BYTES, HEADER_LINES = 1 << 14, 20  # within which the header must come
DELIMITERS = ",;\t|"
UNKNOWN = "?"  # as x and y
FASTEST_M_S = 7.0  # as a median, which nobody keeps up indoors
TRACKED_NS = 400_000_000  # rows that usually come this close together are a tracker's, and not waypoints
LOST_NS = 2_000_000_000  # a longer gap in a tracker's rows is not bridged


class Header(NamedTuple):
    line: int  # counted from 1
    delimiter: str
    columns: dict[str, Column]


class Row(NamedTuple):
    stamp_ns: int
    place: list[float]
    unknown: bool = False


class Route(NamedTuple):
    """One person's rows, in order of time."""

    stamps: NDArray[np.int64]
    places: NDArray[np.float64]  # (row, xyz), with x and y NaN where a row says that they are gone
    unknown: NDArray[np.bool_]  # the rows that say that nothing is known until the next one

    @property
    def tracked(self) -> bool:
        return len(self.stamps) > 2 and bool(np.median(np.diff(self.stamps)) < TRACKED_NS)

    def at(self, stamps: NDArray[np.int64]) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """The place at each time, NaN while the person is away; and whether it is not known where they were then."""
        before = (self.stamps.searchsorted(stamps, "right") - 1).clip(min=0)
        after = (before + 1).clip(max=len(self.stamps) - 1)
        gaps = self.stamps[after] - self.stamps[before]
        share = (stamps - self.stamps[before]) / gaps.clip(min=1)
        start, end = self.places[before], self.places[after]
        end = np.where(np.isnan(end), start, end)  # stay at the last waypoint until a row says "gone"
        places = start + share[:, None] * (end - start)
        places[(stamps < self.stamps[0]) | (stamps > self.stamps[-1])] = np.nan
        lost = self.tracked & (gaps > LOST_NS) & (share > 0) & ~np.isnan(places[:, 0])
        return places, lost | self.unknown[before]


class Table(NamedTuple):
    routes: list[Route]
    first_ns: int
    last_ns: int

    def positions(self, stamps: NDArray[np.int64]) -> Iterator[Positions | None]:
        """Who is where at each of those times of the table's. None where someone's place is not known."""
        places, lost = zip(*(route.at(stamps) for route in self.routes), strict=True)
        everyone = np.stack(places, axis=1).astype(np.float32)  # (moment, person, xyz)
        for stamp_ns, people, unknown in zip(stamps.tolist(), everyone, np.any(lost, axis=0), strict=True):
            yield None if unknown else Positions(stamp_ns, people[~np.isnan(people[:, 0])])


def find_header(file: Path) -> Header | None:
    """The line that names the columns time, x and y. A file with none is no table of positions."""
    with suppress(OSError, csv.Error), file.open(encoding="utf-8-sig", errors="replace") as text:
        for line_number, line in enumerate(text.read(HEADER_BYTES).split("\n")[:HEADER_LINES], 1):
            if "x" not in line.lower():  # spares splitting the long lines of a capture
                continue
            for delimiter in DELIMITERS:
                columns = header_columns(next(csv.reader([line], delimiter=delimiter), []))
                if columns:
                    return Header(line_number, delimiter, columns)
    return None


def read_table(file: Path) -> Table:
    if not file.is_file():
        raise InputError(file, "does not exist")
    refuse_larger(file, MAX_TABLE_BYTES)
    header = find_header(file)
    if header is None:
        raise InputError(file, "has no header that names the columns time, x and y; it must be a CSV in UTF-8")
    rows = defaultdict(list)  # by person
    with file.open(encoding="utf-8-sig", errors="replace") as text:
        reader = csv.reader(islice(text, header.line, None), delimiter=header.delimiter, skipinitialspace=True)
        try:
            for cells in reader:
                if _holds_data(cells):
                    person, row = _row(cells, header)
                    rows[person].append(row)
        except (ValueError, csv.Error) as error:
            raise InputError(file, f"line {header.line + reader.line_num}: {error}") from error
    if not rows:
        raise InputError(file, "has no rows under its header")
    if len(rows) > MAX_PEOPLE:
        raise InputError(file, f"is over the limit of {MAX_PEOPLE} people")
    routes = [_route(file, of_person) for of_person in rows.values()]
    lone = [person for person, of_person in rows.items() if len(of_person) == 1]
    if lone and not any(route.tracked for route in routes):
        raise InputError(file, f"has only one row for the person {lone[0]!r}; give two waypoints, or mend the name")
    return Table(routes, min(int(route.stamps[0]) for route in routes), max(int(route.stamps[-1]) for route in routes))


def _holds_data(cells: list[str]) -> bool:
    """Empty rows, comments and a repeated header do not. A spreadsheet's error, such as #REF!, is no comment."""
    if not "".join(cells).strip() or cells[0].startswith("# "):
        return False
    return cells[0][:1].isdigit() or not header_columns(cells)


def _row(cells: list[str], header: Header) -> tuple[str, Row]:
    columns, decimal_comma = header.columns, header.delimiter != ","
    if len(cells) <= max(columns[role].number for role in ("time", "x", "y")):
        raise ValueError("the row has too few cells; leave x and y empty to say that a person is gone")
    cell = defaultdict(str, {role: cells[at].strip() for role, (at, _) in columns.items() if at < len(cells)})
    stamp_ns = nanoseconds(cell["time"], columns["time"].unit, decimal_comma)
    if abs(stamp_ns) >= 2**62:
        raise ValueError(f"the time {cell['time']} is too large; name its unit, as in time_ms")
    if cell["x"] == cell["y"] == UNKNOWN:
        return cell["person"].casefold(), Row(stamp_ns, [np.nan] * 3, unknown=True)
    place = [metres(cell[axis], columns.get(axis, columns["x"]).unit, decimal_comma) for axis in "xyz"]
    if np.isnan(place[0]) != np.isnan(place[1]):
        raise ValueError("only one of x and y is given")
    if any(abs(value) > MAX_RANGE_M for value in place):
        raise ValueError(f"a place is over {MAX_RANGE_M:.0f} m from the origin; name the unit, as in x_mm and y_mm")
    if place[2] == 0:  # as trackers write a height that they do not know
        place[2] = np.nan
    return cell["person"].casefold(), Row(stamp_ns, place)


def _route(file: Path, rows: list[Row]) -> Route:
    rows.sort(key=lambda row: row.stamp_ns)
    stamps, places, unknown = map(np.array, zip(*rows, strict=True))
    seconds = np.diff(stamps) / 1e9
    steps_m = np.linalg.norm(np.diff(places[:, :2], axis=0), axis=1)
    if ((seconds == 0) & (steps_m > 0)).any():
        cause = "has one person in two places at one time; tell people apart with a column named person"
        raise InputError(file, f"{cause}, or give the times more digits")
    moves = steps_m > 0
    speed = np.median(steps_m[moves] / seconds[moves]) if moves.any() else 0
    if speed > FASTEST_M_S:
        raise InputError(file, f"has someone moving at {speed:.0f} m/s; name the units, as in x_cm, y_cm and time_s")
    return Route(stamps, places, unknown)
