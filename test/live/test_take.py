import pytest
from recordings.rig import packet, scan, training_pairs

from csi2pc_model.errors import InputError
from csi2pc_model.live.synchroniser import Settled
from csi2pc_model.live.take import Take, upright_frame
from csi2pc_model.recordings.read import find_recordings
from csi2pc_model.recordings.recording import Labels
from csi2pc_model.truth.transforms import Transform


def test_a_take_opens_with_its_labels_before_it_is_closed(tmp_path):
    take = Take(tmp_path, Labels("lab", "S01"))
    for ms in range(0, 200, 10):
        take.add_packet(packet(ms))
    link = Transform("room", "os_lidar", (0.0, 0.0, 1.0))
    take.save([Settled(scan(53), True), Settled(scan(153), True), Settled(scan(253), False)], "room", [link])
    take.label(Labels("../lab", "S01", "walk"))
    (recording,) = find_recordings([take.path])
    assert (recording.labels, recording.frame_id, recording.transforms) == (("../lab", "S01", "walk"), "room", (link,))
    assert len(training_pairs(take.path)) == take.pairs == 2
    take.close()


def test_takes_of_the_same_second_keep_apart(tmp_path, monkeypatch):
    monkeypatch.setattr("time.strftime", lambda _: "take")
    for _ in range(3):
        Take(tmp_path, Labels()).close()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["take", "take-2", "take-3"]


def test_a_depth_camera_is_recorded_with_z_up():
    links = {"depth_optical_frame": Transform("depth_frame", "depth_optical_frame", (0, 0, 0))}
    assert upright_frame("depth_optical_frame", links) == "depth_frame"
    assert upright_frame("velodyne", links) == "velodyne"
    with pytest.raises(InputError, match="has z up"):
        upright_frame("depth_optical_frame", {})
