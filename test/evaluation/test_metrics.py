import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import cdist

from csi2pc_model.evaluation.metrics import (
    ICP_THRESHOLD_M,
    MISSED_M,
    Cloud,
    JoinedCloud,
    SharedCloud,
    authors_icp,
    chamfer_m,
    fscore_of,
    icp,
    position_m,
)

clouds = arrays(np.float32, st.tuples(st.integers(1, 40), st.just(3)), elements=st.floats(-8, 8, width=32))
NOTHING = np.empty((0, 3), np.float32)
SCAN = np.random.default_rng(0).uniform(0, 5, (400, 3)).astype(np.float32)


def at(*places):
    return np.array([(x, y, 0) for x, y in places], np.float32)


@given(clouds, clouds)
def test_chamfer_is_the_mean_of_both_directions(a, b):
    apart = cdist(a, b)
    assert chamfer_m(a, b) == pytest.approx((apart.min(0).mean() + apart.min(1).mean()) / 2)


def test_joined_clouds_measure_as_plain_ones_do_against_one_scan_after_another():
    room, *scans = np.random.default_rng(0).uniform(0, 5, (3, 600, 3)).astype(np.float32)
    shared = SharedCloud(room)
    for scan in map(Cloud, scans):
        for added in (SCAN[:50], NOTHING):
            joined = JoinedCloud(shared, added)
            apart = cdist(joined.points, scan.points)
            from_joined, to_joined = joined.distances(scan)
            assert from_joined == pytest.approx(apart.min(axis=1)) and to_joined == pytest.approx(apart.min(axis=0))


def test_fscore_combines_precision_and_recall():
    distances = Cloud(at((0, 0.04), (9, 9))).distances(Cloud(at((0, 0), (1, 0), (2, 0), (3, 0))))
    assert fscore_of(*distances, 0.05) == pytest.approx(2 * 0.5 * 0.25 / 0.75)
    assert fscore_of(*distances, 0.03) == 0


def test_an_empty_prediction_scores_badly_on_every_figure():
    assert chamfer_m(NOTHING, SCAN) == MISSED_M
    assert fscore_of(*Cloud(NOTHING).distances(Cloud(SCAN)), 0.1) == 0
    assert position_m(NOTHING, at((1, 1))) == MISSED_M
    assert icp(NOTHING, SCAN) == (0, ICP_THRESHOLD_M)


def test_people_are_matched_one_to_one_and_seen_from_above():
    assert position_m(at((3, 0.1), (0, 0.3)) + np.float32((0, 0, 1)), at((0, 0), (3, 0))) == pytest.approx(0.2)
    assert position_m(at((0, 0)), at((0, 0), (0.5, 0))) == MISSED_M / 2
    assert np.isnan(position_m(at((0, 0)), NOTHING))


def test_guessing_many_places_does_not_pay():
    everywhere = at(*((x, y) for x in range(4) for y in range(4)))
    assert position_m(everywhere, at((2, 2))) > position_m(at((1, 1)), at((2, 2)))


def test_icp_aligns_and_chamfer_does_not():
    shifted = SCAN + np.float32((0.03, 0, 0))
    assert icp(shifted, SCAN) == pytest.approx((1, 0), abs=1e-5)
    assert chamfer_m(shifted, SCAN) == pytest.approx(0.03, abs=1e-4)


def test_the_papers_fitness_is_precision_and_the_authors_is_recall():
    assert icp(SCAN[:100], SCAN)[0] == 1
    assert authors_icp(SCAN[:100], SCAN)[0] == pytest.approx(0.25, abs=0.01)


def test_only_the_authors_recipe_rewards_a_total_miss_and_ignores_scale():
    assert authors_icp(SCAN + 50, SCAN) == (0, 0)
    assert icp(SCAN + 50, SCAN) == (0, ICP_THRESHOLD_M)
    noisy = SCAN + np.random.default_rng(1).normal(0, 0.02, SCAN.shape).astype(np.float32)
    assert authors_icp(8 * noisy, 8 * SCAN) == pytest.approx(authors_icp(noisy, SCAN))
