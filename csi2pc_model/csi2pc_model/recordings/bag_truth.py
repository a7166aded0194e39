"""One pass over a bag's truth: each observation is put on the CSI's clock and into the recording's frame."""

import struct
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from csi2pc_model.csi.clocks import JumpRemover, LidarClock
from csi2pc_model.errors import InputError
from csi2pc_model.recordings import messages
from csi2pc_model.recordings.bag_format import CSI_TYPE, TF_TYPE, WIFI_TYPE
from csi2pc_model.recordings.decoding import decode, decode_observation, header
from csi2pc_model.recordings.topics import RawMessage
from csi2pc_model.truth.clouds import Box
from csi2pc_model.truth.scan import Matrix, Observation, Scan
from csi2pc_model.truth.teachers import in_frame
from csi2pc_model.truth.transforms import TransformHistory

TF_WAIT_NS = 2_000_000_000  # for the transform that follows an observation


def packet_stamp(stamp_ns: int, arrival_ns: int) -> int:
    """A stamp of 0 was never set, unless time has only just begun. The arrival then stands in for it."""
    return stamp_ns if stamp_ns or arrival_ns < 10**9 else arrival_ns


class CsiClock:
    """Follows a bag's CSI, so that another topic's stamps can be moved as the packets' are."""

    def __init__(self, first_packet: RawMessage | None) -> None:
        self.lidar = LidarClock()
        self.jumps = JumpRemover()
        self._has_csi = first_packet is not None
        if first_packet:  # so that what came before it is placed too
            self.add_packet(first_packet)

    def add_packet(self, raw: RawMessage) -> None:
        with suppress(struct.error):  # the pass over the packets counts these
            stamp_ns, receiver = header(raw.data)
            stamp_ns = packet_stamp(stamp_ns, raw.arrival_ns)
            self.lidar.add_packet(stamp_ns, raw.arrival_ns)
            self.jumps.packet(receiver, stamp_ns)

    @property
    def steady(self) -> bool:
        """Whether the last stamp to be placed can be trusted."""
        return self.lidar.steady or not self._has_csi


class _Waiting(NamedTuple):
    observation: Observation  # in its own frame, with its final stamp
    frame: str
    tf_stamps: tuple[int, int]  # its own, and on the CSI's clock; /tf may be on either
    arrival_ns: int


class TruthPass:
    def __init__(
        self, clock: CsiClock, history: TransformHistory, frame_id: str, crop: Box | None, skipped: Counter[str]
    ) -> None:
        self.notice = ""  # about the clocks
        self._clock, self._history = clock, history
        self._frame_id, self._crop = frame_id, crop
        self._skipped = skipped
        self._waiting: deque[_Waiting] = deque()

    def observations(self, raws: Iterable[RawMessage]) -> Iterator[Observation]:
        """`raws` are the messages of the CSI, of /tf and of one teacher, in order of arrival."""
        for raw in raws:
            if raw.topic.type in (CSI_TYPE, WIFI_TYPE):
                self._clock.add_packet(raw)
                continue
            try:
                if raw.topic.type == TF_TYPE:
                    self._add_transforms(raw)
                else:
                    self._add_observation(raw)
            except InputError as error:
                self._skipped[str(error)] += 1
            yield from self._ready(give_up_before_ns=raw.arrival_ns - TF_WAIT_NS)
        yield from self._ready(give_up_before_ns=2**64)

    def _add_transforms(self, raw: RawMessage) -> None:
        for link in decode(raw).transforms:
            self._history.add(messages.stamp_ns(link), messages.transform(link))

    def _add_observation(self, raw: RawMessage) -> None:
        observation, frame = decode_observation(raw)
        placed_ns = self._clock.lidar.place(observation.stamp_ns, raw.arrival_ns)
        self.notice = self._clock.lidar.notice or self.notice
        if not self._clock.steady:
            raise InputError(_noun(observation), "its stamp is out of step with its arrival")
        restamped = observation._replace(stamp_ns=self._clock.jumps.scan(placed_ns))
        tf_stamps = (observation.stamp_ns, placed_ns)
        self._waiting.append(_Waiting(restamped, frame or self._frame_id, tf_stamps, raw.arrival_ns))

    def _ready(self, give_up_before_ns: int) -> Iterator[Observation]:
        while self._waiting:
            matrix = self._matrix(self._waiting[0])
            if matrix is None and self._waiting[0].arrival_ns >= give_up_before_ns:
                return
            observation, frame, _, _ = self._waiting.popleft()
            if matrix is None:
                self._skipped[f"{_noun(observation)}: no transform from {frame} to {self._frame_id} at its time"] += 1
                continue
            observation = in_frame(observation, matrix, self._crop)
            if isinstance(observation, Scan) and not len(observation.points):
                where = " inside the crop" if self._crop else ""
                self._skipped[f"{_noun(observation)}: no returns{where}"] += 1
            else:
                yield observation

    def _matrix(self, waiting: _Waiting) -> Matrix | None:
        for stamp_ns in waiting.tf_stamps:
            matrix = self._history.matrix(waiting.frame, self._frame_id, stamp_ns)
            if matrix is not None:
                return matrix
        return None


def _noun(observation: Observation) -> str:
    if isinstance(observation, Scan):
        return "laser scan" if observation.planar else "cloud"
    return "positions"
