"""Many records are decoded at once, as columns: Python's cost is then paid for each batch, not each value."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

from csi2pc_model.csi.packet import DEFAULT_RECEIVER
from csi2pc_model.csi.tones import Tones
from csi2pc_model.radios.framing import Offsets
from csi2pc_model.radios.options import Options

Values = NDArray[np.complex64]

NO_CSI = "record without CSI"
WRONG_SIZE = "CSI of another size than its header says"


class Batch(NamedTuple):
    """Packets of one shape, on one channel."""

    order: Offsets  # each packet's place among all those decoded by one call
    values: Values  # (packet, receive, transmit, tone)
    tones: Tones
    centre_hz: float
    bandwidth_hz: float
    transmitters: NDArray[np.object_]
    rssi_dbm: NDArray[Any]
    times_ns: NDArray[np.int64]  # as recorded: they may wrap or start again
    by_device: bool = True  # whether those times are the radio's own
    wall_ns: int = 0  # the host's time at the first packet, where that is recorded beside the radio's
    receiver: str = DEFAULT_RECEIVER
    tool: str = ""  # where only the packets themselves tell which tool made them
    notices: tuple[str, ...] = ()  # what the user should know about how they were read


class Reader(Protocol):
    """Decodes one format.

    `quiet` says that no more bytes are on their way for now, so a record need not wait for the next to confirm it.
    `ended` says that no more will ever come, so what is left over was cut short.
    """

    def __init__(self, options: Options, skipped: Counter[str]) -> None: ...

    def read(self, chunk: bytes, quiet: bool, ended: bool) -> Iterator[Batch]: ...


def gather(data: bytes, starts: Offsets, dtype: DTypeLike) -> NDArray[Any]:
    """The item of `dtype` at each of `starts`. One that would run past the end reads the last bytes instead."""
    item = np.dtype(dtype)
    last = len(data) - item.itemsize
    if last < 0:
        return np.zeros(len(starts), item)
    at_every_byte = np.ndarray((last + 1,), f"V{item.itemsize}", data, strides=(1,))  # a view, with overlapping items
    return np.frombuffer(at_every_byte[np.minimum(starts, last)], item)


def fields(**named: tuple[str, int]) -> np.dtype[Any]:
    """A record type from (type, offset) pairs."""
    return np.dtype(named)  # type: ignore[call-overload]


def groups(*keys: NDArray[Any]) -> Iterator[tuple[tuple[Any, ...], Offsets]]:
    """Each distinct row of the columns `keys`, with the places where it stands."""
    count = len(keys[0])
    if not count:
        return
    if all(key.tobytes() == key[:1].tobytes() * count for key in keys):  # the usual case: every row is the same
        yield tuple(key.item(0) for key in keys), np.arange(count)
        return
    places = np.lexsort(keys)
    sorted_keys = [key[places] for key in keys]
    differs = np.logical_or.reduce([key[1:] != key[:-1] for key in sorted_keys])
    for alike in np.split(places, np.flatnonzero(differs) + 1):
        yield tuple(key.item(alike[0]) for key in keys), alike


def as_complex(pairs: NDArray[Any]) -> Values:
    """Real and imaginary parts in turn along the last axis."""
    return pairs.astype(np.float32, order="C").view(np.complex64)


def words_at(data: bytes, starts: Offsets, bits: Offsets) -> NDArray[np.uint32]:
    """For each of `starts`, the number that begins each of `bits` further on, low bit first.

    Its lowest 17 bits are the data's, or 20 where the offset is a multiple of 4. The caller masks off the others.
    """
    count = int(bits.max()) // 16 + 1
    size = 2 * count + 2
    rows = gather(data.ljust(int(starts.max()) + size, b"\0"), starts, f"V{size}")  # the last word may pass the end
    every_second_byte = np.ndarray((len(starts), count), "<u4", rows, strides=(size, 2))  # words that overlap
    words = every_second_byte.take(bits // 16, axis=1, mode="wrap")  # "wrap" is the mode that checks no bounds
    words >>= (bits % 16).astype(np.uint32)
    return words


def address(mac: bytes) -> str:
    return mac.hex(":") if any(mac) else ""


def addresses(data: bytes, starts: Offsets, present: NDArray[np.bool_] | bool = True) -> NDArray[np.object_]:
    """The MAC address at each of `starts` as text, and "" where none is `present`."""
    macs = gather(data, starts - 2, ">i8") & (2**48 - 1)  # six bytes, as the low part of eight
    names = np.empty(len(starts), object)
    for (mac,), places in groups(np.where(present, macs, 0)):
        names[places] = address(mac.to_bytes(6, "big"))
    return names


def frame_senders(data: bytes, starts: Offsets, sizes: NDArray[Any]) -> NDArray[np.object_]:
    """The transmitter of each 802.11 frame. Acknowledgements are too short to name one."""
    return addresses(data, starts + 10, sizes >= 16)


def nanoseconds(microseconds: NDArray[Any]) -> NDArray[np.int64]:
    """A damaged counter is kept to 52 bits, which is 142 years, so that the product cannot overflow."""
    return (microseconds.astype(np.int64) & (2**52 - 1)) * 1000
