"""Chooses the validation data, so that the model loses no part of a room by it.

Neighbouring frames are near copies, so only whole recordings or unbroken parts of them are held out.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from csi2pc_model.dataset.pairs import Pairs

RECORDINGS_SHARE = 0.1
FEWEST_TO_SPARE_ONE = 5  # recordings of a room
PART_SHARE = 0.15  # of each recording, where none can be spared whole
PART_STARTS = 6  # that are tried
GAP_NS = 500_000_000  # left unused on each side of a part
NEAR_M, COVERED_SHARE = 0.5, 0.9  # training must still come this near to that share of the held-out places
FEWEST_PLACES = 10  # held-out parts that show fewer say too little to be worth their loss
MOST_FRAMES = 300  # of a recording, whose places are compared

Places = NDArray[np.floating]  # (person, x and y and a third value that sets different counts of people far apart)


def _places(pairs: Pairs) -> Places:
    rows = [np.empty((0, 3))]
    for frame in range(0, len(pairs), len(pairs) // MOST_FRAMES + 1):
        places = pairs.places(frame)
        rows.append(np.column_stack([places[:, :2], np.full(len(places), 10.0 * len(places))]))
    return np.concatenate(rows)


def _covered(held: Places, trained: Sequence[Places]) -> bool:
    """Whether someone is in the held-out data, and only where training still has someone, in as much company."""
    rest = np.concatenate([held[:0], *trained])
    if not (len(held) and len(rest)):
        return False
    return bool(np.mean(KDTree(rest).query(held)[0] < NEAR_M) >= COVERED_SHARE)


def _whole_recordings(takes: Sequence[Pairs]) -> list[Pairs]:
    """Up to a tenth of one room's recordings. The commonest action goes first, and the first take of each stays."""
    if len(takes) < FEWEST_TO_SPARE_ONE:
        return []
    actions = [pairs.labels.action for pairs in takes]
    commonest = max(actions, key=actions.count)
    spare = [pairs for i, pairs in enumerate(takes) if actions.index(actions[i]) < i]
    spare.sort(key=lambda pairs: pairs.labels.action != commonest)
    wanted = max(1, round(len(takes) * RECORDINGS_SHARE))
    step = max(1, len(spare) // wanted)
    places = {pairs: _places(pairs) for pairs in takes}
    held: list[Pairs] = []
    for pairs in (pairs for start in range(step) for pairs in spare[start::step]):  # evenly spread ones first
        own = places.pop(pairs)
        if _covered(own, list(places.values())):
            held.append(pairs)
        else:
            places[pairs] = own
        if len(held) == wanted:
            break
    return held


def _cut(pairs: Pairs, start_share: float) -> tuple[Pairs, Pairs]:
    """The recording without a part, and that part."""
    start = int(len(pairs) * start_share)
    part = pairs.part(slice(start, start + max(1, int(len(pairs) * PART_SHARE))))
    outside = (pairs.ends < part.ends[0] - GAP_NS) | (pairs.ends > part.ends[-1] + GAP_NS)
    return pairs.part(np.flatnonzero(outside)), part


def _parts(takes: Sequence[Pairs]) -> tuple[list[Pairs], list[Pairs]]:
    """From each recording of one room that can spare one. Each tries another part first, in case all walk one route."""
    train, held = list(takes), []
    places = [_places(pairs) for pairs in takes]
    starts = np.linspace(1 - PART_SHARE, PART_SHARE, PART_STARTS)
    for i, pairs in enumerate(takes):
        for start_share in np.roll(starts, -i):
            rest, part = _cut(pairs, start_share)
            if len(rest) and _covered(_places(part), [*places[:i], _places(rest), *places[i + 1 :]]):
                train[i], places[i] = rest, _places(rest)
                held.append(part)
                break
    return train, held


def hold_out(recordings: Sequence[Pairs]) -> tuple[list[Pairs], list[Pairs]]:
    """Training and validation. The second is empty where all the data is needed to cover the room."""
    rooms: dict[str, list[Pairs]] = {}
    for pairs in recordings:
        rooms.setdefault(pairs.labels.room, []).append(pairs)
    held = [pairs for takes in rooms.values() for pairs in _whole_recordings(takes)]
    if held:
        return [pairs for pairs in recordings if pairs not in held], held
    train = []
    for takes in rooms.values():
        rests, parts = _parts(takes)
        train += rests
        held += parts
    if sum(len(_places(part)) for part in held) < FEWEST_PLACES:
        return list(recordings), []
    return train, held
