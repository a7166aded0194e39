"""Which of a row's cells say what. Cells are counted from the values, so columns added at either end do not matter."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from csi2pc_model.radios.times import number

RADIO = (
    "mac rssi rate sig_mode mcs bandwidth smoothing not_sounding aggregation stbc fec_coding sgi noise_floor"
    " ampdu_cnt channel secondary_channel local_timestamp ant sig_len rx_state"
)
ENDING = "channel local_timestamp sig_len rx_state len first_word data"
FIRMWARE_HEADERS = (
    f"{RADIO} real_time_set real_timestamp len data",  # ESP32-CSI-Tool
    f"{RADIO} len first_word data",  # esp-csi
    f"mac rssi rate noise_floor fft_gain agc_gain {ENDING}",  # esp-csi on a C5 or C6
    f"mac rssi rate noise_floor {ENDING}",  # the same without gains
    f"{RADIO} agc_gain fft_gain len first_word data",  # esp-csi's console_test
)
ALIASES = {  # from the chip's own structures, and esp-radar's desktop tool
    "cwb": "bandwidth",
    "first_word_invalid": "first_word",
    "channel_primary": "channel",
    "primary_channel": "channel",
    "channel_secondary": "secondary_channel",
    "csi_data": "data",
}
SETTING_NAMES = ("mac", "receiver", "len", "channel", "bandwidth", "secondary_channel", "first_word")
WHOLE = re.compile(r"([-+]?(?:[0-9]{1,3}(?:[., ][0-9]{3})+|[0-9]+))(?:[.,]0+)?")
MAC = re.compile(r"(?i)(?<![0-9a-f:])[0-9a-f]{2}([:-])[0-9a-f]{2}(?:\1[0-9a-f]{2}){4}(?![0-9a-f])")
BARE_MAC = re.compile(r"(?i)[0-9a-f]{12}")


class RadioSettings(NamedTuple):
    """What stays the same from row to row. None stands for a column that the row does not have."""

    transmitter: str
    receiver: str
    size: int | None
    channel: int | None
    width: int | None
    secondary: int | None
    first_word: int | None


Reading = tuple[RadioSettings, float, int]  # with the RSSI and the time in nanoseconds


def whole(cell: str) -> int:
    """A spreadsheet or pandas may have written 1234 as 1234.0 or 1,234."""
    match = WHOLE.fullmatch(cell.strip())
    if not match:
        raise ValueError(cell)
    return int(re.sub("[., ]", "", match[1]))


@lru_cache(256)
def rssi_dbm(cell: str) -> float:
    rssi = number(cell)
    if abs(rssi) >= 1000:
        raise ValueError(cell)
    return float(rssi)


def counter_ns(cell: str) -> int:
    """The chip's count of microseconds in 32 bits, which some firmware prints with a sign."""
    microseconds = int(cell) if cell.isdecimal() else whole(cell)
    if not -(2**31) <= microseconds < 2**53:
        raise ValueError(cell)
    return microseconds % 2**32 * 1000


def mac_address(cell: str) -> str:
    """As aa:bb:cc:dd:ee:ff, or "" if the cell holds none."""
    match = MAC.search(cell) or BARE_MAC.fullmatch(cell.strip())
    return bytes.fromhex(re.sub("[:-]", "", match[0])).hex(":") if match else ""


class Columns:
    """`places` has indices into [*cells after the values, *cells before them], negative for the cells before."""

    def __init__(self, places: Mapping[str, int], time_ns: Callable[[str], int] = counter_ns) -> None:
        self.rssi = places.get("rssi")
        self.time = places.get("local_timestamp")
        self.time_ns = time_ns
        self.before = -min([0, *places.values()])  # how many cells a row needs on each side
        self.after = max([-1, *places.values()]) + 1
        self.setting_names = [name for name in SETTING_NAMES if name in places]
        self.setting_places = [places[name] for name in self.setting_names]
        self.settings = lru_cache(1024)(self._parse_settings)

    def read(self, before: list[str], after: list[str]) -> Reading | None:
        """None for a row with other columns. Raises ValueError for one that has these, with a damaged cell."""
        if len(before) < self.before or len(after) < self.after:
            return None
        cells = after + before
        settings = self.settings(tuple([cells[place] for place in self.setting_places]))
        if not settings:
            return None
        rssi = math.nan if self.rssi is None else rssi_dbm(cells[self.rssi])
        return settings, rssi, 0 if self.time is None else self.time_ns(cells[self.time])

    def read_many(self, cells: list[str], width: int) -> tuple[list[Any], list[float], list[int]]:
        """The settings, RSSI and times of rows of `width` cells, whose last is the values'. ValueError as in `read`."""
        if self.after or self.before >= width or self.rssi is None or self.time is None:
            raise ValueError("the rows have other columns")

        def column(place: int) -> list[str]:
            return cells[width - 1 + place :: width]

        settings = list(map(self.settings, zip(*map(column, self.setting_places), strict=True)))
        if not all(settings):
            raise ValueError("a row has other columns")
        return settings, list(map(rssi_dbm, column(self.rssi))), list(map(self.time_ns, column(self.time)))

    def _parse_settings(self, cells: tuple[str, ...]) -> RadioSettings | None:
        """None if no MAC address stands where these columns have one."""
        named = dict(zip(self.setting_names, cells, strict=True))
        transmitter = ""
        if "mac" in named:
            transmitter = mac_address(named.pop("mac"))
            if not transmitter:
                return None
        receiver = named.pop("receiver", "").strip()
        numbers = {name: whole(cell) for name, cell in named.items()}
        receiver = f"node{receiver}" if receiver.isdecimal() else receiver
        return RadioSettings(transmitter, receiver, *map(numbers.get, SETTING_NAMES[2:]))


def firmware_columns(header: Sequence[str]) -> Columns | None:
    """None unless the header has the firmware's own names for the sender, the RSSI, the counter and the values."""
    names = [ALIASES.get(name, name) for name in header]
    if not {"mac", "rssi", "local_timestamp", "data"} <= set(names):
        return None
    places = {}
    for name in {*SETTING_NAMES, "rssi", "local_timestamp"} & set(names):
        distance = names.index(name) - names.index("data")
        places[name] = distance if distance < 0 else distance - 1
    return Columns(places)


FIRMWARE = [columns for header in FIRMWARE_HEADERS if (columns := firmware_columns(header.split()))]
