"""/tf_static. Its message type comes only with a full ROS 2, and without that nothing is published or heard."""

from collections.abc import Callable, Sequence
from importlib.util import find_spec

from rclpy.qos import DurabilityPolicy, QoSProfile

from csi2pc_model.recordings import messages
from csi2pc_model.recordings.bag_format import TF_TOPIC
from csi2pc_model.truth.transforms import Transform
from csi2pc_ros import convert
from csi2pc_ros.node import LATCHED, BaseNode

HAS_TF = find_spec("tf2_msgs") is not None
if HAS_TF:
    from tf2_msgs.msg import TFMessage

TF_STATIC_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)  # room for many publishers


class StaticPublisher:
    """tf2's own broadcaster ignores a new place for a frame that it has sent, as the next recording may have."""

    def __init__(self, node: BaseNode) -> None:
        self._node = node
        self._publisher = node.create_publisher(TFMessage, TF_TOPIC, LATCHED) if HAS_TF else None
        self._sent: Sequence[Transform] = ()

    def publish(self, transforms: Sequence[Transform]) -> None:
        """Send them, unless they are the ones that were sent last."""
        if self._publisher and transforms != self._sent:
            self._sent = transforms
            links = [convert.transform_message(self._node.now_ns(), link) for link in transforms]
            self._publisher.publish(TFMessage(transforms=links))


def subscribe_static(node: BaseNode, callback: Callable[[list[Transform]], None]) -> None:
    """Call `callback` with the transforms of each message, including those that were published earlier."""

    def hear(message: "TFMessage") -> None:
        callback([messages.transform(link) for link in message.transforms])

    if HAS_TF:
        node.create_subscription(TFMessage, TF_TOPIC, hear, TF_STATIC_QOS)
