"""The base of every node: its settings, diagnostics and QoS."""

import re
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Generic, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.timer import Timer

from csi2pc_model.errors import InputError
from csi2pc_model.reporting import printable
from csi2pc_ros.parameters import NodeSettings, declare, validate

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR

# Publishers are reliable, which suits reliable and best-effort subscribers alike.
CSI_DEPTH = 4000  # two seconds of the fastest radios
CLOUD_DEPTH = 5


class Status(NamedTuple):
    """A node's entry in /diagnostics. `message` is also logged when more than its numbers change."""

    level: bytes
    message: str
    values: Mapping[str, object] = {}


class BaseNode(Node, Generic[NodeSettings]):
    """A node whose parameters are `self.settings`, and whose `status()` goes to /diagnostics once a second."""

    def __init__(self, name: str, settings_type: type[NodeSettings]) -> None:
        super().__init__(name)
        self.settings = declare(self, settings_type)
        self.add_on_set_parameters_callback(self._check_change)
        self.add_post_set_parameters_callback(self._apply_change)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._logged = ""
        self.running = True
        self.aside = ThreadPoolExecutor(1)  # for long work, which must end soon after `running` turns false
        self.every(1.0, self.report)

    def status(self) -> Status:
        raise NotImplementedError

    def settings_changed(self) -> None:
        """Called after a changeable parameter was set."""

    def stop(self) -> None:
        self.running = False

    def close(self) -> None:
        """Called once on the way out, while the node can still publish and log."""

    def now_ns(self) -> int:
        return self.get_clock().now().nanoseconds

    def soon(self, callback: Callable[[], None]) -> None:
        """Run a callback after the messages that are already waiting."""
        assert self.executor
        self.executor.create_task(callback)

    def every(self, seconds: float, callback: Callable[[], None]) -> Timer:
        """A timer that goes on when ROS time pauses or jumps."""
        return self.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def subscribe(
        self,
        message_type: type,
        topic: str,
        callback: Callable[..., None],
        depth: int,
        create: Callable[..., Any] | None = None,
    ) -> None:
        """Hear any publisher: reliably, and by best effort from the moment that one offers no more.

        `create` takes the place of `create_subscription`.
        """
        create = create or self.create_subscription

        def relax(_: object) -> None:
            if self.destroy_subscription(reliable):
                qos = QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)
                create(message_type, topic, callback, qos)

        events = SubscriptionEventCallbacks(incompatible_qos=relax)
        reliable = create(message_type, topic, callback, depth, event_callbacks=events)

    def serve_aside(self, service_type: type, name: str, answer: Callable[[Any], Any]) -> None:
        """A service whose `answer(request)` runs on another thread, so that the node goes on meanwhile.

        The executor cannot await a callback, so the callback gives a future, and sending waits for that.
        """
        service: Any = self.create_service(service_type, name, lambda request, _: self.aside.submit(answer, request))
        send = service.send_response
        service.send_response = lambda job, header: job.add_done_callback(lambda job: send(job.result(), header))

    def report(self) -> None:
        level, message, values = self.status()
        status = DiagnosticStatus(level=level, name=self.get_fully_qualified_name(), message=message)
        status.hardware_id = "csi2pc"
        status.values = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
        array = DiagnosticArray(status=[status])
        array.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(array)
        if (wording := re.sub(r"[\d.]+", "", message)) != self._logged:
            self._logged = wording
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
