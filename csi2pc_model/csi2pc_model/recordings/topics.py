"""What every storage format of a bag gives: its topics, and their serialised messages."""

from typing import NamedTuple

MAX_RECORD_BYTES = 512 << 20


class Topic(NamedTuple):
    name: str
    type: str  # such as sensor_msgs/msg/PointCloud2
    definition: str  # of that type; empty in bags from before ROS 2 Iron
    message_count: int


class RawMessage(NamedTuple):
    topic: Topic
    arrival_ns: int
    data: bytes  # serialised as CDR
