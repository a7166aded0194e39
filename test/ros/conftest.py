"""The real graph: nodes run as processes, and the test takes part through a node of its own."""

import itertools
import os
import shutil
import signal
import time
from contextlib import ExitStack
from importlib.util import find_spec

import pytest
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.experimental import EventsExecutor
from rclpy.signals import SignalHandlerOptions

from csi2pc_ros.processes import node_command, running

PATIENCE_S = 60
NAMESPACES = (f"/test_{os.getpid()}_{number}" for number in itertools.count())


def pytest_configure(config):
    config.addinivalue_line("markers", "needs(*packages): skip where these parts of a full ROS 2 are missing")


@pytest.fixture(autouse=True)
def skip_without_packages(request):
    """A name is a Python package or a program. Ask for `launch_ros`: the top-level launch/ passes for `launch`."""
    for marker in request.node.iter_markers("needs"):
        for package in marker.args:
            if not (find_spec(package) or shutil.which(package)):
                pytest.skip(f"needs {package}, from a full ROS 2")


class Process:
    def __init__(self, popen, log):
        self.popen, self._log = popen, log

    @property
    def log(self):
        return self._log.read_text(errors="replace")

    def stop(self, number=signal.SIGINT):
        """Signal the process, and give its exit status."""
        self.popen.send_signal(number)
        return self.popen.wait(PATIENCE_S)


class Graph:
    """Processes and `node`, all in a namespace of their own. What was started is stopped after the test."""

    def __init__(self, folder, stack):
        self.namespace = next(NAMESPACES)
        self._folder, self._stack, self._processes = folder, stack, []
        context = rclpy.Context()
        rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
        stack.callback(context.try_shutdown)
        self.node = rclpy.create_node("test", namespace=self.namespace, context=context)
        stack.callback(self.node.destroy_node)
        self._executor = EventsExecutor(context=context)
        self._executor.add_node(self.node)
        stack.callback(self._executor.shutdown)
        self._diagnostics = self.collect(DiagnosticArray, "/diagnostics")

    def run(self, *command):
        """Start any command, such as `ros2 launch`. It joins the namespace only if its arguments say so."""
        log = self._folder / f"{len(self._processes)}.log"
        popen = self._stack.enter_context(running(list(map(str, command)), self._stack.enter_context(log.open("wb"))))
        self._processes.append(Process(popen, log))
        return self._processes[-1]

    def start(self, executable, *ros_arguments, **parameters):
        return self.run(*node_command(executable, parameters, ["-r", f"__ns:={self.namespace}", *ros_arguments]))

    def collect(self, message_type, topic, qos=5000):
        """A list that gains the topic's messages while the test waits."""
        messages = []
        self.node.create_subscription(message_type, topic, lambda message: messages.append(message), qos)
        return messages

    def publisher(self, message_type, topic, qos=5000, subscribers=1):
        """A publisher, once it has its subscribers."""
        publisher = self.node.create_publisher(message_type, topic, qos)
        self.wait(lambda: publisher.get_subscription_count() >= subscribers)
        return publisher

    def call(self, service_type, name, **request):
        client = self.node.create_client(service_type, name)
        self.wait(client.service_is_ready)
        future = client.call_async(service_type.Request(**request))
        self.wait(future.done)
        return future.result()

    def status(self, node, saying="", namespace=None):
        """The next diagnostic of a node whose message holds `saying`."""
        name = f"{self.namespace if namespace is None else namespace}/{node}"
        self._diagnostics.clear()

        def found():
            entries = (entry for array in self._diagnostics for entry in array.status)
            return next((entry for entry in entries if entry.name == name and saying in entry.message), None)

        return self.wait(found)

    def wait(self, condition, timeout_s=PATIENCE_S):
        """Spin until `condition()` is true, and give its value."""
        end = time.monotonic() + timeout_s
        while not (value := condition()):
            assert time.monotonic() < end, "\n".join(["Timed out.", *(process.log for process in self._processes)])
            self._executor.spin_once(0.05)
        return value

    def spin(self, seconds):
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self._executor.spin_once(left)


@pytest.fixture
def graph(tmp_path_factory):
    with ExitStack() as stack:
        graph = Graph(tmp_path_factory.mktemp("logs"), stack)
        yield graph
    for process in graph._processes:
        assert "Traceback" not in process.log, process.log
