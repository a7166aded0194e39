"""Recording as it happens: scans are paired with packets as both arrive, and a take puts them in a new bag."""

import itertools
import os
import time
from collections import Counter, defaultdict, deque
from collections.abc import Mapping
from pathlib import Path

from csi2pc_model.csi.clocks import LidarClock
from csi2pc_model.csi.packet import Packet, Stream
from csi2pc_model.csi.streams import choose_streams
from csi2pc_model.dataset.pairing import TOLERANCE_S, nearest_packets
from csi2pc_model.errors import InputError
from csi2pc_model.recordings.bag_writer import BagWriter
from csi2pc_model.recordings.recording import Labels
from csi2pc_model.truth.scan import Scan
from csi2pc_model.truth.transforms import Transform

WAIT_NS = 2_000_000_000  # for a scan's packet, which may be on a slower path
KEEP_NS = 5_000_000_000  # of packets, for their scans
NO_CSI = "there is no CSI, or it holds only zeros"


class Synchroniser:
    """The pairing rule on two live streams. Arrival times are from any one clock.

    It forgets by arrival, never by stamp, so it needs no reset when time jumps back.
    """

    def __init__(self, tolerance_s: float = TOLERANCE_S, lidar_shift_s: float = 0.0) -> None:
        self.clock = LidarClock()
        self.pairs = 0
        self.dropped = Counter[str]()  # scans, by reason
        self.fault = ""  # why the newest scan to be settled was dropped, if it was
        self._tolerance_s, self._shift_ns = tolerance_s, round(lidar_shift_s * 1e9)
        self._packets: defaultdict[Stream, deque[tuple[int, int]]] = defaultdict(deque)  # arrival and stamp
        self._waiting: list[tuple[int, Scan]] = []
        self._early: list[tuple[int, Scan]] | None = []  # scans from before the CSI has shown its clock
        self._reached = {"packet": 0, "scan": 0}  # the arrival of the last of each to be added

    def add_packet(self, packet: Packet, arrival_ns: int) -> None:
        self._reached["packet"] = arrival_ns
        self.clock.add_packet(packet.stamp_ns, arrival_ns)
        if (abs(packet.values) > 0).any():  # training leaves out packets of only zeros and NaN
            self._packets[packet.stream].append((arrival_ns, packet.stamp_ns))

    def add_scan(self, scan: Scan, arrival_ns: int) -> None:
        self._reached["scan"] = arrival_ns
        if self._early is None:
            self._place(scan, arrival_ns)
        else:
            self._early.append((arrival_ns, scan))

    def _place(self, scan: Scan, arrival_ns: int) -> None:
        stamp_ns = self.clock.place(scan.stamp_ns, arrival_ns) + self._shift_ns
        if not self.clock.steady:
            self.drop("their stamps are out of step with their arrival" if self._packets else NO_CSI)
        elif not len(scan.points):
            self.drop("they have no returns, or none inside the crop")
        else:
            self._waiting.append((arrival_ns, scan._replace(stamp_ns=stamp_ns)))

    def drop(self, reason: str) -> None:
        self.dropped[reason] += 1
        self.fault = reason

    def settle(self, *, wait: bool = True) -> list[Scan]:
        """The scans that have paired since the last call, on the CSI's clock."""
        now_ns = max(self._reached.values())
        if self._early and (self._packets or not wait or now_ns - self._early[0][0] > WAIT_NS):
            for arrival_ns, scan in self._early:
                self._place(scan, arrival_ns)
            self._early = []
        if self._packets:
            self._early = None
        nearest = nearest_packets(self._stamps(), [scan.stamp_ns for _, scan in self._waiting], self._tolerance_s)
        waiting, self._waiting, paired = self._waiting, [], []
        for index, (arrival_ns, scan) in zip(nearest, waiting, strict=True):
            if index >= 0:
                paired.append(scan)
            elif wait and now_ns - arrival_ns < WAIT_NS:
                self._waiting.append((arrival_ns, scan))
            elif self._packets:
                self.drop(f"no packet is within {self._tolerance_s * 1000:g} ms; send packets more often")
            else:
                self.drop(NO_CSI)
        if paired:
            self.pairs += len(paired)
            self.fault = ""
        self._forget(now_ns - KEEP_NS)
        return paired

    def _stamps(self) -> list[int]:
        """Those of the stream that training pairs with: the first receiver's dominant one."""
        streams = choose_streams(Counter({stream: len(packets) for stream, packets in self._packets.items()}))
        return sorted(stamp_ns for _, stamp_ns in self._packets[streams[0]]) if streams else []

    def _forget(self, before_ns: int) -> None:
        for stream, packets in list(self._packets.items()):
            while packets and packets[0][0] < before_ns:
                packets.popleft()
            if not packets:
                del self._packets[stream]


class Take:
    """One new bag in `folder`. Its name is the time: labels are the user's text, and may change."""

    def __init__(self, folder: Path, labels: Labels) -> None:
        name = time.strftime("take-%Y%m%d-%H%M%S")
        names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
        self.path = next(folder / name for name in names if not os.path.lexists(folder / name))
        self.packets = self.pairs = 0
        self._bag = BagWriter(self.path, labels, "")
        self._started = time.monotonic()
        self._frame_id = ""
        self._transforms: list[Transform] = []

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def add_packet(self, packet: Packet) -> None:
        self._bag.add_packet(packet)
        self.packets += 1

    def label(self, labels: Labels) -> None:
        self._bag.label(labels)
        self._bag.flush()

    def save(self, scans: list[Scan], frame_id: str, transforms: list[Transform]) -> None:
        """Add paired scans, and put everything so far safely on the disk."""
        if frame_id != self._frame_id:
            self._frame_id = frame_id
            self._bag.set_frame(frame_id)
        if transforms != self._transforms:
            self._transforms = transforms
            self._bag.add_transforms(transforms)
        for scan in scans:
            self._bag.add_scan(scan)
        self.pairs += len(scans)
        self._bag.flush()

    def close(self) -> None:
        self._bag.close()

    def __str__(self) -> str:
        return f"{self.path}: {self.seconds:.0f} s, {self.packets:,} packets, {self.pairs:,} pairs"


def upright_frame(frame_id: str, static: Mapping[str, Transform]) -> str:
    """A cloud's own frame or, since a camera's optical frames have z forward, the frame that those hang from."""
    parents = {child: link.parent for child, link in static.items()}
    frame = frame_id
    while "optical" in frame:
        if frame not in parents:
            raise InputError("cloud", f"{frame_id!r} has z forward; set frame_id to a frame with z up")
        frame = parents.pop(frame)
    return frame or "lidar"
