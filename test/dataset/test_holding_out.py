import numpy as np
from recordings.rig import MS, START, packet
from scipy.spatial import KDTree

from csi2pc_model.dataset.holding_out import hold_out
from csi2pc_model.dataset.pairs import load_pairs
from csi2pc_model.recordings.read import find_recordings
from csi2pc_model.recordings.recording import Labels, MemoryRecording
from csi2pc_model.truth.scan import Positions


def take(path, action="walk", seconds=15):
    """`path` gives the places, as complex numbers, for a share of the take's time."""
    times = range(0, 1000 * seconds, 100)
    places = [[(place.real, place.imag, 0.9) for place in path(ms / times[-1])] for ms in times]
    moments = [Positions(START + ms * MS, np.float32(each)) for ms, each in zip(times, places, strict=True)]
    packets = [packet(ms) for ms in times]
    labels = Labels("room", "", action)
    return MemoryRecording(action, packets.__iter__, moments.__iter__, teacher="positions", labels=labels)


def circle(share):
    return [2 * np.exp(2j * np.pi * share)]


def places(recordings):
    return np.concatenate([pairs.places(frame) for pairs in recordings for frame in range(len(pairs))])


def test_whole_recordings_are_held_out(simulated):
    train, validation = hold_out(load_pairs(find_recordings([simulated])))
    assert (len(train), len(validation)) == (8, 1)
    assert validation[0].name not in {pairs.name for pairs in train}


def test_takes_of_one_route_under_their_own_labels_lose_no_part_of_it():
    recordings = load_pairs([take(circle, f"take {number}") for number in range(6)])
    train, validation = hold_out(recordings)
    assert len(validation) == 6
    assert KDTree(places(train)).query(places(recordings))[0].max() < 0.01
    for rest, part in zip(train, validation, strict=True):
        assert abs(rest.ends[:, None] - part.ends).min() > 0.5e9


def test_a_lone_walk_that_passes_each_place_once_is_all_trained_on():
    [whole] = load_pairs([take(circle)])
    assert hold_out([whole]) == ([whole], [])


def test_a_lone_walk_that_comes_back_spares_a_part():
    (rest,), (part,) = hold_out(load_pairs([take(lambda share: circle(3 * share), seconds=45)]))
    assert len(rest) > 4 * len(part) > 0


def test_the_only_take_of_a_corner_or_of_two_people_is_kept():
    corner, pair = take(lambda share: [5 + share * 1j]), take(lambda share: circle(share) + circle(share + 0.5))
    recordings = load_pairs([take(circle), corner, pair, take(circle), take(circle)])
    assert hold_out(recordings)[1] == [recordings[3]]
