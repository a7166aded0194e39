import numpy as np

from csi2pc_model.truth.background import Background, find_people, fixed_room, with_furniture

FLOOR = np.stack(np.meshgrid(np.arange(0, 4, 0.1), np.arange(-2, 2, 0.1), 0), -1).reshape(-1, 3)


def person(rng, x, y):
    return rng.uniform((x - 0.15, y - 0.15, 0), (x + 0.15, y + 0.15, 1.7), (150, 3))


def scan(rng, *places):
    points = np.concatenate([FLOOR, *(person(rng, *place) for place in places)])
    return (points + rng.normal(0, 0.008, points.shape)).astype(np.float32)


def test_people_are_told_from_the_room_even_if_they_stand_still_for_a_while():
    rng = np.random.default_rng(0)
    places = [(1, 1)] * 30 + [tuple(rng.uniform((0, -2), (4, 2))) for _ in range(70)]
    fixed = fixed_room([scan(rng, place) for place in places])
    assert fixed[:, 2].max() < 0.05
    for truth in ([], [(1, 1)], [(1, 1), (2, 0)]):
        cloud = scan(rng, *truth)
        found = find_people(cloud[Background(fixed).moving(cloud)])
        np.testing.assert_allclose(np.sort(found[:, :2], 0), np.sort(np.reshape(truth, (-1, 2)), 0), atol=0.05)


def test_stray_points_and_flat_things_are_nobody():
    rng = np.random.default_rng(0)
    strays, tray = rng.uniform(-5, 5, (30, 3)), rng.uniform((7, 7, 1), (7.3, 7.3, 1.05), (80, 3))
    assert len(find_people(np.concatenate([strays, tray]).astype(np.float32))) == 0


def test_a_moved_chair_is_furniture_and_someone_who_sits_down_is_not():
    rng = np.random.default_rng(0)
    low = rng.uniform((1, 1, 0), (1.4, 1.4, 0.9), (100, 3)).astype(np.float32)
    for present, moving in ((15, False), (11, True)):
        scans = [np.concatenate([scan(rng), low[: 100 * (i < present)]]) for i in range(15)]
        assert with_furniture(FLOOR.astype(np.float32), scans).moving(low).any() == moving


def test_a_far_wall_reaches_across_the_gaps_between_beams():
    wall = np.stack(np.meshgrid(12, np.arange(-3, 3, 0.1), np.arange(0, 3, 0.4)), -1).reshape(-1, 3).astype(np.float32)
    between, in_front, beyond_its_end = (12, 0, 1.0), (11.8, 0, 1.0), (12, 3.5, 1.0)
    cloud = np.float32([between, in_front, beyond_its_end])
    assert Background(wall, fill_gaps=True).moving(cloud).tolist() == [False, True, True]
    assert not Background(wall, fill_gaps=True).moving(wall).any()
