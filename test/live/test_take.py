import pytest
from recordings.rig import packet, scan, training_pairs

from csi2pc_model.errors import InputError
from csi2pc_model.live.placing import Placed
from csi2pc_model.live.synchroniser import Settled
from csi2pc_model.live.take import Take
from csi2pc_model.recordings.read import find_recordings
from csi2pc_model.recordings.recording import Labels
from csi2pc_model.truth.transforms import Transform


def test_a_take_opens_with_its_labels_before_it_is_closed(tmp_path):
    take = Take(tmp_path, Labels("lab", "S01"))
    for ms in range(0, 200, 10):
        take.add_packet(packet(ms))
    link = Transform("room", "os_lidar", (0.0, 0.0, 1.0))
    take.save([Settled(Placed(scan(ms), "room", 0), paired=ms < 200) for ms in (53, 153, 253)], [link])
    take.label(Labels("../lab", "S01", "walk"))
    (recording,) = find_recordings([take.path])
    assert (recording.labels, recording.frame_id, recording.transforms) == (("../lab", "S01", "walk"), "room", (link,))
    assert len(training_pairs(take.path)) == take.pairs == 2
    take.close()


def test_a_label_that_is_too_long_is_refused_and_changes_nothing(tmp_path):
    with pytest.raises(InputError, match="the label subject: may have at most 200"):
        Take(tmp_path, Labels(subject="x" * 201))
    assert not list(tmp_path.iterdir())
    take = Take(tmp_path, Labels(subject="x" * 200))
    take.add_packet(packet(0))
    with pytest.raises(InputError, match="the label room"):
        take.label(Labels(room="x" * 201))
    take.close()
    assert find_recordings([take.path])[0].labels == Labels(subject="x" * 200)


def test_takes_of_the_same_second_keep_apart(tmp_path, monkeypatch):
    monkeypatch.setattr("time.strftime", lambda _: "take")
    for _ in range(3):
        Take(tmp_path, Labels()).close()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["take", "take-2", "take-3"]
