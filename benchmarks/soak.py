"""Run the driver and model nodes at 1,000 packets a second through faults, and watch their memory and output.

    ./run python benchmarks/soak.py [--minutes 30] [--every 20]

It first trains the default model for a simulated ESP32. The nodes take their time from /clock, so that it can jump.
It exits non-zero if the output is slow to resume after a fault, a node stops, or memory grows.
"""

import sys
import tempfile
import time
from collections import defaultdict
from itertools import cycle
from pathlib import Path

import numpy as np
import psutil
import typer
from esp32_radio import Esp32Radio
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import PointCloud2

from csi2pc_model.recordings.messages import stamp_ns
from csi2pc_model.reporting import progress
from csi2pc_model.simulation.scenario import default_scenarios
from csi2pc_model.simulation.simulate import simulate
from csi2pc_model.training.train import train
from csi2pc_msgs.msg import Tracks
from csi2pc_ros import convert
from csi2pc_ros.graph import Graph

RATE_HZ = 1000
CLOCK_S = 0.01
DROPOUT_S = 4
HOUR_NS = 3600 * 10**9
SLOWEST_RESUME_S = 5
MOST_GROWTH_MB = 10
PARTS = 6  # of the run, each with its own peak of memory


class Soak:
    def __init__(self, graph: Graph, model: Path) -> None:
        self.graph, self.radio = graph, Esp32Radio(RATE_HZ, seconds=20)
        self.clouds = 0
        self.clouds_with_people = 0
        self.newest_ns = 0  # the last cloud's stamp
        self.shift_ns = 0  # of /clock from the wall clock
        graph.node.create_subscription(PointCloud2, "csi2pc/points", self._hear, 100)
        graph.node.create_subscription(Tracks, "csi2pc/tracks", self._hear_tracks, 100)
        self._clock = graph.node.create_publisher(Clock, "/clock", 1)
        graph.node.create_timer(CLOCK_S, self._tick)
        self.nodes = {
            "model": graph.start("model", model=model, use_sim_time=True),
            "driver": graph.start("csi_driver", source=self.radio.source, use_sim_time=True),
        }
        self.radio.boot()
        self._sending = graph.node.create_timer(1 / RATE_HZ, self.radio.send)
        graph.wait(lambda: self.clouds)

    def now_ns(self) -> int:
        return time.time_ns() + self.shift_ns

    def _tick(self) -> None:
        self._clock.publish(Clock(clock=convert.header(self.now_ns(), "").stamp))

    def _hear(self, cloud: PointCloud2) -> None:
        if cloud.width:  # an empty one says that the output has stopped
            self.clouds += 1
            self.newest_ns = stamp_ns(cloud)

    def _hear_tracks(self, message: Tracks) -> None:
        if message.tracks:
            self.clouds_with_people += 1

    def dropout(self) -> None:
        self._sending.cancel()
        self.graph.spin(DROPOUT_S)
        self.radio.resume()
        self._sending.reset()

    def restart(self) -> None:
        self.radio.boot()

    def jump_back(self) -> None:
        self.shift_ns -= HOUR_NS

    def jump_forward(self) -> None:
        self.shift_ns += HOUR_NS

    def resume_s(self) -> float:
        """How long it takes for a cloud to come whose stamp is after this moment, on the present clock."""
        since_ns = self.now_ns()
        self.graph.wait(lambda: since_ns < self.newest_ns <= self.now_ns())
        return (self.now_ns() - since_ns) / 1e9


def main(minutes: float = 30, every: float = 20) -> None:
    resumes, memory = defaultdict(list), defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, Graph() as graph:
        scenarios = default_scenarios((1, 2, 3), actions=("walk", "walk"), radio="esp32")
        train([simulate(scenario) for scenario in scenarios], Path(folder, "model"))
        soak = Soak(graph, Path(folder, "model"))
        faults = cycle([soak.dropout, soak.restart, soak.jump_back, soak.jump_forward])
        sent_before = soak.radio.sent  # while the model was loading
        started, rounds = time.monotonic(), round(minutes * 60 / every)
        for number in progress(range(1, rounds + 1), "Soaking", rounds):
            fault = next(faults)
            fault()
            resumes[fault.__name__.replace("_", " ")].append(soak.resume_s())
            graph.spin(started + number * every - time.monotonic())
            for name, node in soak.nodes.items():
                used = psutil.Process(node.pid).memory_info()
                memory[name].append((used.rss - used.shared) / 1e6)  # shared pages come and go, and would hide a leak
        stopped = [name for name, node in soak.nodes.items() if node.poll() is not None]
    sent = soak.radio.sent - sent_before
    print(f"{minutes:g} minutes, {sent} packets, {soak.clouds} clouds, {soak.clouds_with_people} with people")
    failures = [f"the {name} stopped" for name in stopped]
    for name, waits in resumes.items():
        print(f"{name}: output resumed {len(waits)} times, in {np.median(waits):.2f} s, at worst {max(waits):.2f} s")
        if max(waits) > SLOWEST_RESUME_S:
            failures.append(f"the output was slow to resume after a {name}")
    parts = min(PARTS, rounds)
    for name, sizes in memory.items():
        peaks = [part.max() for part in np.array_split(sizes, parts)]
        print(f"{name}: its own memory peaks, in each {minutes / parts:g} minutes, at {np.round(peaks, 1)} MB")
        if peaks[-1] > peaks[0] + MOST_GROWTH_MB:
            failures.append(f"the {name}'s memory grew")
    if failures:
        sys.exit("; ".join(failures))


if __name__ == "__main__":
    typer.run(main)
