"""Every teacher, in bags as other programs write them, and through our own."""

import json
import sqlite3
from dataclasses import replace

import numpy as np
import pytest
from recordings import builders as build
from recordings.builders import MS, NOW, STORE, cloud, cloud_message, header, plain_bag, tf_message, traffic
from recordings.robot import WALL, laser_message, robot_traffic
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from csi2pc_model import InputError
from csi2pc_model.recordings.bag_writer import write_bag
from csi2pc_model.recordings.options import ReadOptions
from csi2pc_model.recordings.read import find_recordings
from csi2pc_model.truth.laser import laser_beams, laser_points
from csi2pc_model.truth.teachers import observe

CSI = traffic(scan_ms=())
OPTICAL = (-0.5, 0.5, -0.5, 0.5)  # of a camera's optical frame in its body's


def geometry(name, *fields):
    return STORE.types[f"geometry_msgs/msg/{name}"](*fields)


def pose(place):
    return geometry("Pose", geometry("Point", *map(float, place)), geometry("Quaternion", 0.0, 0.0, 0.0, 1.0))


def positions(kind, ms, *places, topic="/people", frame="room"):
    poses = [pose(place) for place in places]
    body = poses if kind == "PoseArray" else poses[0] if kind == "PoseStamped" else poses[0].position
    return topic, NOW + ms * MS, geometry(kind, header(NOW + ms * MS, frame), body)


def opened(path, **options):
    (recording,) = find_recordings([path], ReadOptions(**options))
    return recording


def converted(recording):
    write_bag(recording, out := recording.path.with_name("converted"))
    return opened(out)


@pytest.mark.parametrize("kind", ["PoseArray", "PoseStamped", "PointStamped"])
def test_positions_teach_and_survive_a_conversion(tmp_path, paired, kind):
    walk = [positions(kind, ms, (ms / 1000, 2, 0.9)) for ms in range(100, 2000, 100)]
    original = opened(plain_bag(tmp_path / "bag", CSI + walk))
    for recording in (original, converted(original)):
        pairs = paired(recording.path)
        assert (pairs.teacher, pairs.frame_id, len(pairs)) == ("positions", "room", 19)
        assert pairs.places(4) == pytest.approx(np.array([[0.5, 2, 0.9]]))


def test_an_empty_array_is_nobody_a_zero_height_is_unknown_and_a_lost_target_is_skipped(tmp_path):
    arrays = [(), [(1, 2, 0), (3, 4, 1)], [(np.nan, 0, 0)], [(9, 9, 0)]]
    bag = plain_bag(tmp_path / "bag", CSI + [positions("PoseArray", 100 * n, *p) for n, p in enumerate(arrays, 1)])
    original = opened(bag, crop=(0, 0, 0.5, 5, 5, 2))
    for recording in (original, converted(original)):
        nobody, two, outside = (seen.places for seen in recording.observations())
        assert nobody.shape == outside.shape == (0, 3)
        assert np.array_equal(two, [(1, 2, np.nan), (3, 4, 1)], equal_nan=True)
    assert original.skipped.total() == 1
    lost = opened(plain_bag(tmp_path / "lost", [*CSI, positions("PoseStamped", 100, (0, 0, 0))]))
    assert not list(lost.observations()) and "lost its target" in str(lost.skipped)


def test_a_laser_scans_misses_are_dropped_and_its_angles_run_anticlockwise():
    message = laser_message([2, np.inf, np.nan, 0, 0.05, 30, 3], NOW, angle_min=0.0, step=np.pi / 12)
    assert laser_points(message) == pytest.approx(np.array([[2, 0, 0], [0, 3, 0]]), abs=1e-6)
    with pytest.raises(InputError, match="angles"):
        laser_points(replace(message, angle_increment=0.0))


@pytest.mark.parametrize(("beams", "step", "lost"), [(360, np.pi / 180, 0.3), (63, 0.1, 0), (1081, -0.004363, 0.6)])
def test_a_laser_scan_is_written_as_it_was_read(beams, step, lost):
    rng = np.random.default_rng(0)
    ranges = np.where(rng.random(beams) < lost, np.inf, rng.uniform(0.2, 20, beams))
    points = laser_points(laser_message(ranges, NOW, angle_min=-2.0, step=step))
    angle_min, increment, kept = laser_beams(points)
    back = laser_points(laser_message(kept, NOW, angle_min=angle_min, step=increment))
    assert len(back) == len(points) and increment == pytest.approx(abs(step), rel=1e-4)
    assert np.linalg.norm(back[:, None] - points, axis=2).min(axis=0).max() < 1e-4


@pytest.mark.parametrize("package", ["livox_ros_driver2", "livox_interfaces"])
@pytest.mark.parametrize("frame", ["livox", "livox_frame", "livox_a1"])  # each leaves other padding after the header
def test_livox_messages_are_read_with_no_definition_in_the_bag(tmp_path, package, frame):
    store, kind = get_typestore(Stores.ROS2_JAZZY), f"{package}/msg/CustomMsg"
    point = "uint32 offset_time\nfloat32 x\nfloat32 y\nfloat32 z\nuint8 reflectivity\nuint8 tag\nuint8 line"
    fields = "std_msgs/Header header\nuint64 timebase\nuint32 point_num\nuint8 lidar_id\nuint8[3] rsvd"
    store.register(get_types_from_msg(point, f"{package}/msg/CustomPoint"))
    store.register(get_types_from_msg(f"{fields}\nCustomPoint[] points", kind))
    points = [store.types[f"{package}/msg/CustomPoint"](7, *xyz, 9, 16, 3) for xyz in [(0, 0, 0), *cloud(1).tolist()]]
    message = store.types[kind](header(NOW, frame), NOW, len(points), 1, np.zeros(3, np.uint8), points)
    cut = (kind, bytes(store.serialize_cdr(message, kind))[:-30])
    messages = [("/livox/lidar", NOW, each) for each in (message, replace(message, points=[]), cut)]
    bag = plain_bag(tmp_path / "bag", messages, "SQLITE3", store=store)
    with sqlite3.connect(bag / "bag.db3") as database:
        database.execute("DELETE FROM message_definitions")
    recording = opened(bag)
    (scan,) = recording.scans()
    assert (recording.teacher, recording.frame_id, recording.skipped.total()) == ("cloud", frame, 2)
    assert np.array_equal(scan.points, cloud(1)) and np.array_equal(observe(kind, message, NOW).points, cloud(1))


def test_one_cloud_is_preferred_and_any_other_choice_is_the_users(tmp_path, paired):
    others = [positions("PoseArray", 100, (1, 2, 1)), ("/scan", NOW, laser_message([1, 2], NOW))]
    ignored = [positions("PoseStamped", 100, (1, 2, 0), topic=name) for name in ("/goal_pose", "/csi2pc/people")]
    bag = plain_bag(tmp_path / "all", traffic() + others + ignored)
    assert opened(bag).notices == {"the truth is the cloud on /points, and not /people, /scan"}
    assert [opened(bag, lidar_topic=topic).teacher for topic in ("", "/scan", "people")] == [
        "cloud",
        "laser",
        "positions",
    ]
    with pytest.raises(InputError, match=r"/people \(geometry_msgs/msg/PoseArray\), /scan \(.*LaserScan\); choose one"):
        paired(plain_bag(tmp_path / "two", CSI + others + ignored))
    assert opened(plain_bag(tmp_path / "one", CSI + others[:1] + ignored)).teacher == "positions"


def test_a_bag_with_no_truth_names_its_topics_and_what_would_work(tmp_path, paired, csi2pc):
    store, kind = get_typestore(Stores.ROS2_JAZZY), "ouster_sensor_msgs/msg/PacketMsg"
    store.register(
        get_types_from_msg(build.CSI_DEFINITION, "csi2pc_msgs/msg/Csi") | get_types_from_msg("uint8[] buf", kind)
    )
    bag = plain_bag(tmp_path / "bag", [*CSI, ("/raw", NOW, store.types[kind](np.zeros(9, np.uint8)))], store=store)
    with pytest.raises(InputError, match=rf"/csi \(csi2pc_msgs/msg/Csi\), /raw \({kind}\).*ouster_ros.*LaserScan.*CSV"):
        paired(bag)
    assert "raw Ouster packets" in csi2pc("inspect", bag).stdout


@pytest.mark.parametrize("planar", [True, False], ids=["laser", "cloud"])
def test_a_sensor_on_a_robot_is_placed_by_tf_at_each_scans_stamp(tmp_path, planar):
    original = opened(plain_bag(tmp_path / "bag", CSI + robot_traffic(planar)))
    copy = converted(original)
    for recording in (original, copy, opened(copy.path, frame="map")):
        scans = list(recording.scans())
        assert (recording.frame_id, len(scans), recording.skipped, scans[0].planar) == ("map", 19, {}, planar)
        assert np.concatenate([scan.points[:, 0] for scan in scans]) == pytest.approx(WALL, abs=2e-3)
        assert scans[-1].pose[:3, 3] == pytest.approx((1 + 0.5 * 1.913, 0, 0.3), abs=1e-3)
    assert [link.child for moment in copy.moving_transforms() for link in moment.transforms].count("base_link") > 38
    with AnyReader([copy.path]) as reader:
        assert reader.topics["/scan" if planar else "/lidar"].msgcount == 19


def test_scans_in_a_gap_of_tf_are_skipped_and_not_misplaced(tmp_path):
    messages = [entry for entry in robot_traffic() if entry[0] != "/tf" or entry[1] < NOW + 1040 * MS]
    recording = opened(plain_bag(tmp_path / "bag", CSI + messages))
    assert np.concatenate([scan.points[:, 0] for scan in recording.scans()]) == pytest.approx(WALL, abs=2e-3)
    assert recording.skipped == {"laser scan: no transform from laser to map at its time": 10}


def test_a_robots_bag_that_was_recorded_from_a_loop_keeps_its_laps_apart(tmp_path):
    laps = [(topic, at + n * 2200 * MS, message) for n in range(3) for topic, at, message in CSI + robot_traffic()]
    scans = list(opened(plain_bag(tmp_path / "bag", laps)).scans())
    assert len(scans) == 57 and np.concatenate([scan.points[:, 0] for scan in scans]) == pytest.approx(WALL, abs=2e-3)


def test_a_parked_sensor_keeps_its_own_frame_and_can_be_moved_on_any_clock(tmp_path):
    parked = [
        ("/tf", NOW + ms * MS, tf_message("room", "laser", (0, 0, 1.0), stamp_ns=NOW + ms * MS)) for ms in (0, 900)
    ]
    bag = plain_bag(tmp_path / "bag", traffic(lidar_clock_ns=4280 * 10**9 - NOW) + parked)
    assert opened(bag).frame_id == "laser"
    assert [scan.points[0, 2] for scan in opened(bag, frame="room").scans()] == list(range(1, 20))


def test_the_transforms_tell_which_way_is_up(tmp_path, paired):
    seen = [positions("PoseArray", 100, (0.5, -0.2, 3), frame="camera_optical")]
    mount = ("/tf_static", NOW, tf_message("camera", "camera_optical", (0, 0, 0.0), OPTICAL))
    for name, messages in (("told", [*seen, mount]), ("by its name", seen)):
        pairs = paired(plain_bag(tmp_path / name, CSI + messages))
        assert pairs.frame_id == "camera_optical" and pairs.places(0)[0, 2] == pytest.approx(0.2)
    turned = ("/tf_static", NOW, tf_message("room", "laser", (1, 2, 3.0), (0, 0, 0.6, 0.8)))
    assert np.array_equal(opened(plain_bag(tmp_path / "level", [*traffic(), turned])).to_level, np.eye(4))


def test_a_conversion_keeps_every_point_and_compresses(tmp_path):
    points = np.round(np.random.default_rng(0).uniform(1, 5, (50_000, 3)), 2).astype(np.float32)
    copy = converted(opened(plain_bag(tmp_path / "bag", [*CSI, ("/points", NOW, cloud_message(points))])))
    (scan,) = copy.scans()
    assert np.array_equal(scan.points, points)
    assert (copy.path / "converted.mcap").stat().st_size < 0.8 * points.nbytes


def test_the_strangers_bags(shared, csi2pc):
    livox, laser = (opened(shared / "strangers" / name) for name in ("bag_livox_custommsg", "bag_laserscan"))
    assert [scan.points.tolist() for scan in livox.scans()] == [[[1, 2, 0.5], [3, -1, 1.5]]] * 10
    assert np.linalg.norm([scan.points for scan in laser.scans()], axis=2) == pytest.approx(np.full((10, 63), 2))
    found = json.loads(csi2pc("inspect", shared / "strangers/bag_ouster_packets", "--json").stdout)
    assert "/sensor (ouster_sensor_msgs/msg/PacketMsg)" in found["truth"]
