"""Publishes the truth of a recording that is being played."""

from rclpy.publisher import Publisher

from csi2pc_model.recordings.bag_format import LASER_TOPIC, LIDAR_TOPIC, MOVING_TF_TOPIC, PEOPLE_TOPIC, TF_TYPE
from csi2pc_model.recordings.encoding import observation_messages, serialised
from csi2pc_model.recordings.recording import Recording
from csi2pc_model.truth.scan import Observation, Scan
from csi2pc_model.truth.teachers import CLOUD_TYPE, LASER_TYPE, POSES_TYPE
from csi2pc_ros.node import CLOUD_DEPTH, BaseNode
from csi2pc_ros.static_tf import HAS_TF
from csi2pc_ros.teacher_topic import message_class

TOPICS = {"cloud": LIDAR_TOPIC, "laser": LASER_TOPIC, "positions": PEOPLE_TOPIC}
TYPES = {LIDAR_TOPIC: CLOUD_TYPE, LASER_TOPIC: LASER_TYPE, PEOPLE_TOPIC: POSES_TYPE}
TF_DEPTH = 100


class TruthOutput:
    """Truth goes out as it stands in our bags, on lidar, scan or people, with the sensor's poses on /tf.

    If `lidar` is remapped, that topic takes the first recording's truth, whatever its type.
    """

    def __init__(self, node: BaseNode, first: Recording) -> None:
        self._node = node
        self._publishers: dict[str, Publisher] = {}  # by the topic in our bags
        if HAS_TF:
            self._publishers[MOVING_TF_TOPIC] = node.create_publisher(message_class(TF_TYPE), "/tf", TF_DEPTH)
        if first.teacher:  # made now, so that subscribers have found it before the first message
            topic = TOPICS[first.teacher]
            if topic == LASER_TOPIC and not HAS_TF:
                topic = LIDAR_TOPIC
            self._add_publisher(topic, "lidar" if node.is_remapped("lidar") else topic.lstrip("/"))

    def publish(self, observation: Observation, frame_id: str) -> None:
        if isinstance(observation, Scan) and not HAS_TF:
            # With no message type for the sensor's pose, the scan goes out as a cloud in the recording's frame.
            observation = observation._replace(pose=None, planar=False)
        for topic, message in observation_messages(observation, frame_id):
            if topic not in self._publishers:  # a later recording has another teacher
                self._add_publisher(topic, topic.lstrip("/"))
            self._publishers[topic].publish(serialised(message))

    def _add_publisher(self, topic: str, name: str) -> None:
        self._publishers[topic] = self._node.create_publisher(message_class(TYPES[topic]), name, CLOUD_DEPTH)
