"""Pairs, and the cache behind them."""

import os
import pickle
import shutil

import numpy as np
import pytest
from recordings.builders import MS, NOW, cloud, marks, mmfi_action, packet, recording

from csi2pc_model.dataset.pairs import load_pairs, with_scans
from csi2pc_model.errors import InputError
from csi2pc_model.recordings import mmfi
from csi2pc_model.recordings.bag_writer import write_bag
from csi2pc_model.recordings.read import find_recordings
from csi2pc_model.recordings.recording import MemoryRecording
from csi2pc_model.truth.scan import Positions

SECOND = [packet(ms) for ms in range(0, 1000, 10)]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/csi2pc/recordings"


def test_scans_pair_by_the_one_rule_and_the_rest_are_counted():
    (pairs,) = load_pairs([recording(SECOND, [-26, -25, 104, 106, 1015, 1016])])
    assert marks(pairs) == [1, 2, 3, 4] and ((pairs.ends - NOW) // MS).tolist() == [0, 100, 110, 990]
    assert pairs.skipped == {"scan has no packet within 25 ms": 2}
    assert [(end_ns - NOW) // MS for _, end_ns in pairs.moments()] == [0, 100, 110, *range(210, 900, 100), 990]
    assert marks(pairs.part(slice(1, 3))) == [2, 3] and len(pairs) == 4


def test_csi_alone_has_moments_at_the_rate():
    (pairs,) = load_pairs([recording(SECOND)])
    assert pairs.moments(5) == [(f"frame{n + 1:06}", NOW + 200 * n * MS) for n in range(5)]


def test_moments_cover_the_csi_after_the_lidar_has_stopped():
    (pairs,) = load_pairs([recording([packet(ms) for ms in range(0, 20_000, 10)], range(90, 2000, 100))])
    assert [end_ns for _, end_ns in pairs.moments()] == [NOW + ms * MS for ms in range(90, 20_000, 100)]


def test_captures_with_no_truth_do_not_choose_the_stream_for_those_with_it():
    untaught = recording([packet(ms, shape=(1, 1)) for ms in range(0, 3000, 10)], name="capture")
    assert [pairs.name for pairs in load_pairs([untaught, recording(SECOND, [0])])] == ["take"]


def test_late_packets_are_put_in_order():
    packets = [packet(ms) for ms in range(0, 3000, 10)]
    (pairs,) = load_pairs([recording(packets[:5] + packets[6:] + packets[5:6])])
    assert np.array_equal(pairs.traces[0].values, [p.values[:, 0] for p in packets])


def test_the_dominant_stream_of_all_the_data_is_taken_and_named(caplog):
    def take(name, count, **fields):
        return recording([packet(10 * n, **fields) for n in range(count)], name=name)

    takes = [take("a", 30, transmitter="x"), take("b", 40, transmitter="y"), take("odd", 50, shape=(1, 1))]
    assert [pairs.name for pairs in load_pairs(takes)] == ["a", "b"]
    said = caplog.text
    assert "dominant stream, 2 x 1 antennas x 8 tones from y" in said and "leaving out odd" in said
    with pytest.raises(InputError, match=r"odd: .* heard 1 x 1"):
        load_pairs(takes[2:], [packet(0).stream])


def test_training_is_told_of_recordings_without_lidar_and_of_mixed_frames(caplog):
    takes = [recording(SECOND, [0], "a"), recording(SECOND, [0], "b", frame_id="map"), recording(SECOND, [], "c")]
    assert [pairs.name for pairs in with_scans(load_pairs(takes))] == ["a", "b"]
    said = caplog.text
    assert "c: has no LiDAR" in said and "several frames (lidar, map)" in said


def test_the_digest_follows_the_csi_through_a_move_and_a_conversion(tmp_path, paired):
    action = mmfi_action(tmp_path / "A01")
    write_bag(find_recordings([action])[0], tmp_path / "bag")
    copies = [action, shutil.copytree(action, tmp_path / "moved"), tmp_path / "bag"]
    assert len({paired(path).digest for path in copies}) == 1
    assert paired(mmfi_action(tmp_path / "A02", range(2, 7))).digest != paired(action).digest


def test_files_are_read_once_until_they_change(tmp_path, paired, monkeypatch):
    action = mmfi_action(tmp_path / "A01")
    (action / "wifi-csi/frame005.mat").write_bytes(b"")
    skipped = paired(action).skipped
    with monkeypatch.context() as patch:
        patch.delattr(mmfi, "real_arrays")
        assert marks(paired(action)) == [1, 2, 3, 4] and paired(action).skipped == skipped != {}
    file = action / "lidar/frame002.bin"
    before = file.stat()
    cloud(9, 42).astype("<f8").tofile(file)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert marks(paired(action)) == [1, 9, 3, 4]
    (action / "lidar/frame001.bin").unlink()
    assert marks(paired(action)) == [9, 3, 4]
    assert marks(paired(action, crop=(0, 0, 0, 5, 5, 5))) == [3, 4]


def test_two_recordings_in_memory_with_one_name_keep_apart():
    assert [len(pairs) for pairs in load_pairs([recording(SECOND, [0]), recording(SECOND)])] == [1, 0]


@pytest.mark.parametrize("name", ["0.c64", "index.json", "stamps.npz", "points.f32"])
@pytest.mark.parametrize("harm", [os.remove, lambda file: os.truncate(file, 9)], ids=["gone", "cut"])
def test_a_harmed_entry_is_made_again(tmp_path, cache, paired, name, harm):
    action = mmfi_action(tmp_path / "A01")
    values = np.array(paired(action).traces[0].values)
    harm(next(cache.glob(f"*/{name}")))
    assert np.array_equal(paired(action).traces[0].values, values) and marks(paired(action)) == [1, 2, 3, 4, 5]


def test_only_entries_unused_for_two_weeks_are_removed(tmp_path, cache, paired):
    used, unused = mmfi_action(tmp_path / "A01"), mmfi_action(tmp_path / "A02")
    load_pairs(find_recordings([used, unused]))
    for entry in cache.iterdir():
        os.utime(entry, (0, 0))
    assert len(paired(used)) == 5 and len(list(cache.iterdir())) == 1


def test_many_recordings_keep_no_file_open_and_one_bad_one_spoils_nothing(tmp_path, caplog):
    for number in range(30):
        mmfi_action(tmp_path / f"A{number:02}", [number + 1], (1, 4, 10))
    (tmp_path / "A00/wifi-csi/frame001.mat").write_bytes(b"")
    open_before = len(os.listdir("/dev/fd"))
    loaded = pickle.loads(pickle.dumps(load_pairs(find_recordings([tmp_path]))))
    held = [(pairs.scan(0), pairs.window(pairs.ends[0], 1)) for pairs in loaded]
    assert [points[0, 2] for points, _ in held] == list(range(2, 31))
    assert len(os.listdir("/dev/fd")) <= open_before + 2
    assert "frame001.mat: is empty" in caplog.text


def test_positions_alone_give_people_who_keep_their_ids_and_standard_bodies():
    ann, bob = (1, 1, np.nan), (3, 1, 0.9)
    places = [[], [ann], [bob, ann], [ann, bob], [], [bob]]
    seen = [Positions(NOW + 100 * n * MS, np.float32(each).reshape(-1, 3)) for n, each in enumerate(places)]
    (pairs,) = with_scans(load_pairs([MemoryRecording("take", lambda: SECOND, lambda: seen, teacher="positions")]))
    assert [[person.id for person in pairs.people(n)] for n in range(6)] == [[], [0], [1, 0], [0, 1], [], [2]]
    np.testing.assert_allclose(pairs.places(2), [bob, ann])
    assert len(pairs.room) == len(pairs.scan(0)) == len(pairs.people(1)[0].points) == 0
    np.testing.assert_allclose(np.median(pairs.scan(1), axis=0), (1, 1, 0.86), atol=0.03)
