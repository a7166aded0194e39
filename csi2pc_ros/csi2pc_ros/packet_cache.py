"""The recorder's recent CSI, in which message_filters finds the packets of each scan's time."""

from typing import NamedTuple

import message_filters
from rclpy.clock import ClockType
from rclpy.time import Time
from std_msgs.msg import Header

from csi2pc_model.csi.packet import Packet

KEPT_PACKETS = 5000  # more than the two seconds for which a scan waits, at 2,000 packets a second


class _Entry(NamedTuple):
    header: Header  # message_filters goes by its stamp
    packet: Packet


class PacketCache:
    """A message_filters Cache of decoded packets.

    Its input is a SimpleFilter that the node feeds, because message_filters' own Subscriber has one fixed QoS and
    does not say when a message arrived. Its ApproximateTimeSynchronizer cannot take the Cache's place: it pairs a scan
    with the first packet that is near enough rather than the nearest, and stalls when time jumps back.
    """

    def __init__(self) -> None:
        self._input = message_filters.SimpleFilter()
        self._cache = message_filters.Cache(self._input, KEPT_PACKETS)

    def add(self, header: Header, packet: Packet) -> None:
        self._input.signalMessage(_Entry(header, packet))

    def between(self, start_ns: int, end_ns: int) -> list[Packet]:
        """The packets stamped from `start_ns` to `end_ns`, in the order in which they came."""
        return [entry.packet for entry in self._cache.getInterval(_ros_time(start_ns), _ros_time(end_ns))]


def _ros_time(time_ns: int) -> Time:
    return Time(nanoseconds=max(time_ns, 0), clock_type=ClockType.ROS_TIME)
