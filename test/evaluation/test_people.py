"""The figures on people and their tracks, for models whose faults are known."""

import numpy as np
import pytest
from evaluation.fakes import (
    means,
    peeking_model,
    scored,
    shifted,
    take,
    taught_by_positions,
    with_baselines_from,
    with_tracks,
)

from csi2pc_model.dataset.pairs import load_pairs
from csi2pc_model.evaluation.comparison import compare
from csi2pc_model.evaluation.frames import TrueRoom, track_at, true_frame
from csi2pc_model.evaluation.held_out import held_out_figures
from csi2pc_model.evaluation.metrics import match_people
from csi2pc_model.evaluation.paths import Sighting, SwitchCounter
from csi2pc_model.truth.standard_body import standard_body
from csi2pc_model.truth.truth import NO_POINTS, Person

UPRIGHT = standard_body((2, 1, np.nan))
LYING = standard_body((0, 0, np.nan))[:, ::-1] + np.float32([1.2, 1, 0.2])


@pytest.fixture(scope="module")
def walk_then_stay():
    """Frames 0 to 39 walk at 0.6 m/s, 40 to 79 stay, and 80 to 99 have nobody."""
    return taught_by_positions(take(10), lambda seconds: (1 + 0.6 * min(seconds, 3.95), 0) if seconds < 7.95 else None)


def test_people_who_walk_and_people_who_stay_are_scored_apart(trained, walk_then_stay):
    def loses_who_stays(estimate, frame):
        return estimate._replace(tracks=[]) if frame >= 60 else shifted(estimate, 0.1)

    summary = scored(peeking_model(trained, loses_who_stays), walk_then_stay)
    figures = {key: means(summary, key).model for key in summary["overall"]["figures"]}
    expected = {"walking_m": 0.1, "walking_missed": 0, "staying_m": 1.05, "staying_missed": 0.5, "missed": 0.25}
    assert {key: figures[key] for key in expected} == pytest.approx(expected, abs=0.03)
    assert figures["phantoms"] == 0 and figures["in_ellipse"] is None
    assert None not in vars(means(summary, "staying_m")).values()


def test_positions_leave_out_the_figures_that_need_a_scan_and_say_so(trained, walk_then_stay, tmp_path):
    other_walk = taught_by_positions(take(2, subject=6), lambda seconds: (2, seconds))
    summary = scored(peeking_model(with_baselines_from(other_walk, trained, tmp_path)), walk_then_stay)
    for key in ("chamfer_m", "fscore_5cm", "moving_chamfer_m", "shape_m", "posture_right", "icp_fitness"):
        assert set(vars(means(summary, key)).values()) == {None}
    assert means(summary, "position_m").model == 0 and 0.5 < means(summary, "position_m").nearest_neighbour < 2
    assert any("standard bodies" in note for note in summary["notes"])
    assert summary["recordings"][0]["known_room"] and not summary["pose"]["shown"]


def test_a_withheld_estimate_is_counted_and_its_people_are_missed(trained, walk_then_stay):
    def withholds(estimate, frame):
        return estimate._replace(withheld="receiver desk is silent") if frame < 20 or frame >= 90 else estimate

    model = peeking_model(trained, withholds)
    summary = scored(model, walk_then_stay)
    figures = [means(summary, key).model for key in ("withheld", "missed", "position_m", "count_right")]
    assert figures == pytest.approx([0.3, 0.25, 0.5, 0.7])
    (recording,) = summary["recordings"]
    assert (recording["withheld_frames"], recording["unfamiliar_share"]) == ({"receiver desk is silent": 30}, 0)
    assert any("withheld 30%" in note and "desk is silent" in note for note in summary["notes"])
    line = held_out_figures(model, load_pairs([walk_then_stay]))
    assert line == "position 0.500 m, 30% of frames withheld (simulated)"


def test_id_switches_are_counted_by_the_minute(trained, walk_then_stay):
    model = peeking_model(trained, lambda estimate, frame: with_tracks(estimate, id=frame // 30))
    switches = means(scored(model, walk_then_stay), "id_switches")
    assert switches.model == pytest.approx(2 / (8 / 60), rel=0.02) and switches.fixed_cloud is None
    assert means(scored(model, walk_then_stay, every=20), "id_switches").model is None


def test_the_ellipse_holds_the_truth_as_often_as_an_honest_covariance_says():
    covariance = np.float32([[0.09, 0.05, 0], [0.05, 0.04, 0], [0, 0, 1]])
    errors = np.random.default_rng(0).multivariate_normal(np.zeros(3), covariance, 3000)
    truth = true_frame([Person(np.zeros(3))], 0, [], None)

    def held(claimed):
        frames = [
            TrueRoom(NO_POINTS).drawn_frame(NO_POINTS, [track_at(e)._replace(covariance=claimed)]) for e in errors
        ]
        return np.mean([compare(frame, truth, with_icp=False)["in_ellipse"] for frame in frames])

    assert held(covariance) == pytest.approx(0.95, abs=0.012)
    assert held(covariance / 4) == pytest.approx(0.53, abs=0.03)


def test_someone_who_lies_is_a_person_and_missing_them_is_a_miss(trained):
    def blind_to_lying(estimate, frame):
        return estimate._replace(tracks=[track for track in estimate.tracks if track.posture != "lying"])

    summary = scored(peeking_model(trained, blind_to_lying), take(25, action="lie", rate_hz=25), every=3)
    assert means(summary, "lying_missed").model == 1 and means(summary, "staying_missed").model > 0.2


def test_a_2d_laser_tells_rooms_apart_and_scores_places_alone(trained, tmp_path):
    folder = with_baselines_from(take(6, subject=6, teacher="laser-waist"), trained, tmp_path)
    summary = scored(peeking_model(folder), *(take(6, room=room, teacher="laser-waist") for room in (1, 2)))
    assert [each["known_room"] for each in summary["recordings"]] == [True, False]
    assert means(summary, "position_m").model == 0 and means(summary, "moving_chamfer_m").model is None


def figures_of(drawn_body, posture, true_body):
    person = Person(np.median(true_body, axis=0), true_body)
    drawn = TrueRoom(NO_POINTS).drawn_frame(drawn_body, [track_at(np.median(drawn_body, axis=0), posture)])
    return compare(drawn, true_frame([person], 0, [False], true_body), with_icp=False)


def test_shape_ignores_place_and_posture_is_told_apart():
    beside = figures_of(LYING + np.float32([0, 1, 0]), "lying", LYING)
    assert beside["shape_m"] == pytest.approx(0, abs=1e-5) and beside["moving_chamfer_m"] > 0.7
    assert (beside["posture_right"], beside["lying_missed"]) == (1, 0) and "lying_invented" not in beside
    standing = figures_of(UPRIGHT, "upright", LYING)
    assert standing["shape_m"] > 0.3 and (standing["posture_right"], standing["lying_missed"]) == (0, 1)
    assert figures_of(LYING, "lying", UPRIGHT)["lying_invented"] == 1


def test_someone_hidden_counts_for_position_and_not_for_the_body():
    truth = true_frame([Person(np.float32([2, 1, 1]))], 0, [False], UPRIGHT)
    figures = compare(TrueRoom(NO_POINTS).drawn_frame(UPRIGHT, []), truth, with_icp=False)
    assert figures["staying_missed"] == 1 and not {"moving_chamfer_m", "shape_m", "posture_right"} & set(figures)


def test_two_people_who_pass_each_other_switch_ids_only_if_their_tracks_part_from_them():
    counter = SwitchCounter()

    def switches(true_x, drawn_x):
        people, tracks = ([Sighting(i, x, 0) for i, x in enumerate(each)] for each in (true_x, drawn_x))
        matches = match_people(np.float32([(x, 0) for x in drawn_x]), np.float32([(x, 0) for x in true_x]))
        return counter.switches(people, tracks, matches)

    assert switches([0, 2], [0, 2]) == switches([0.9, 1.1], [1.1, 0.9]) == 0
    assert (switches([2, 0], [0, 2]), switches([2, 0], [0, 2])) == (2, 0)
