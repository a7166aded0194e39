"""Count what the driver node loses between a radio and a subscriber, and time the filling of a large cloud.

./run python benchmarks/relay.py [--rate 2000] [--seconds 20]
"""

import time
from contextlib import suppress

import numpy as np
import psutil
import typer
from esp32_radio import Esp32Radio
from rclpy.serialization import serialize_message

from csi2pc_msgs.msg import Csi
from csi2pc_ros import convert
from csi2pc_ros.graph import Graph


def main(rate: float = 2000, seconds: float = 20) -> None:
    radio = Esp32Radio(rate, seconds=2)
    with Graph() as graph:
        received = graph.collect(Csi, "csi")
        driver = graph.start("csi_driver", source=radio.source, wait_for_subscribers=1)
        radio.boot()
        graph.spin(2)
        radio.resume()
        process = psutil.Process(driver.pid)
        process.cpu_percent()
        timer = graph.node.create_timer(0.001, radio.send)
        graph.spin(seconds)
        timer.cancel()
        load = process.cpu_percent() / 100
        with suppress(TimeoutError):
            graph.wait(lambda: len(received) >= radio.sent, 2)
    lost = radio.sent - len(received)
    print(f"{radio.sent} packets at {radio.sent / seconds:.0f} a second: {lost} lost, driver at {load:.0%} of a core")

    points = np.random.default_rng(0).random((1_000_000, 3), np.float32)
    started = time.perf_counter()
    serialize_message(convert.cloud_message(convert.header(0, "lidar"), points))
    print(f"a cloud of 1,000,000 points is filled and serialised in {(time.perf_counter() - started) * 1000:.0f} ms")
    if lost:
        raise typer.Exit(1)


if __name__ == "__main__":
    typer.run(main)
