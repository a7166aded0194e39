import numpy as np
import pytest

from csi2pc_model.evaluation.figures import COLUMN, FIGURES, FIXED, FIXED_WHOLE, MODEL, NEIGHBOUR, ROWS, SHUFFLED
from csi2pc_model.evaluation.intervals import interval, mean_scores, resampled_scores
from csi2pc_model.evaluation.verdict import judge


def scores(model, frames=300):
    """Every baseline errs by 1 on every figure."""
    table = np.ones((frames, len(ROWS), len(FIGURES)), np.float32)
    table[:, MODEL] = np.reshape(model, (-1, 1))
    return table


def verdict(recordings, trained_on=False):
    with_people = sum(np.isfinite(table[:, MODEL, 0]).sum() for table in recordings)
    return judge(
        mean_scores(recordings), resampled_scores(recordings, [0.1] * len(recordings)), with_people, trained_on
    )


def test_a_clear_win_is_a_yes_even_on_one_recording():
    assert verdict([scores(0.5)]).answer == "yes"


def test_a_steady_but_tiny_win_is_a_no():
    answer, sentence = verdict([scores(0.98)] * 20)
    assert answer == "no" and "not clearly better" in sentence and "worse" not in sentence


def test_position_alone_decides_where_no_one_was_scanned():
    table = scores(0.5)
    table[:, :, [COLUMN["moving_chamfer_m"], COLUMN["chamfer_m"]]] = np.nan
    answer, sentence = verdict([table])
    assert answer == "yes" and sentence.endswith("in position error.")


def test_one_lucky_recording_is_not_a_yes():
    assert verdict([scores(0.1), scores(1.0), scores(1.05)]).answer == "cannot tell"


def test_one_lucky_moment_is_not_a_yes():
    assert verdict([scores(np.r_[np.zeros(45), np.ones(255)])]).answer == "cannot tell"


@pytest.mark.parametrize(
    ("row", "name"), [(FIXED[-1], "the fixed cloud"), (SHUFFLED, "the blind"), (NEIGHBOUR, "the nearest")]
)
@pytest.mark.parametrize(
    ("key", "words"), [("moving_chamfer_m", "in error on the person."), ("position_m", "in position error.")]
)
def test_losing_to_one_baseline_on_one_figure_is_a_no_that_names_both(row, name, key, words):
    table = scores(0.5)
    table[:, row, COLUMN[key]] = 0.4
    answer, sentence = verdict([table])
    assert answer == "no"
    assert f"it is worse than {name}" in sentence and words in sentence


def test_a_yes_owns_up_to_losing_on_the_whole_cloud():
    table = scores(0.5)
    table[:, FIXED_WHOLE, COLUMN["chamfer_m"]] = 0.4
    assert verdict([table]).sentence.endswith("on the whole cloud worse than the fixed cloud.")
    table[:, FIXED_WHOLE, COLUMN["chamfer_m"]] = 0.51
    assert verdict([table]).sentence.endswith("on the whole cloud not clearly better than the fixed cloud.")


def test_no_yes_from_training_data_few_frames_or_an_empty_room():
    assert verdict([scores(0.1)], trained_on=True).answer == "cannot tell"
    assert verdict([scores(0.1, frames=100)]).answer == "cannot tell"
    assert verdict([scores(np.nan)]).answer == "cannot tell"


def test_on_training_data_the_nearest_neighbour_cannot_give_a_no_and_the_others_can():
    table = scores(0.1)
    table[:, NEIGHBOUR] = 0.003
    assert (verdict([table], trained_on=True).answer, verdict([table]).answer) == ("cannot tell", "no")
    table[:, SHUFFLED] = 0.1
    assert verdict([table], trained_on=True).answer == "no"


@pytest.mark.parametrize("recordings", [1, 2])
def test_a_model_with_no_skill_seldom_beats_even_one_baseline_by_chance(recordings):
    """Errors that wander for seconds, as a walker's do; the other baselines are out of the running."""
    rng = np.random.default_rng(0)

    def take():
        errors = np.convolve(rng.exponential(1, 329) ** 2, np.ones(30) / 30, "valid")
        table = 100 * scores(0)
        table[:, MODEL], table[:, SHUFFLED] = errors[:, None], rng.permutation(errors)[:, None]
        return table

    assert not any(verdict([take() for _ in range(recordings)]).answer == "yes" for _ in range(20))


def test_the_fixed_cloud_is_the_best_of_its_kind_on_each_figure():
    table = scores(0.5)
    table[:, FIXED] = np.float32([0.6, 0.2, 0.9])[:, None]
    best = mean_scores([table])[FIXED_WHOLE]
    assert (best[COLUMN["chamfer_m"]], best[COLUMN["fscore_5cm"]]) == pytest.approx((0.2, 0.9))


def test_means_are_over_the_frames_that_have_the_figure():
    assert mean_scores([scores([1, np.nan, 1], 3), scores([4], 1)])[MODEL, 0] == 2


def test_the_interval_is_over_recordings_and_not_frames():
    means = np.random.default_rng(0).normal(1, 0.2, 25)
    low, high = interval(resampled_scores([scores(mean) for mean in means], [0.1] * len(means))[:, MODEL, 0])
    half = 1.96 * means.std() / 5
    assert (low, high) == pytest.approx((means.mean() - half, means.mean() + half), abs=0.01)


def test_a_moment_of_data_gets_no_interval():
    assert np.isnan(interval(resampled_scores([scores(0.5, frames=60)], [0.1])[:, MODEL, 0])).all()


def test_a_quicker_teacher_does_not_narrow_the_interval():
    errors = np.random.default_rng(0).random(10).repeat(30)
    usual = interval(resampled_scores([scores(errors)], [0.1])[:, MODEL, 0])
    quick = interval(resampled_scores([scores(errors.repeat(3), frames=900)], [1 / 30])[:, MODEL, 0])
    assert quick == pytest.approx(usual)
