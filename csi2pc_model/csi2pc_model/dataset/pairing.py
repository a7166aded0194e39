"""The one pairing rule: a scan gets the window that ends at its nearest packet, if that packet is near enough."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

TOLERANCE_S = 0.025  # as in MM-Fi


def nearest_packets(
    packet_stamps: ArrayLike, scan_stamps: ArrayLike, tolerance_s: float = TOLERANCE_S, *, framed: bool = False
) -> NDArray[np.intp]:
    """For each scan, the index of its nearest packet, or -1 if none is within the tolerance.

    Stamps are in nanoseconds, and the packets' ascend. A tie goes to the earlier packet. Where packets come in
    frames that end at their scan, as MM-Fi's do, a scan whose frame is lost must not take a packet of the next.
    """
    packets, scans = np.asarray(packet_stamps, np.int64), np.asarray(scan_stamps, np.int64)
    if not len(packets):
        return np.full(scans.shape, -1)
    after = np.searchsorted(packets, scans).clip(max=len(packets) - 1)
    before = (after - 1).clip(min=0)
    nearest = np.where(abs(packets[after] - scans) < abs(packets[before] - scans), after, before)
    late_ns, most_ns = packets[nearest] - scans, round(tolerance_s * 1e9)
    return np.where((-most_ns <= late_ns) & (late_ns <= (0 if framed else most_ns)), nearest, -1)
