import numpy as np

from csi2pc_model.truth.background import Background, find_bodies

FLOOR = np.stack(np.meshgrid(np.arange(0, 4, 0.1), np.arange(-2, 2, 0.1), 0), -1).reshape(-1, 3)


def person(rng, x, y):
    return rng.uniform((x - 0.15, y - 0.15, 0), (x + 0.15, y + 0.15, 1.7), (150, 3))


def scan(rng, *places):
    points = np.concatenate([FLOOR, *(person(rng, *place) for place in places)])
    return (points + rng.normal(0, 0.008, points.shape)).astype(np.float32)


def test_bodies_are_what_stands_off_the_room():
    rng = np.random.default_rng(0)
    for places in ([], [(1, 1)], [(1, 1), (2, 0)]):
        cloud = scan(rng, *places)
        found = [np.median(body[:, :2], axis=0) for body in find_bodies(cloud[Background(FLOOR).moving(cloud)])]
        np.testing.assert_allclose(sorted(map(tuple, found)), places, atol=0.05)


def test_stray_points_and_flat_things_are_nobody():
    rng = np.random.default_rng(0)
    strays, tray = rng.uniform(-5, 5, (30, 3)), rng.uniform((7, 7, 1), (7.3, 7.3, 1.05), (80, 3))
    assert not find_bodies(np.concatenate([strays, tray]).astype(np.float32))


def test_a_far_wall_reaches_across_the_gaps_between_beams():
    wall = np.stack(np.meshgrid(12, np.arange(-3, 3, 0.1), np.arange(0, 3, 0.4)), -1).reshape(-1, 3).astype(np.float32)
    between, in_front, beyond_its_end = (12, 0, 1.0), (11.8, 0, 1.0), (12, 3.5, 1.0)
    cloud = np.float32([between, in_front, beyond_its_end])
    assert Background(wall, fill_gaps=True).moving(cloud).tolist() == [False, True, True]
    assert not Background(wall, fill_gaps=True).moving(wall).any()
