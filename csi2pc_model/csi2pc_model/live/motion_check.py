"""Catches, while a take can still be mended, a sensor that moves with no transforms to say how."""

import time
from collections import deque

from csi2pc_model.csi.rate_limiter import RateLimiter
from csi2pc_model.errors import InputError
from csi2pc_model.reporting import warn
from csi2pc_model.truth.sampling import Sample
from csi2pc_model.truth.scan import Observation, Scan
from csi2pc_model.truth.survey import Survey

SCANS = 10  # in one check
SCANS_HZ = 2
FEWEST_POINTS = 100  # a smaller scan shows no room
MOST_BUSY = 0.05  # of the time, so that checking a large LiDAR does not hold up the recording


class MotionCheck:
    """Gives the last few seconds of scans the test that training gives a whole take.

    One thread may `add` while another calls `check`.
    """

    def __init__(self) -> None:
        self.fault: InputError | None = None  # of the last check
        self._rate_limiter = RateLimiter(SCANS_HZ)
        self._scans: deque[Scan] = deque(maxlen=SCANS)
        self._next_at = 0.0

    def add(self, observation: Observation) -> None:
        if not isinstance(observation, Scan) or len(observation.points) < FEWEST_POINTS:
            return
        if self._rate_limiter.due(observation.stamp_ns):
            self._scans.append(observation)

    def check(self) -> None:
        """Set `fault`, if there are enough new scans and it is time."""
        started = time.monotonic()
        if len(self._scans) < SCANS or started < self._next_at:
            return
        sample = Sample()
        for _ in range(SCANS):
            sample.add(self._scans.popleft())
        try:
            Survey(sample, None)
            self.fault = None
        except InputError as error:
            self.fault = error
        except Exception as error:  # whatever odd scans do to the survey, the recording must go on
            warn(f"could not check whether the sensor moves: {error}")
        self._next_at = started + (time.monotonic() - started) / MOST_BUSY
