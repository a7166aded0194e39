"""Finds, among clouds and scans as they arrive, the newest cloud that has a scan of the same moment."""

from collections import deque
from operator import itemgetter
from typing import Generic, TypeVar

import numpy as np

from csi2pc_model.csi.clocks import LidarClock
from csi2pc_model.dataset.pairing import nearest_packets

KEPT = 10
TOLERANCE_S = 0.055  # clouds and scans each come at 10 Hz, in any phase, with a little jitter

Cloud = TypeVar("Cloud")


class Matcher(Generic[Cloud]):
    """It keeps only the last few to arrive, whatever their stamps, so a jump back in time does not stall it."""

    def __init__(self, tolerance_s: float = TOLERANCE_S) -> None:
        self.clock = LidarClock()
        self._tolerance_s = tolerance_s
        self._predictions: deque[tuple[int, Cloud]] = deque(maxlen=KEPT)  # each with its stamp
        self._scans: deque[tuple[int, Cloud]] = deque(maxlen=KEPT)  # each with its stamp on the CSI's clock

    def add_prediction(self, cloud: Cloud, stamp_ns: int, arrival_ns: int) -> None:
        self.clock.add_packet(stamp_ns, arrival_ns)
        self._predictions.append((stamp_ns, cloud))

    def add_scan(self, cloud: Cloud, stamp_ns: int, arrival_ns: int) -> None:
        stamp_ns = self.clock.place(stamp_ns, arrival_ns)
        if self.clock.steady:
            self._scans.append((stamp_ns, cloud))

    def take(self) -> tuple[Cloud, Cloud] | None:
        """The newest prediction that has a scan, and that scan. No prediction is given twice, or after a newer one."""
        scans = sorted(self._scans, key=itemgetter(0))
        scan_stamps = [stamp_ns for stamp_ns, _ in scans]
        prediction_stamps = [stamp_ns for stamp_ns, _ in self._predictions]
        nearest_scan = nearest_packets(scan_stamps, prediction_stamps, self._tolerance_s)
        matched = np.flatnonzero(nearest_scan >= 0)
        if not len(matched):
            return None
        newest = matched[-1]
        for _ in range(newest):
            self._predictions.popleft()
        _, prediction = self._predictions.popleft()
        _, scan = scans[nearest_scan[newest]]
        return prediction, scan
