"""What several takes together say of a room."""

import logging

import numpy as np
from recordings.builders import MS, NOW, packet

from csi2pc_model.dataset.pairs import load_pairs, with_scans
from csi2pc_model.dataset.rooms import group_by_room, room_of
from csi2pc_model.recordings.recording import MemoryRecording
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.simulate import simulate
from csi2pc_model.truth.scan import Positions


def unlabelled(scans, **details):
    """Ten scans, with packets that pair with them."""
    scans = [scan._replace(stamp_ns=NOW + 100 * number * MS) for number, scan in enumerate(scans)]
    return MemoryRecording("take", lambda: [packet(ms) for ms in range(0, 1000, 10)], lambda: scans, **details)


def scans_of(**fields):
    return list(simulate(Scenario(seconds=1, **fields)).scans())


def test_takes_of_one_room_are_grouped_by_what_a_tilted_lidar_sees_and_the_user_is_told(caplog):
    takes = [(1, "empty"), (2, "empty"), (1, "walk")]
    recordings = [unlabelled(scans_of(teacher="tilted", room=room, action=action)) for room, action in takes]
    with caplog.at_level(logging.INFO):
        first, other, second = with_scans(load_pairs(recordings))
    assert group_by_room([first, other, second]) == [[first, second], [other]]
    assert "25 degrees from up, so the truth is levelled by the floor" in caplog.text


def test_positions_share_a_room_by_their_frame():
    nobody = [Positions(0, np.empty((0, 3), np.float32))] * 10
    a, b, c = load_pairs([unlabelled(nobody, teacher="positions", frame_id=frame) for frame in ("map", "lab", "map")])
    assert group_by_room([a, b, c]) == [[a, c], [b]] and len(room_of([a, c])) == 0


def test_someone_who_never_moves_is_known_by_the_other_takes():
    still = [scans_of(action="exercise", subject=subject)[:1] * 10 for subject in (1, 2)]
    recordings = [unlabelled(scans) for scans in (*still, scans_of(action="empty"))]
    loaded = with_scans(load_pairs(recordings))
    assert [len(pairs.people(5)) for pairs in loaded] == [1, 1, 0]
    assert np.linalg.norm(loaded[0].room - loaded[0].places(5), axis=1).min() > 0.3
    # What is in every take is furniture, whatever its shape.
    assert not any(pairs.people(5) for pairs in with_scans(load_pairs([unlabelled(still[0]) for _ in range(3)])))
