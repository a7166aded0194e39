"""Keeps a few scans that stand for a whole take, however long it is."""

from collections import deque
from copy import copy

from csi2pc_model.truth.scan import Scan
from csi2pc_model.truth.voxels import one_per_voxel

END_SCANS = 8  # from the start, and as many from the end
END_SPACING_NS = 250_000_000
MOST_SPREAD_SCANS = 48  # with those of both ends, one for each bit of a 64-bit word
DETAIL_M = 0.03


class Sample:
    def __init__(self) -> None:
        self.first: list[Scan] = []
        self.last: deque[Scan] = deque(maxlen=END_SCANS)
        self.spread: list[Scan] = []  # evenly, over the whole take
        self._count = 0
        self._stride = 1

    def add(self, scan: Scan) -> None:
        if not self.last or abs(scan.stamp_ns - self.last[-1].stamp_ns) >= END_SPACING_NS:
            self.last.append(scan)
            if len(self.first) < END_SCANS:
                self.first.append(scan)
        if self._count % self._stride == 0:
            self.spread.append(scan)
            if len(self.spread) > MOST_SPREAD_SCANS:
                self.spread = self.spread[::2]
                self._stride *= 2
        self._count += 1

    def copy(self) -> "Sample":
        """As it is now, whatever is added to this one later."""
        other = copy(self)
        other.first, other.last, other.spread = self.first.copy(), self.last.copy(), self.spread.copy()
        return other

    def scans(self) -> list[Scan]:
        """The spread scans, then the first, then the last, without needless detail near the sensor."""
        scans = [*self.spread, *self.first, *self.last]
        return [scan._replace(points=one_per_voxel(scan.points, DETAIL_M)) for scan in scans]
