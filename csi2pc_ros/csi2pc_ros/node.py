"""What every node shares: checked parameters, diagnostics, QoS and a clean exit."""

import difflib
import re
import signal
import sys
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from pydantic import BaseModel, ConfigDict, ValidationError
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.exceptions import InvalidTopicNameException
from rclpy.experimental import EventsExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from rclpy.timer import Timer
from threadpoolctl import threadpool_limits

from csi2pc_model.errors import InputError
from csi2pc_model.terminal import printable, say

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR

# Publishers are reliable, which suits reliable and best-effort subscribers alike.
CSI_DEPTH = 4000  # two seconds of the fastest radios
CLOUD_DEPTH = 5
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Settings(BaseModel):
    """A node's parameters, one a field. The docstring under a field is its description."""

    model_config = ConfigDict(use_attribute_docstrings=True, coerce_numbers_to_str=True, allow_inf_nan=False)
    changeable: ClassVar[tuple[str, ...]] = ()  # while the node runs; the others are read-only


class Status(NamedTuple):
    """A node's entry in /diagnostics. `message` is also logged when more than its numbers change."""

    level: bytes
    message: str
    values: Mapping[str, object] = {}


NodeSettings = TypeVar("NodeSettings", bound=Settings)


class BaseNode(Node, Generic[NodeSettings]):
    """A node whose parameters are `self.settings`, and whose `status()` goes to /diagnostics once a second."""

    def __init__(self, name: str, settings_type: type[NodeSettings]) -> None:
        super().__init__(name)
        self.settings = self._declare(settings_type)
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

    def _declare(self, settings_type: type[NodeSettings]) -> NodeSettings:
        fields = settings_type.model_fields
        given = {name: parameter.value for name, parameter in self._parameter_overrides.items()}
        for name in given.keys() - fields.keys() - self.get_parameters_by_prefix("").keys():
            if meant := difflib.get_close_matches(name, fields, n=1, cutoff=0.75):
                raise InputError(f"parameter {name}", f"is unknown; did you mean {meant[0]}?")
            # A launch file may set a parameter for all of its nodes, so this one need not be a mistake.
            self.get_logger().warning(printable(f"parameter {name} is unknown, and has no effect"))
        settings = _validate(settings_type, given)
        for name, value in settings.model_dump(mode="json").items():
            descriptor = ParameterDescriptor(
                description=" ".join((fields[name].description or "").split()),
                additional_constraints=", ".join(map(str, fields[name].metadata)),
                read_only=name not in settings_type.changeable,
                dynamic_typing=True,  # so that 10 is as good as 10.0
            )
            self.declare_parameter(name, value, descriptor, ignore_override=True)
        return settings

    def _settings_with(self, parameters: Iterable[Parameter]) -> NodeSettings:
        changes = {parameter.name: parameter.value for parameter in parameters}
        return _validate(type(self.settings), self.settings.model_dump() | changes)

    def _check_change(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            self._settings_with(parameters)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _apply_change(self, parameters: list[Parameter]) -> None:
        self.settings = self._settings_with(parameters)
        self.settings_changed()


def _validate(settings_type: type[NodeSettings], values: Mapping[str, object]) -> NodeSettings:
    try:
        return settings_type.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        subject = f"parameter {first['loc'][0]} = {first['input']!r}" if first["loc"] else "parameters"
        raise InputError(subject, first["msg"]) from None


def run(make_node: Callable[[], BaseNode]) -> None:
    """Spin a node until Ctrl-C, SIGTERM or its own `stop()`, then close it."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.default_int_handler)
    threadpool_limits(1, "blas")  # the matrices are small, and idle BLAS threads spin on cores that other nodes need
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        _spin(make_node())
    except KeyboardInterrupt:
        pass
    except (InputError, OSError, InvalidTopicNameException, rclpy_implementation.RCLError) as error:
        say(f"csi2pc: {error}")
        sys.exit(1)
    finally:
        rclpy.try_shutdown()


def _spin(node: BaseNode) -> None:
    executor = EventsExecutor()  # a quarter of the default executor's work for each message
    executor.add_node(node)
    # From here no signal cuts a callback short, nor `close`: Ctrl-C comes twice, from the terminal and from launch.
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: node.stop())
    try:
        while node.running:
            executor.spin_once(0.2)
    finally:
        node.stop()
        node.aside.shutdown()
        node.close()
        executor.shutdown()
        node.destroy_node()
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)  # Python drops its own handlers as it exits
