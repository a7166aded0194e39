"""Any sensor's PointCloud2 becomes ground truth in one frame."""

from typing import cast

import numpy as np
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import PointCloud2
from tf2_msgs.msg import TFMessage

from csi2pc_model.errors import InputError
from csi2pc_model.recordings import messages
from csi2pc_model.truth.clouds import Box
from csi2pc_model.truth.scan import Matrix, Scan
from csi2pc_model.truth.teachers import CLOUD_TYPE, in_frame, observe
from csi2pc_model.truth.transforms import Transform, frame_matrix

TF_STATIC_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class LidarReader:
    """Listens to tf on behalf of `node`. The sensors stand still, so each frame's newest transform always holds."""

    def __init__(self, node: Node) -> None:
        self.static: dict[str, Transform] = {}  # all of /tf_static, by child
        self._newest: dict[str, Transform] = {}  # of /tf and /tf_static, by child
        node.create_subscription(TFMessage, "/tf", self._on_tf, 100)
        node.create_subscription(TFMessage, "/tf_static", self._on_tf_static, TF_STATIC_QOS)

    def scan(self, cloud: PointCloud2, frame_id: str, crop: Box | None = None) -> Scan:
        """The cloud's real returns in `frame_id`. InputError says why there are none to be had."""
        matrix = self._matrix(cloud.header.frame_id.lstrip("/"), frame_id.lstrip("/"))
        scan = observe(CLOUD_TYPE, cloud, messages.stamp_ns(cloud))
        return cast(Scan, in_frame(scan, np.eye(4) if matrix is None else matrix, crop))

    def _matrix(self, source: str, target: str) -> Matrix | None:
        if source == target:
            return None
        matrix = frame_matrix(self._newest.values(), source, target)
        if matrix is None:
            raise InputError("cloud", f"no transform from {source!r} to {target!r} on /tf_static or /tf")
        return matrix

    def _on_tf(self, message: TFMessage) -> None:
        for link in message.transforms:
            self._newest[link.child_frame_id] = messages.transform(link)

    def _on_tf_static(self, message: TFMessage) -> None:
        self._on_tf(message)
        for link in message.transforms:
            self.static[link.child_frame_id] = messages.transform(link)


def silence(node: Node, message_type: type, topic: str) -> str:
    """Says that a topic is silent, and names those that may have been meant."""
    kind, name = message_type.__name__, node.resolve_topic_name(topic)
    others = []
    for other, types in node.get_topic_names_and_types():
        is_ours = other == name or "/csi2pc/" in other
        if types[0].endswith(f"/{kind}") and not is_ours and node.count_publishers(other):
            others.append(other)
    if not others:
        return f"no {kind} arrives on {name}"
    return f"no {kind} arrives on {name} (choose among {', '.join(sorted(others))} with {topic}_topic:=)"
