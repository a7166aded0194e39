"""The log of the Linux 802.11n CSI Tool, for the Intel 5300."""

from collections import Counter
from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.csi.tones import mirrored, tone_array
from csi2pc_model.radios import columns
from csi2pc_model.radios.columns import Batch, Values, gather
from csi2pc_model.radios.framing import Framer, Framing, Offsets
from csi2pc_model.radios.options import Options

CSI, FRAME = 0xBB, 0xC1
CSI_AT = 23
MAX_FRAME = 8192
RATE_40_MHZ = 0x800
TONES = {20e6: tone_array([*range(-28, 0, 2), -1, *range(1, 28, 2), 28]), 40e6: mirrored(range(2, 59, 4))}
HEADER = columns.fields(
    time=("<u4", 3),
    receive=("u1", 11),
    transmit=("u1", 12),
    rssi=("3u1", 13),
    gain=("u1", 17),
    antennas=("u1", 18),
    rate=("<u2", 21),
)
POWER = np.append(0, 10 ** (np.arange(1, 256) / 10))  # of a chain by its RSSI, which is 0 if it is off


def csi_bytes(receive: int, transmit: int) -> int:
    return 60 * receive * transmit + 12 if 1 <= receive <= 3 and 1 <= transmit <= 3 else 0


def record_size(size: int, code: int, receive: int, transmit: int, csi_low: int, csi_high: int) -> int:
    csi = csi_low + 256 * csi_high
    if code == CSI:
        return 2 + size if 0 < csi == csi_bytes(receive, transmit) == 2 + size - CSI_AT else 0
    return 2 + size if code == FRAME and 0 < size <= MAX_FRAME else 0


@cache
def bit_offsets(receive: int, transmit: int, antennas: int) -> Offsets:
    """Each tone skips 3 bits. Chains are logged strongest first; `antennas` says which antenna each one is."""
    chain, stream, tone = np.ogrid[:receive, :transmit, :30]
    bits = 3 + tone * (3 + 16 * receive * transmit) + 16 * (chain * transmit + stream)
    by_antenna = np.argsort([(antennas >> (2 * chain)) & 3 for chain in range(receive)], kind="stable")
    return bits[by_antenna]


def unpack(data: bytes, starts: Offsets, receive: int, transmit: int, antennas: int) -> Values:
    """A value is a signed byte of real part, and then one of imaginary part."""
    pairs = columns.words_at(data, starts, bit_offsets(receive, transmit, antennas)).astype("<u2")
    return columns.as_complex(pairs.view(np.int8))


def rssi_dbm(header: NDArray[np.void]) -> NDArray[np.float64]:
    """The chains' total, as the tool's get_total_rss.m works it out."""
    power = POWER[header["rssi"]] @ np.ones(3)  # a sum, and quicker than np.sum along so short an axis
    return 10 * np.log10(np.where(power > 0, power, np.nan)) - 44 - header["gain"]


def framing(order: str) -> Framing:
    """`order` is that of each record's length. The mark is the code for CSI, with the antenna counts after it."""
    return Framing(order + "HB8xBB6xBB", record_size, rb"\xbb.{8}[\1-\3]{2}", mark_at=2)


class Intel5300:
    order = ">"
    framing = framing(order)

    def __init__(self, options: Options, skipped: Counter[str]) -> None:
        self.framer = Framer(self.framing, skipped)
        self.sender = ""  # of the last record, if it was a frame: the CSI that follows is that frame's

    def read(self, chunk: bytes, quiet: bool, ended: bool) -> Iterator[Batch]:
        data, starts = self.framer.split(chunk, quiet, ended)
        if not len(starts):
            return
        is_csi = gather(data, starts + 2, "u1") == CSI
        frame_sizes = np.where(is_csi, 0, gather(data, starts, self.order + "u2") - 1)
        senders = np.append(np.array(self.sender, object), columns.frame_senders(data, starts + 3, frame_sizes))
        self.sender = senders[-1]
        senders = senders[:-1][is_csi]  # each from the record before
        starts = starts[is_csi]
        headers = gather(data, starts, HEADER)
        shapes = [headers["receive"], headers["transmit"], headers["antennas"], headers["rate"] & RATE_40_MHZ]
        rssi, times = rssi_dbm(headers), columns.nanoseconds(headers["time"])
        for (receive, transmit, antennas, wide), order in columns.groups(*shapes):
            values = unpack(data, starts[order] + CSI_AT, receive, transmit, antennas)
            width = 40e6 if wide else 20e6
            yield Batch(order, values, TONES[width], 0.0, width, senders[order], rssi[order], times[order])


class LittleEndianLengths(Intel5300):
    """As users' own loggers write it, when they leave out the tool's conversion to network order."""

    order = "<"
    framing = framing(order)
