"""Any sensor's PointCloud2 becomes ground truth in one frame."""

from array import array
from typing import Annotated, cast

import numpy as np
import tf2_ros
import tf_transformations
from numpy.typing import NDArray
from pydantic import BeforeValidator
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from sensor_msgs.msg import PointCloud2
from sensor_msgs_py import point_cloud2
from tf2_msgs.msg import TFMessage

from csi2pc_model.errors import InputError
from csi2pc_model.recordings import messages
from csi2pc_model.truth.clouds import MAX_CLOUD_POINTS, Box, ground_truth
from csi2pc_model.truth.scan import Scan
from csi2pc_model.truth.transforms import Transform

TF_STATIC_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def corners(text: str) -> Box | None:
    """The box in a crop parameter, if it has one."""
    box = tuple(map(float, text.strip("[]").replace(",", " ").split()))
    if box and not (len(box) == 6 and all(low < high for low, high in zip(box[:3], box[3:], strict=True))):
        raise ValueError("give the least x, y and z, then the greatest")
    return cast(Box, box) or None


def _crop_text(value: object) -> str:
    """YAML makes a list of [0, 0, 0, 1, 1, 1], which means the same."""
    text = " ".join(map(str, value)) if isinstance(value, list | array) else str(value)
    corners(text)
    return text


CropText = Annotated[str, BeforeValidator(_crop_text)]


class LidarReader:
    """Listens to tf on behalf of `node`.

    The sensors stand still, so each frame's newest transform holds at all times. A LiDAR on its own clock
    and a bag that loops, either of which would defeat a look-up by time, then make no difference.
    """

    def __init__(self, node: Node) -> None:
        self.static: dict[str, Transform] = {}  # all of /tf_static, by child
        self._buffer = tf2_ros.Buffer()
        node.create_subscription(TFMessage, "/tf", self._on_tf, 100)
        node.create_subscription(TFMessage, "/tf_static", self._on_tf_static, TF_STATIC_QOS)

    def scan(self, cloud: PointCloud2, frame_id: str, crop: Box | None = None) -> Scan:
        """The cloud's real returns in `frame_id`. InputError says why there are none to be had."""
        matrix = self._matrix(cloud.header.frame_id.lstrip("/"), frame_id.lstrip("/"))
        return Scan(messages.stamp_ns(cloud), ground_truth(_xyz(cloud), crop, matrix))

    def _matrix(self, source: str, target: str) -> NDArray[np.float64] | None:
        if source == target:
            return None
        try:
            link = messages.transform(self._buffer.lookup_transform(target, source, Time()))
        except tf2_ros.TransformException as error:
            raise InputError("cloud", f"no transform from {source!r} to {target!r} on /tf_static or /tf") from error
        shift = tf_transformations.translation_matrix(link.translation)
        return shift @ tf_transformations.quaternion_matrix(link.rotation)

    def _on_tf(self, message: TFMessage) -> None:
        for link in message.transforms:
            self._buffer.set_transform_static(link, "csi2pc")

    def _on_tf_static(self, message: TFMessage) -> None:
        self._on_tf(message)
        self.static |= {link.child_frame_id: messages.transform(link) for link in message.transforms}


def silence(node: Node, message_type: type, topic: str) -> str:
    """Says that a topic is silent, and names those that may have been meant."""
    kind, name = message_type.__name__, node.resolve_topic_name(topic)
    others = [
        other
        for other, types in node.get_topic_names_and_types()
        if other != name and types[0].endswith(f"/{kind}") and "/csi2pc/" not in other and node.count_publishers(other)
    ]
    hint = f" (choose among {', '.join(sorted(others))} with {topic}_topic:=)" if others else ""
    return f"no {kind} arrives on {name}{hint}"


def _xyz(cloud: PointCloud2) -> NDArray[np.floating]:
    if cloud.height * cloud.width > MAX_CLOUD_POINTS:
        raise InputError("cloud", f"over the limit of {MAX_CLOUD_POINTS:,} points")
    if not cloud.height * cloud.width:
        return np.empty((0, 3), np.float32)
    floats = (point_cloud2.PointField.FLOAT32, point_cloud2.PointField.FLOAT64)
    cloud.fields = [field for field in cloud.fields if field.name in ("x", "y", "z") and field.datatype in floats]
    if sorted(field.name for field in cloud.fields) != ["x", "y", "z"]:
        raise InputError("cloud", "no floating-point fields x, y and z")
    for field in cloud.fields:
        field.count = 1  # some drivers leave it at 0, which sensor_msgs_py refuses
    try:
        if cloud.row_step > (row := cloud.width * cloud.point_step):  # nor does it know of padding after a row
            rows = np.ndarray((cloud.height, row), np.uint8, cloud.data, strides=(cloud.row_step, 1))
            cloud.data, cloud.row_step = array("B", rows.tobytes()), row
        points = point_cloud2.read_points(cloud)
    except (TypeError, ValueError) as error:
        raise InputError("cloud", "less data than its header describes") from error
    return np.stack([points["x"], points["y"], points["z"]]).T
