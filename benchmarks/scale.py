"""Time the first reading of large data, and check that time grows linearly while memory does not.

    ./run python benchmarks/scale.py [--frames 7000 70000] [--scans 50 500] [--train] [--folder DIR]

MM-Fi trees are timed beside a plain loop of loadmat and fromfile, which finds no people. Bags hold full-size Ouster
scans. The data is random numbers in those layouts. It is written first, so it may still be in the page cache.
Every measurement runs in a new process. The default sizes need 9 GB of free disk.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from scipy.io import savemat

from csi2pc_model.recordings.bag_format import CSI_TYPE, typestore
from csi2pc_model.truth.teachers import CLOUD_TYPE

FRAMES_AN_ACTION, POINTS_A_FRAME = 297, 1149
OUSTER_ROWS, OUSTER_COLUMNS, OUSTER_POINT_BYTES, OUSTER_MISSES = 64, 2048, 48, 0.65

START = """
import os, pathlib, sys, time, numpy as np
data = pathlib.Path(sys.argv[1])
def clocks():
    return np.array([time.perf_counter(), sum(os.times()[:4])])  # wall, and processor with the workers'
"""
PLAIN = """
from scipy.io import loadmat
started = clocks()
for file in sorted(data.glob("*/*/*/wifi-csi/*.mat")):
    frame = loadmat(file)
    csi = frame["CSIamp"], frame["CSIphase"]
    points = np.fromfile(file.parents[1] / "lidar" / f"{file.stem}.bin").reshape(-1, 3)
"""
LOAD = """
from csi2pc_model.dataset.pairs import load_pairs
from csi2pc_model.recordings.read import find_recordings
started = clocks()
loaded = load_pairs(find_recordings([data]))
assert sum(map(len, loaded)) == int(sys.argv[2])
"""
EPOCH = f"""{LOAD}
started = clocks()
for pairs in loaded:
    for index, end_ns in enumerate(pairs.ends):
        pairs.window(end_ns, 1), pairs.scan(index)
"""
# A process starts with its parent's peak, so this small one stands between.
PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def write_tree(root: Path, frames: int) -> None:
    """A fixed floor and channel, with noise, and a body that moves: enough for training to run, not to learn."""
    rng = np.random.default_rng(0)
    floor, channel = rng.uniform((1, -2, -1), (5, 2, -1), (POINTS_A_FRAME - 200, 3)), rng.random((2, 3, 114, 1))
    for index in range(frames):
        action, frame = divmod(index, FRAMES_AN_ACTION)
        subject, action = divmod(action, 27)
        folder = root / f"E{subject // 10 + 1:02}/S{subject + 1:02}/A{action + 1:02}"
        if not frame:
            (folder / "wifi-csi").mkdir(parents=True)
            (folder / "lidar").mkdir()
        amplitude, phase = channel + 0.05 * rng.random((2, 3, 114, 10))
        savemat(folder / f"wifi-csi/frame{frame + 1:03}.mat", {"CSIamp": 40 + amplitude, "CSIphase": 3 * phase})
        body = rng.normal((3 + np.cos(index / 20), np.sin(index / 20), 0), (0.1, 0.1, 0.35), (200, 3))
        np.vstack([floor, body]).tofile(folder / f"lidar/frame{frame + 1:03}.bin")


def write_ouster_bag(path: Path, scans: int) -> None:
    """Scans at 10 Hz beside CSI at 100 Hz, as `ros2 bag record` would keep them."""
    rng, store = np.random.default_rng(0), typestore()
    kinds = store.types
    points = rng.uniform(-8, 8, (OUSTER_ROWS * OUSTER_COLUMNS, OUSTER_POINT_BYTES // 4)).astype(np.float32)
    fields = [kinds["sensor_msgs/msg/PointField"](name, 4 * index, 7, 1) for index, name in enumerate("xyz")]
    layout = OUSTER_ROWS, OUSTER_COLUMNS, fields, False, OUSTER_POINT_BYTES, OUSTER_POINT_BYTES * OUSTER_COLUMNS
    points[rng.random(len(points)) < OUSTER_MISSES] = 0
    with Writer(path, version=9, storage_plugin=StoragePlugin.MCAP) as writer:
        csi = writer.add_connection("/csi", CSI_TYPE, typestore=store)
        lidar = writer.add_connection("/ouster/points", CLOUD_TYPE, typestore=store)
        for tick in range(10 * scans):
            time_ns = 10**18 + tick * 10**7
            header = kinds["std_msgs/msg/Header"](kinds["builtin_interfaces/msg/Time"](*divmod(time_ns, 10**9)), "os")
            tones, values = np.arange(114, dtype=np.int16), rng.random(684, np.float32)
            packet = kinds[CSI_TYPE](header, "", 0.0, 0.0, tones, 3, 1, 0.0, 0, values, True)
            writer.write(csi, time_ns, store.serialize_cdr(packet, CSI_TYPE))
            if tick % 10 == 0:
                cloud = kinds[CLOUD_TYPE](header, *layout, np.roll(points, tick, 0).view(np.uint8).ravel(), True)
                writer.write(lidar, time_ns, store.serialize_cdr(cloud, CLOUD_TYPE))


def run(*command: object) -> tuple[list[str], str]:
    """A command's last two words of output, and the peak resident memory of its largest process."""
    output = subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, *map(str, command)], text=True).split()
    return output[-3:-1], f"{int(output[-1]) / 1024:.0f} MB"


def measure(code: str, data: Path, count: int) -> tuple[float, float, str]:
    os.sync()  # or this run would pay for writing out the last one's files
    (wall, processor), memory = run(sys.executable, "-c", f"{START}{code}print(*clocks() - started)", data, count)
    return float(wall), float(processor), memory


def report(data: Path, count: int, unit: str, runs: int, plain: bool) -> None:
    first, baseline = [], []
    for _ in range(runs):
        shutil.rmtree(os.environ["XDG_CACHE_HOME"], ignore_errors=True)
        if plain:
            baseline.append(measure(PLAIN, data, count))
        first.append(measure(LOAD, data, count))
    rows = {"first read": min(first), "from the cache": measure(LOAD, data, count)}
    rows["every 1 s window and scan"] = measure(EPOCH, data, count)
    if plain:
        rows["plain loadmat loop"] = min(baseline)
    print(f"{count:,} {unit}s")
    for name, (wall, processor, memory) in rows.items():
        each = f"{wall / count * 1e6:8.0f} us a {unit} ({processor / count * 1e6:.0f} of processor time)"
        print(f"  {name:26}{wall:8.2f} s{memory:>9}{each}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--frames", type=int, nargs="*", default=[7000, 70_000])
    parser.add_argument("--scans", type=int, nargs="*", default=[50, 500])
    parser.add_argument("--runs", type=int, default=2, help="the quickest counts")
    parser.add_argument("--train", action="store_true", help="also the memory of train and evaluate on each tree")
    parser.add_argument("--folder", type=Path, help="where to put the data for the time of the run")
    options = parser.parse_args()
    jobs = [(write_tree, n, "frame") for n in options.frames] + [(write_ouster_bag, n, "scan") for n in options.scans]
    for write, count, unit in jobs:
        with tempfile.TemporaryDirectory(dir=options.folder) as folder:
            data, model = Path(folder, "data"), Path(folder, "model")
            os.environ["XDG_CACHE_HOME"] = f"{folder}/cache"
            write(data, count)
            report(data, count, unit, options.runs, plain=write is write_tree)
            if options.train and write is write_tree:
                training = ["train", data, "--out", model, "--minutes", 0.5]
                for command in (training, ["evaluate", model, data, "--json", "--every", 20]):
                    started, (_, memory) = time.perf_counter(), run("csi2pc", *command)
                    print(f"  {command[0]:26}{time.perf_counter() - started:8.2f} s{memory:>9}", flush=True)


if __name__ == "__main__":
    main()
