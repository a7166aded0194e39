"""Puts a teacher's observations, as they arrive, on the CSI's clock and into one frame."""

from collections import Counter, deque
from typing import NamedTuple

from csi2pc_model.csi.clocks import LidarClock
from csi2pc_model.recordings.bag_format import SENSOR_FRAME
from csi2pc_model.recordings.choosing import default_frame
from csi2pc_model.recordings.messages import MAX_STAMP_NS
from csi2pc_model.truth.clouds import Box
from csi2pc_model.truth.scan import Observation, Scan
from csi2pc_model.truth.teachers import in_frame
from csi2pc_model.truth.transforms import TransformHistory

WAIT_NS = 2_000_000_000  # for the packets or the transform that an observation needs, which may be on a slower path
TF_LATE_NS = 200_000_000  # how long /tf usually takes to show that something has begun to move

NO_CLOCK = "there is no CSI to place it in time by"
OUT_OF_STEP = "its stamp is out of step with its arrival"
NO_RETURNS = "it has no returns, or none inside the crop"


class Placed(NamedTuple):
    observation: Observation  # stamped on the CSI's clock
    frame_id: str  # that it is in
    arrival_ns: int


class Drops:
    """Counts the observations that come to nothing."""

    def __init__(self) -> None:
        self.counts = Counter[str]()  # by reason
        self.newest = ""  # the last one's reason, until the owner clears it

    def add(self, reason: str) -> None:
        self.counts[reason] += 1
        self.newest = reason


class _Waiting(NamedTuple):
    placed: Placed  # still in the teacher's own frame
    own_stamp_ns: int


class Placer:
    """Holds each observation until the CSI has shown its clock, and /tf has reached the observation's stamp.

    Arrival times are from any one clock. Waiting is timed by them, never by stamps, so time may jump back.
    """

    def __init__(self, frame_id: str = "", crop: Box | None = None, shift_s: float = 0.0) -> None:
        self.frame_id = frame_id  # empty for the teacher's own, or for a fixed one once that moves
        self.clock = LidarClock()
        self.history = TransformHistory()
        self.drops = Drops()
        self._crop = crop
        self._shift_ns = round(shift_s * 1e9)
        self._has_clock = False
        self._now_ns = 0  # the last arrival
        self._without_clock: deque[Placed] = deque()
        self._without_transform: deque[_Waiting] = deque()

    def add_csi_stamp(self, stamp_ns: int, arrival_ns: int) -> None:
        self.clock.add_packet(stamp_ns, arrival_ns)
        self._has_clock = True
        self._now_ns = arrival_ns

    def add(self, observation: Observation, frame_id: str, arrival_ns: int) -> None:
        """Add an observation as it came, with its own stamp and in its own frame."""
        self._now_ns = arrival_ns
        self._without_clock.append(Placed(observation, frame_id, arrival_ns))
        self._place_in_time(wait=True)

    def ready(self, *, wait: bool = True) -> list[Placed]:
        """Those that can now be placed, in the order in which they came. Without `wait`, the others are dropped."""
        self._place_in_time(wait=wait)
        ready = []
        while self._without_transform:
            waiting = self._without_transform[0]
            if wait and self._may_have_set_off(waiting.placed):
                break
            placed = self._in_frame(waiting)
            if placed is None and wait and not self._has_waited(waiting.placed):
                break
            self._without_transform.popleft()
            if placed is None:
                self.drops.add(self._why_no_transform(waiting.placed.frame_id))
            elif isinstance(placed.observation, Scan) and not len(placed.observation.points):
                self.drops.add(NO_RETURNS)
            else:
                self.drops.newest = ""
                ready.append(placed)
        return ready

    def _place_in_time(self, *, wait: bool) -> None:
        while self._without_clock:
            if not self._has_clock and wait and not self._has_waited(self._without_clock[0]):
                return
            observation, frame_id, arrival_ns = self._without_clock.popleft()
            if not self._has_clock:
                self.drops.add(NO_CLOCK)
                continue
            stamp_ns = self.clock.place(observation.stamp_ns, arrival_ns) + self._shift_ns
            if self.clock.steady and 0 <= stamp_ns < MAX_STAMP_NS:
                placed = Placed(observation._replace(stamp_ns=stamp_ns), frame_id, arrival_ns)
                self._without_transform.append(_Waiting(placed, observation.stamp_ns))
            else:
                self.drops.add(OUT_OF_STEP)

    def _in_frame(self, waiting: _Waiting) -> Placed | None:
        observation, own_frame, arrival_ns = waiting.placed
        target = self.frame_id or default_frame(self.history, own_frame) or "lidar"
        if target == SENSOR_FRAME:  # one of our bags is being played, and its /tf has not come yet
            return None
        # /tf may be on the teacher's clock or on the CSI's.
        for stamp_ns in (waiting.own_stamp_ns, observation.stamp_ns):
            matrix = self.history.matrix(own_frame or target, target, stamp_ns)
            if matrix is not None:
                return Placed(in_frame(observation, matrix, self._crop), target, arrival_ns)
        return None

    def _why_no_transform(self, own_frame: str) -> str:
        target = self.frame_id or default_frame(self.history, own_frame)
        if self.history.joins(own_frame, target):
            return f"/tf has no transform from {own_frame!r} to {target!r} at its stamp"
        return f"there is no transform from {own_frame!r} to {target!r} on /tf_static or /tf"

    def _may_have_set_off(self, placed: Placed) -> bool:
        """A transform that has never changed is taken to hold at any time, so its first change must be waited for."""
        frame = placed.frame_id
        has_stood_still = not self.history.is_static(frame) and not self.history.has_moved(frame)
        return has_stood_still and abs(self._now_ns - placed.arrival_ns) < TF_LATE_NS

    def _has_waited(self, placed: Placed) -> bool:
        return abs(self._now_ns - placed.arrival_ns) >= WAIT_NS
