from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from scipy.spatial import KDTree

from csi2pc_model.dataset.pairs import load_pairs
from csi2pc_model.dataset.rooms import group_by_room
from csi2pc_model.errors import InputError
from csi2pc_model.recordings.read import find_recordings
from csi2pc_model.recordings.recording import Labels
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.simulate import simulate
from csi2pc_model.training.examples import FILE_NAME, MOST_BYTES, VERSION, load_examples, save_examples
from csi2pc_model.training.retrieval import fit_basis, window_key
from csi2pc_model.training.sketches import sketch_of
from csi2pc_model.truth.standard_body import standard_body
from csi2pc_model.truth.truth import Person

STORED = Path(__file__).parents[1] / "stored"


def paired(*scenarios):
    return load_pairs([simulate(Scenario(seconds=1, **scenario)) for scenario in scenarios])


@pytest.fixture(scope="module")
def empty_room(tmp_path_factory):
    """Examples of an empty room, heard by two one-antenna receivers."""
    folder = tmp_path_factory.mktemp("examples")
    save_examples([paired({"action": "empty", "radio": "esp32", "receivers": 2})], folder, 1.0, points=200)
    return folder


def test_an_empty_room_gives_baselines_with_nobody_in_them(empty_room):
    (room,) = load_examples(empty_room).rooms
    assert len(room.fixed.places) == len(room.fixed.people) == 0 and not any(room.people)
    assert 0 < len(room.fixed.whole) <= 200


def test_an_adapted_model_keeps_the_rooms_and_marks_of_the_earlier_one(empty_room, tmp_path):
    save_examples([paired({"room": 2, "radio": "esp32", "receivers": 2})], tmp_path, 1.0, 200, earlier=empty_room)
    examples = load_examples(tmp_path)
    assert len(examples.rooms) == 2
    assert set(load_examples(empty_room).packet_hashes) < set(examples.packet_hashes)


def stored_clouds(file):
    return {name: array for name, array in load_file(file).items() if array.shape[1:] == (3,) and len(array)}


def test_no_stored_array_holds_a_persons_points(trained, simulated):
    recordings = load_pairs(find_recordings([simulated / "R01/S01", simulated / "R01/S02"]))
    bodies = [person.points for pairs in recordings for frame in range(len(pairs)) for person in pairs.people(frame)]
    measured = KDTree(np.concatenate(bodies))
    for file in (trained / FILE_NAME, trained / "sites.safetensors"):
        for name, cloud in stored_clouds(file).items():
            assert np.mean(measured.query(cloud)[0] < 0.002) < 0.1, name
    arrays = load_file(trained / FILE_NAME)
    assert arrays["0.sketches"].shape[1] == 16 and len(arrays["0.sketches"]) <= len(bodies)


def test_nothing_is_fitted_to_someone_who_never_changes(tmp_path):
    """A fit to scans that are all alike would be that scan. Here only the extent of the body may come through."""
    (pairs,) = paired({"action": "empty"})
    rng = np.random.default_rng(0)
    cross = np.zeros((200, 3), np.float32)
    cross[:100, 1], cross[100:, 2] = rng.uniform(-0.8, 0.8, (2, 100))
    person = Person(np.float32([2.5, 0, 0]), cross + np.float32([2.5, 0, 0]))
    empty_scan = pairs.scan(0)
    pairs.people, pairs.scan = lambda _: [person], lambda _: np.concatenate([empty_scan, person.points])
    save_examples([[pairs]], tmp_path, 1.0)
    for name, cloud in stored_clouds(tmp_path / FILE_NAME).items():
        for body in (person.points, cross):
            assert np.mean(KDTree(cloud).query(body)[0] < 0.02) < 0.3, name


def test_adapting_an_old_model_leaves_its_scans_behind(tmp_path):
    old = load_file(STORED / "model_v2_fast" / FILE_NAME)
    person = standard_body((2, 0, np.nan)) + np.random.default_rng(0).normal(0, 0.03, (320, 3)).astype(np.float32)
    scans = {f"0.{name}": person for name in ("whole", "moving", "body")} | {"0.bodies": person.astype(np.float16)}
    starts = np.full_like(old["0.starts"], len(person))
    starts[0] = 0
    (earlier := tmp_path / "earlier").mkdir()
    save_file(old | scans | {"0.starts": starts}, earlier / FILE_NAME)

    save_examples([paired({"room": 2})], tmp_path, 1.0, 200, earlier=earlier)
    _, carried = load_examples(tmp_path).rooms
    assert carried.people[0][0].place[:2] == pytest.approx((2, 0), abs=0.05)
    for name, cloud in stored_clouds(tmp_path / FILE_NAME).items():
        assert np.mean(KDTree(person).query(cloud)[0] < 0.005) < 0.05, name


def test_stored_examples_of_this_version_open():
    (room,) = load_examples(STORED / f"examples_v{VERSION}").rooms
    assert [person.posture for person in room.people[-1]] == ["upright"]
    assert len(room.keys) == len(room.people) and len(room.fixed.whole) == 60


def test_a_made_up_body_fills_the_space_of_someone_who_lies():
    lying = standard_body((0, 0, np.nan))[:, ::-1] + np.float32([1, 2, 0.2])
    sketch = sketch_of(Person(np.median(lying, axis=0), lying), floor=0)
    assert sketch.posture == "lying"
    assert np.ptp(sketch.body(), axis=0) == pytest.approx(np.ptp(lying, axis=0), abs=0.06)


def test_unlabelled_recordings_are_grouped_by_what_the_lidar_sees():
    recordings = paired({"room": 1}, {"room": 2}, {"room": 1, "action": "pair"})
    for pairs in recordings:
        pairs.labels = Labels()
    assert group_by_room(recordings) == [recordings[::2], recordings[1:2]]


def test_keys_ignore_each_packets_gain_and_phase():
    (pairs,) = paired({})
    windows = [pairs.window(int(end), 0.5) for end in pairs.ends]
    (trace,), basis = windows[-1], fit_basis(windows)
    faults = np.exp(np.random.default_rng(0).normal(size=(*trace.values.shape[:2], 1, 2)) @ (1, 1j))
    changed = [trace._replace(values=(trace.values * faults).astype(np.complex64))]
    assert window_key(changed, basis) == pytest.approx(window_key([trace], basis), abs=1e-2)


def test_missing_cut_huge_and_newer_examples_are_refused(empty_room, tmp_path):
    def refused(cause):
        with pytest.raises(InputError, match=f"{FILE_NAME}: .*{cause}"):
            load_examples(tmp_path)

    path, arrays = tmp_path / FILE_NAME, load_file(empty_room / FILE_NAME)
    refused("missing")
    path.write_bytes((empty_room / FILE_NAME).read_bytes()[:-100])
    refused("cut or damaged")
    with path.open("wb") as file:
        file.truncate(MOST_BYTES + 1)
    refused("limit")
    save_file(arrays | {"header": np.array([VERSION + 1.0])}, path)
    refused("newer")
