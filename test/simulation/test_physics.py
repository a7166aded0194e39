"""The simulator against results that can be worked out another way."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import fresnel as fresnel_integrals

from csi2pc_model.simulation import lidar
from csi2pc_model.simulation.body import Parts
from csi2pc_model.simulation.channel import Channel
from csi2pc_model.simulation.motion import make_people
from csi2pc_model.simulation.paths import LIGHT_M_S, SKIN_REFLECTION, fresnel, room_paths
from csi2pc_model.simulation.room import make_room
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.scene import Movers

CENTRE_HZ = 5.19e9
WAVELENGTH = LIGHT_M_S / CENTRE_HZ
OFFSETS_HZ = np.linspace(-18e6, 18e6, 9)
SOURCE, SINK = np.array([0.5, 2.0, 1.2]), np.array([4.5, 2.0, 1.2])


def spheres(centres, radius):
    centres = np.array(centres, np.float32)[:, None]
    return Parts(centres, np.broadcast_to(np.eye(3, dtype=np.float32) * radius, (*centres.shape, 3)))


def present(parts):
    return np.ones(parts.centres.shape[:2], np.float32)


@pytest.fixture(scope="module")
def free_space():
    room = replace(make_room(1), permittivity=np.full((3, 2), 1 + 1e-6), transmitter=SOURCE)
    return Channel(room, SINK[None], CENTRE_HZ, OFFSETS_HZ)


def test_the_direct_path_falls_off_and_is_delayed_with_distance(free_space):
    expected = np.exp(-2j * np.pi * (CENTRE_HZ + OFFSETS_HZ) * 4 / LIGHT_M_S) / 4
    np.testing.assert_allclose(free_space.responses[0, 0], expected, atol=1e-6)


def test_a_floor_reflects_nothing_at_brewsters_angle():
    cosine = np.cos(np.arctan(np.sqrt(5.0)))
    assert fresnel(cosine, 5.0, True) == pytest.approx(0, abs=1e-12)
    assert fresnel(1.0, 4.0, False) == pytest.approx(-1 / 3)


def test_the_legs_of_each_path_stay_in_the_room_and_add_up_to_it():
    room = make_room(2)
    paths = room_paths(room, room.receivers[:1])
    spans = np.bincount(paths.leg_path, paths.leg_end - paths.leg_start)
    np.testing.assert_allclose(spans, paths.lengths[0], rtol=1e-5)
    ends = paths.leg_origin + paths.leg_direction * paths.leg_end[:, None]
    assert (ends > -1e-4).all() and (ends < room.size + 1e-4).all()
    last = np.r_[np.diff(paths.leg_path) > 0, True]
    assert np.abs(ends[last] - room.receivers[0]).max() < 1e-4


def test_a_sphere_echoes_by_the_radar_equation(free_space):
    radius, ball = 0.15, spheres([(2.5, 3.5, 1.2)], 0.15)  # 2.5 m from each antenna
    length = 5 - 2 * radius * 1.5 / 2.5
    cross_section = SKIN_REFLECTION**2 * np.pi * radius**2
    delay = np.exp(-2j * np.pi * (CENTRE_HZ + OFFSETS_HZ) * length / LIGHT_M_S)
    expected = -np.sqrt(cross_section / (4 * np.pi)) / 2.5**2 * delay
    np.testing.assert_allclose(free_space.echoes(ball, present(ball))[0, 0], expected, rtol=0.02)


@pytest.mark.parametrize("aside", [0.0, 0.15, 0.3])
def test_a_shadow_is_the_fresnel_integral_over_its_screen(free_space, aside):
    ball, zone = spheres([(1.5, 2 + aside, 1.2)], 0.15), WAVELENGTH * 1 * 3 / 4
    y, z = np.meshgrid(*[np.arange(-1, 1, 0.004)] * 2)
    screen = np.exp(-((y - aside) ** 2 + z**2) / 0.15**2)
    blocked = 1j / zone * (screen * np.exp(-1j * np.pi * (y**2 + z**2) / zone)).sum() * 0.004**2
    assert free_space.transmission(ball, present(ball))[0, 0] == pytest.approx(1 - blocked, abs=2e-3)


def test_a_body_shadows_about_as_much_as_a_strip_of_its_width(free_space):
    (person,) = make_people(Scenario(action="exercise"), free_space.room)
    parts = person.parts(np.zeros(1))
    parts.centres[..., :2] += (2.5, 2.0) - parts.centres[0, 0, :2]
    sine, cosine = fresnel_integrals(0.2 * np.sqrt(2 / WAVELENGTH))  # 0.4 m wide, halfway along 4 m
    strip_db = 20 * np.log10(abs(1 - (1 + 1j) * (cosine - 1j * sine)))
    body_db = 20 * np.log10(abs(free_space.transmission(parts, present(parts))[0, 0]))
    assert body_db == pytest.approx(strip_db, abs=4)


@pytest.mark.parametrize("number", [1, 2, 3])
def test_a_persons_echo_is_far_weaker_than_the_room(number):
    room = make_room(number)
    channel = Channel(room, room.receivers[:1], CENTRE_HZ, OFFSETS_HZ)
    parts = make_people(Scenario(room=number), room)[0].parts(np.arange(0, 30, 0.2))
    echoes = (np.abs(channel.echoes(parts, present(parts))) ** 2).mean(axis=(1, 2))
    assert -28 < 10 * np.log10(np.median(echoes) / np.mean(np.abs(channel.response(Movers([]), 1)) ** 2)) < -14


def test_lidar_ranges_are_those_of_open3ds_ray_caster():
    import open3d as o3d

    room = make_room(3)
    parts = make_people(Scenario(room=3), room)[0].parts(np.array([5.0]))
    scene = o3d.t.geometry.RaycastingScene()

    def add(mesh, matrix, offset):
        vertices = np.asarray(mesh.vertices) @ matrix.T + offset - room.lidar
        scene.add_triangles(vertices.astype(np.float32), np.asarray(mesh.triangles, np.uint32))

    for low, high in [(np.zeros(3), room.size), *np.concatenate(room.furniture)]:
        add(o3d.geometry.TriangleMesh.create_box(), np.diag(high - low), low)
    for centre, axes in zip(parts.centres[0], parts.axes[0], strict=True):
        add(o3d.geometry.TriangleMesh.create_sphere(resolution=40), axes, centre)

    points = lidar.ThinnedLidar(Scenario(room=3)).scan(Movers([parts]), 0)
    ranges = np.linalg.norm(points, axis=1)
    cast = scene.cast_rays(np.hstack([0 * points, points / ranges[:, None]]))["t_hit"].numpy()
    assert np.mean(np.abs(ranges - cast) < 4 * lidar.RANGE_NOISE_M) > 0.995
