"""Time from publishing a packet to receiving its cloud, between processes, beside a bare echo.

    ./run python benchmarks/latency.py [--model MODEL] [--seconds 60]

The model must take the packets of one or more of the simulator's receivers. Without --model, one for three receivers is
trained for a minute first. The wait is timed from the first receiver's packet, whose stamp the cloud has. The echo
answers with a ready-made cloud of the same size, so it shows what ROS and the machine cost with no model at all.
"""

import sys
import time
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer
from sensor_msgs.msg import PointCloud2

from csi2pc_model.csi.rate_limiter import RateLimiter
from csi2pc_model.live.arrival import MessageInfo
from csi2pc_model.model.card import read_card
from csi2pc_model.recordings.messages import stamp_ns
from csi2pc_model.simulation.scenario import Scenario, default_scenarios
from csi2pc_model.simulation.simulate import simulate
from csi2pc_msgs.msg import Csi
from csi2pc_ros import convert
from csi2pc_ros.graph import Graph
from csi2pc_ros.node import CLOUD_DEPTH, CSI_DEPTH, OK, BaseNode, Status
from csi2pc_ros.parameters import Settings
from csi2pc_ros.simulated_room import VISITOR
from csi2pc_ros.spinning import run

RATE_HZ = 100
RECEIVERS = 3
WARM_UP_S = 4  # until the window is full


class EchoSettings(Settings):
    points: int = 0


class Echo(BaseNode[EchoSettings]):
    def __init__(self) -> None:
        super().__init__("echo", EchoSettings)
        self._rate_limiter = RateLimiter(10)
        rows = np.zeros((self.settings.points, 4), np.float32)
        self._cloud = convert.cloud_message(convert.header(0, "lidar"), rows)
        self._points = self.create_publisher(PointCloud2, "csi2pc/points", CLOUD_DEPTH)
        self.subscribe(Csi, "csi", self._hear, CSI_DEPTH)

    def _hear(self, message: Csi, _info: MessageInfo) -> None:
        if message.header.frame_id == "csi" and self._rate_limiter.due(stamp_ns(message)):
            self._cloud.header = message.header
            self._points.publish(self._cloud)

    def status(self) -> Status:
        return Status(OK, "echoing")


def measure(name: str, graph: Graph, receivers: int, seconds: float) -> None:
    """A packet's stamp is the time at which it is published, so a cloud's stamp says when its wait began."""
    walk = simulate(Scenario(subject=VISITOR, seconds=30, receivers=receivers))
    messages = cycle([convert.csi_message(packet) for packet in walk.packets()])
    waits_ms: list[float] = []

    def note_wait(cloud: PointCloud2) -> None:
        if cloud.width:  # an empty one answers no packet
            waits_ms.append((time.time_ns() - stamp_ns(cloud)) / 1e6)

    graph.node.create_subscription(PointCloud2, "csi2pc/points", note_wait, 100)
    csi = graph.publisher(Csi, "csi")

    def publish() -> None:
        for message in islice(messages, receivers):
            message.header = convert.header(time.time_ns(), message.header.frame_id)
            csi.publish(message)

    graph.node.create_timer(1 / RATE_HZ, publish)
    graph.spin(WARM_UP_S)
    waits_ms.clear()
    graph.spin(seconds)
    median, p99 = np.percentile(waits_ms, (50, 99))
    print(f"{name}: median {median:.2f} ms, 99th percentile {p99:.2f} ms, over {len(waits_ms)} clouds", flush=True)


def train_model(folder: Path) -> Path:
    from csi2pc_model.training.train import train  # the echo's process does not need torch

    scenarios = default_scenarios((1, 2, 3), actions=("walk", "walk"), seconds=20, receivers=RECEIVERS)
    train([simulate(scenario) for scenario in scenarios], folder, minutes=1)
    return folder


def main(model: Path | None = None, seconds: float = 60) -> None:
    with TemporaryDirectory() as folder, Graph() as graph:
        model = model or train_model(Path(folder, "model"))
        card = read_card(model)
        graph.start("model", model=model, publish_unfamiliar=True)
        measure(f"model node, {len(card.streams)} receivers", graph, len(card.streams), seconds)
    with Graph() as graph:
        points = card.network.points
        graph.run(sys.executable, __file__, "--ros-args", "-r", f"__ns:={graph.namespace}", "-p", f"points:={points}")
        measure("bare echo", graph, len(card.streams), seconds)


if __name__ == "__main__":
    if "--ros-args" in sys.argv:
        run(Echo, EchoSettings)
    else:
        typer.run(main)
