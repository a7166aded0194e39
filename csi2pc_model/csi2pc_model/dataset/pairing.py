"""The one pairing rule, which training, `inspect` and the recorder share.

A scan gets the window of CSI that ends at its nearest usable packet of the first receiver, if that packet is near
enough and every receiver was heard shortly before it.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from csi2pc_model.csi.packet import Stream
from csi2pc_model.csi.streams import choose_streams

TOLERANCE_S = 0.025  # as in MM-Fi
SILENT_NS = 250_000_000  # a receiver not heard for this long is missing from a window

NO_CSI = "scan has no CSI, or CSI of only zeros"
NO_FRAME = "scan lacks its CSI frame"
SILENT_RECEIVER = "scan came while a receiver was silent"

Stamps = NDArray[np.int64]


class Pairing(NamedTuple):
    streams: list[Stream]  # those that count, one for each receiver
    ends: Stamps  # for each scan, where its window ends; 0 for a dropped scan
    reasons: list[str]  # for each scan, why it is dropped; empty for a paired scan

    @property
    def paired(self) -> NDArray[np.intp]:
        """The indices of the paired scans, in order of their windows' ends."""
        indices = np.flatnonzero([not reason for reason in self.reasons])
        return indices[np.argsort(self.ends[indices], kind="stable")]

    @property
    def dropped(self) -> Counter[str]:
        return Counter(reason for reason in self.reasons if reason)


def pair_scans(
    packet_stamps: Mapping[Stream, Stamps],
    scan_stamps: ArrayLike,
    wanted: Sequence[Stream] | None = None,
    *,
    tolerance_s: float = TOLERANCE_S,
    framed: bool = False,
) -> Pairing:
    """Give each scan its window's end, or the reason why it has none.

    `packet_stamps` holds each stream's stamps in ascending order, of its usable packets only (see `usable_stamps`
    and `is_usable` in csi/streams.py). The streams that count are the matches for `wanted`, or else each receiver's
    dominant one. `framed` is for a source whose packets come in frames that end at their scan, as MM-Fi's do.
    """
    scans = np.asarray(scan_stamps, np.int64)
    counts = Counter({stream: len(stamps) for stream, stamps in packet_stamps.items() if len(stamps)})
    if not counts:
        return Pairing([], np.zeros_like(scans), [NO_CSI] * len(scans))
    streams = choose_streams(counts, wanted)
    stamps = [packet_stamps[stream] for stream in streams]

    nearest = nearest_packets(stamps[0], scans, tolerance_s, framed=framed)
    ends = stamps[0][nearest]
    too_far = NO_FRAME if framed else f"scan has no packet within {tolerance_s * 1000:g} ms"
    reasons = np.select([nearest < 0, ~all_heard(stamps, ends)], [too_far, SILENT_RECEIVER], "")
    return Pairing(streams, np.where(reasons == "", ends, 0), reasons.tolist())


def all_heard(stamps: Sequence[Stamps], ends: Stamps) -> NDArray[np.bool_]:
    """For each window's end, whether every stream has a packet shortly before it."""
    heard = np.ones(len(ends), bool)
    for of_stream in stamps:
        heard &= of_stream.searchsorted(ends, "right") > of_stream.searchsorted(ends - SILENT_NS, "right")
    return heard


def nearest_packets(
    packet_stamps: ArrayLike, scan_stamps: ArrayLike, tolerance_s: float = TOLERANCE_S, *, framed: bool = False
) -> NDArray[np.intp]:
    """For each scan, the index of its nearest packet, or -1 if none is within the tolerance.

    Stamps are in nanoseconds, and the packets' ascend. A tie goes to the earlier packet. Where packets come in
    frames that end at their scan, a scan whose frame is lost must not take a packet of the next frame.
    """
    packets, scans = np.asarray(packet_stamps, np.int64), np.asarray(scan_stamps, np.int64)
    if not len(packets):
        return np.full(scans.shape, -1)
    after = np.searchsorted(packets, scans).clip(max=len(packets) - 1)
    before = (after - 1).clip(min=0)
    nearest = np.where(abs(packets[after] - scans) < abs(packets[before] - scans), after, before)

    tolerance_ns = round(tolerance_s * 1e9)
    late_ns = packets[nearest] - scans
    latest_ns = 0 if framed else tolerance_ns
    return np.where((-tolerance_ns <= late_ns) & (late_ns <= latest_ns), nearest, -1)
