import shutil

import numpy as np
import pytest
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Float64
from visualization_msgs.msg import Marker

from csi2pc_model.evaluation.metrics import chamfer_m, icp
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.simulate import write_simulated
from csi2pc_model.truth.transforms import Transform
from csi2pc_ros import convert
from csi2pc_ros.simulated_room import model_folder, visitor

pytestmark = pytest.mark.needs("ros2", "launch_ros", "tf2_ros")


def launch(graph, **arguments):
    words = [f"{name}:={value}" for name, value in {"namespace": graph.namespace, "rviz": False, **arguments}.items()]
    return graph.run("ros2", "launch", "csi2pc_ros", "live.launch.py", *words)


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    scenario, folder = Scenario(subject=5, seconds=3), tmp_path_factory.mktemp("bags") / "a: take"
    write_simulated(folder, [scenario])
    return folder / scenario.name


def test_with_no_arguments_the_simulated_room_is_predicted_and_scored(graph, trained):
    from tf2_msgs.msg import TFMessage

    shutil.copytree(trained, model_folder(), dirs_exist_ok=True)
    clouds, errors = graph.collect(PointCloud2, "csi2pc/points"), graph.collect(Float64, "csi2pc/error")
    static = graph.collect(TFMessage, "/tf_static", QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL))
    launched = launch(graph)
    graph.wait(lambda: len(clouds) > 10 and errors and static)
    assert errors[-1].data < 0.3
    assert {"lidar", "csi"} <= {link.child_frame_id for link in static[0].transforms}
    assert launched.stop() == 0
    assert launched.log.count("process has finished cleanly") == 3


def test_a_bag_replays_into_the_same_view(graph, trained, bag):
    scans, texts = graph.collect(PointCloud2, "/lidar"), graph.collect(Marker, "csi2pc/figures")
    launch(graph, bag=bag, model=trained, lidar_topic="/lidar")
    graph.wait(lambda: texts and scans)
    assert "ICP fitness" in texts[0].text


def test_a_bag_of_positions_replays_with_its_position_error(graph, trained, tmp_path):
    from tf2_ros import StaticTransformBroadcaster

    scenario = Scenario(subject=5, seconds=5, teacher="positions")
    write_simulated(tmp_path, [scenario])
    links = [convert.transform_message(0, link) for link in visitor(1).transforms]
    StaticTransformBroadcaster(graph.node).sendTransform(links)  # the model's frame is that of its LiDAR
    texts = graph.collect(Marker, "csi2pc/figures")
    launch(graph, bag=tmp_path / scenario.name, model=trained, lidar_topic="people", publish_unfamiliar=True)
    assert graph.wait(lambda: texts)[0].text.startswith("Position error")


@pytest.mark.needs("ros2bag")
def test_output_goes_on_through_three_loops_of_ros2_bag_play(graph, trained, bag):
    clouds, errors = graph.collect(PointCloud2, "csi2pc/points"), graph.collect(Float64, "csi2pc/error")
    launch(graph, source="none", model=trained, lidar_topic="lidar", use_sim_time=True)
    graph.status("model", "no CSI yet")
    remaps = [f"{topic}:={graph.namespace}{topic}" for topic in ("/csi", "/lidar")]
    graph.run("ros2", "bag", "play", bag, "--loop", "--clock", "--disable-keyboard-controls", "--remap", *remaps)
    graph.wait(lambda: (np.diff([cloud.header.stamp.sec for cloud in clouds]) < 0).sum() >= 3)
    errors.clear()
    graph.wait(lambda: errors)


def test_the_comparison_scores_a_best_effort_lidar_in_its_own_frame_and_clock(graph):
    from tf2_msgs.msg import TFMessage

    truth = next(visitor(1).scans()).points[:4000]
    predicted, outside = truth[::2] + np.float32(0.01), np.full((50, 3), 30, np.float32)
    seen = np.concatenate([np.concatenate([truth, outside]) - (1, 0, 2), np.zeros((50, 3))])
    figures = {name: graph.collect(Float64, f"csi2pc/{name}") for name in ("icp_fitness", "icp_rmse", "error")}
    graph.start("comparison", crop="-20 -20 -20 20 20 20")
    clouds = graph.publisher(PointCloud2, "csi2pc/points")
    graph.status("comparison", "no truth arrives")
    lidar, booted_ns = graph.publisher(PointCloud2, "lidar", qos_profile_sensor_data), graph.node.get_clock().now()

    def publish():
        now = graph.node.get_clock().now()
        clouds.publish(convert.cloud_message(convert.header(now.nanoseconds, "room"), predicted))
        lidar.publish(convert.cloud_message(convert.header((now - booted_ns).nanoseconds, "sensor"), seen))

    graph.node.create_timer(0.1, publish)
    graph.status("comparison", "no transform from 'sensor' to 'room'")
    link = convert.transform_message(0, Transform("room", "sensor", (1, 0, 2)))
    graph.publisher(TFMessage, "/tf").publish(TFMessage(transforms=[link]))
    graph.status("comparison", "a clock of its own")
    graph.wait(lambda: all(figures.values()))
    expected = [*icp(predicted, truth), chamfer_m(predicted, truth)]
    assert [messages[0].data for messages in figures.values()] == pytest.approx(expected, abs=1e-4)
