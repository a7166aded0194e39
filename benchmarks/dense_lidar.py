"""Measure the processor time of finding the people in the scans of a 128 x 1,024 LiDAR at 10 Hz.

    ./run python benchmarks/dense_lidar.py [--seconds 30]

The scans are synthetic: a bare room with 1 cm of noise, in which a cylinder of a person's size walks in a ring.
They are taken live at that rate, as the comparison node takes them, and from a bag, as `train` first reads them.
"""

import os
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import typer

from csi2pc_model import CsiArrays, write_recording
from csi2pc_model.dataset.pairs import load_pairs
from csi2pc_model.recordings.read import find_recordings
from csi2pc_model.truth.live_truth import LiveTruth
from csi2pc_model.truth.scan import Points, Scan

BEAMS, COLUMNS, RATE_HZ = 128, 1024, 10
HALF_ROOM_M = np.array([4.0, 3.0, 1.3])  # the sensor is in the middle
NOISE_M = 0.01
RING_M, SCANS_A_LAP = 1.8, 100
BODY_RADIUS_M, HEAD_Z_M = 0.2, 0.45


def lap_of_scans() -> list[Points]:
    azimuth, elevation = np.meshgrid(np.linspace(0.001, 2 * np.pi, COLUMNS), np.radians(np.linspace(-45, 45, BEAMS)))
    azimuth, level, rise = azimuth.ravel(), np.cos(elevation).ravel(), np.sin(elevation).ravel()
    directions = np.column_stack([level * np.cos(azimuth), level * np.sin(azimuth), rise])
    to_room = (HALF_ROOM_M / abs(directions)).min(axis=1)
    rng, scans = np.random.default_rng(0), []
    for bearing in np.linspace(0, 2 * np.pi, SCANS_A_LAP, endpoint=False):
        along, aside = RING_M * np.cos(azimuth - bearing), RING_M * np.sin(azimuth - bearing)
        to_body = (along - np.sqrt((BODY_RADIUS_M**2 - aside**2).clip(0))) / level
        hit = (along > 0) & (abs(aside) < BODY_RADIUS_M) & (to_body * rise < HEAD_Z_M) & (to_body < to_room)
        ranges = np.where(hit, to_body, to_room) + rng.normal(0, NOISE_M, len(hit))
        scans.append((directions * ranges[:, None]).astype(np.float32))
    return scans


def processor_s() -> float:
    """Of this process and of its workers."""
    return sum(os.times()[:4])


def show(name: str, used_s: float, head_counts: list[int]) -> None:
    each_s = used_s / len(head_counts)
    found = f"one person in {head_counts.count(1)} of {len(head_counts)} scans"
    print(f"{name}: {1e3 * each_s:.0f} ms a scan, or {each_s * RATE_HZ:.0%} of a core; {found}", flush=True)


def take_live(scans: list[Scan]) -> None:
    live, head_counts, delays_s = LiveTruth(), [], []
    used_before_s, started = processor_s(), time.monotonic()
    for number, scan in enumerate(scans):
        arrival = started + number / RATE_HZ
        time.sleep(max(arrival - time.monotonic(), 0))
        moment = live.push(scan)
        delays_s.append(time.monotonic() - arrival)
        head_counts.append(len(moment.people) if moment else 0)
    show("live", processor_s() - used_before_s, head_counts)
    print(f"live: from a scan to its people, {1e3 * np.median(delays_s):.0f} ms, and {1e3 * max(delays_s):.0f} at most")


def main(seconds: int = 30) -> None:
    scans = list(islice(cycle(lap_of_scans()), seconds * RATE_HZ))
    stamps = time.time_ns() + np.arange(len(scans)) * 10**9 // RATE_HZ

    take_live([Scan(int(stamp), points) for stamp, points in zip(stamps, scans, strict=True)])

    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = folder
        csi = CsiArrays(np.ones((len(stamps), 1, 1, 52), np.complex64), stamps, np.arange(52, dtype=np.int16))
        write_recording(Path(folder, "bag"), csi, truth_stamps_ns=stamps, scans=scans)
        started = processor_s()
        (pairs,) = load_pairs(find_recordings([Path(folder, "bag")]))
        show("from a bag", processor_s() - started, [len(pairs.places(index)) for index in range(len(pairs))])


if __name__ == "__main__":
    typer.run(main)
