"""What the baselines of `evaluate` know of the training data. It is kept in the model's folder.

Users share that folder, so people are kept only as sketches, and never as the points that were measured on them.
"""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from csi2pc_model.dataset.pairs import Pairs, spread_frames
from csi2pc_model.dataset.rooms import room_of
from csi2pc_model.errors import InputError
from csi2pc_model.runtime.array_files import checked_arrays, write_arrays
from csi2pc_model.training.fixed_clouds import FITTED_FRAMES, FixedClouds, fit_fixed_clouds
from csi2pc_model.training.retrieval import LONGEST_WINDOW_S, Floats, fit_basis, packet_hashes, window_key
from csi2pc_model.training.sketches import Sketch, sketch_of, sketches_from_array, sketches_to_array
from csi2pc_model.truth.background import SAME_ROOM_SHARE, Background, find_bodies, join, room_overlap
from csi2pc_model.truth.posture import floor_of
from csi2pc_model.truth.scan import Points
from csi2pc_model.truth.truth import Person
from csi2pc_model.truth.voxels import near

FILE_NAME = "examples.safetensors"
VERSION = 2
MOST_BYTES = 256 * 2**20
MOST_EXAMPLES = 2000  # of all rooms together
FEWEST_EXAMPLES = 100  # that a room may have, however many rooms there are
MOST_HASHES = 50_000
BASIS_WINDOWS = 300
AROUND_PEOPLE_M = 0.25  # what is this near to a person's points may be theirs too, as feet are

Arrays = dict[str, NDArray[Any]]


class RoomExamples(NamedTuple):
    """One training room. An example is one of its frames."""

    room: Points  # the fixed surfaces; empty if the teacher does not see them
    fixed: FixedClouds
    basis: Floats  # for `window_key`
    keys: Floats  # (example, feature)
    people: list[list[Sketch]]  # in each example

    def nearest(self, keys: Floats) -> list[int]:
        """The number of the example whose CSI is most like each key's."""
        return np.argmin(np.square(self.keys).sum(axis=1) - 2 * keys @ self.keys.T, axis=1).tolist()


class Examples(NamedTuple):
    rooms: list[RoomExamples]
    packet_hashes: NDArray[np.int64]  # of packets that the model was trained on
    window_s: float  # that a key describes


def save_examples(
    groups: Sequence[list[Pairs]], folder: Path, window_s: float, points: int = 1200, earlier: Path | None = None
) -> None:
    """Write examples of each room's recordings. An adapted model keeps those of the `earlier` model's other rooms."""
    window_s = min(window_s, LONGEST_WINDOW_S)
    most = max(MOST_EXAMPLES // len(groups), FEWEST_EXAMPLES)
    rooms = [_gather(group, window_s, points, most) for group in groups]
    recordings = [pairs for group in groups for pairs in group]
    stride = sum(map(len, recordings)) // MOST_HASHES + 1
    hashes = [packet_hashes(pairs, range(0, len(pairs), stride)) for pairs in recordings]
    if earlier and (earlier / FILE_NAME).exists():
        before = load_examples(earlier)
        hashes.append(before.packet_hashes)
        rooms += [old for old in before.rooms if not any(same_room(old.room, new.room) for new in rooms)]

    # "marks" is the file format's name for the packets' hashes.
    arrays: Arrays = {"marks": np.concatenate(hashes), "header": np.array([VERSION, len(rooms), window_s])}
    for number, room in enumerate(rooms):
        arrays |= {f"{number}.{name}": array for name, array in _to_arrays(room).items()}
    write_arrays(folder / FILE_NAME, arrays)


def examples_in_hindsight(groups: Sequence[list[Pairs]], points: int = 1200) -> Examples:
    """For a model with no training data: fixed clouds that are fitted to the scored recordings of each room.

    They have no keys, since a frame's nearest neighbour would be that very frame.
    """
    rooms = [_gather(group, LONGEST_WINDOW_S, points, MOST_EXAMPLES) for group in groups]
    return Examples([room._replace(keys=room.keys[:0]) for room in rooms], np.zeros(0, np.int64), LONGEST_WINDOW_S)


def load_examples(folder: Path) -> Examples:
    path = folder / FILE_NAME
    if not path.is_file():
        raise InputError(path, "is missing, so this model has no training examples to build baselines from")
    arrays = load_file(checked_arrays(path, MOST_BYTES))
    try:
        if arrays["header"][0] > VERSION:
            raise InputError(path, "was written by a newer csi2pc; upgrade to read it")
        version, count, window_s = arrays["header"]
        read_room = _from_version_1 if version == 1 else _from_arrays
        rooms = [read_room(_arrays_of_room(arrays, number)) for number in range(int(count))]
        return Examples(rooms, arrays["marks"], float(window_s))
    except KeyError as error:
        raise InputError(path, f"is damaged: it lacks {error}") from error
    except (ValueError, IndexError) as error:
        raise InputError(path, f"is damaged: {error}") from error


def same_room(a: Points, b: Points) -> bool:
    """Where a teacher sees no surfaces, nothing shows that the rooms differ."""
    return not (len(a) and len(b)) or room_overlap(a, b) >= SAME_ROOM_SHARE


def _gather(recordings: list[Pairs], window_s: float, points: int, most: int) -> RoomExamples:
    room = room_of(recordings)
    floor, background = floor_of(room), Background(room)
    frames = spread_frames(recordings, most)
    basis = fit_basis(pairs.window_at(frame, window_s) for pairs, frame in spread_frames(recordings, BASIS_WINDOWS))
    keys = np.stack([window_key(pairs.window_at(frame, window_s), basis) for pairs, frame in frames])
    people = [[sketch_of(person, floor) for person in pairs.people(frame)] for pairs, frame in frames]
    room_scans = []
    for pairs, frame in spread_frames(recordings, FITTED_FRAMES):
        scan, bodies = pairs.scan(frame), join([person.points for person in pairs.people(frame)])
        room_scans.append(scan[~background.moving(scan) & ~near(scan, bodies, AROUND_PEOPLE_M)])
    return RoomExamples(room, fit_fixed_clouds(room, room_scans, people, points), basis, keys, people)


def _to_arrays(room: RoomExamples) -> Arrays:
    return {
        "room": room.room,
        **{f"fixed_{name}": cloud for name, cloud in room.fixed._asdict().items()},
        "basis": room.basis,
        "keys": room.keys.astype(np.float16),
        "sketches": sketches_to_array([person for people in room.people for person in people]),
        "starts": np.cumsum([0, *map(len, room.people)], dtype=np.int32),  # of each example, in the sketches
    }


def _arrays_of_room(arrays: Arrays, number: int) -> Arrays:
    prefix = f"{number}."
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}


def _from_arrays(arrays: Arrays) -> RoomExamples:
    sketches = sketches_from_array(arrays["sketches"])
    people = [sketches[start:stop] for start, stop in pairwise(arrays["starts"])]
    fixed = FixedClouds(*(arrays[f"fixed_{name}"] for name in FixedClouds._fields))
    return RoomExamples(arrays["room"], fixed, arrays["basis"], arrays["keys"].astype(np.float32), people)


def _from_version_1(arrays: Arrays) -> RoomExamples:
    """Version 1 held people's scans, and clouds that were fitted to them. None of those is kept."""
    room, empty, scanned = arrays["room"], arrays["empty"], arrays["bodies"].astype(np.float32)
    floor = floor_of(room)
    people = []
    for start, stop in pairwise(arrays["starts"]):
        bodies = find_bodies(scanned[start:stop])
        people.append([sketch_of(Person(np.median(body, axis=0), body), floor) for body in bodies])
    fixed = fit_fixed_clouds(room, [empty], people, points=len(arrays["whole"]))
    return RoomExamples(room, fixed, arrays["basis"], arrays["keys"].astype(np.float32), people)
