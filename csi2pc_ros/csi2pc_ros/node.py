"""The base of every node: its settings, timers, subscriptions and diagnostics."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from threading import Thread
from typing import Generic, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.timer import Timer

from csi2pc_model.cli.terminal import with_option
from csi2pc_model.errors import InputError
from csi2pc_model.reporting import printable
from csi2pc_ros.listener import Callback, Listener
from csi2pc_ros.parameters import NodeSettings, declare, validate

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR

# Publishers are reliable, which suits reliable and best-effort subscribers alike.
CSI_DEPTH = 4000  # two seconds of the fastest radios
CLOUD_DEPTH = 5
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)

SPIN_S = 0.2  # the longest that a node takes to notice that it was stopped
LAST_WORDS_S = 0.5  # how long a stopping node waits for a topic's last message to arrive


class Status(NamedTuple):
    """A node's entry in /diagnostics. `message` is also logged when more than its numbers change."""

    level: bytes
    message: str
    values: Mapping[str, object] = {}


class BaseNode(Node, Generic[NodeSettings]):
    """A node whose parameters are `self.settings`, and whose `status()` goes to /diagnostics once a second."""

    def __init__(self, name: str, settings_type: type[NodeSettings]) -> None:
        super().__init__(name, automatically_declare_parameters_from_overrides=True)
        self.settings = declare(self, settings_type)
        self.add_on_set_parameters_callback(self._check_change)
        self.add_post_set_parameters_callback(self._apply_change)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._logged = ""
        self.running = True
        self.error: Exception | None = None  # that stopped the node
        self._thread = Thread(target=self._work_in_background)
        self.every(1.0, self.report)

    def status(self) -> Status:
        raise NotImplementedError

    def settings_changed(self) -> None:
        """Called after a changeable parameter was set."""

    def background(self) -> None:
        """Long work for a second thread, from when the node starts to spin. It must end once `running` is false."""

    def stop(self) -> None:
        self.running = False

    def close(self) -> None:
        """Called once on the way out, while the node can still publish and log."""

    def now_ns(self) -> int:
        return self.get_clock().now().nanoseconds

    def count_publishers_of(self, topic: str) -> int:
        """Unlike `count_publishers`, this follows a remapping."""
        return self.count_publishers(self.resolve_topic_name(topic))

    def is_remapped(self, topic: str) -> bool:
        return self.resolve_topic_name(topic) != self.resolve_topic_name(topic, only_expand=True)

    def why_no_csi(self) -> str:
        """Says that the CSI topic is silent, and names those that may have been meant."""
        name = self.resolve_topic_name("csi")
        others = []
        for other, kinds in self.get_topic_names_and_types():
            if other != name and "csi2pc_msgs/msg/Csi" in kinds and self.count_publishers(other):
                others.append(other)
        if not others:
            return f"no Csi arrives on {name}"
        return f"no Csi arrives on {name} (choose among {', '.join(sorted(others))} with csi_topic:=)"

    def advice(self, error: InputError) -> str:
        """An error's cause, completed with this node's name for the setting that mends it."""
        return with_option(error.cause, error.option, self.settings.spell)

    def soon(self, callback: Callable[[], None]) -> None:
        """Run a callback after the messages that are already waiting."""
        assert self.executor
        self.executor.create_task(callback)

    def every(self, seconds: float, callback: Callable[[], None]) -> Timer:
        """A timer that goes on when ROS time pauses or jumps."""
        return self.create_timer(seconds, self.guarded(callback), clock=Clock(clock_type=ClockType.STEADY_TIME))

    def subscribe(self, message_type: type, topic: str, callback: Callback, depth: int, *, raw: bool = False) -> None:
        """Call `callback(message, info)` for each message of any publisher, reliable or best effort."""
        Listener(self, message_type, topic, self.guarded(callback), depth, raw)

    def guarded(self, callback: Callable[..., None]) -> Callable[..., None]:
        """A callback whose error, if the user can mend it, stops the node. The executor would print a whole stack."""

        @wraps(callback)
        def call(*arguments: object) -> None:
            try:
                callback(*arguments)
            except (InputError, OSError) as error:
                self._fail(error)

        return call

    def start_background(self) -> None:
        self._thread.start()

    def join_background(self) -> None:
        self._thread.join()

    def _work_in_background(self) -> None:
        try:
            self.background()
        except Exception as error:  # raised again on the main thread, as the node ends
            self._fail(error)

    def _fail(self, error: Exception) -> None:
        self.error = self.error or error
        self.stop()

    def report(self) -> None:
        level, message, values = self.status()
        status = DiagnosticStatus(level=level, name=self.get_fully_qualified_name(), message=message)
        status.hardware_id = "csi2pc"
        status.values = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
        array = DiagnosticArray(status=[status])
        array.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(array)

        without_numbers = re.sub(r"[\d.]+", "", message)
        if without_numbers != self._logged:
            self._logged = without_numbers
            if level == OK:
                self.get_logger().info(printable(message))
            else:
                self.get_logger().warning(printable(message))

    def _settings_with(self, parameters: Iterable[Parameter]) -> NodeSettings:
        changes = {parameter.name: parameter.value for parameter in parameters}
        return validate(type(self.settings), self.settings.model_dump() | changes)

    def _check_change(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            self._settings_with(parameters)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _apply_change(self, parameters: list[Parameter]) -> None:
        self.settings = self._settings_with(parameters)
        self.settings_changed()
