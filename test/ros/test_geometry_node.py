import numpy as np
from sensor_msgs.msg import PointCloud2

from csi2pc_model import load
from csi2pc_model.presets.geometry.settings import GeometrySettings
from csi2pc_model.recordings.messages import stamp_ns
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.simulate import simulate
from csi2pc_model.training.setting_up import set_up
from csi2pc_model.truth.clouds import cloud_points
from csi2pc_msgs.msg import Csi
from csi2pc_ros.convert import csi_message


def test_the_node_draws_nobody_and_then_the_walker(graph, tmp_path):
    walk = simulate(Scenario(room=2, subject=7, seconds=3, receivers=3, teacher="positions"))
    set_up([walk], tmp_path / "model", GeometrySettings())
    clouds = graph.collect(PointCloud2, "csi2pc/points")
    graph.start("model", model=tmp_path / "model", publish_unfamiliar=True)
    publisher = graph.publisher(Csi, "csi")
    graph.wait(lambda: graph.node.count_publishers("csi2pc/points"))
    packets = list(walk.packets())
    for packet in packets:
        publisher.publish(csi_message(packet))
        graph.spin(0.003)
    graph.wait(lambda: clouds and clouds[-1].width)
    assert clouds[0].width == 0
    heard = [packet for packet in packets if packet.stamp_ns <= stamp_ns(clouds[-1])]
    np.testing.assert_allclose(cloud_points(clouds[-1]), load(tmp_path / "model").predict(heard), atol=1e-4)
