"""The text that an ESP32 prints, as it is found after a serial monitor, pandas or a spreadsheet has had it.

Columns are counted from the bracketed values, so whatever is put before or after a line does not matter.
"""

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MAX_LINE = 1 << 16
MAX_DIGITS = 5
RADIO = "mac rssi rate sig_mode mcs bandwidth smoothing not_sounding aggregation stbc fec_coding sgi noise_floor"
RADIO += " ampdu_cnt channel secondary_channel local_timestamp ant sig_len rx_state"
FIRMWARE_COLUMNS = (
    f"{RADIO} real_time_set real_timestamp len data",  # ESP32-CSI-Tool
    f"{RADIO} len first_word data",  # esp-csi
    "mac rssi rate noise_floor fft_gain agc_gain channel local_timestamp sig_len rx_state len first_word data",  # C5, C6
    f"{RADIO} agc_gain fft_gain len first_word data",  # esp-csi's console_test
)
SETTINGS = ("len", "channel", "bandwidth", "secondary_channel", "first_word")
VALUES = re.compile(r"\[([-0-9, ;]{50,})\]")
MAC = re.compile(r"(?i)(?<![0-9a-f:])[0-9a-f]{2}(?::[0-9a-f]{2}){5}$")
EVIDENCE = re.compile(rb"C\0?S\0?I\0?_\0?D\0?A\0?T\0?A\0?[\"', ;\t|]|l\0?o\0?c\0?a\0?l\0?_\0?t\0?i\0?m\0?e\0?s\0?t\0?a")
CUT = "line cut short or garbled"
UNKNOWN_COLUMNS = "line with other columns than the known firmware prints; a header row that names them settles it"


class Line(NamedTuple):
    transmitter: str
    rssi_dbm: float
    time_us: int
    settings: tuple[int | None, ...]  # those of SETTINGS; None where the line has no such column
    values: str


class Columns(NamedTuple):
    """Indices into a line's cells: negative before the values, and from 0 after them."""

    mac: int
    rssi: int
    time: int
    settings: Callable[[Sequence[str]], tuple[str, ...]]
    present: tuple[bool, ...]
    before: int
    after: int


def find_columns(names: Sequence[str]) -> Columns | None:
    data = next((names.index(name) for name in ("data", "csi_data") if name in names), None)
    if data is None or not {"mac", "rssi", "local_timestamp"} <= set(names):
        return None
    wanted = [name for name in ("mac", "rssi", "local_timestamp", *SETTINGS) if name in names]
    places = {name: place - (place > 0) for name in wanted for place in [names.index(name) - data]}
    mac, rssi, time, *_ = places.values()
    settings = itemgetter(*(places.get(name, mac) for name in SETTINGS))
    present = tuple(name in places for name in SETTINGS)
    return Columns(mac, rssi, time, settings, present, -min(0, *places.values()), max(-1, *places.values()) + 1)


FIRMWARE = [columns for names in FIRMWARE_COLUMNS if (columns := find_columns(names.split()))]


def evidence(data: bytes) -> int | None:
    match = EVIDENCE.search(data)
    return match.end() if match else None


@lru_cache(1024)
def transmitter(cell: str) -> str:
    match = MAC.search(cell.strip())
    return match[0].lower() if match else ""


def whole_number(cell: str) -> int:
    """A spreadsheet or pandas may have written 12 as 12.0 or 12,0."""
    number = float(cell.replace(",", "."))
    if not number.is_integer():
        raise ValueError(cell)
    return int(number)


@lru_cache(1024)
def read_settings(cells: tuple[str, ...], present: tuple[bool, ...]) -> tuple[int | None, ...]:
    return tuple(whole_number(cell) if there else None for cell, there in zip(cells, present, strict=True))


def split(text: str, delimiter: str) -> list[str]:
    if '"' not in text:
        return text.split(delimiter)
    return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))


class Lines:
    def __init__(self, skipped: Counter[str]) -> None:
        self.skipped = skipped
        self.rest = ""
        self.columns = FIRMWARE

    def read(self, chunk: bytes, ended: bool) -> list[Line]:
        # Without its NULs, the UTF-16 that PowerShell writes reads as ASCII too.
        text = self.rest + chunk.replace(b"\0", b"").replace(b"\r", b"\n").decode("latin-1")
        *whole, rest = (text + "\n" * ended).split("\n")
        self.rest = rest[: MAX_LINE + 1]
        lines: list[Line] = []
        for line in filter(None, whole):
            if len(line) > MAX_LINE:
                self.skipped[f"line of over {MAX_LINE} characters"] += 1
            else:
                self.parse(line, lines)
        return lines

    def parse(self, line: str, lines: list[Line]) -> None:
        """One line holds several records if a line break was lost."""
        parts = VALUES.split(line)
        if len(parts) == 1 and self.take_header(line):
            return
        if (cut := line.count("CSI_DATA") - len(parts) // 2) > 0:
            self.skipped[CUT] += cut
        for index in range(1, len(parts), 2):
            try:
                lines.append(self.record(*parts[index - 1 : index + 2]))
            except LookupError:
                self.skipped[UNKNOWN_COLUMNS] += 1
            except ValueError:
                self.skipped[CUT] += 1

    def take_header(self, line: str) -> bool:
        columns = find_columns([name.strip(" \"'\xef\xbb\xbf\xff\xfe") for name in re.split(r"[,;\t|]", line.lower())])
        if columns:
            self.columns = [columns, *FIRMWARE]
        return bool(columns)

    def record(self, head: str, values: str, tail: str) -> Line:
        head, tail = head.rstrip("\"' "), tail.lstrip("\"' ")
        delimiter = head[-1:] or tail[0]
        if delimiter not in ",;\t|":
            raise ValueError(delimiter)
        before = split(head[:-1], delimiter)
        for columns in self.columns:
            after = split(tail[1:], delimiter) if columns.after else []
            if len(before) < columns.before or len(after) < columns.after:
                continue
            cells = after + before if after else before
            if sender := transmitter(cells[columns.mac]):
                settings = read_settings(columns.settings(cells), columns.present)
                rssi, time = whole_number(cells[columns.rssi]), whole_number(cells[columns.time])
                return Line(sender, float(rssi), time % 2**32, settings, values)  # some firmware prints it signed
        raise LookupError


def integers(texts: Sequence[str]) -> tuple[NDArray[np.int32], NDArray[np.int64], NDArray[np.bool_]]:
    """The numbers of all `texts` in one row, where each text's begin and end, and which texts are well formed.

    np.fromstring takes four times as long, and cannot say where a fault lies.
    """
    margin = " " * (MAX_DIGITS + 1)
    characters = np.frombuffer((margin + " ".join(texts) + " ").encode(), np.uint8)
    edges = np.cumsum([0, *(len(text) + 1 for text in texts)])
    digits = characters - np.uint8(ord("0"))
    is_digit, is_minus = digits < 10, characters == ord("-")

    def back(row: NDArray[np.generic], steps: int) -> NDArray[np.generic]:
        return row[len(margin) - steps : len(row) - steps]

    # Each position is worked out as if a number ended there; the positions where one does are picked last.
    running = back(is_digit, 0).copy()
    numbers, negative = back(digits, 0).astype(np.int32), np.zeros_like(running)
    for place in range(1, MAX_DIGITS + 1):
        negative |= running & back(is_minus, place)
        running &= back(is_digit, place)
        if not running.any():
            break
        numbers += (back(digits, place) * running) * np.int32(10**place)
    misplaced = (back(is_minus, 1) & ~back(is_digit, 0)) | (back(is_minus, 0) & back(is_digit, 1))
    well_formed = np.ones(len(texts), bool)
    well_formed[np.searchsorted(edges, np.flatnonzero(running | misplaced), "right") - 1] = False
    ends = np.flatnonzero(back(is_digit, 1) & ~back(is_digit, 0)) - 1
    signs = 1 - 2 * negative.view(np.int8).take(ends)
    return numbers.take(ends) * signs, np.searchsorted(ends, edges), well_formed
