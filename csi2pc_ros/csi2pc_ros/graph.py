"""A small ROS graph under one program's control: the demo's, a test's or a benchmark's."""

import itertools
import os
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import rclpy
from rclpy.publisher import Publisher
from rclpy.qos import QoSProfile
from rclpy.signals import SignalHandlerOptions

from csi2pc_ros.executor import events_executor
from csi2pc_ros.processes import node_command, running

PATIENCE_S = 60.0
DEPTH = 5000

_numbers = itertools.count()


class Graph(ExitStack):
    """The installed nodes as processes, and `node` to talk to them. All stop at the end of the block.

    It keeps to this machine, a domain and a namespace of its own.
    """

    def __init__(self) -> None:
        super().__init__()
        os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_DOMAIN_ID=str(1 + os.getpid() % 100))
        os.environ.pop("ROS_STATIC_PEERS", None)
        self.namespace = f"/graph_{os.getpid()}_{next(_numbers)}"
        context = rclpy.Context()
        rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
        self.callback(context.try_shutdown)
        self.node = rclpy.create_node("observer", namespace=self.namespace, context=context)
        self.callback(self.node.destroy_node)
        self._executor = events_executor(context)
        self._executor.add_node(self.node)
        self.callback(self._executor.shutdown)

    def run(self, *command: object) -> subprocess.Popen[bytes]:
        return self.enter_context(running([str(word) for word in command]))

    def start(self, executable: str, *ros_arguments: str, **parameters: object) -> subprocess.Popen[bytes]:
        return self.run(*node_command(executable, parameters, ["-r", f"__ns:={self.namespace}", *ros_arguments]))

    def collect(self, message_type: type, topic: str, qos: QoSProfile | int = DEPTH) -> list[Any]:
        """A list that gains the topic's messages during `wait` and `spin`."""
        messages: list[Any] = []
        self.node.create_subscription(message_type, topic, lambda message: messages.append(message), qos)
        return messages

    def publisher(
        self, message_type: type, topic: str, qos: QoSProfile | int = DEPTH, subscribers: int = 1
    ) -> Publisher:
        """A publisher, once it has its subscribers."""
        publisher = self.node.create_publisher(message_type, topic, qos)
        self.wait(lambda: publisher.get_subscription_count() >= subscribers)
        return publisher

    def wait(self, condition: Callable[[], Any], timeout_s: float = PATIENCE_S) -> Any:
        """Spin until `condition()` is true, and give its value."""
        end = time.monotonic() + timeout_s
        while True:
            value = condition()
            if value:
                return value
            if time.monotonic() > end:
                raise TimeoutError(f"the nodes did not answer in {timeout_s:g} s")
            self._executor.spin_once(0.05)

    def spin(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self._executor.spin_once(left)
