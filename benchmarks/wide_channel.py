"""Time a frame of the default model at 160 MHz, and measure the memory that training takes there.

    ./run python benchmarks/wide_channel.py [--seconds 60] [--steps 30]

The CSI is made up: a fixed channel, one walker's echo and noise, at 100 packets a second. It is enough for training
to run, not to learn. A frame is `stream.push` of ten new packets, in processor time.
"""

import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import numpy as np
import typer

from csi2pc_model import CsiArrays, load, read_csi, write_recording

ANTENNAS, RATE_HZ, PACKETS_A_FRAME = 2, 100, 10
TONES = np.r_[-1012:-16, 17:1013].astype(np.int16)  # 1,992, as many as 802.11ax has
CENTRE_HZ, BANDWIDTH_HZ, TONE_HZ = 5.25e9, 160e6, 78_125
LIGHT_M_S = 299_792_458
TIMED_FRAMES = 200
# A process starts with its parent's peak, so a small one stands between.
PEAK_KB = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); print(r.getrusage(-1)[2])"


def write_walk(path: Path, seconds: float, seed: int) -> None:
    rng, times = np.random.default_rng(seed), np.arange(0, seconds, 1 / RATE_HZ)
    places = np.column_stack([3 + 2 * np.cos(0.5 * times + seed), 2 + np.sin(0.3 * times)])
    turns_a_metre = (CENTRE_HZ + TONE_HZ * TONES.astype(float)) / LIGHT_M_S

    def echo(lengths_m: np.ndarray) -> np.ndarray:
        return np.exp(-2j * np.pi * lengths_m[..., None] * turns_a_metre)

    fixed = echo(np.random.default_rng(0).uniform(5, 25, (8, ANTENNAS))).sum(axis=0)
    antennas = np.array([[6.0, 0.03 * number] for number in range(ANTENNAS)])
    values = np.empty((len(times), ANTENNAS, 1, len(TONES)), np.complex64)
    for packet, place in zip(values, places, strict=True):
        walker = 0.3 * echo(np.linalg.norm(place) + np.linalg.norm(antennas - place, axis=1))
        noise = rng.normal(0, 0.05, (*fixed.shape, 2)) @ [1, 1j]
        packet[:, 0] = (fixed + walker + noise) * np.exp(2j * np.pi * rng.random())
    stamps = 10**18 + (times * 1e9).astype(np.int64)
    csi = CsiArrays(values, stamps, TONES, centre_hz=CENTRE_HZ, bandwidth_hz=BANDWIDTH_HZ, simulated=True)
    write_recording(path, csi, truth_stamps_ns=stamps[::PACKETS_A_FRAME], positions=list(places[::PACKETS_A_FRAME]))


def frame_times_ms(model: Path, recording: Path) -> list[float]:
    stream, times = load(model).stream(), []
    packets = list(islice(read_csi(recording), TIMED_FRAMES * PACKETS_A_FRAME))
    for start in range(0, len(packets), PACKETS_A_FRAME):
        started = time.process_time()
        stream.push(packets[start : start + PACKETS_A_FRAME])
        times.append(1e3 * (time.process_time() - started))
    return times


def main(seconds: float = 60, steps: int = 30) -> None:
    with tempfile.TemporaryDirectory() as folder:
        data, model, new_walk = Path(folder, "data"), Path(folder, "model"), Path(folder, "new")
        for take in (1, 2):
            write_walk(data / f"walk{take}", seconds, take)
        write_walk(new_walk, TIMED_FRAMES * PACKETS_A_FRAME / RATE_HZ, 3)
        training = ["csi2pc", "train", str(data), "--out", str(model), "--set", f"steps={steps}"]
        peak_kb = int(subprocess.check_output([sys.executable, "-c", PEAK_KB, *training]).split()[-1])
        print(f"training on two takes of {seconds:g} s: {peak_kb / 1024:.0f} MB at its peak")
        times = frame_times_ms(model, new_walk)
        print(f"a frame: {np.median(times):.1f} ms in the median, and {np.mean(times):.1f} ms on average")


if __name__ == "__main__":
    typer.run(main)
