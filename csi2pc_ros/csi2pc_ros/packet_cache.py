"""The recorder's recent CSI, in which message_filters finds the packets of each scan's time."""

import time
from collections import deque
from typing import NamedTuple

import message_filters
from rclpy.clock import ClockType
from rclpy.time import Time
from std_msgs.msg import Header

from csi2pc_model.csi.packet import Packet

KEPT_S = 3.0  # at least: more than the two seconds for which a scan waits
KEPT_PACKETS = 5000  # at most, in each cache


class _Entry(NamedTuple):
    header: Header  # message_filters goes by its stamp
    packet: Packet


class PacketCache:
    """Decoded packets in message_filters Caches.

    A Cache is searched whole, and forgets only by count. So a new one is started every few seconds, and the last two
    are kept. They are fed by hand, because message_filters' Subscriber has one fixed QoS and does not say when a
    message arrived. Its ApproximateTimeSynchronizer cannot do this job: it pairs a scan with the first packet that is
    near enough rather than the nearest, and stalls when time jumps back.
    """

    def __init__(self) -> None:
        self._caches: deque[message_filters.Cache] = deque(maxlen=2)
        self._start_cache()

    def add(self, header: Header, packet: Packet) -> None:
        if self._added == KEPT_PACKETS or time.monotonic() - self._started_at > KEPT_S:
            self._start_cache()
        self._input.signalMessage(_Entry(header, packet))
        self._added += 1

    def between(self, start_ns: int, end_ns: int) -> list[Packet]:
        """The packets stamped from `start_ns` to `end_ns`, in the order in which they came."""
        start, end = _ros_time(start_ns), _ros_time(end_ns)
        return [entry.packet for cache in self._caches for entry in cache.getInterval(start, end)]

    def _start_cache(self) -> None:
        self._input = message_filters.SimpleFilter()
        self._caches.append(message_filters.Cache(self._input, KEPT_PACKETS))
        self._added = 0
        self._started_at = time.monotonic()


def _ros_time(time_ns: int) -> Time:
    return Time(nanoseconds=max(time_ns, 0), clock_type=ClockType.ROS_TIME)
