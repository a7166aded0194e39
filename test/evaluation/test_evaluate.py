"""Models that cheat, fail or see, scored on simulated recordings."""

from dataclasses import replace
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest

from csi2pc_model import load
from csi2pc_model.dataset.pairs import load_pairs
from csi2pc_model.dataset.rooms import room_in
from csi2pc_model.evaluation import scoring
from csi2pc_model.evaluation.evaluate import evaluate
from csi2pc_model.evaluation.scenes import scene_of
from csi2pc_model.evaluation.summary import summarise
from csi2pc_model.model.card import read_card
from csi2pc_model.model.stream import Estimate
from csi2pc_model.presets.common.prediction import UNKNOWN_COVARIANCE, Track
from csi2pc_model.presets.fast.settings import FastSettings
from csi2pc_model.recordings.read import find_recordings
from csi2pc_model.recordings.recording import MemoryRecording
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.simulate import simulate
from csi2pc_model.training.examples import load_examples
from csi2pc_model.training.train import train
from csi2pc_model.truth.background import Background, find_people


def take(seconds=3, subject=5, **scenario):
    return simulate(Scenario(subject=subject, seconds=seconds, **scenario))


def scored(model, *recordings):
    return summarise(model, evaluate(model, recordings))


def means(summary, key):
    return SimpleNamespace(**{name: spread["mean"] for name, spread in summary["overall"]["figures"][key].items()})


@pytest.fixture(scope="module")
def model(trained):
    return load(trained)


@pytest.fixture(scope="module")
def room(trained):
    return load_examples(trained).rooms[0].room


@pytest.fixture(scope="module")
def peeking(trained, room):
    """A model that draws `change(scan)` of the recording's own LiDAR, and calls nothing moving."""
    surfaces = Background(room)

    def build(recording, change=lambda scan: scan):
        scans = list(recording.scans())

        def estimate(stamp):
            points = change(min(scans, key=lambda scan: abs(scan.stamp_ns - stamp)).points)
            finite = points[np.isfinite(points).all(axis=1)]
            people = find_people(finite[surfaces.moving(finite)])
            tracks = [Track(i, place, np.zeros(3), UNKNOWN_COVARIANCE, 1, "upright") for i, place in enumerate(people)]
            return Estimate(points, np.zeros(len(points)), tracks, 0.0, stamp, "lidar")

        return SimpleNamespace(folder=trained, card=read_card(trained), estimates=lambda _, ends: map(estimate, ends))

    return build


def test_a_model_that_sees_gets_a_yes_from_one_recording(peeking):
    summary = scored(peeking(take(16)), take(16))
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


def test_memorising_the_room_scores_well_by_icp_and_gets_a_no(peeking, room):
    summary = scored(peeking(take(), lambda scan: room), take())
    assert means(summary, "icp_fitness").model > 0.8
    assert means(summary, "moving_chamfer_m").model == means(summary, "position_m").model == 2
    assert summary["verdict"] == "no"


def test_strays_count_though_the_model_does_not_call_them_moving(peeking):
    strays = np.random.default_rng(0).uniform((1, -2, -0.5), (4, 2, 0.5), (200, 3)).astype(np.float32)
    assert means(scored(peeking(take(1), lambda scan: np.r_[scan, strays]), take(1)), "moving_chamfer_m").model > 0.1


def test_a_model_that_gives_only_nan_gets_a_no(peeking):
    summary = scored(peeking(take(1), lambda scan: scan * np.nan), take(1))
    assert (summary["verdict"], means(summary, "chamfer_m").model) == ("no", 2)


def test_an_empty_room_proves_nothing_but_shows_invented_people(peeking):
    someone = next(take().scans()).points
    summary = scored(peeking(take(1, action="empty"), lambda scan: someone), take(1, action="empty"))
    assert summary["verdict"] == "cannot tell"
    assert means(summary, "position_m").model is None
    assert list(summary["people"]) == ["none"]
    assert summary["people"]["none"]["figures"]["count_right"]["model"] == 0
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


@pytest.mark.parametrize(
    ("changes", "people"), [({"action": "exercise"}, 1), ({"action": "empty", "moved_chair": True}, 0)]
)
def test_someone_on_one_spot_is_a_person_and_a_moved_chair_is_not(trained, room, changes, people):
    pairs, other = load_pairs([take(**changes), take(6)])
    scene, scan = scene_of([pairs, other], load_examples(trained).rooms), pairs.scan(5)
    truth = scoring.view_of_scan(scan, room_in(pairs, scene.surfaces))
    assert scene.known and len(truth.people) == people
    assert len(truth.moving.points) == pytest.approx(people * Background(room).moving(scan).sum(), rel=0.05)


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


def test_no_frame_keeps_its_own_csi_in_any_stretch(peeking, monkeypatch):
    monkeypatch.setattr(scoring, "STRETCH_FRAMES", 4)
    (result,) = evaluate(peeking(take(1)), [take(1)])
    chamfer = result.scores[:, :, 0]
    assert len(chamfer) == 10 and (chamfer[:, 0] == 0).all() and (chamfer[:, 2] > 0).all()


def test_a_room_is_known_though_someone_hides_much_of_it(trained):
    close_to_the_lidar = load_pairs([take(2, subject=4, action="exercise")])
    assert scene_of(close_to_the_lidar, load_examples(trained).rooms).known


def test_a_few_points_on_nobody_show_no_skill_at_pose(peeking, room):
    surfaces = Background(room)
    pose = scored(peeking(take(1), lambda scan: scan[surfaces.moving(scan)][:5]), take(1))["pose"]
    assert pose["model"] == pose["mean_body"]
