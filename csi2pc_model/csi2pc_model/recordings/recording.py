"""What every source of recordings gives: a bag, an MM-Fi action, a capture or the simulator."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from csi2pc_model.csi.packet import Packet
from csi2pc_model.errors import InputError
from csi2pc_model.recordings.warnings import nothing_read
from csi2pc_model.reporting import progress
from csi2pc_model.truth.scan import Scan
from csi2pc_model.truth.transforms import Transform


class Labels(NamedTuple):
    room: str = ""
    subject: str = ""
    action: str = ""


@dataclass(frozen=True)
class Recording:
    """One take. `packets` and `scans` each start a new pass over it, in order of time and in flat memory."""

    name: str  # a relative path such as E01/S05/A01, safe to use under an output folder
    packets: Callable[[], Iterator[Packet]]
    scans: Callable[[], Iterator[Scan]]
    frame_id: str = "lidar"
    labels: Labels = field(default_factory=Labels)
    transforms: tuple[Transform, ...] = ()
    simulated: bool = False
    path: Path | None = None
    skipped: Counter[str] = field(default_factory=Counter)  # by reason, filled as it is read
    format: str = ""  # rosbag2, mm-fi, or a capture's format
    notices: set[str] = field(default_factory=set)  # what the user should know, filled as it is read
    size: tuple[int, int] = (0, 0)  # packets and scans to expect, where a long recording knows


@dataclass
class Source(ABC):
    """A recording's files and how to read them. Its repr holds every setting that changes what is read."""

    path: Path
    skipped: Counter[str] = field(default_factory=Counter, repr=False, kw_only=True)
    notices: set[str] = field(default_factory=set, repr=False, kw_only=True)

    @abstractmethod
    def files(self) -> list[str]: ...

    @abstractmethod
    def packets(self) -> Iterator[Packet]: ...

    def scans(self) -> Iterator[Scan]:
        return iter(())

    def recording(self, name: str, **details: Any) -> Recording:
        return Recording(
            name, self.packets, self.scans, path=self.path, skipped=self.skipped, notices=self.notices, **details
        )

    @contextmanager
    def counting(self) -> Iterator[Counter[str]]:
        """A counter for what one pass skips, so that a second pass does not count it twice."""
        skipped: Counter[str] = Counter()
        try:
            yield skipped
        finally:
            self.skipped |= skipped


def source_of(recording: Recording) -> Source | None:
    """The files behind a recording, unless it is made in memory or its data was replaced."""
    source = getattr(recording.packets, "__self__", None)
    return source if isinstance(source, Source) and recording.scans == source.scans else None


def with_progress(recording: Recording) -> Recording:
    """The same recording, showing the time left as its packets are read, and again for its scans."""
    (packets, scans), name = recording.size, recording.name
    return replace(
        recording,
        packets=(lambda: progress(recording.packets(), f"{name}, CSI", packets)) if packets else recording.packets,
        scans=(lambda: progress(recording.scans(), f"{name}, LiDAR", scans)) if scans else recording.scans,
    )


def some_packets(recording: Recording) -> Iterator[Packet]:
    """The packets, or InputError if there are none."""
    packets = recording.packets()
    if (first := next(packets, None)) is None:
        raise InputError(recording.path or recording.name, nothing_read("CSI", recording.skipped))
    return chain([first], packets)
