"""Finds, among predictions and truth as they arrive, the newest prediction that has truth of the same moment."""

from collections import deque
from operator import itemgetter
from typing import Generic, TypeVar

import numpy as np

from csi2pc_model.dataset.pairing import nearest_packets

KEPT = 30  # three seconds at 10 Hz, since truth may have had to wait for its transform
TOLERANCE_S = 0.055  # clouds and scans each come at 10 Hz, in any phase, with a little jitter

Item = TypeVar("Item")


class Matcher(Generic[Item]):
    """It keeps only the last few to arrive, whatever their stamps, so a jump back in time does not stall it."""

    def __init__(self, tolerance_s: float = TOLERANCE_S) -> None:
        self._tolerance_s = tolerance_s
        self._predictions: deque[tuple[int, Item]] = deque(maxlen=KEPT)  # each with its stamp
        self._truths: deque[tuple[int, Item]] = deque(maxlen=KEPT)

    def add_prediction(self, item: Item, stamp_ns: int) -> None:
        self._predictions.append((stamp_ns, item))

    def add_truth(self, item: Item, stamp_ns: int) -> None:
        self._truths.append((stamp_ns, item))

    def take(self) -> tuple[Item, Item] | None:
        """The newest prediction that has truth, and that truth. No prediction is given twice, or after a newer one."""
        truths = sorted(self._truths, key=itemgetter(0))
        truth_stamps = [stamp_ns for stamp_ns, _ in truths]
        prediction_stamps = [stamp_ns for stamp_ns, _ in self._predictions]
        nearest_truth = nearest_packets(truth_stamps, prediction_stamps, self._tolerance_s)
        matched = np.flatnonzero(nearest_truth >= 0)
        if not len(matched):
            return None
        newest = matched[-1]
        for _ in range(newest):
            self._predictions.popleft()
        _, prediction = self._predictions.popleft()
        _, truth = truths[nearest_truth[newest]]
        return prediction, truth
