"""A bag or a capture whose truth is a CSV of positions beside it."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.csi.packet import Packet
from csi2pc_model.csi.rate_limiter import RateLimiter
from csi2pc_model.errors import InputError
from csi2pc_model.radios.rig import DEFAULT_FRAME
from csi2pc_model.recordings.recording import Recording
from csi2pc_model.truth.clouds import inside
from csi2pc_model.truth.scan import Observation
from csi2pc_model.truth.table import Table, find_header, read_table
from csi2pc_model.truth.table_cells import DATES_FROM_NS
from csi2pc_model.truth.teachers import with_z_up
from csi2pc_model.truth.transforms import TransformHistory

POSITIONS_HZ = 10
LONGER_THAN_RECORDING = 20  # times; a table that lasts so long is not in seconds


class TableFinder:
    """Finds each recording's table. It looks into a folder once, however many recordings are there."""

    def __init__(self) -> None:
        self._tables: dict[Path, dict[Path, Path | None]] = {}
        self._dated: dict[Path, bool] = {}

    def tables(self, folder: Path) -> dict[Path, Path | None]:
        """A folder's tables, each with the neighbour that it is named after, as walk.csv is after walk.pcap."""
        if folder not in self._tables:
            entries = list(folder.glob("[!.]*"))
            tables = [entry for entry in entries if entry.suffix.lower() == ".csv" and entry.is_file()]
            tables = sorted(filter(find_header, tables))
            others = [entry for entry in entries if entry not in tables]
            self._tables[folder] = {table: _namesake(table, others) for table in tables}
        return self._tables[folder]

    def own(self, path: Path) -> list[Path]:
        """The tables inside a recording's folder, or named after it."""
        if not path.exists():  # one of a rig's takes, whose name only begins its files' names
            return [table for table in self.tables(path.parent) if table.stem in (path.name, f"{path.name}.truth")]
        within = list(self.tables(path)) if path.is_dir() else []
        beside = self.tables(path.parent).items()
        return within + [table for table, namesake in beside if namesake and _stem(namesake) == _stem(path)]

    def attach(self, recording: Recording) -> Recording:
        """The recording with its table, if it has one. A table named after nothing serves all that have no teacher."""
        path, options = recording.path, recording.options
        if path is None or options.truth_topic or recording.format == "mm-fi":
            return recording
        if options.truth_table:
            return WithTable(recording, [Path(options.truth_table).expanduser().absolute()])
        if own := self.own(path):
            return WithTable(recording, own)
        shared = [table for table, namesake in self.tables(path.parent).items() if namesake is None]
        if len(shared) != 1 or recording.teacher or not path.exists():
            return recording
        alike = [entry for entry in path.parent.glob("[!.]*") if _is_alike(entry, path) and entry not in shared]
        if len(alike) > 1 and not self._has_dates(shared[0]):
            cause = f"{shared[0].name} is not used as its truth, since it could start with any recording beside it"
            recording.notices.add(f"{cause}; give it dates, or name it after its recording, as {_stem(path)}.truth.csv")
            return recording
        return WithTable(recording, shared, by_name=False)

    def _has_dates(self, table: Path) -> bool:
        if table not in self._dated:
            self._dated[table] = True  # a faulty table is reported when the truth is read
            with suppress(InputError):
                self._dated[table] = read_table(table).first_ns >= DATES_FROM_NS
        return self._dated[table]


class WithTable(Recording):
    def __init__(self, source: Recording, tables: list[Path], by_name: bool = True) -> None:
        """A table that was not chosen `by_name` may be meant for something else, so its faults are only notices."""
        history = TransformHistory(source.transforms)
        names_its_frame = not source.teacher and source.frame_id != Recording.frame_id
        root = source.frame_id if names_its_frame else DEFAULT_FRAME
        if source.transforms:
            root = history.fixed_frame(source.transforms[0].parent)
        super().__init__(
            source.name,
            path=source.path,
            options=source.options,
            format=source.format,
            labels=source.labels,
            simulated=source.simulated,
            teacher="positions",
            truth_source=tables[0].name,
            frame_id=source.options.frame or root,
            transforms=source.transforms,
            packet_count=source.packet_count,
            skipped=source.skipped,
            notices=source.notices,
        )
        self._source, self._tables, self._by_name = source, tables, by_name
        if source.teacher:
            self.notices.clear()  # they are about the teacher that is not used
            self.notices.add(f"the truth is {tables[0].name}, and not the bag's own")

    def files(self) -> list[str]:
        return self._source.files() + [str(table) for table in self._tables]

    def packets(self) -> Iterator[Packet]:
        return self._source.packets()

    def observations(self) -> Iterator[Observation]:
        file, *others = self._tables
        if others:
            names = ", ".join(table.name for table in self._tables)
            raise InputError(self.path, f"has truth in {names}; choose one", "lidar_topic")
        try:
            yield from with_z_up(self._positions(file), None, file)
        except InputError as error:
            if self._by_name:
                raise InputError(self.path, f"its truth, {file.name}: {error.cause}") from error
            self.notices.add(f"{file.name} is not used as its truth: {error.cause}")

    def _positions(self, file: Path) -> Iterator[Observation]:
        """Positions are taken at packets' stamps, so each has a packet to pair with."""
        table = read_table(file)
        limiter = RateLimiter(POSITIONS_HZ)
        stamps = np.array([packet.stamp_ns for packet in self.packets() if limiter.due(packet.stamp_ns)], np.int64)
        if not len(stamps):
            return
        origin_ns = _origin_ns(file, table, stamps)
        with self.counting() as skipped:
            for positions in table.positions(_covered(table, stamps - origin_ns)):
                if positions is None:
                    skipped[f"moment of which {file.name} tells nothing"] += 1
                else:
                    places = inside(positions.places, self.options.crop)
                    yield positions._replace(stamp_ns=positions.stamp_ns + origin_ns, places=places)


def _origin_ns(file: Path, table: Table, stamps: NDArray[np.int64]) -> int:
    """Where the table's time 0 lies on the CSI's clock: at the first packet, or at that clock's own 0."""
    first_ns, last_ns = int(stamps[0]), int(stamps[-1])
    origin_ns = max((first_ns, 0), key=lambda origin: len(_covered(table, stamps - origin)))
    table_span = f"{table.first_ns / 1e9:.1f} to {table.last_ns / 1e9:.1f} s"
    lasts_s = (last_ns - first_ns) / 1e9
    if not len(_covered(table, stamps - origin_ns)):
        csi_span = f"{lasts_s:.1f} s from {first_ns / 1e9:.1f} s"
        advice = "give seconds since the first packet, or dates on the CSI's clock"
        raise InputError(file, f"its times ({table_span}) do not overlap the CSI's ({csi_span}); {advice}")
    if table.first_ns < DATES_FROM_NS and table.last_ns - table.first_ns > LONGER_THAN_RECORDING * (lasts_s + 1) * 1e9:
        cause = f"its times ({table_span}) far outlast the CSI ({lasts_s:.1f} s)"
        raise InputError(file, f"{cause}; name their unit, as in time_ms")
    return origin_ns


def _covered(table: Table, times: NDArray[np.int64]) -> NDArray[np.int64]:
    """Nothing is known of the time before a table's first row, or after its last."""
    return times[(table.first_ns <= times) & (times <= table.last_ns)]


def _stem(entry: Path) -> str:
    return entry.name if entry.is_dir() else entry.stem


def _is_alike(entry: Path, recording: Path) -> bool:
    return entry.is_dir() if recording.is_dir() else entry.suffix == recording.suffix


def _namesake(table: Path, entries: list[Path]) -> Path | None:
    """The entry with the longest name that the table's starts with, up to a dot, dash or the like."""
    matches = []
    for entry in entries:
        rest = table.name.removeprefix(_stem(entry))
        if rest != table.name and not rest[:1].isalnum():
            matches.append(entry)
    return max(matches, key=lambda entry: len(_stem(entry)), default=None)
