"""The one type of recording. Bags, MM-Fi actions, captures and data in memory are its kinds."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from csi2pc_model.csi.packet import Packet
from csi2pc_model.csi.streams import Trace, in_traces
from csi2pc_model.errors import InputError
from csi2pc_model.radios.rig import Placement
from csi2pc_model.recordings.options import DEFAULTS, ReadOptions
from csi2pc_model.recordings.placement import placement_by
from csi2pc_model.recordings.warnings import nothing_read
from csi2pc_model.reporting import progress
from csi2pc_model.truth.scan import Matrix, Observation, Scan
from csi2pc_model.truth.teachers import Teacher
from csi2pc_model.truth.transforms import TimedTransforms, Transform

WHAT_TEACHES = (
    "Truth can be a PointCloud2, a Livox CustomMsg, a LaserScan, a PoseArray, PoseStamped or PointStamped of people, "
    "or a CSV of time, x and y beside the recording"
)


class Labels(NamedTuple):
    room: str = ""
    subject: str = ""
    action: str = ""


@dataclass(eq=False)
class Recording(ABC):
    """One take. Each method that gives data starts a new pass over it, in order of time and in constant memory."""

    name: str  # a relative path such as E01/S05/A01, safe to use under an output folder
    _: KW_ONLY
    path: Path | None = None  # None for a recording that is not read from files
    options: ReadOptions = DEFAULTS
    format: str = ""  # rosbag2, mm-fi, or a capture's format
    labels: Labels = field(default_factory=Labels)
    simulated: bool = False
    teacher: Teacher = ""  # what kind of truth `observations` gives; empty for none
    truth_source: str = ""  # the topic or the table that the truth is read from, if it has one
    frame_id: str = "lidar"  # that the observations are in
    to_level: Matrix | None = None  # from that frame to one with z up, if the recording's transforms tell
    transforms: tuple[Transform, ...] = ()  # the static ones
    packet_count: int = 0  # known in advance only to a bag, and 0 otherwise
    observation_count: int = 0  # likewise
    skipped: Counter[str] = field(default_factory=Counter)  # by reason, filled as it is read
    notices: set[str] = field(default_factory=set)  # what the user should know, filled as it is read

    @abstractmethod
    def packets(self) -> Iterator[Packet]: ...

    def observations(self) -> Iterator[Observation]:
        """What the teacher saw. InputError if the recording has truth that cannot be used as it stands."""
        return iter(())

    def scans(self) -> Iterator[Scan]:
        return (observation for observation in self.observations() if isinstance(observation, Scan))

    def why_no_truth(self) -> str:
        """The cause to give when a recording with no teacher is asked to teach."""
        return f"has no LiDAR or other truth. {WHAT_TEACHES}"

    def moving_transforms(self) -> Iterator[TimedTransforms]:
        """What /tf said. The observations have been moved by it already."""
        return iter(())

    def placement(self, receivers: Iterable[str], frame: str = "") -> Placement:
        """Where the transmitter and the named receivers stand, by /tf_static or the rig file.

        With no `frame`, the places are in the truth's frame if the transforms lead there, and else in their own.
        """
        return placement_by(self.transforms, receivers, frame, preferred=self.frame_id if self.teacher else "")

    def traces(self, show_progress: bool = False) -> Iterator[Trace]:
        """The packets as a succession of short arrays."""
        return in_traces(self.packets_with_progress() if show_progress else self.packets())

    def frames(self) -> list[tuple[str, int]]:
        """The name and last stamp of each frame, where packets come in named frames that each end at a scan."""
        return []

    def files(self) -> list[str]:
        """Every file that is read. With `options`, they settle what the recording holds."""
        return []

    def packets_with_progress(self) -> Iterator[Packet]:
        if not self.packet_count:
            return self.packets()
        return progress(self.packets(), f"{self.name}, CSI", self.packet_count)

    def observations_with_progress(self) -> Iterator[Observation]:
        if not self.observation_count:
            return self.observations()
        return progress(self.observations(), f"{self.name}, truth", self.observation_count)

    @contextmanager
    def counting(self) -> Iterator[Counter[str]]:
        """A counter for what one pass skips, so that a second pass does not count it twice."""
        skipped: Counter[str] = Counter()
        try:
            yield skipped
        finally:
            self.skipped |= skipped


@dataclass(eq=False)
class MemoryRecording(Recording):
    """Data that is held in memory or computed as it is read, as the simulator's is. Each function starts a new pass."""

    read_packets: Callable[[], Iterable[Packet]]
    read_observations: Callable[[], Iterable[Observation]] = list
    teacher: Teacher = field(default="cloud", kw_only=True)

    def packets(self) -> Iterator[Packet]:
        return iter(self.read_packets())

    def observations(self) -> Iterator[Observation]:
        return iter(self.read_observations())


def some_packets(recording: Recording, show_progress: bool = False) -> Iterator[Packet]:
    """The packets, or InputError if there are none."""
    packets = recording.packets_with_progress() if show_progress else recording.packets()
    first = next(packets, None)
    if first is None:
        raise InputError(recording.path or recording.name, nothing_read("CSI", recording.skipped))
    return chain([first], packets)
