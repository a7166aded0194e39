"""What the baselines of `evaluate` know of the training data. It is kept in the model's folder."""

from collections.abc import Sequence
from pathlib import Path
from statistics import mode
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file, save
from scipy.spatial import KDTree

from csi2pc_model.errors import InputError
from csi2pc_model.recordings.pairs import Pairs
from csi2pc_model.recordings.recording import Points
from csi2pc_model.recordings.scene import Room, find_bodies, fixed_room, with_furniture
from csi2pc_model.recordings.streams import Track
from csi2pc_model.training.retrieval import LONGEST_WINDOW_S, Floats, fit_basis, packet_marks, window_key

FILE_NAME = "examples.safetensors"
VERSION = 1
MOST_BYTES = 256 * 2**20
MOST_EXAMPLES = 2000  # of all rooms together
MOST_MARKS = 50_000
EXAMPLE_POINTS = 160
FITTED_SCANS = 80
FITTING_ROUNDS = 8
PATCH_M = 0.25
SAME_ROOM_SHARE = 0.7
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


def spread_frames(recordings: Sequence[Pairs], most: int) -> list[tuple[Pairs, int]]:
    """At most `most` frames, evenly spaced over all the recordings."""
    starts = np.cumsum([0, *map(len, recordings)])
    chosen = np.linspace(0, starts[-1] - 1, min(most, starts[-1])).round().astype(int)
    owners = np.searchsorted(starts, chosen, side="right") - 1
    return [(recordings[owner], int(frame - starts[owner])) for owner, frame in zip(owners, chosen, strict=True)]


def room_of(recordings: Sequence[Pairs], scans: int = 60) -> Points:
    return fixed_room([pairs.scan(frame) for pairs, frame in spread_frames(recordings, scans)])


def room_in(pairs: Pairs, surfaces: Points) -> Room:
    """What is fixed during one recording."""
    return with_furniture(surfaces, [pairs.scan(frame) for _, frame in spread_frames([pairs], 15)])


def room_overlap(a: Points, b: Points) -> float:
    """The share of one fixed room that lies on the other, whichever way gives more.

    It goes by area and not by points, since someone who stands near the LiDAR takes many points and hides much.
    """

    def share(points: Points, other: Points) -> float:
        patches = points[np.unique(points // PATCH_M, return_index=True, axis=0)[1]]
        return float(1 - Room(other).moving(patches).mean())

    return max(share(a, b), share(b, a)) if len(a) and len(b) else 0.0


def group_by_room(recordings: Sequence[Pairs]) -> list[list[Pairs]]:
    """Recordings share a room if their labels do not differ and their LiDAR sees mostly the same surfaces."""
    groups: list[tuple[Points, list[Pairs]]] = []
    for pairs in recordings:
        sketch = room_of([pairs], scans=5)
        for first, group in groups:
            if group[0].labels.room == pairs.labels.room and room_overlap(first, sketch) >= SAME_ROOM_SHARE:
                group.append(pairs)
                break
        else:
            groups.append((sketch, [pairs]))
    return [group for _, group in groups]


def save_examples(
    train: list[Pairs], folder: Path, window_s: float, points: int = 1200, earlier: Path | None = None
) -> None:
    """Write the examples into `folder`. An adapted model also keeps those of the `earlier` model's other rooms."""
    window_s = min(window_s, LONGEST_WINDOW_S)
    groups = group_by_room([pairs for pairs in train if len(pairs)])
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
    (folder / FILE_NAME).write_bytes(save({name: np.ascontiguousarray(array) for name, array in arrays.items()}))


def load_examples(folder: Path) -> Examples:
    path = folder / FILE_NAME
    if not path.is_file():
        raise InputError(path, "is missing, so this model has no training examples to build baselines from")
    if path.stat().st_size > MOST_BYTES:
        raise InputError(path, f"is larger than the limit of {MOST_BYTES // 2**20} MiB")
    try:
        arrays = load_file(path)
        arrays |= {name: array.astype(np.float32) for name, array in arrays.items() if array.dtype == np.float16}
        if arrays["header"][0] > VERSION:
            raise InputError(path, "was written by a newer csi2pc; upgrade to read it")
        _, count, window_s = arrays["header"]
        rooms = [RoomExamples(*(arrays[f"{i}.{name}"] for name in RoomExamples._fields)) for i in range(int(count))]
        return Examples(rooms, arrays["marks"], float(window_s))
    except (SafetensorError, KeyError) as error:
        raise InputError(path, f"is cut or damaged ({error})") from error


def _gather(recordings: list[Pairs], window_s: float, points: int, most: int) -> RoomExamples:
    dense = room_of(recordings)
    room = Room(dense)
    frames = spread_frames(recordings, most)

    def window(pairs: Pairs, frame: int) -> list[Track]:
        return pairs.window(int(pairs.ends[frame]), window_s)

    basis = fit_basis([window(*frame) for frame in spread_frames(recordings, 300)])
    keys, moving, centres, centred = [], [], [], []
    for pairs, frame in frames:
        scan = pairs.scan(frame)
        bodies = find_bodies(scan[room.moving(scan)])
        keys.append(window_key(window(pairs, frame), basis))
        moving.append(_sample(bodies, EXAMPLE_POINTS))
        centres.append(centres_of(bodies))
        centred += [(b - c * HORIZONTAL)[:: len(b) // 400 + 1] for b, c in zip(bodies, centres[-1], strict=True)]

    scans = [pairs.scan(frame) for pairs, frame in spread_frames(recordings, FITTED_SCANS)]
    counts = [len(people) for people in centres if len(people)]
    body_points = min(EXAMPLE_POINTS, points // 4)
    empty = _fit_cloud([scan[~room.moving(scan)] for scan in scans[::4]], spread_out(dense, points - body_points))
    # Over whole clouds it pays to spend few points on people, spread over everywhere that they go.
    hedge = spread_out(_sample(moving, body_points), points // 30)
    return RoomExamples(
        room=dense,
        empty=empty,
        whole=_fit_cloud(scans, join([spread_out(dense, points - len(hedge)), hedge])),
        moving=_fit_cloud(moving, _sample(moving, body_points)),
        people=np.repeat(_fit_cloud(centres, _sample(centres, 1)), mode(counts or [0]), axis=0),
        body=_fit_cloud(centred, _sample(centred, body_points)),
        basis=basis,
        keys=np.stack(keys),
        bodies=join(moving),
        starts=np.cumsum([0, *map(len, moving)], dtype=np.int32),
    )


def join(clouds: Sequence[Points]) -> Points:
    return np.concatenate([np.empty((0, 3), np.float32), *clouds])


def centres_of(bodies: Sequence[Points]) -> Points:
    return join([np.median(body, axis=0, keepdims=True) for body in bodies])


def _sample(clouds: Sequence[Points], count: int) -> Points:
    return np.random.default_rng(0).permutation(join(clouds))[:count]


def spread_out(points: Points, count: int) -> Points:
    """At most `count` of the points, each the farthest from those before it, so that any first part covers them all."""
    chosen, gaps = [0], np.full(len(points), np.inf)
    for _ in range(min(count, len(points)) - 1):
        gaps = np.minimum(gaps, np.square(points - points[chosen[-1]]).sum(1))
        chosen.append(int(gaps.argmax()))
    return points[chosen[: min(count, len(points))]]


def _fit_cloud(targets: list[Points], cloud: Points) -> Points:
    """Move `cloud` so as to lower its mean Chamfer distance to the targets.

    Each round moves every point toward the geometric median of those it is matched with (Weiszfeld's step).
    """
    targets = [target for target in targets if len(target)]
    targets = targets[:: len(targets) // (2 * FITTED_SCANS) + 1]
    if not targets or not len(cloud):
        return cloud
    every = join(targets)
    trees = [KDTree(target) for target in targets]
    shares = np.concatenate([np.full(len(target), 1 / len(target)) for target in targets])
    shares = np.r_[shares, np.full(len(cloud) * len(targets), 1 / len(cloud))]
    for _ in range(FITTING_ROUNDS):
        owners = np.r_[KDTree(cloud).query(every)[1], np.tile(np.arange(len(cloud)), len(targets))]
        matches = join([every, *(t[tree.query(cloud)[1]] for t, tree in zip(targets, trees, strict=True))])
        weights = shares / np.maximum(np.linalg.norm(matches - cloud[owners], axis=1), 0.01)
        sums = np.stack([np.bincount(owners, weights * axis) for axis in matches.T], axis=1)
        cloud = (sums / np.bincount(owners, weights)[:, None]).astype(np.float32)
    return cloud
