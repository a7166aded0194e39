"""The real graph: nodes run as processes, and the test takes part through a node of its own."""

import shutil
import signal
from importlib.util import find_spec

import pytest
from diagnostic_msgs.msg import DiagnosticArray

from csi2pc_ros.graph import PATIENCE_S, Graph
from csi2pc_ros.processes import running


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


class LoggedGraph(Graph):
    """`run` and `start` give a Process, whose output is shown if a wait times out."""

    def __init__(self, folder):
        super().__init__()
        self._folder, self.processes = folder, []
        self._diagnostics = self.collect(DiagnosticArray, "/diagnostics")

    def run(self, *command):
        """Start any command, such as `ros2 launch`. It joins the namespace only if its arguments say so."""
        log = self._folder / f"{len(self.processes)}.log"
        popen = self.enter_context(running(list(map(str, command)), self.enter_context(log.open("wb"))))
        self.processes.append(Process(popen, log))
        return self.processes[-1]

    def wait(self, condition, timeout_s=PATIENCE_S):
        try:
            return super().wait(condition, timeout_s)
        except TimeoutError as error:
            pytest.fail("\n".join([str(error), *(process.log for process in self.processes)]))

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

    def figures(self, node):
        """The values in a node's next diagnostic."""
        return {entry.key: entry.value for entry in self.status(node).values}


@pytest.fixture
def graph(tmp_path_factory):
    with LoggedGraph(tmp_path_factory.mktemp("logs")) as graph:
        yield graph
    for process in graph.processes:
        assert "Traceback" not in process.log, process.log
