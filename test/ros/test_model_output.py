"""What a robot gets from the model node: tracks, obstacles, their frame, and their end."""

import shutil
import time
from pathlib import Path

import numpy as np
import pytest
import yaml
from geometry_msgs.msg import PoseArray
from ros.clouds import cloud_rows
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Bool
from visualization_msgs.msg import Marker, MarkerArray

from csi2pc_model import load
from csi2pc_model.model.card import read_card
from csi2pc_model.recordings.messages import stamp_ns
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.simulate import simulate
from csi2pc_model.truth.transforms import TransformHistory, moved
from csi2pc_msgs.msg import Csi, Track, Tracks
from csi2pc_msgs.srv import LoadModel
from csi2pc_ros.convert import csi_message
from csi2pc_ros.frames import output_frame
from csi2pc_ros.node import LATCHED

COSTMAP = Path(__file__).resolve().parents[2] / "csi2pc_ros/config/nav2_costmap.yaml"
STORED = Path(__file__).resolve().parents[1] / "stored" / "model_v3_fast"
WALK = simulate(Scenario(subject=5, seconds=4))


def xyz(vector):
    return [vector.x, vector.y, vector.z]


class Robot:
    """It holds the newest message of each topic, as RViz and a costmap do."""

    def __init__(self, graph):
        self._graph = graph
        self.points = graph.collect(PointCloud2, "csi2pc/points")
        self.obstacles = graph.collect(PointCloud2, "csi2pc/people_points")
        self.people = graph.collect(PoseArray, "csi2pc/people")
        self.tracks = graph.collect(Tracks, "csi2pc/tracks")
        self.markers = graph.collect(MarkerArray, "csi2pc/markers")
        self.valid = graph.collect(Bool, "csi2pc/valid", LATCHED)

    def see_a_walker(self, csi):
        """Send a walk that ends now, and wait for its last estimate on every topic."""
        packets = list(WALK.packets())[:391]
        shift_ns = time.time_ns() - packets[-1].stamp_ns
        packets = [packet._replace(stamp_ns=packet.stamp_ns + shift_ns) for packet in packets]
        for packet in packets:
            csi.publish(csi_message(packet))

        def have_one_late_stamp():
            if not all([self.points, self.obstacles, self.people, self.tracks, self.markers]):
                return False
            newest = [self.points, self.obstacles, self.people, self.tracks, self.markers[-1].markers]
            stamps = {stamp_ns(messages[-1]) for messages in newest}
            is_valid = self.valid[-1].data and self.tracks[-1].valid  # a recent retraction has a late stamp too
            return len(stamps) == 1 and min(stamps) > packets[-15].stamp_ns and is_valid

        self._graph.wait(have_one_late_stamp)
        return [packet for packet in packets if packet.stamp_ns <= stamp_ns(self.tracks[-1])]

    def holds_nobody_and_cannot_tell(self):
        drawn = [marker for marker in self.markers[-1].markers if marker.action != Marker.DELETEALL]
        held = [self.points[-1].width, self.obstacles[-1].width, self.people[-1].poses, self.tracks[-1].tracks, drawn]
        return not any(held) and not self.valid[-1].data and not self.tracks[-1].valid


def test_tracks_in_a_map_are_retracted_when_the_csi_stops_and_when_the_node_does(graph, trained):
    robot, rings = Robot(graph), graph.collect(PointCloud2, "csi2pc/clearing_points")
    in_room = TransformHistory(WALK.transforms).matrix("lidar", "room", 0)  # the simulated room stands for the map
    pose = [*in_room[:2, 3].tolist(), float(np.arctan2(in_room[1, 0], in_room[0, 0]))]
    node = graph.start("model", model=trained, pose=pose, timeout=5)
    csi = graph.publisher(Csi, "csi")
    graph.status("model", "no CSI yet")
    assert not graph.wait(lambda: robot.valid)[0].data

    packets = robot.see_a_walker(csi)
    (expected,) = load(trained).estimate(packets).tracks
    (track,) = robot.tracks[-1].tracks
    assert (robot.tracks[-1].header.frame_id, robot.tracks[-1].valid) == ("map", True)
    assert (track.id, track.posture) == (expected.id, Track.UPRIGHT)
    assert track.confidence == pytest.approx(expected.confidence, abs=1e-3)
    turn = in_room[:3, :3]
    np.testing.assert_allclose(xyz(track.position), moved(expected.place, in_room), atol=0.06)
    np.testing.assert_allclose(xyz(track.velocity), turn @ expected.velocity, atol=0.02)
    np.testing.assert_allclose(track.covariance.reshape(3, 3), turn @ expected.covariance @ turn.T, atol=0.01)
    obstacles = cloud_rows(robot.obstacles[-1])
    assert len(obstacles) > 50
    assert np.linalg.norm(obstacles[:, :2] - xyz(track.position)[:2], axis=1).max() < 1
    assert {marker.ns for marker in robot.markers[-1].markers} >= {"ids", "ellipses"}

    graph.wait(robot.holds_nobody_and_cannot_tell)
    rings.clear()
    assert graph.wait(lambda: rings)[0].header.frame_id == "map"
    late = graph.collect(Bool, "csi2pc/valid", LATCHED)
    assert not graph.wait(lambda: late)[0].data

    robot.see_a_walker(csi)
    assert robot.tracks[-1].tracks
    assert node.stop() == 0
    graph.wait(robot.holds_nobody_and_cannot_tell, 5)


def test_a_pose_is_not_carried_over_to_a_model_of_another_frame(graph, tmp_path):
    other = shutil.copytree(STORED, tmp_path / "other")
    (other / "model.json").write_text(read_card(STORED).model_copy(update={"frame_id": "hall"}).model_dump_json())
    graph.start("model", model=STORED, pose="1 2 0", precision="float32")
    refused = graph.call(LoadModel, "model/load_model", path=str(other))
    assert not refused.success and "was trained in the frame hall, and this node's pose" in refused.message


def test_a_frame_with_no_pose_and_a_yaw_in_degrees_are_refused(graph, trained):
    cases = {
        "was trained in the frame lidar; say where": graph.start("model", model=trained, frame_id="map"),
        "in radians": graph.start("model", model=trained, pose="1 2 90"),
    }
    for message, node in cases.items():
        assert node.popen.wait(60) == 1
        assert message in node.log


@pytest.mark.parametrize(
    ("trained_in", "frame_id", "has_pose", "keep_frame", "expected"),
    [
        ("laser", "", False, False, "csi2pc_laser"),
        ("laser", "", False, True, "laser"),
        ("map", "", False, False, "map"),
        ("laser", "", True, True, "map"),
        ("laser", "hall", True, False, "hall"),
    ],
)
def test_a_sensors_name_is_not_used_unless_it_is_asked_for(trained_in, frame_id, has_pose, keep_frame, expected):
    assert output_frame(trained_in, frame_id, has_pose, keep_frame) == expected


def test_both_costmaps_of_the_example_have_the_same_layer():
    local, whole = (part[name]["ros__parameters"] for name, part in yaml.safe_load(COSTMAP.read_text()).items())
    assert local["people_layer"] == whole["people_layer"]
