"""One received packet, and the stream that it belongs to."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MAX_CHAINS = 64
MAX_TONES = 4096
DEFAULT_RECEIVER = "csi"


@lru_cache(64)
def shape_fault(chains: int, tones: bytes) -> str:
    """What is wrong with a packet of this many antenna pairs and these tones, or "" if nothing is.

    The tones are the bytes of an int16 array, so that the answer can be cached.
    """
    indices = np.frombuffer(tones, np.int16)
    if not (0 < chains <= MAX_CHAINS and 0 < len(indices) <= MAX_TONES):
        return f"a packet must have 1 to {MAX_CHAINS} chains and 1 to {MAX_TONES} tones"
    if (indices[1:] <= indices[:-1]).any():
        return "a packet's tones must ascend"
    return ""


class Stream(NamedTuple):
    """Packets that can be compared with each other: from one transmitter, at one receiver, in one shape."""

    receiver: str
    transmitter: str
    receive_count: int
    transmit_count: int
    tones: tuple[int, ...]
    centre_hz: float = 0.0  # 0 where the radio does not say

    @property
    def chains(self) -> int:
        """Pairs of a receive and a transmit antenna."""
        return self.receive_count * self.transmit_count

    def __str__(self) -> str:
        shape = f"{self.receive_count} x {self.transmit_count} antennas x {len(self.tones)} tones"
        return f"{shape} from {self.transmitter or 'an unnamed transmitter'} at {self.receiver}"


class Packet(NamedTuple):
    """The fields of csi2pc_msgs/Csi, with `receiver` for its frame."""

    values: NDArray[np.complex64]  # (receive, transmit, tone)
    tones: NDArray[np.int16]  # subcarrier indices, ascending
    stamp_ns: int
    transmitter: str = ""
    centre_hz: float = 0.0
    bandwidth_hz: float = 0.0
    rssi_dbm: float = float("nan")
    device_time_ns: int = 0
    receiver: str = DEFAULT_RECEIVER
    simulated: bool = False

    @property
    def stream(self) -> Stream:
        receive_count, transmit_count, _ = self.values.shape
        tones = tuple(self.tones.tolist())
        return Stream(self.receiver, self.transmitter, receive_count, transmit_count, tones, float(self.centre_hz))
