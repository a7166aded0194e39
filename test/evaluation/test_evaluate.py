"""Models that cheat, fail or see, scored on simulated recordings."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from evaluation.fakes import means, peeking_model, scored, take

from csi2pc_model import load
from csi2pc_model.dataset.pairs import load_pairs
from csi2pc_model.evaluation.baselines import match_room
from csi2pc_model.evaluation.evaluate import evaluate
from csi2pc_model.evaluation.figures import COLUMN, MODEL, SHUFFLED
from csi2pc_model.evaluation.frames import track_at
from csi2pc_model.presets.fast.settings import FastSettings
from csi2pc_model.recordings.read import find_recordings
from csi2pc_model.recordings.recording import MemoryRecording
from csi2pc_model.training.examples import load_examples
from csi2pc_model.training.train import train
from csi2pc_model.truth.scan import Scan


@pytest.fixture(scope="module")
def model(trained):
    return load(trained)


@pytest.fixture(scope="module")
def room(trained):
    return load_examples(trained).rooms[0].room


@pytest.fixture(scope="module")
def drawing(trained):
    """A model that draws `cloud(scan)`, calls nothing moving, and reports the true people or these `tracks`."""

    def build(cloud=lambda scan: scan, tracks=None):
        def change(estimate, frame):
            points = cloud(estimate.points)
            reported = estimate.tracks if tracks is None else tracks
            return estimate._replace(points=points, moving=np.zeros(len(points)), tracks=reported)

        return peeking_model(trained, change)

    return build


def test_a_model_that_sees_gets_a_yes_from_one_recording(drawing):
    summary = scored(drawing(), take(16))
    assert (summary["verdict"], summary["beats_baselines"], summary["pose"]["shown"]) == ("yes", True, True)
    position = means(summary, "position_m")
    assert position.model < 0.01 < position.nearest_neighbour < position.fixed_cloud < position.shuffled_csi
    assert any("one recording" in note for note in summary["notes"])


def test_a_model_trained_on_shuffled_pairs_gets_a_no(tmp_path, model):
    # Across recordings: within one, its CSI would still tell which part of the room that walk kept to.
    takes = [take(20, subject) for subject in (1, 2)]
    clouds = [scan.points for recording in takes for scan in recording.scans()]
    order = iter(np.random.default_rng(0).permutation(len(clouds)))

    def shuffled(recording):
        mixed = [scan._replace(points=clouds[next(order)]) for scan in recording.scans()]
        return replace(recording, read_observations=lambda: mixed)

    recordings = [shuffled(recording) for recording in takes]
    train(recordings, tmp_path / "model", FastSettings(steps=200, window_s=1, width=32))
    summary = scored(load(tmp_path / "model"), take(16))
    assert (summary["verdict"], summary["beats_baselines"], summary["sentence"][:3]) == ("no", False, "No,")
    blind, seeing = means(summary, "position_m"), means(scored(model, take(16)), "position_m")
    assert blind.model > 0.9 * blind.shuffled_csi
    assert seeing.model < 0.7 * seeing.shuffled_csi


def test_memorising_the_room_scores_well_by_icp_and_gets_a_no(drawing, room):
    summary = scored(drawing(lambda scan: room, tracks=[]), take())
    assert means(summary, "icp_fitness").model > 0.8
    assert means(summary, "moving_chamfer_m").model == means(summary, "position_m").model == 2
    assert summary["verdict"] == "no" and "it is worse than" in summary["sentence"]


def test_strays_count_though_the_model_does_not_call_them_moving(drawing):
    strays = np.random.default_rng(0).uniform((1, -2, -0.5), (4, 2, 0.5), (200, 3)).astype(np.float32)
    assert means(scored(drawing(lambda scan: np.r_[scan, strays]), take()), "moving_chamfer_m").model > 0.1


def test_a_model_that_gives_only_nan_gets_a_no(drawing):
    summary = scored(drawing(lambda scan: scan * np.nan, [track_at(np.full(3, np.nan))]), take())
    assert (summary["verdict"], means(summary, "chamfer_m").model) == ("no", 2)


def test_an_empty_room_proves_nothing_but_shows_invented_people(drawing):
    summary = scored(drawing(tracks=[track_at(np.float32([2, 0, 0]))]), take(1, action="empty"))
    assert summary["verdict"] == "cannot tell"
    assert means(summary, "position_m").model is None
    assert list(summary["people"]) == ["none"]
    assert summary["people"]["none"]["figures"]["count_right"]["model"] == 0
    assert (means(summary, "phantoms").model, means(summary, "phantoms").fixed_cloud) == (1, 1)
    assert any("someone in 100%" in note for note in summary["notes"])


def test_figures_are_given_for_none_one_and_two_people(model):
    people = scored(model, take(1, action="empty"), take(1), take(2, action="pair"))["people"]
    assert list(people) == ["none", "one", "two"]
    assert sum(crowd["frames"] for crowd in people.values()) == 40


def test_a_room_never_seen_is_scored_flagged_and_failed(model):
    summary = scored(model, take(room=2))
    (recording,) = summary["recordings"]
    assert (summary["verdict"], recording["known_room"]) == ("no", False)
    assert recording["unfamiliar_share"] > 0.9
    assert any("unlike what the model was trained on" in note for note in summary["notes"])


def test_a_moved_chair_is_no_phantom_and_does_not_count_against_the_model(drawing):
    summary = scored(drawing(), take(2, action="empty", moved_chair=True), take(3, moved_chair=True))
    assert all(recording["known_room"] for recording in summary["recordings"])
    assert summary["people"]["none"]["frames"] == 20
    assert means(summary, "moving_chamfer_m").model < 0.03


def test_estimates_are_levelled_as_the_truth_is(trained):
    """In a depth camera's optical frame, z is forward and y is down."""
    to_level = np.eye(4)
    to_level[:3, :3] = [[0, 0, 1], [-1, 0, 0], [0, -1, 0]]
    to_optical = to_level[:3, :3].astype(np.float32)
    scans = [Scan(scan.stamp_ns, scan.points @ to_optical) for scan in take().scans()]
    recording = replace(take(), read_observations=lambda: scans, to_level=to_level)

    def in_optical_frame(estimate, frame):
        ahead = np.float32([0.5, 0, 0])
        tracks = [track._replace(place=(track.place + ahead) @ to_optical) for track in estimate.tracks]
        return estimate._replace(points=estimate.points @ to_optical, tracks=tracks)

    summary = scored(peeking_model(trained, in_optical_frame), recording)
    assert means(summary, "position_m").model == pytest.approx(0.5, abs=0.01)
    assert means(summary, "chamfer_m").model < 0.01


def test_each_recording_is_one_stream_in_order_of_time(trained, monkeypatch):
    monkeypatch.setattr("csi2pc_model.evaluation.evaluate.STRETCH_FRAMES", 4)
    model, streams = peeking_model(trained), []
    estimates = model.estimates

    def logged(pairs, ends_ns):
        streams.append(list(ends_ns))
        return estimates(pairs, streams[-1])

    model.estimates = logged
    (result,) = evaluate(model, [take()])
    assert streams == [result.pairs.ends.tolist()]
    # No frame keeps its own estimate under shuffling, in any stretch.
    errors = result.scores[:, :, COLUMN["position_m"]]
    assert len(errors) == 30 and (errors[:, MODEL] == 0).all() and (errors[:, SHUFFLED] > 0).all()


def test_other_processes_score_as_this_one_does(model, monkeypatch):
    monkeypatch.setattr("csi2pc_model.evaluation.evaluate.STRETCH_FRAMES", 4)
    summaries = []
    for cores in (1, 2):
        monkeypatch.setattr("csi2pc_model.processes.usable_cores", lambda cores=cores: cores)
        summaries.append(scored(model, take(2), take(1, action="pair")))
    assert summaries[0] == summaries[1]


def test_a_renamed_excerpt_of_training_data_is_flagged_and_left_out(model, simulated):
    used = {source.name for source in model.card.trained_on if not source.held_out}
    whole = next(r for r in find_recordings([simulated / "R01/S01", simulated / "R01/S02"]) if r.name in used)
    excerpt = MemoryRecording(
        "innocent",
        lambda: islice(whole.packets(), 500, 700),
        lambda: islice(whole.scans(), 50, 70),
        frame_id=whole.frame_id,
    )
    mixed = scored(model, excerpt, take(1))
    assert {each["name"]: each["used_in"] for each in mixed["recordings"]} == {
        "innocent": "training",
        take().name: None,
    }
    assert (mixed["overall"]["frames"], mixed["overall"]["trained_on"]) == (10, False)
    assert vars(means(mixed, "chamfer_m")) == mixed["recordings"][0]["figures"]["chamfer_m"]


def test_a_copy_is_not_counted_as_a_second_recording(model, caplog):
    assert scored(model, take(1), replace(take(1), name="again"))["overall"]["recordings"] == 1
    assert "is a copy of" in caplog.text


def test_a_room_is_known_though_someone_hides_much_of_it(trained):
    close_to_the_lidar = load_pairs([take(2, subject=4, action="exercise")])
    assert match_room(close_to_the_lidar, load_examples(trained)).known


def test_a_room_that_a_2d_laser_taught_is_known_in_3d_scans(trained, room):
    examples = load_examples(trained)
    at_one_height = room[abs(room[:, 2] - np.quantile(room[:, 2], 0.8)) < 0.1]
    outline = examples.rooms[0]._replace(room=at_one_height * np.float32([1, 1, 0]))
    assert match_room(load_pairs([take()]), examples._replace(rooms=[outline])).known


def test_a_few_points_on_nobody_show_no_skill_at_pose(drawing):
    pose = scored(drawing(lambda scan: scan[::20], tracks=[]), take())["pose"]
    assert pose["model"]["mean"] > 0 and pose["model"] == pose["mean_body"]
