"""Measure the load of `csi2pc record` on a rig of simulated ESP32s, and count what it loses.

    ./run python benchmarks/four_radios.py [--radios 4] [--rate 100] [--seconds 20]

The load is processor time from the radios' first packets on, so it leaves out the start-up.
"""

import json
import tempfile
import time
from pathlib import Path
from signal import SIGINT

import psutil
import typer
from esp32_radio import Esp32Radio

from csi2pc_model import read_csi


def main(radios: int = 4, rate: float = 100, seconds: float = 20) -> None:
    senders = [Esp32Radio(rate, seconds=2) for _ in range(radios)]
    with tempfile.TemporaryDirectory() as folder:
        rig, takes = Path(folder, "rig.yaml"), Path(folder, "takes")
        receivers = {f"radio{number}": {"source": sender.source} for number, sender in enumerate(senders)}
        rig.write_text(json.dumps({"receivers": receivers}))
        process = psutil.Popen(["csi2pc", "record", str(rig), "--out", str(takes)])
        try:
            for sender in senders:
                sender.boot()
            process.cpu_percent()
            end = time.monotonic() + seconds
            while time.monotonic() < end:
                for sender in senders:
                    sender.send()
                time.sleep(0.001)
            load = process.cpu_percent() / 100
            time.sleep(1)  # for the packets that are on their way
        finally:
            process.send_signal(SIGINT)
            process.wait()
        (take,) = takes.iterdir()
        kept = sum(1 for _ in read_csi(take))
    print(f"{kept} of {sum(sender.sent for sender in senders)} packets kept, at {load:.0%} of a core")


if __name__ == "__main__":
    typer.run(main)
