"""A recording's truth as the cache keeps it: truth.npz, and points.f32 with each moment's cloud and people in turn."""

from array import array
from pathlib import Path

import numpy as np

from csi2pc_model.truth.scan import Points
from csi2pc_model.truth.truth import Person, Truth

POINT_BYTES = 12


def write_truth(folder: Path, truth: Truth) -> None:
    stamps, places, ids = array("q"), array("f"), array("q")
    part_starts = array("q", [0])  # in points; a part is a moment's cloud, or one person's points
    first_parts = array("q", [0])  # of each moment
    with (folder / "points.f32").open("wb", buffering=1 << 20) as file:
        for moment in truth.moments:
            for points in (moment.cloud, *(person.points for person in moment.people)):
                file.write(np.asarray(points, np.float32).tobytes())
                part_starts.append(part_starts[-1] + len(points))
            for person in moment.people:
                places.extend(person.place)
                ids.append(person.id)
            stamps.append(moment.stamp_ns)
            first_parts.append(len(part_starts) - 1)
    np.savez(
        folder / "truth.npz",
        stamps=np.array(stamps, np.int64),
        places=np.array(places, np.float32).reshape(-1, 3),
        ids=np.array(ids, np.int64),
        part_starts=part_starts,
        first_parts=first_parts,
        room=truth.room,
        to_level=truth.to_level,
        tilt=truth.tilt,
    )


class TruthFiles:
    """It holds no file open, and reads points only when they are asked for."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        with np.load(folder / "truth.npz") as arrays:
            self.stamps, self.to_level, self.tilt = arrays["stamps"], arrays["to_level"], float(arrays["tilt"])
            self._places, self._ids = arrays["places"], arrays["ids"]
            self._part_starts, self._first_parts = arrays["part_starts"], arrays["first_parts"]
        self.person_count = int(self._ids.max(initial=-1)) + 1

    def room(self) -> Points:
        with np.load(self._folder / "truth.npz") as arrays:
            return arrays["room"]

    def cloud(self, moment: int) -> Points:
        return self._part(self._first_parts[moment])

    def places(self, moment: int) -> Points:
        return self._places[self._rows_of_people(moment)]

    def ids(self, moment: int) -> list[int]:
        return self._ids[self._rows_of_people(moment)].tolist()

    def people(self, moment: int) -> list[Person]:
        rows = self._rows_of_people(moment)
        return [Person(self._places[row], self._part(row + moment + 1), int(self._ids[row])) for row in rows]

    def _rows_of_people(self, moment: int) -> range:
        """Every part is a person's, but for one cloud a moment."""
        return range(self._first_parts[moment] - moment, self._first_parts[moment + 1] - moment - 1)

    def _part(self, number: int) -> Points:
        start, stop = self._part_starts[number : number + 2].tolist()
        values = np.fromfile(self._folder / "points.f32", np.float32, 3 * (stop - start), offset=start * POINT_BYTES)
        return values.reshape(-1, 3)
