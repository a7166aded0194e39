"""Loads the model node's model, at the start and at each call of its load_model service."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from csi2pc_model.choices import Precision
from csi2pc_model.errors import InputError
from csi2pc_model.model.model import Model, load
from csi2pc_model.reporting import printable
from csi2pc_msgs.srv import LoadModel
from csi2pc_ros.node import SPIN_S, BaseNode

LOAD_ONCE = "import sys, csi2pc_model; csi2pc_model.load(*sys.argv[1:])"


class ModelLoader:
    """`model` is the newest that was loaded. `check(folder)` raises InputError for one that the node cannot run."""

    def __init__(self, node: BaseNode, folder: Path, precision: Precision, check: Callable[[Path], None]) -> None:
        self._node = node
        self._precision = precision
        self._check = check
        self.model = self._load(folder)

    def serve(self) -> None:
        """Answer load_model until the node stops. A load takes seconds, so run this on a thread of its own.

        An executor runs one callback at a time, so the service belongs to a hidden node with an executor of its own.
        """
        hidden = Node(
            f"_{self._node.get_name()}_loader",
            namespace=self._node.get_namespace(),
            use_global_arguments=False,
            enable_rosout=False,
            start_parameter_services=False,
        )
        hidden.create_service(LoadModel, self._node.resolve_service_name("~/load_model"), self._answer)
        executor = SingleThreadedExecutor()
        executor.add_node(hidden)
        while self._node.running:
            executor.spin_once(SPIN_S)
        executor.shutdown()
        hidden.destroy_node()

    def _answer(self, request: LoadModel.Request, response: LoadModel.Response) -> LoadModel.Response:
        try:
            self.model = self._load(Path(request.path).expanduser())
            response.success = True
            response.message = f"now running {self.model.folder}"
        except InputError as error:
            response.message = f"{error.subject}: {self._node.advice(error)}; the old model goes on"
        except OSError as error:
            response.message = f"{error}; the old model goes on"
        self._node.get_logger().info(printable(response.message))
        return response

    def _load(self, folder: Path) -> Model:
        """A first load tunes the model for this machine. A child does that, as it would hold up Python for seconds."""
        self._check(folder)
        self._node.get_logger().info(printable(f"loading {folder}, which takes longer the first time"))
        command = [sys.executable, "-Pc", LOAD_ONCE, str(folder), self._precision]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as child:  # the load below repeats any error
            try:
                while child.poll() is None:
                    if not self._node.running:
                        raise InputError(folder, "was not loaded, since the node is stopping")
                    time.sleep(0.02)
            finally:
                child.kill()
        return load(folder, self._precision)
