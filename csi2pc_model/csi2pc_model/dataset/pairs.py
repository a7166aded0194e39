"""Recordings made ready for a model: windows of CSI and the scans that they pair with, read from the cache."""

from collections import Counter
from collections.abc import Sequence
from copy import copy

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.csi.packet import Stream
from csi2pc_model.csi.rate_limiter import RateLimiter
from csi2pc_model.csi.streams import Trace, choose_streams, layout, window_slice
from csi2pc_model.dataset.cache import Entry, cached
from csi2pc_model.dataset.pairing import all_heard, pair_scans
from csi2pc_model.errors import InputError
from csi2pc_model.recordings.recording import Recording
from csi2pc_model.recordings.warnings import nothing_read, report, warnings_of
from csi2pc_model.reporting import inform, warn
from csi2pc_model.truth.scan import Points
from csi2pc_model.truth.standard_body import standard_body
from csi2pc_model.truth.still import is_visitor, standing_shapes
from csi2pc_model.truth.tracks import middle
from csi2pc_model.truth.truth import Person
from csi2pc_model.truth.voxels import near

READ_AT_ONCE_NS = 5_000_000_000  # of a recording, which bounds memory
MOST_COMPARED_TAKES = 8  # to tell someone who stands still from furniture


class Pairs:
    """One recording. It holds no file open and pickles small; its methods read only what they return.

    The truth is in levelled coordinates, where z is up. `to_level` leads there from the frame `frame_id`.
    """

    def __init__(self, recording: Recording, entry: Entry, wanted: Sequence[Stream] | None) -> None:
        self.name, self.labels, self.frame_id = recording.name, recording.labels, recording.frame_id
        self.path = recording.path or recording.name
        self.simulated = recording.simulated
        self.teacher, self.to_level = recording.teacher, entry.truth.to_level
        self.digest = entry.digest
        pairing = pair_scans(entry.stamps, entry.truth.stamps, wanted, framed=bool(entry.frames))
        self.streams = pairing.streams
        self.stamps = [entry.stamps[stream] for stream in self.streams]
        self.skipped = entry.skipped + pairing.dropped
        self.standing: list[Person] = []  # throughout the take, as other takes show; see `with_scans`
        self._entry = entry
        self._why_no_truth = recording.why_no_truth()
        self._files = [str(entry.values_file(stream)) for stream in self.streams]
        self._scans = pairing.paired
        self.ends = pairing.ends[self._scans]

    def __len__(self) -> int:
        return len(self.ends)

    @property
    def step_s(self) -> float:
        """The usual time from one frame to the next, or 0 if there is only one."""
        return float(np.median(np.diff(self.ends))) / 1e9 if len(self) > 1 else 0.0

    @property
    def traces(self) -> list[Trace]:
        """The whole recording, mapped into memory. Its files stay open until the traces are dropped."""
        return [
            Trace(stream, stamps, np.asarray(np.memmap(file, np.complex64, "r")).reshape(-1, *_shape(stream)))
            for stream, stamps, file in zip(self.streams, self.stamps, self._files, strict=True)
        ]

    def window(self, end_ns: int, seconds: float) -> list[Trace]:
        traces = []
        for stream, stamps, file in zip(self.streams, self.stamps, self._files, strict=True):
            part = window_slice(stamps, end_ns, seconds)
            values = _rows(file, part.start, np.empty((part.stop - part.start, *_shape(stream)), np.complex64))
            traces.append(Trace(stream, stamps[part], values))
        return traces

    def window_at(self, index: int, seconds: float) -> list[Trace]:
        """The window that pairs with `scan(index)`."""
        return self.window(int(self.ends[index]), seconds)

    @property
    def room(self) -> Points:
        """The fixed surfaces; a laser's outline of them at z = 0; or nothing, if the teacher sees only people."""
        room = self._entry.truth.room()
        for person in self.standing:
            room = room[~near(room, person.points, 0.01)]
        return room

    def people(self, index: int) -> list[Person]:
        return self.standing + self._entry.truth.people(self._scans[index])

    def places(self, index: int) -> Points:
        """Those people's places alone, which needs no reading."""
        standing = [person.place[None] for person in self.standing]
        return np.concatenate([*standing, self._entry.truth.places(self._scans[index])])

    def ids(self, index: int) -> list[int]:
        """Likewise their ids."""
        return [person.id for person in self.standing] + self._entry.truth.ids(self._scans[index])

    def scan(self, index: int) -> Points:
        """The thinned cloud. Where the teacher gives none, the room if it is known, and a standard body for each."""
        cloud = self._entry.truth.cloud(self._scans[index])
        if len(cloud):
            return cloud
        return np.concatenate([self.room, *map(standard_body, self.places(index))])

    def part(self, frames: slice | NDArray[np.intp]) -> "Pairs":
        """A copy with only those of the paired scans."""
        part = copy(self)
        part.ends, part._scans = self.ends[frames], self._scans[frames]
        return part

    def moments(self, rate_hz: float = 10) -> list[tuple[str, int]]:
        """A name and a window's end for each cloud to predict: MM-Fi's frames, else the scans and `rate_hz` between."""
        stamps = self.stamps[0]
        if self._entry.frames:
            names, frame_ends = zip(*self._entry.frames, strict=True)
            counts = stamps.searchsorted(frame_ends, "right")
            has_packets = np.diff(counts, prepend=0) > 0
            return [(names[i], int(stamps[counts[i] - 1])) for i in np.flatnonzero(has_packets)]
        period_ns = round(1e9 / rate_hz)
        near_a_scan = self.ends.searchsorted(stamps + period_ns) > self.ends.searchsorted(stamps - period_ns, "right")
        others = filter(RateLimiter(rate_hz).due, stamps[all_heard(self.stamps, stamps) & ~near_a_scan].tolist())
        ends = sorted([*self.ends.tolist(), *others])
        return [(f"frame{number:06}", end_ns) for number, end_ns in enumerate(ends, 1)]

    def levelling(self) -> str:
        """What the user should know of `to_level`, if it turns anything."""
        degrees = np.degrees(np.arccos(self.to_level[2, 2].clip(-1, 1)))
        if degrees < 0.5:
            return ""
        by = "the floor" if self._entry.truth.tilt else "the transforms"
        return (
            f"z of the frame {self.frame_id} is {degrees:.0f} degrees from up, so the truth is levelled by {by}; "
            f"clouds stay in {self.frame_id}"
        )

    def why_unpaired(self) -> InputError:
        """The error for a recording with no pairs."""
        entry = self._entry
        scans, packets = entry.truth.stamps, self.stamps[0]
        if entry.scan_fault:
            return InputError(self.path, entry.scan_fault, entry.scan_fault_option)
        if not self.teacher:
            return InputError(self.path, self._why_no_truth)
        if not len(scans):
            return InputError(self.path, nothing_read("LiDAR scans or positions", entry.skipped))
        if scans.min() > packets[-1] or scans.max() < packets[0]:
            csi, lidar = (f"{stamps.min() / 1e9:.1f} to {stamps.max() / 1e9:.1f} s" for stamps in (packets, scans))
            return InputError(self.path, f"its CSI ({csi}) and its LiDAR ({lidar}) do not overlap in time")
        cause = f"none of its {len(scans):,} scans has a packet of every receiver near it; send packets more often"
        return InputError(self.path, cause)


Frame = tuple[Pairs, int]


def spread_frames(recordings: Sequence[Pairs], most: int) -> list[Frame]:
    """At most `most` frames, evenly spaced over all the recordings."""
    starts = np.cumsum([0, *map(len, recordings)])
    chosen = np.linspace(0, starts[-1] - 1, min(most, starts[-1])).round().astype(int)
    owners = np.searchsorted(starts, chosen, side="right") - 1
    return [(recordings[owner], int(frame - starts[owner])) for owner, frame in zip(owners, chosen, strict=True)]


def _shape(stream: Stream) -> tuple[int, int]:
    return stream.receive_count * stream.transmit_count, len(stream.tones)


def _rows(file: str, start: int, out: np.ndarray) -> np.ndarray:
    """Fill `out` from that row on. A read, unlike a memory map, leaves no pages in the process's memory."""
    with open(file, "rb", buffering=0) as stream:
        stream.seek(start * out.strides[0])
        stream.readinto(out.data)
    return out


def load_pairs(recordings: Sequence[Recording], wanted: Sequence[Stream] | None = None) -> list[Pairs]:
    """The recordings that have the wanted streams, or else the dominant ones, whether they have LiDAR or not.

    Says what it leaves out, and raises InputError if that is everything.
    """
    faults, readable = [], []
    for recording, entry in zip(recordings, cached(recordings), strict=True):
        if isinstance(entry, InputError):
            faults.append(entry)
        elif not entry.streams:
            faults.append(InputError(recording.path or recording.name, nothing_read("CSI", entry.skipped)))
        else:
            readable.append((recording, entry))
    if wanted is None and readable:
        entries = [entry for _, entry in readable]
        wanted = _dominant([entry for entry in entries if len(entry.truth.stamps)] or entries)
    loaded, notices = [], []
    for recording, entry in readable:
        try:
            pairs = Pairs(recording, entry, wanted)
        except InputError as error:
            faults.append(InputError(recording.path or recording.name, error.cause))
            continue
        loaded.append(pairs)
        notices += warnings_of(pairs.name, entry.notices, pairs.skipped)
    report(faults, notices, anything_left=bool(loaded))
    return loaded


def with_scans(loaded: Sequence[Pairs]) -> list[Pairs]:
    """Those that can be trained or scored on. Says why the others cannot, and raises InputError if none can."""
    paired = [pairs for pairs in loaded if len(pairs)]
    report([pairs.why_unpaired() for pairs in loaded if not len(pairs)], [], anything_left=bool(paired))
    frames = sorted({pairs.frame_id for pairs in paired})
    if len(frames) > 1:
        warn(f"the scans are in several frames ({', '.join(frames)}); move the bags into one", "frame")
    for notice in dict.fromkeys(pairs.levelling() for pairs in paired):
        if notice:
            inform(notice)
    _find_standing(paired)
    return paired


def _find_standing(recordings: Sequence[Pairs]) -> None:
    """Someone who never moves is in the room of their own take, and not in that of the others."""
    for pairs in recordings:
        others = [other for other in recordings if other is not pairs and other.labels.room == pairs.labels.room]
        if pairs.teacher != "cloud" or pairs.standing or not others:
            continue
        room = pairs.room
        shapes = standing_shapes(room)
        compared = others[:: len(others) // MOST_COMPARED_TAKES + 1]
        other_rooms = [other.room for other in compared] if shapes else []
        visitors = [shape for shape in shapes if is_visitor(shape, room, other_rooms)]
        first_id = pairs._entry.truth.person_count
        pairs.standing = [Person(middle(shape), shape, number) for number, shape in enumerate(visitors, first_id)]


def _dominant(entries: list[Entry]) -> list[Stream]:
    """Take each recording's dominant streams. Choose the layout with the most packets, then its busiest streams."""
    counts = [Counter({stream: len(stamps) for stream, stamps in entry.stamps.items()}) for entry in entries]
    packets, layouts = Counter[tuple[Stream, ...]](), Counter[tuple]()
    for heard in counts:
        streams = tuple(choose_streams(heard))
        packets[streams] += sum(heard[stream] for stream in streams)
    for streams, count in packets.items():
        layouts[tuple(map(layout, streams))] += count
    chosen = max(packets, key=lambda streams: (layouts[tuple(map(layout, streams))], packets[streams]))
    others = set().union(*counts) - set(chosen)
    if others:
        warn(f"using the dominant stream, {' and '.join(map(str, chosen))}; {len(others)} more heard")
    return list(chosen)
