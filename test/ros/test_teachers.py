"""Every teacher, through the recorder, the driver and the comparison node."""

import heapq
import time
from operator import attrgetter

import numpy as np
import pytest
from geometry_msgs.msg import Point, PointStamped, Pose, PoseArray, PoseStamped
from recordings.rig import MS, START, packet
from sensor_msgs.msg import LaserScan, PointCloud2
from std_msgs.msg import Float64
from std_srvs.srv import Trigger

from csi2pc_model.csi.packet import Packet
from csi2pc_model.evaluation.frames import track_at
from csi2pc_model.recordings.bag_writer import write_bag
from csi2pc_model.recordings.encoding import observation_messages, serialised
from csi2pc_model.recordings.read import find_recordings
from csi2pc_model.simulation.answers import true_people
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.simulate import simulate
from csi2pc_model.truth.transforms import Transform
from csi2pc_msgs.msg import Csi, Tracks
from csi2pc_ros import convert

pytestmark = pytest.mark.needs("message_filters", "tf2_ros")

PLACE = Point(x=2.0, y=0.0, z=1.0)
MANY_POINTS = np.random.default_rng(0).uniform(1, 9, (20_000, 3)).astype(np.float32)


def livox_message(header):
    from livox_ros_driver2.msg import CustomMsg, CustomPoint

    return CustomMsg(header=header, point_num=2, points=[CustomPoint(), CustomPoint(x=2.0, z=1.0, line=3)])


def laser_message(header, range_m=2.0):
    return LaserScan(header=header, angle_increment=0.01, range_max=30.0, ranges=[range_m, float("inf")])


def play(csi, seconds, on_millisecond):
    """Packets at 100 Hz, in real time, with whatever else `on_millisecond(ms)` publishes."""
    started = time.monotonic()
    for ms in range(round(seconds * 1000)):
        time.sleep(max(0, started + ms / 1000 - time.monotonic()))
        if ms % 10 == 0:
            csi.publish(convert.csi_message(packet(ms)))
        on_millisecond(ms)


def recorded(graph, recorder, folder, pairs):
    graph.wait(lambda: int(graph.figures("recorder")["pairs_in_take"]) >= pairs)
    assert recorder.stop() == 0
    (take,) = find_recordings([folder])
    return take


@pytest.mark.parametrize(
    ("make_message", "teacher", "expected"),
    [
        pytest.param(lambda header: convert.cloud_message(header, MANY_POINTS), "cloud", MANY_POINTS, id="PointCloud2"),
        pytest.param(livox_message, "cloud", [[2, 0, 1]], id="Livox", marks=pytest.mark.needs("livox_ros_driver2")),
        pytest.param(laser_message, "laser", [[2, 0, 0]], id="LaserScan"),
        pytest.param(lambda header: PoseArray(header=header), "positions", np.empty((0, 3)), id="PoseArray"),
        pytest.param(
            lambda header: PoseStamped(header=header, pose=Pose(position=PLACE)), "positions", [[2, 0, 1]], id="Pose"
        ),
        pytest.param(lambda header: PointStamped(header=header, point=PLACE), "positions", [[2, 0, 1]], id="Point"),
    ],
)
def test_the_recorder_finds_a_teacher_by_its_type_and_keeps_all_it_saw(
    graph, tmp_path, make_message, teacher, expected
):
    recorder = graph.start("recorder", out=tmp_path)
    graph.publisher(PoseStamped, "goal_pose", subscribers=0)
    truth = graph.publisher(type(make_message(convert.header(0, ""))), "rig/truth")

    def teach(ms):
        if ms % 100 == 53:
            truth.publish(make_message(convert.header(START + ms * MS, "sensor")))

    play(graph.publisher(Csi, "csi"), 0.5, teach)
    take = recorded(graph, recorder, tmp_path, pairs=5)
    assert (take.teacher, take.frame_id) == (teacher, "sensor")
    np.testing.assert_array_equal([points for _, points, *_ in take.observations()], [expected] * 5)


def test_of_several_teachers_one_must_be_chosen_but_a_cloud_comes_first(graph, tmp_path):
    laser = graph.publisher(LaserScan, "scan", subscribers=0)
    tag = graph.publisher(PointStamped, "tag", subscribers=0)
    graph.start("recorder", "-r", "__node:=chosen", "-r", "lidar:=tag", autostart=False)
    graph.start("recorder", autostart=False)
    space = graph.namespace
    graph.status("recorder", f"{space}/scan (LaserScan), {space}/tag (PointStamped); choose one with lidar_topic:=")
    graph.status("chosen", f"no PointStamped arrives on {space}/tag")
    graph.publisher(PointCloud2, "points")
    assert (laser.get_subscription_count(), tag.get_subscription_count()) == (0, 1)


def test_a_robots_scans_take_the_transform_of_their_own_stamp(graph, tmp_path):
    """It stands for half a second, then drives at 1 m/s towards the wall x = 5. Its /tf comes 60 ms late."""
    from tf2_msgs.msg import TFMessage

    recorder = graph.start("recorder", "-r", "/tf:=tf", out=tmp_path)
    laser, tf = graph.publisher(LaserScan, "scan"), graph.publisher(TFMessage, "tf")

    def driven_m(ms):
        return max(ms - 500, 0) / 1000

    def drive(ms):
        if ms % 50 == 10:
            link = Transform("odom", "laser", (driven_m(ms - 60), 0, 0))
            tf.publish(TFMessage(transforms=[convert.transform_message(START + (ms - 60) * MS, link)]))
        if ms % 100 == 23 and 100 < ms < 2000:
            laser.publish(laser_message(convert.header(START + ms * MS, "laser"), 5 - driven_m(ms)))

    play(graph.publisher(Csi, "csi"), 2.2, drive)
    take = recorded(graph, recorder, tmp_path, pairs=19)
    assert take.frame_id == "odom"
    np.testing.assert_allclose([scan.points for scan in take.scans()], [[[5, 0, 0]]] * 19, atol=1e-4)


def test_a_robot_with_no_transforms_is_refused(graph, tmp_path):
    write_bag(simulate(Scenario(teacher="robot-laser", transforms=False, seconds=20)), tmp_path / "bag")
    graph.start("recorder", out=tmp_path / "takes")
    graph.start("csi_driver", source=tmp_path / "bag", loop=True, wait_for_subscribers=1)
    assert "frame_id:=" in graph.status("recorder", "its sensor moves").message
    graph.status("recorder")
    stopped = graph.call(Trigger, "recorder/stop")
    assert not stopped.success and "it cannot be trained on: its sensor moves" in stopped.message
    assert "its sensor moves" in graph.call(Trigger, "recorder/start").message


@pytest.mark.parametrize("teacher", ["positions", "robot-laser"])
def test_what_the_driver_plays_is_recorded_as_it_was(graph, tmp_path, teacher):
    write_bag(simulate(Scenario(teacher=teacher, seconds=6, radio="esp32")), tmp_path / "bag")
    recorder = graph.start("recorder", out=tmp_path / "takes")
    graph.start("csi_driver", source=tmp_path / "bag", loop=True, wait_for_subscribers=1)
    take, (played,) = recorded(graph, recorder, tmp_path / "takes", pairs=20), find_recordings([tmp_path / "bag"])
    assert (take.teacher, take.frame_id) == (played.teacher, played.frame_id)

    def in_order(points):
        return np.sort(np.nan_to_num(points), axis=0)

    originals = [in_order(points) for _, points, *_ in played.observations()]
    for _, points, *_ in list(take.observations())[1:]:  # the first may have come before the first pose did
        alike = [original for original in originals if original.shape == points.shape]
        assert any(np.allclose(original, in_order(points), atol=1e-3) for original in alike)


@pytest.mark.parametrize("teacher", ["lidar", "robot-laser", "positions"])
def test_the_comparison_publishes_the_position_error(graph, teacher):
    from csi2pc_ros.teacher_topic import message_class

    scenario = Scenario(teacher=teacher, seconds=8, rate_hz=10, radio="esp32")
    recording = simulate(scenario)
    items = list(heapq.merge(recording.packets(), recording.observations(), key=attrgetter("stamp_ns")))
    errors, cloud_errors = graph.collect(Float64, "csi2pc/position_error"), graph.collect(Float64, "csi2pc/error")
    graph.start("comparison", "-r", "/tf:=tf", rate=10)
    clouds, tracks = graph.publisher(PointCloud2, "csi2pc/points"), graph.publisher(Tracks, "csi2pc/tracks")
    publishers = {
        topic: graph.publisher(message_class(message.__msgtype__), topic.lstrip("/"))
        for topic, message in observation_messages(list(recording.observations())[-1], recording.frame_id)
    }
    started = time.monotonic()
    for item in items:
        graph.spin(started + (item.stamp_ns - items[0].stamp_ns) / 1e9 - time.monotonic())
        if isinstance(item, Packet):
            header = convert.header(item.stamp_ns, recording.frame_id)
            (person,) = true_people(scenario, item.stamp_ns)
            a_metre_off = np.float32([person.place + np.array([0.6, 0.8, 0])])
            clouds.publish(convert.cloud_message(header, a_metre_off))
            tracks.publish(convert.tracks_message(header, [track_at(a_metre_off[0])], valid=True))
        else:
            for topic, message in observation_messages(item, recording.frame_id):
                publishers[topic].publish(serialised(message))
    graph.wait(lambda: errors)
    assert np.median([error.data for error in errors]) == pytest.approx(1.0, abs=0.2)
    assert bool(cloud_errors) == (teacher == "lidar")
