"""What the baselines of `evaluate` know of the training data. It is kept in the model's folder."""

from collections.abc import Sequence
from pathlib import Path
from statistics import mode
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from csi2pc_model.dataset.pairs import Pairs, spread_frames
from csi2pc_model.dataset.rooms import SAME_ROOM_SHARE, room_of, room_overlap
from csi2pc_model.errors import InputError
from csi2pc_model.runtime.array_files import checked_arrays, write_arrays
from csi2pc_model.training.retrieval import LONGEST_WINDOW_S, Floats, fit_basis, packet_marks, window_key
from csi2pc_model.truth.background import Background, centres_of, find_bodies, join
from csi2pc_model.truth.fitting import fit_cloud, spread_out
from csi2pc_model.truth.scan import Points

FILE_NAME = "examples.safetensors"
VERSION = 1
MOST_BYTES = 256 * 2**20
MOST_EXAMPLES = 2000  # of all rooms together
MOST_MARKS = 50_000
EXAMPLE_POINTS = 160
FITTED_SCANS = 80
HORIZONTAL = np.array([1, 1, 0], np.float32)


class RoomExamples(NamedTuple):
    """One training room."""

    room: Points  # dense, to tell what moves
    empty: Points  # the room with no more points than the model has
    whole: Points  # the one cloud nearest to all scans
    moving: Points  # the one cloud nearest to all their moving parts
    people: Points  # the usual number of people, in the usual place
    body: Points  # the one body nearest to all, centred on x = y = 0
    basis: Floats
    keys: Floats  # (example, feature)
    bodies: Points  # the examples' moving points, end to end
    starts: NDArray[np.int32]  # (example + 1,), into `bodies`

    def retrieve(self, keys: Floats) -> list[Points]:
        """The moving points of the example nearest to each key."""
        nearest = np.argmin(np.square(self.keys).sum(axis=1) - 2 * keys @ self.keys.T, axis=1)
        return [self.bodies[self.starts[i] : self.starts[i + 1]] for i in nearest]


class Examples(NamedTuple):
    rooms: list[RoomExamples]
    marks: NDArray[np.int64]
    window_s: float


def save_examples(
    groups: Sequence[list[Pairs]], folder: Path, window_s: float, points: int = 1200, earlier: Path | None = None
) -> None:
    """Write examples of each room's recordings. An adapted model keeps those of the `earlier` model's other rooms."""
    window_s = min(window_s, LONGEST_WINDOW_S)
    train = [pairs for group in groups for pairs in group]
    rooms = [_gather(group, window_s, points, max(MOST_EXAMPLES // len(groups), 100)) for group in groups]
    stride = sum(map(len, train)) // MOST_MARKS + 1
    marks = [packet_marks(pairs, range(0, len(pairs), stride)) for pairs in train]
    if earlier and (earlier / FILE_NAME).exists():
        before = load_examples(earlier)
        marks.append(before.marks)
        rooms += [old for old in before.rooms if all(room_overlap(old.room, r.room) < SAME_ROOM_SHARE for r in rooms)]
    arrays = {f"{index}.{name}": array for index, room in enumerate(rooms) for name, array in room._asdict().items()}
    arrays |= {name: array.astype(np.float16) for name, array in arrays.items() if name.endswith(("keys", "bodies"))}
    arrays |= {"marks": np.concatenate(marks), "header": np.array([VERSION, len(rooms), window_s])}
    write_arrays(folder / FILE_NAME, arrays)


def load_examples(folder: Path) -> Examples:
    path = folder / FILE_NAME
    if not path.is_file():
        raise InputError(path, "is missing, so this model has no training examples to build baselines from")
    arrays = load_file(checked_arrays(path, MOST_BYTES))
    try:
        arrays |= {name: array.astype(np.float32) for name, array in arrays.items() if array.dtype == np.float16}
        if arrays["header"][0] > VERSION:
            raise InputError(path, "was written by a newer csi2pc; upgrade to read it")
        _, count, window_s = arrays["header"]
        rooms = [RoomExamples(*(arrays[f"{i}.{name}"] for name in RoomExamples._fields)) for i in range(int(count))]
        return Examples(rooms, arrays["marks"], float(window_s))
    except KeyError as error:
        raise InputError(path, f"is damaged: it lacks {error}") from error


def _gather(recordings: list[Pairs], window_s: float, points: int, most: int) -> RoomExamples:
    dense = room_of(recordings)
    room = Background(dense)
    frames = spread_frames(recordings, most)
    basis = fit_basis([pairs.window_at(frame, window_s) for pairs, frame in spread_frames(recordings, 300)])
    keys, moving, centres, centred = [], [], [], []
    for pairs, frame in frames:
        scan = pairs.scan(frame)
        bodies = find_bodies(scan[room.moving(scan)])
        keys.append(window_key(pairs.window_at(frame, window_s), basis))
        moving.append(_sample(bodies, EXAMPLE_POINTS))
        centres.append(centres_of(bodies))
        centred += [(b - c * HORIZONTAL)[:: len(b) // 400 + 1] for b, c in zip(bodies, centres[-1], strict=True)]

    scans = [pairs.scan(frame) for pairs, frame in spread_frames(recordings, FITTED_SCANS)]
    counts = [len(people) for people in centres if len(people)]
    body_points = min(EXAMPLE_POINTS, points // 4)
    empty = fit_cloud([scan[~room.moving(scan)] for scan in scans[::4]], spread_out(dense, points - body_points))
    # Over whole clouds it pays to spend few points on people, spread over everywhere that they go.
    hedge = spread_out(_sample(moving, body_points), points // 30)
    return RoomExamples(
        room=dense,
        empty=empty,
        whole=fit_cloud(scans, join([spread_out(dense, points - len(hedge)), hedge])),
        moving=fit_cloud(moving, _sample(moving, body_points)),
        people=np.repeat(fit_cloud(centres, _sample(centres, 1)), mode(counts or [0]), axis=0),
        body=fit_cloud(centred, _sample(centred, body_points)),
        basis=basis,
        keys=np.stack(keys),
        bodies=join(moving),
        starts=np.cumsum([0, *map(len, moving)], dtype=np.int32),
    )


def _sample(clouds: Sequence[Points], count: int) -> Points:
    return np.random.default_rng(0).permutation(join(clouds))[:count]
