"""What the teacher says of each token of a recording, as arrays with one lane for each person."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from csi2pc_model.dataset.pairing import nearest_packets
from csi2pc_model.dataset.pairs import Pairs
from csi2pc_model.presets.fast.settings import MOST_PEOPLE, WALKING_M_S
from csi2pc_model.truth.posture import POSTURES, posture_of
from csi2pc_model.truth.scan import Points
from csi2pc_model.truth.standard_body import standard_body
from csi2pc_model.truth.truth import Person

BODY_SAMPLES = 96
FEWEST_BODY_POINTS = 12
LABEL_REACH_S = 0.3  # a token further than this from any moment of the truth is not learnt from
SMOOTHING_TOKENS = 5

# One person at one token. `body` is about the floor under their place, and zero where they were not seen.
LABEL = np.dtype(
    [
        ("present", bool),
        ("place", np.float32, 3),
        ("velocity", np.float32, 3),
        ("axis", np.float32, 2),  # as the network's; zero where the heading is not known
        ("seen", bool),  # whether `posture` and `body` are known
        ("posture", np.int8),
        ("body", np.float16, (BODY_SAMPLES, 3)),
    ]
)


class Labels(NamedTuple):
    known: NDArray[np.bool_]  # (token,)
    people: NDArray[np.void]  # (token, lane), of LABEL. A person keeps their lane while they are in the room.


def _doubled(direction: NDArray[np.floating]) -> NDArray[np.floating]:
    """(..., xy) as the cosine and sine of twice its angle, which are the same for its opposite."""
    angle = 2 * np.arctan2(direction[..., 1], direction[..., 0])
    return np.stack([np.cos(angle), np.sin(angle)], -1)


def _describe(label: np.void, person: Person, body: Points, floor: float, rng: np.random.Generator) -> None:
    label["present"] = True
    label["place"] = person.place
    if not len(person.points) and len(body):  # a standard body, whose middle is its place
        label["place"][2] = body[:, 2].mean()
    if len(body) < FEWEST_BODY_POINTS:
        return
    posture = posture_of(body, floor) if len(person.points) else "upright"
    label["seen"], label["posture"] = True, POSTURES.index(posture)
    label["body"] = body[np.resize(rng.permutation(len(body)), BODY_SAMPLES)] - (*label["place"][:2], floor)
    if posture == "lying":
        label["axis"] = _doubled(np.linalg.eigh(np.cov(body[:, :2].T)).eigenvectors[:, -1])


def _add_motion(labels: NDArray[np.void], times_s: NDArray[np.floating], late_s: NDArray[np.floating]) -> None:
    """Fill in one person's velocity and heading. Their places, from `late_s` after the tokens, are moved back."""
    if len(labels) < 2:
        return
    places = uniform_filter1d(labels["place"], SMOOTHING_TOKENS, axis=0, mode="nearest")
    velocity = np.gradient(places, times_s, axis=0)
    labels["velocity"] = velocity
    labels["place"] -= velocity * late_s[:, None]
    # Someone who stops keeps the heading that they walked with.
    walking = np.linalg.norm(velocity[:, :2], axis=1) > WALKING_M_S
    last_walked = np.maximum.accumulate(np.where(walking, np.arange(len(labels)), -1))
    headed = (last_walked >= 0) & ~labels["axis"].any(axis=1)
    labels["axis"][headed] = _doubled(velocity[last_walked[headed]])


def label_tokens(pairs: Pairs, stamps_ns: NDArray[np.int64], floor: float) -> Labels:
    frames = nearest_packets(pairs.ends, stamps_ns, LABEL_REACH_S)
    people = np.zeros((len(stamps_ns), MOST_PEOPLE), LABEL)
    rng = np.random.default_rng(0)
    lanes: dict[int, int] = {}  # by id, of those in the room
    stays: dict[tuple[int, int], list[int]] = {}  # the tokens of each id and lane
    for token in np.flatnonzero(frames >= 0).tolist():
        present = pairs.people(frames[token])[:MOST_PEOPLE]
        lanes = {person.id: lanes[person.id] for person in present if person.id in lanes}
        for person in present:
            if person.id not in lanes:
                lanes[person.id] = min(set(range(MOST_PEOPLE)) - set(lanes.values()))
            body = person.points if pairs.teacher == "cloud" else standard_body(person.place)
            _describe(people[token, lanes[person.id]], person, body, floor, rng)
            stays.setdefault((person.id, lanes[person.id]), []).append(token)
    for (_, lane), tokens in stays.items():
        stay = people[tokens, lane]
        stamps = stamps_ns[tokens]
        _add_motion(stay, (stamps - stamps[0]) / 1e9, (pairs.ends[frames[tokens]] - stamps) / 1e9)
        people[tokens, lane] = stay
    return Labels(frames >= 0, people)
