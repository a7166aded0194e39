"""Hears every publisher of a topic, whether it is reliable or best effort, and each message once."""

import time
from collections import OrderedDict
from collections.abc import Callable
from functools import wraps
from typing import Any

from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from csi2pc_model.live.arrival import MessageInfo

REMEMBERED = 10_000  # messages: more than can wait in a subscription

Callback = Callable[[Any, MessageInfo], None]


class Listener:
    """A reliable subscription, joined by a best-effort one when a publisher appears that offers no more.

    Neither is ever destroyed while the node runs: under the EventsExecutor that can crash rclpy (its issue 1644).
    So a reliable publisher may reach both, and the second copy of its messages is left out.
    """

    def __init__(self, node: Node, message_type: type, topic: str, callback: Callback, depth: int, raw: bool) -> None:
        self._node = node
        self._message_type = message_type
        self._topic = topic
        self._callback = callback
        self._depth = depth
        self._raw = raw
        self._has_best_effort = False
        self._heard: OrderedDict[tuple[int, int], None] = OrderedDict()  # a set that forgets its oldest
        events = SubscriptionEventCallbacks(incompatible_qos=self._add_best_effort)
        node.create_subscription(message_type, topic, with_info(self._hear), depth, event_callbacks=events, raw=raw)

    def _add_best_effort(self, _event: object) -> None:
        if self._has_best_effort:
            return
        self._has_best_effort = True
        qos = QoSProfile(depth=self._depth, reliability=ReliabilityPolicy.BEST_EFFORT)
        self._node.create_subscription(self._message_type, self._topic, with_info(self._hear), qos, raw=self._raw)

    def _hear(self, message: Any, info: MessageInfo) -> None:
        identity = (info.sent_ns, info.number)
        if self._has_best_effort and identity in self._heard:
            return
        self._heard[identity] = None
        if len(self._heard) > REMEMBERED:
            self._heard.popitem(last=False)
        self._callback(message, info)


def with_info(callback: Callback) -> Callable[..., None]:
    """A subscription's callback that calls `callback(message, info)`.

    rclpy gives the info to a callback whose signature has two arguments, which `wraps` copies here. Its default
    executor then passes two arguments, but its EventsExecutor passes them as one tuple.
    """

    @wraps(callback)
    def unpack(*arguments: Any) -> None:
        message, info = arguments if len(arguments) == 2 else arguments[0]
        # Some middlewares give no time of receipt, or no count.
        received_ns = info["received_timestamp"] or time.time_ns()
        number = info["publication_sequence_number"] or 0
        callback(message, MessageInfo(info["source_timestamp"], received_ns, number))

    return unpack
