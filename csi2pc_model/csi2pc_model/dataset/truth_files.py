"""A recording's truth as the cache keeps it: truth.npz, and points.f32 with each moment's cloud and people in turn."""

from array import array
from pathlib import Path

import numpy as np

from csi2pc_model.truth.scan import Points
from csi2pc_model.truth.truth import Person, Truth

POINT_BYTES = 12


def write_truth(folder: Path, truth: Truth) -> None:
    stamps, places = array("q"), array("f")
    part_starts = array("q", [0])  # in points; a part is a moment's cloud, or one person's points
    first_parts = array("q", [0])  # of each moment
    with (folder / "points.f32").open("wb", buffering=1 << 20) as file:
        for moment in truth.moments:
            for points in (moment.cloud, *(person.points for person in moment.people)):
                file.write(np.asarray(points, np.float32).tobytes())
                part_starts.append(part_starts[-1] + len(points))
            for person in moment.people:
                places.extend(person.place)
            stamps.append(moment.stamp_ns)
            first_parts.append(len(part_starts) - 1)
    np.savez(
        folder / "truth.npz",
        stamps=np.array(stamps, np.int64),
        places=np.array(places, np.float32).reshape(-1, 3),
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
            self._places = arrays["places"]
            self._part_starts, self._first_parts = arrays["part_starts"], arrays["first_parts"]

    def room(self) -> Points:
        with np.load(self._folder / "truth.npz") as arrays:
            return arrays["room"]

    def cloud(self, moment: int) -> Points:
        return self._part(self._first_parts[moment])

    def places(self, moment: int) -> Points:
        start, stop = self._first_parts[moment : moment + 2]
        return self._places[start - moment : stop - moment - 1]  # every earlier part is a person, but one a moment

    def people(self, moment: int) -> list[Person]:
        first_person = self._first_parts[moment] + 1
        return [Person(place, self._part(part)) for part, place in enumerate(self.places(moment), first_person)]

    def _part(self, number: int) -> Points:
        start, stop = self._part_starts[number : number + 2].tolist()
        values = np.fromfile(self._folder / "points.f32", np.float32, 3 * (stop - start), offset=start * POINT_BYTES)
        return values.reshape(-1, 3)
