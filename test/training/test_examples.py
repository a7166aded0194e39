import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from csi2pc_model.dataset.pairs import load_pairs
from csi2pc_model.dataset.rooms import group_by_room
from csi2pc_model.errors import InputError
from csi2pc_model.recordings.recording import Labels
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.simulate import simulate
from csi2pc_model.training.examples import FILE_NAME, MOST_BYTES, load_examples, save_examples
from csi2pc_model.training.retrieval import fit_basis, window_key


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
    assert len(room.people) == len(room.moving) == len(room.retrieve(room.keys[:1])[0]) == 0
    assert 0 < len(room.whole) <= 200


def test_an_adapted_model_keeps_the_rooms_and_marks_of_the_earlier_one(empty_room, tmp_path):
    save_examples([paired({"room": 2, "radio": "esp32", "receivers": 2})], tmp_path, 1.0, 200, earlier=empty_room)
    examples = load_examples(tmp_path)
    assert len(examples.rooms) == 2
    assert set(load_examples(empty_room).marks) < set(examples.marks)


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
    save_file(arrays | {"header": np.array([2.0])}, path)
    refused("newer")
