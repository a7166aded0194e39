import numpy as np
from sensor_msgs.msg import PointCloud2

from csi2pc_model import load, read_csi
from csi2pc_model.recordings.messages import stamp_ns
from csi2pc_model.truth.clouds import cloud_points
from csi2pc_msgs.msg import Csi
from csi2pc_ros.convert import csi_message


def test_the_node_runs_a_preset_from_another_package(example_installed, example_model, simulated, graph):
    clouds = graph.collect(PointCloud2, "csi2pc/points")
    graph.start("model", model=example_model, publish_unfamiliar=True)
    publisher = graph.publisher(Csi, "csi")
    graph.wait(lambda: graph.node.count_publishers("csi2pc/points"))
    packets = list(read_csi(simulated / "R01/S03/walk1"))
    for packet in packets:
        publisher.publish(csi_message(packet))
        graph.spin(0.01)
        if len(clouds) > 3:
            break
    heard = [packet for packet in packets if packet.stamp_ns <= stamp_ns(clouds[-1])]
    np.testing.assert_allclose(cloud_points(clouds[-1]), load(example_model).predict(heard), atol=1e-4)
