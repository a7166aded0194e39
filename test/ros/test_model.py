import shutil
import signal
import time
from itertools import pairwise

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseArray
from rcl_interfaces.srv import DescribeParameters, SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from ros.clouds import cloud_rows
from sensor_msgs.msg import PointCloud2

from csi2pc_model import load
from csi2pc_model.model.card import read_card
from csi2pc_model.recordings.messages import csi_packet, stamp_ns
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.simulate import simulate
from csi2pc_msgs.msg import Csi
from csi2pc_msgs.srv import LoadModel
from csi2pc_ros.convert import csi_message

S = 10**9


def walk(seconds, **scenario):
    return list(simulate(Scenario(subject=5, seconds=seconds, **scenario)).packets())


def ending_at(packets, end_ns):
    return [packet._replace(stamp_ns=packet.stamp_ns - packets[-1].stamp_ns + end_ns) for packet in packets]


def send(publisher, packets):
    for packet in packets:
        publisher.publish(csi_message(packet))


def figures(status):
    return {entry.key: entry.value for entry in status.values}


def set_parameter(graph, name, value):
    parameters = [Parameter(name, value=value).to_parameter_msg()]
    return graph.call(SetParameters, "model/set_parameters", parameters=parameters).results[0]


def drawn(clouds):
    """Without the empty clouds that say that the output has stopped."""
    return [cloud for cloud in clouds if cloud.width]


def assert_predicted(model, packets, cloud):
    estimate = model.estimate([packet for packet in packets if packet.stamp_ns <= stamp_ns(cloud)])
    assert (estimate.stamp_ns, cloud.header.frame_id) == (stamp_ns(cloud), "csi2pc_lidar")
    # The node does its sums on one thread, which changes their last bit.
    np.testing.assert_allclose(cloud_rows(cloud), np.column_stack([estimate.points, estimate.moving]), atol=1e-4)
    return estimate


@pytest.fixture(scope="module")
def model(trained):
    """Loading it here also tunes it once for every node."""
    return load(trained)


def test_published_clouds_equal_predict_and_resume_after_a_driver_restart(graph, model):
    csi, clouds = graph.collect(Csi, "csi"), graph.collect(PointCloud2, "csi2pc/points")
    people = graph.collect(PoseArray, "csi2pc/people")
    node = graph.start("model", model=model.folder, timeout=30)
    for seconds in (4, 1):
        driver = graph.start("csi_driver", wait_for_subscribers=2)
        wanted = len(clouds) + 10 * seconds
        graph.wait(lambda wanted=wanted: len(clouds) >= wanted)
        driver.stop()
    graph.spin(0.3)
    packets = [csi_packet(message) for message in csi]
    estimates = {stamp_ns(cloud): assert_predicted(model, packets, cloud) for cloud in drawn(clouds)[:50]}
    assert [field.name for field in clouds[0].fields] == ["x", "y", "z", "moving"]
    assert len(drawn(clouds)) <= len(packets) / 10 + 2
    compared = [message for message in people if stamp_ns(message) in estimates]
    assert any(message.poses for message in compared)
    for message in compared:
        positions = [[pose.position.x, pose.position.y, pose.position.z] for pose in message.poses]
        np.testing.assert_allclose(np.reshape(positions, (-1, 3)), estimates[stamp_ns(message)].people, atol=1e-4)
    assert node.stop() == 0


def test_a_backlog_is_skipped_and_no_window_straddles_a_loop(graph, model):
    clouds, packets = graph.collect(PointCloud2, "csi2pc/points"), walk(5)
    node = graph.start("model", model=model.folder, publish_unfamiliar=True)
    csi = graph.publisher(Csi, "csi")
    graph.status("model", "no CSI yet")
    counts = []
    for loop in (packets, packets[100:200], packets[:150]):
        node.popen.send_signal(signal.SIGSTOP)
        send(csi, loop)
        node.popen.send_signal(signal.SIGCONT)
        graph.wait(lambda loop=loop: clouds and stamp_ns(clouds[-1]) > loop[-1].stamp_ns - S // 10)
        graph.spin(0.2)
        assert_predicted(model, loop, clouds[-1])
        counts.append(len(clouds))
        clouds.clear()
    assert counts[0] < 50  # which is how many were due


def test_bad_streams_stop_the_output_and_say_why(graph, model):
    clouds, packets = graph.collect(PointCloud2, "csi2pc/points"), walk(4)
    graph.start("model", model=model.folder, timeout=1.5)
    best_effort = QoSProfile(depth=1000, reliability=ReliabilityPolicy.BEST_EFFORT)
    csi = graph.publisher(Csi, "csi", best_effort)

    def stream(packets, late_s=0.0):
        """Feed the packets round and round, stamped as they go."""
        messages = (packets[number % len(packets)] for number in range(10**6))
        lag_ns = int(late_s * S)
        return graph.node.create_timer(0.01, lambda: send(csi, ending_at([next(messages)], time.time_ns() - lag_ns)))

    def withheld(saying):
        assert graph.status("model", saying).level == DiagnosticStatus.ERROR
        graph.wait(lambda: not clouds or not clouds[-1].width)
        clouds.clear()
        graph.spin(0.4)
        assert not clouds

    timer = stream(packets)
    assert graph.status("model", "publishing").level == DiagnosticStatus.OK
    timer.cancel()
    csi.publish(Csi(receive_count=3, transmit_count=1, tones=[1, 2], values=[0.0]))
    withheld("silent CSI")
    timer = stream(packets, late_s=1.6)
    withheld("stale CSI")
    timer.cancel()
    timer = stream(walk(1, radio="esp32"))
    withheld("but heard 1 x 1 antennas x 52 tones")
    timer.cancel()
    timer = stream(walk(4, room=2))
    withheld("unlike what the model was trained on")
    assert set_parameter(graph, "publish_unfamiliar", True).successful
    status = graph.status("model", "publishing, though")
    assert status.level == DiagnosticStatus.WARN
    assert figures(status)["skipped: the number of values does not match the antennas and tones"] == "1"
    assert graph.wait(lambda: clouds)


def test_best_effort_publishers_that_appear_together_are_each_heard_once(graph, model):
    best_effort = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
    others = [graph.node.create_publisher(Csi, "csi", best_effort) for _ in range(12)]
    node = graph.start("model", model=model.folder)
    reliable = graph.publisher(Csi, "csi")
    graph.wait(lambda: all(publisher.get_subscription_count() for publisher in others))
    graph.wait(lambda: reliable.get_subscription_count() == 2)
    graph.status("model")  # by now the node has found the publishers too
    graph.status("model")
    packets = walk(1)[:5]
    for number, publisher in enumerate([*others, reliable]):
        send(publisher, [packet._replace(receiver=f"receiver{number}") for packet in packets])
    graph.wait(lambda: int(graph.figures("model")["packets"]) >= 65)
    assert graph.figures("model")["packets"] == "65"
    assert node.stop() == 0


def test_bursts_and_two_radios_under_one_name_are_reported(graph, model):
    clouds, packets = graph.collect(PointCloud2, "csi2pc/points"), walk(1)
    graph.start("model", model=model.folder, timeout=30)
    csi = graph.publisher(Csi, "csi")
    timer = graph.node.create_timer(1.0, lambda: send(csi, ending_at(packets, time.time_ns())))
    assert graph.status("model", "the CSI comes in bursts").level == DiagnosticStatus.WARN
    timer.cancel()

    twin = graph.publisher(Csi, "csi")

    def send_from_both():
        for publisher in (csi, twin):
            send(publisher, ending_at(packets[:1], time.time_ns()))

    graph.node.create_timer(0.01, send_from_both)
    assert graph.status("model", "several publishers use the receiver name 'csi'").level == DiagnosticStatus.ERROR
    clouds.clear()
    graph.spin(0.4)
    assert not clouds


def test_parameters_are_checked_and_another_model_loads_with_no_gap(graph, model, tmp_path):
    clouds = graph.collect(PointCloud2, "csi2pc/points")
    graph.start("model", model=model.folder, publish_unfamiliar=True)
    graph.start("csi_driver", wait_for_subscribers=1)
    [rate] = graph.call(DescribeParameters, "model/describe_parameters", names=["rate"]).descriptors
    assert "clouds a second" in rate.description
    assert "greater than or equal" in set_parameter(graph, "rate", 0).reason
    assert not set_parameter(graph, "precision", "float32").successful
    assert set_parameter(graph, "rate", 5).successful

    refused = graph.call(LoadModel, "model/load_model", path=str(tmp_path))
    assert not refused.success
    assert "is not a trained model" in refused.message

    other = shutil.copytree(model.folder, tmp_path / "another model")
    (other / "model.json").write_text(model.card.model_copy(update={"frame_id": "hall"}).model_dump_json())
    graph.wait(lambda: clouds)
    del clouds[:-1]
    assert graph.call(LoadModel, "model/load_model", path=str(other)).success
    graph.wait(lambda: clouds[-1].header.frame_id == "csi2pc_hall")
    steps = [(stamp_ns(later) - stamp_ns(earlier)) / S for earlier, later in pairwise(clouds)]
    assert clouds[0].header.frame_id == "csi2pc_lidar"
    assert np.median(steps) > 0.18
    assert max(steps) < 1.5


def test_it_refuses_to_run_without_trained_weights_in_metres(graph, trained, tmp_path):
    cut = shutil.copytree(trained, tmp_path / "cut")
    for weights in cut.glob("*.safetensors"):
        weights.write_bytes(weights.read_bytes()[:100])
    cases = {"parameter model": graph.start("model"), f"csi2pc: {cut}": graph.start("model", model=cut)}
    unscaled = shutil.copytree(trained, tmp_path / "unscaled")
    (unscaled / "model.json").write_text(read_card(trained).model_copy(update={"metric": False}).model_dump_json())
    cases["not in metres"] = graph.start("model", model=unscaled)
    for message, node in cases.items():
        assert node.popen.wait(60) == 1
        assert message in node.log


def test_real_mmfi_frames_each_give_a_finite_cloud(graph, model, shared):
    clouds, csi = graph.collect(PointCloud2, "csi2pc/points"), graph.collect(Csi, "csi")
    graph.start("model", model=model.folder, publish_unfamiliar=True, timeout=30)
    reports = graph.collect(DiagnosticArray, "/diagnostics")
    graph.wait(lambda: reports)  # the node is up, and has found this process
    graph.start("csi_driver", source=shared / "mmfi-sample", wait_for_subscribers=2)
    graph.wait(lambda: len(csi) == 1200 and clouds and stamp_ns(clouds[-1]) >= stamp_ns(csi[-10]))
    assert 100 <= len(clouds) <= 120  # a busy machine makes the node skip to the newest
    assert all(np.isfinite(cloud_rows(cloud)).all() for cloud in clouds)
    assert_predicted(model, [csi_packet(message) for message in csi], clouds[-1])
