"""The recorder as a process, fed by real publishers."""

import resource
import signal
import time

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.qos import QoSProfile, ReliabilityPolicy
from recordings.rig import BOOT, START, events, packet, training_pairs
from sensor_msgs.msg import PointCloud2
from std_srvs.srv import Trigger

from csi2pc_model.csi.packet import Packet
from csi2pc_model.recordings.read import find_recordings
from csi2pc_model.truth.transforms import Transform
from csi2pc_msgs.msg import Csi
from csi2pc_msgs.srv import Label
from csi2pc_ros import convert

pytestmark = pytest.mark.needs("message_filters", "tf2_ros")

QUARTER_TURN = Transform("room", "lidar", (0.0, 0.0, 1.0), (0.0, 0.0, 0.5**0.5, 0.5**0.5))


class Rig:
    def __init__(self, graph, lidar_qos=100):
        self.graph = graph
        self.csi = graph.publisher(Csi, "csi")
        self.lidar = graph.publisher(PointCloud2, "lidar", lidar_qos)

    def play(self, arrivals):
        start = time.monotonic() - arrivals[0][0] / 1000
        for ms, item in arrivals:
            time.sleep(max(0, start + ms / 1000 - time.monotonic()))
            if isinstance(item, Packet):
                self.csi.publish(convert.csi_message(item))
            else:
                self.lidar.publish(convert.cloud_message(convert.header(item.stamp_ns, "lidar"), item.points))

    def play_until(self, condition):
        """Go round and round, as a looping bag does, until the recorder's values satisfy `condition`."""

        def lap():
            self.play(events(1000))
            status = self.graph.status("recorder")
            return condition(status) and status

        return self.graph.wait(lap)

    def wait_for(self, **counts):
        wanted = {name: str(count) for name, count in counts.items()}
        self.graph.wait(lambda: wanted.items() <= self.graph.figures("recorder").items())


def publish_static(graph, transform):
    from tf2_msgs.msg import TFMessage

    from csi2pc_ros.static_tf import TF_STATIC_QOS

    publisher = graph.publisher(TFMessage, "tf_static", TF_STATIC_QOS)
    publisher.publish(TFMessage(transforms=[convert.transform_message(0, transform)]))
    assert publisher.wait_for_all_acked()


def test_takes_keep_every_packet_with_moved_and_cropped_truth(graph, tmp_path):
    out = tmp_path / "my takes"
    recorder = graph.start(
        "recorder", "-r", "/tf_static:=tf_static", out=out, autostart=False, frame_id="room", crop="-3 0 0 -1.5 3 9"
    )
    rig = Rig(graph)
    publish_static(graph, QUARTER_TURN)
    assert not graph.call(Trigger, "recorder/stop").success
    assert graph.call(Label, "recorder/label", room="lab", subject="S01").success
    assert graph.call(Trigger, "recorder/start").success
    assert "stop it first" in graph.call(Trigger, "recorder/start").message
    rig.csi.publish(Csi())
    rig.play(events(1000))
    assert graph.call(Label, "recorder/label", action="../walk").success
    assert not graph.call(Label, "recorder/label", action="x" * 201).success
    rig.wait_for(packets_in_take=100, pairs_in_take=10, dropped_packets=1, dropped_scans=0)
    assert "100 packets, 10 pairs" in graph.call(Trigger, "recorder/stop").message
    assert graph.call(Trigger, "recorder/start").success
    assert recorder.stop() == 0

    first, second = sorted(out.iterdir())
    assert (second / "metadata.yaml").exists()
    (take,) = find_recordings([first])
    assert (take.labels, take.frame_id, take.transforms) == (("lab", "S01", "../walk"), "room", (QUARTER_TURN,))
    assert np.array_equal([p.values for p in take.packets()], [packet(ms).values for ms in range(0, 1000, 10)])
    expected = [[[-2, 1, 1 + ms / 1000]] for ms in range(53, 1000, 100)]
    np.testing.assert_allclose([scan.points for scan in take.scans()], expected, atol=1e-6)


def test_a_best_effort_lidar_that_counts_from_boot_pairs(graph, tmp_path):
    recorder = graph.start("recorder", out=tmp_path)
    rig = Rig(graph, QoSProfile(depth=5, reliability=ReliabilityPolicy.BEST_EFFORT))
    rig.play(events(2000, BOOT))
    graph.wait(lambda: int(graph.figures("recorder")["pairs"]) >= 10)
    assert recorder.stop() == 0
    assert "clock of its own" in recorder.log
    (take,) = find_recordings([tmp_path])
    errors_s = [(scan.stamp_ns - START) / 1e9 - scan.points[0, 2] for scan in take.scans()]
    assert abs(np.median(errors_s)) < 0.05


def test_it_says_why_nothing_pairs(graph, tmp_path):
    graph.start("recorder", out=tmp_path, frame_id="nowhere")
    assert "no Csi arrives" in graph.status("recorder").message
    graph.publisher(Csi, "wifi", subscribers=0)
    graph.status("recorder", f"choose among {graph.namespace}/wifi with csi_topic:=")
    Rig(graph).play_until(lambda status: "no transform from 'lidar' to 'nowhere'" in status.message)


def test_a_killed_recorder_leaves_a_labelled_bag_that_converts(graph, tmp_path, csi2pc):
    recorder = graph.start("recorder", out=tmp_path / "takes", room="lab", subject="S02")
    rig = Rig(graph)
    rig.play(events(1000))
    rig.wait_for(pairs_in_take=10, packets_in_take=100)
    graph.spin(0.5)
    recorder.stop(signal.SIGKILL)
    (killed,) = (tmp_path / "takes").iterdir()
    csi2pc("convert", killed, tmp_path / "whole")
    assert (tmp_path / "whole" / "metadata.yaml").exists()
    for bag in (killed, tmp_path / "whole"):
        (take,) = find_recordings([bag])
        assert (take.labels, len(list(take.packets())), len(training_pairs(bag))) == (("lab", "S02", ""), 100, 10)


def test_a_disk_that_takes_no_more_ends_the_recorder_and_spares_the_bag(graph, tmp_path):
    recorder = graph.start("recorder", out=tmp_path, room="lab")
    rig = Rig(graph)
    rig.play(events(1000))
    rig.wait_for(pairs_in_take=10)
    (file,) = tmp_path.glob("*/*.mcap")
    resource.prlimit(recorder.popen.pid, resource.RLIMIT_FSIZE, (file.stat().st_size + 1000,) * 2)
    rig.play(events(2000)[110:])
    assert graph.wait(recorder.popen.poll) == 1
    assert str(file.parent) in recorder.log.splitlines()[-1]
    assert 'File "' not in recorder.log
    assert find_recordings([tmp_path])[0].labels.room == "lab"
    assert len(training_pairs(file.parent)) >= 10


@pytest.mark.needs("launch_ros", "ros2bag")
def test_the_launch_file_records_a_bag_that_ros2_accepts(graph, tmp_path):
    arguments = [f"out:={tmp_path}", f"namespace:={graph.namespace}", "source:=simulator", "subject:=007"]
    launch = graph.run("ros2", "launch", "csi2pc_ros", "record.launch.py", *arguments)
    graph.wait(lambda: int(graph.figures("recorder")["pairs_in_take"]) >= 5)
    assert launch.stop() == 0
    (take,) = find_recordings([tmp_path])
    assert take.simulated and take.labels.subject == "007" and len(training_pairs(take.path)) >= 5
    info = graph.run("ros2", "bag", "info", take.path)
    assert info.popen.wait(60) == 0
    assert f"csi2pc_msgs/msg/Csi | Count: {len(list(take.packets()))} " in info.log


def test_a_receiver_that_dies_is_named_and_the_pairs_are_those_that_training_gets(graph, tmp_path):
    recorder = graph.start("recorder", out=tmp_path)
    hall = [(ms, packet(ms, receiver="hall")) for ms in range(1, 1000, 10)]
    rig = Rig(graph)
    rig.play(sorted(events(4000) + hall, key=lambda event: event[0]))
    rig.wait_for(packets_in_take=500)
    assert "recording, but the receiver 'hall' fell silent" in recorder.log
    summary = graph.call(Trigger, "recorder/stop").message
    assert recorder.stop() == 0
    (take,) = find_recordings([tmp_path])
    assert "500 packets, 12 pairs; the receiver 'hall' fell silent" in summary
    assert len(training_pairs(take.path)) == 12
    assert len(list(take.scans())) == 40


def test_two_drivers_under_one_name_are_an_error_until_each_has_its_own(graph, tmp_path):
    graph.start("recorder", out=tmp_path, autostart=False)
    graph.start("csi_driver")
    graph.wait(lambda: graph.status("recorder").level == DiagnosticStatus.OK)  # or it might take the twin's LiDAR
    twin = graph.start("csi_driver", "-r", "__node:=twin", "-r", "lidar:=other")
    assert graph.status("recorder", "several publishers use the receiver name 'csi'").level == DiagnosticStatus.ERROR
    twin.stop()
    graph.start("csi_driver", "-r", "__node:=hall", "-r", "lidar:=other", receiver="hall")
    graph.status("hall", "fit to use")
    graph.wait(lambda: graph.status("recorder").level == DiagnosticStatus.OK)
    dropped = graph.figures("recorder")["dropped_packets"]
    assert graph.figures("recorder")["dropped_packets"] == dropped
