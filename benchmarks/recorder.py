"""Count what the recorder loses from a 128 x 1,024 LiDAR at 10 Hz, and measure its load and its bag.

    ./run python benchmarks/recorder.py [--rate 100] [--seconds 30]

It needs a full ROS 2. The clouds are synthetic, of a bare room with 1 cm of noise, in Ouster's 48 bytes a point.
"""

import tempfile
import time
from array import array
from itertools import cycle
from pathlib import Path

import numpy as np
import psutil
import typer
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import PointCloud2

from csi2pc_model.recordings.read import find_recordings
from csi2pc_msgs.msg import Csi
from csi2pc_ros import convert
from csi2pc_ros.graph import Graph
from csi2pc_ros.simulated_room import visitor

BEAMS, COLUMNS, POINT_BYTES = 128, 1024, 48
HALF_ROOM_M = np.array([4.0, 3.0, 1.3])  # the sensor is in the middle
NOISE_M = 0.01


def room_cloud(rng: np.random.Generator) -> PointCloud2:
    azimuth, elevation = np.meshgrid(np.linspace(0.001, 2 * np.pi, COLUMNS), np.radians(np.linspace(-45, 45, BEAMS)))
    level = np.cos(elevation)
    directions = np.dstack([level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)])
    ranges = (HALF_ROOM_M / abs(directions)).min(axis=2) + rng.normal(0, NOISE_M, (BEAMS, COLUMNS))
    rows = np.zeros((BEAMS, COLUMNS, POINT_BYTES // 4), np.float32)
    rows[..., :3] = directions * ranges[..., None]
    return PointCloud2(
        height=BEAMS,
        width=COLUMNS,
        fields=convert.POINT_FIELDS[:3],
        point_step=POINT_BYTES,
        row_step=POINT_BYTES * COLUMNS,
        data=array("B", rows.tobytes()),
    )


class Sender:
    """Publishes its messages round and round, stamped as they go."""

    def __init__(self, graph: Graph, topic: str, messages: list, rate_hz: float, depth: int) -> None:
        self.sent = 0
        self._topic = topic
        self._messages = cycle(messages)
        self._publisher = graph.publisher(type(messages[0]), topic, depth)
        self.timer = graph.node.create_timer(1 / rate_hz, self._send, autostart=False)

    def _send(self) -> None:
        message = next(self._messages)
        message.header = convert.header(time.time_ns(), self._topic)
        self._publisher.publish(message)
        self.sent += 1


def main(rate: float = 100, seconds: float = 30) -> None:
    rng = np.random.default_rng(0)
    packets: list[Csi] = [convert.csi_message(packet) for packet in visitor(seconds=2).packets()]
    with tempfile.TemporaryDirectory() as folder:
        with Graph() as graph:
            process = psutil.Process(graph.start("recorder", out=folder).pid)
            reports = graph.collect(DiagnosticArray, "/diagnostics")
            csi = Sender(graph, "csi", packets, rate, depth=4000)
            lidar = Sender(graph, "lidar", [room_cloud(rng) for _ in range(7)], rate_hz=10, depth=10)
            process.cpu_percent()
            csi.timer.reset()
            lidar.timer.reset()
            graph.spin(seconds)
            csi.timer.cancel()
            lidar.timer.cancel()
            load = process.cpu_percent() / 100
            memory_mb = process.memory_info().rss / 1e6
            graph.spin(10)  # for what a slow disk has held up
        (take,) = find_recordings([Path(folder)])
        megabytes = sum(Path(file).stat().st_size for file in take.files()) / 1e6
        kept_packets = take.packet_count
        kept_scans = sum(len(scan.points) == BEAMS * COLUMNS for scan in take.scans())
    print(f"{kept_packets} of {csi.sent} packets and {kept_scans} of {lidar.sent} scans kept whole")
    for figure in reports[-1].status[0].values:
        if figure.key.startswith("dropped:"):
            print(figure.key, figure.value)
    print(f"the recorder at {load:.0%} of a core and {memory_mb:.0f} MB; its bag grows {megabytes / seconds:.1f} MB/s")
    if (kept_packets, kept_scans) != (csi.sent, lidar.sent):
        raise typer.Exit(1)


if __name__ == "__main__":
    typer.run(main)
