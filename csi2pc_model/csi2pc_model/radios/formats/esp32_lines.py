"""The text that an ESP32 prints, as it is found after a serial monitor, pandas or a spreadsheet has had it.

Columns are counted from the bracketed values, so whatever is put before or after a line does not matter.
"""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

MARK = "CSI_DATA"
MAX_LINE = 1 << 16
LEAST_CHARACTERS = 50  # between the brackets; less is boot text or a time
RADIO = "mac rssi rate sig_mode mcs bandwidth smoothing not_sounding aggregation stbc fec_coding sgi noise_floor"
RADIO += " ampdu_cnt channel secondary_channel local_timestamp ant sig_len rx_state"
ENDING = "channel local_timestamp sig_len rx_state len first_word data"
FIRMWARE_COLUMNS = (
    f"{RADIO} real_time_set real_timestamp len data",  # ESP32-CSI-Tool
    f"{RADIO} len first_word data",  # esp-csi
    f"mac rssi rate noise_floor fft_gain agc_gain {ENDING}",  # esp-csi on a C5 or C6
    f"mac rssi rate noise_floor {ENDING}",  # the same without gains
    f"{RADIO} agc_gain fft_gain len first_word data",  # esp-csi's console_test
)
ALIASES = {"cwb": "bandwidth", "first_word_invalid": "first_word"}  # the names in the chip's own structures
SETTINGS = ("mac", "len", "channel", "bandwidth", "secondary_channel", "first_word")
WANTED = (*SETTINGS, "rssi", "local_timestamp")
DELIMITERS, QUOTES, BYTE_ORDER_MARKS = ",;\t|", "\"' ", "\xef\xbb\xbf\xff\xfe"
WHOLE = re.compile(r"([-+]?(?:[0-9]{1,3}(?:[., ][0-9]{3})+|[0-9]+))(?:[.,]0+)?")
MAC = re.compile(r"(?i)(?<![0-9a-f:])[0-9a-f]{2}(?::[0-9a-f]{2}){5}$")
EVIDENCE = re.compile(rb"C\0?S\0?I\0?_\0?D\0?A\0?T\0?A\0?[\"', ;\t|]|l\0?o\0?c\0?a\0?l\0?_\0?t\0?i\0?m\0?e\0?s\0?t\0?a")
CUT = "line cut short or garbled"
NOT_A_NUMBER = "line whose RSSI, time, length or channel is not a credible whole number"
UNKNOWN_COLUMNS = "line with other columns than the known firmware prints; a header row that names them settles it"


class RadioSettings(NamedTuple):
    """What stays the same from line to line. None stands for a column that the line does not have."""

    transmitter: str
    size: int | None
    channel: int | None
    width: int | None
    secondary: int | None
    first_word: int | None


Line = tuple[RadioSettings, int, int, str]  # with the RSSI, the time in microseconds, and the values


def whole(cell: str) -> int:
    """A spreadsheet or pandas may have written 1234 as 1234.0 or 1,234."""
    if not (match := WHOLE.fullmatch(cell.strip())):
        raise ValueError(cell)
    return int(re.sub("[., ]", "", match[1]))


class Columns:
    """Indices into a line's cells: negative before the values, and from 0 after them."""

    def __init__(self, names: Sequence[str]) -> None:
        data = names.index("data" if "data" in names else "csi_data")
        distances = {name: names.index(name) - data for name in WANTED if name in names}
        places = {name: distance if distance < 0 else distance - 1 for name, distance in distances.items()}
        self.rssi, self.time = places["rssi"], places["local_timestamp"]
        self.names = [name for name in SETTINGS if name in places]
        self.pick = itemgetter(*(places[name] for name in self.names), places["mac"])
        self.before, self.after = -min(0, *places.values()), max(-1, *places.values()) + 1
        self.settings = lru_cache(1024)(self.read_settings)

    def read_settings(self, cells: tuple[str, ...]) -> RadioSettings | None:
        """None if no MAC address stands where these columns have it."""
        if not (mac := MAC.search(cells[0].strip())):
            return None
        named = {name: whole(cell) for name, cell in zip(self.names[1:], cells[1:], strict=False)}
        return RadioSettings(mac[0].lower(), *map(named.get, SETTINGS[1:]))


FIRMWARE = [Columns(names.split()) for names in FIRMWARE_COLUMNS]


def evidence(data: bytes) -> int | None:
    match = EVIDENCE.search(data)
    return match.end() if match else None


def split(text: str, delimiter: str) -> list[str]:
    if text.count('"') % 2:  # left open by a cut line or stray bytes before this record
        text = text.rpartition(MARK)[2]
    return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))


class Lines:
    def __init__(self, skipped: Counter[str]) -> None:
        self.skipped = skipped
        self.rest = ""
        self.columns = FIRMWARE

    def read(self, chunk: bytes, ended: bool) -> list[Line]:
        # Without its NULs, the UTF-16 that PowerShell writes reads as ASCII too.
        text = self.rest + chunk.replace(b"\0", b"").replace(b"\r", b"\n").decode("latin-1")
        if ended:
            text += "\n"
        *complete, rest = text.split("\n")
        self.rest = rest[: MAX_LINE + 1]
        lines: list[Line] = []
        for line in complete:
            if len(line) > MAX_LINE:
                self.skipped[f"line of over {MAX_LINE} characters"] += 1
            elif line:
                self.parse(line, lines)
        return lines

    def parse(self, line: str, lines: list[Line]) -> None:
        """One line holds several records if a line break was lost."""
        piece, closed, tail = line.partition("]")
        if not closed and self.take_header(line):
            return
        begun = 0  # records whose values never came
        while closed:
            head, opened, values = piece.rpartition("[")
            piece, closed, tail = tail.partition("]")
            if not (opened and len(values) >= LEAST_CHARACTERS and values[0] in "-0123456789 "):
                begun += (head + values).count(MARK)
                continue
            begun += head.count(MARK) - 1
            try:
                lines.append(self.record(head.rstrip(QUOTES), values, piece))
            except LookupError:
                self.skipped[UNKNOWN_COLUMNS] += 1
            except ValueError:
                self.skipped[NOT_A_NUMBER] += 1
        if (begun := begun + piece.count(MARK)) > 0:
            self.skipped[CUT] += begun

    def take_header(self, line: str) -> bool:
        names = [name.strip(QUOTES + BYTE_ORDER_MARKS) for name in re.split(f"[{DELIMITERS}]", line.lower())]
        if not ({"mac", "rssi", "local_timestamp"} <= set(names) and {"data", "csi_data"} & set(names)):
            return False
        self.columns = [Columns([ALIASES.get(name, name) for name in names]), *FIRMWARE]
        return True

    def record(self, head: str, values: str, tail: str) -> Line:
        if (delimiter := head[-1:] or tail.lstrip(QUOTES)[0]) not in DELIMITERS:
            raise LookupError
        before = head.split(",") if delimiter == "," and '"' not in head else split(head, delimiter)
        before.pop()
        for columns in self.columns:
            after = split(tail.lstrip(QUOTES)[1:], delimiter) if columns.after else ()
            if len(before) >= columns.before and len(after) >= columns.after:
                cells = [*after, *before] if after else before
                if settings := columns.settings(columns.pick(cells)):
                    try:
                        rssi, time = int(cells[columns.rssi]), int(cells[columns.time])
                    except ValueError:
                        rssi, time = whole(cells[columns.rssi]), whole(cells[columns.time])
                    if not (-1000 < rssi < 1000 and -(2**31) <= time < 2**53):
                        raise ValueError(rssi, time)
                    return settings, rssi, time, values
        raise LookupError
