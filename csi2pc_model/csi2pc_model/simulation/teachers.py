"""What a scenario's teacher observes, in its own frame, and the transforms that place that frame."""

from collections.abc import Iterator

import numpy as np

from csi2pc_model.simulation.lidar import ThinnedLidar
from csi2pc_model.simulation.robot import ODOMETRY_S
from csi2pc_model.simulation.room import Array
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.scene import floor_poses, make_scene
from csi2pc_model.simulation.sensors import SENSORS, mounting
from csi2pc_model.simulation.timing import blocks, one_thread, stamps, time_of
from csi2pc_model.truth.scan import Matrix, Observation, Positions, Scan
from csi2pc_model.truth.teachers import Teacher, in_frame
from csi2pc_model.truth.transforms import TimedTransforms, Transform

SCAN_HZ = 10
FIRST_SCAN_S = 0.09  # as in MM-Fi, a scan goes with the last of its ten packets
TRACKER_NOISE_M = 0.02


def teacher_kind(scenario: Scenario) -> Teacher:
    if scenario.teacher in SENSORS and SENSORS[scenario.teacher].planar:
        return "laser"
    return "positions" if scenario.teacher == "positions" else "cloud"


def teacher_frame(scenario: Scenario) -> str:
    if scenario.teacher in SENSORS:
        return SENSORS[scenario.teacher].frame
    return "room" if scenario.teacher == "positions" else "lidar"


def teacher_pose(scenario: Scenario, time: float, by_odometry: bool = False) -> Matrix:
    """Where the teacher's frame is in the room, or where the odometry of the robot that carries it says it is."""
    scene = make_scene(scenario)
    pose = mounting(scenario.teacher, scene.room)
    if scene.robot is None:
        return pose
    state_at = scene.robot.odometry_at if by_odometry else scene.robot.state_at
    return floor_poses(*state_at([time]).T)[0] @ pose


def observations(scenario: Scenario) -> Iterator[Observation]:
    if scenario.teacher == "lidar":
        return thinned_scans(scenario)
    if scenario.teacher == "positions":
        return positions(scenario)
    return full_scans(scenario)


def scan_times(scenario: Scenario) -> Iterator[Array]:
    """A block of them at a time."""
    return (FIRST_SCAN_S + numbers / SCAN_HZ for numbers in blocks(scenario.seconds * SCAN_HZ))


def thinned_scans(scenario: Scenario) -> Iterator[Scan]:
    scene, lidar = make_scene(scenario), ThinnedLidar(scenario)
    for times in scan_times(scenario):
        movers = scene.movers(times)
        with one_thread():
            clouds = [lidar.scan(movers, moment) for moment in range(len(times))]
        yield from map(Scan, stamps(times), clouds)


def full_scans(scenario: Scenario) -> Iterator[Scan]:
    scene, sensor, rng = make_scene(scenario), SENSORS[scenario.teacher], scenario.random("sensor")
    beams_change = scene.robot is not None or sensor.beams is None
    fixed_ranges = None
    for times in scan_times(scenario):
        movers = scene.movers(times)
        for moment, stamp_ns in enumerate(stamps(times)):
            pose, beams = teacher_pose(scenario, times[moment]), sensor.beams_at(times[moment])
            with one_thread():
                origin, aimed = pose[:3, 3], beams.reshape(-1, 3) @ pose[:3, :3].T.astype(np.float32)
                if fixed_ranges is None or beams_change:
                    fixed_ranges = scene.fixed_ranges(origin, aimed)
                ranges = np.minimum(fixed_ranges, scene.moving_ranges(movers, moment, origin, aimed))
            points = sensor.measure(beams, ranges.reshape(beams.shape[:2]), rng)
            yield Scan(stamp_ns, points, pose=np.eye(4), planar=sensor.planar)


def scans_by_odometry(scenario: Scenario) -> Iterator[Observation]:
    """A robot's scans in the room's frame, where its /tf puts them."""
    for scan in full_scans(scenario):
        pose = teacher_pose(scenario, time_of(scan.stamp_ns), by_odometry=True)
        yield in_frame(scan, pose)


def odometry(scenario: Scenario) -> Iterator[TimedTransforms]:
    """The robot's /tf, until after the last scan. Its stamps fall between the scans', as a real robot's do."""
    robot = make_scene(scenario).robot
    if robot is None or not scenario.transforms:
        return
    for numbers in blocks((scenario.seconds + 1 / SCAN_HZ) / ODOMETRY_S):
        times = numbers * ODOMETRY_S
        for stamp_ns, pose in zip(stamps(times), floor_poses(*robot.odometry_at(times).T), strict=True):
            yield TimedTransforms(stamp_ns, (Transform.from_matrix("odom", "base_link", pose),))


def positions(scenario: Scenario) -> Iterator[Positions]:
    """The middle of each body that is inside the room, as a camera's tracker would give it."""
    scene, rng = make_scene(scenario), scenario.random("tracker")
    for times in scan_times(scenario):
        middles = [person.parts(times).middle() for person in scene.people]
        for moment, stamp_ns in enumerate(stamps(times)):
            inside = [middle[moment] for middle in middles if scene.room.holds(middle[moment])]
            places = np.reshape(inside, (-1, 3))
            yield Positions(stamp_ns, rng.normal(places, TRACKER_NOISE_M).astype(np.float32))
