"""Time the reading of capture files beside csiread and CSIKit, and check that memory stays flat.

Both are in test/requirements.txt. CSIKit fails on several formats with NumPy 2, and is then listed as "cannot read".
Each capture is repeated to a size at which start-up costs vanish. Times are the least CPU time of several runs.
"""

import argparse
import contextlib
import io
import logging
import struct
import tempfile
import time
import tracemalloc
from collections import deque
from collections.abc import Callable
from pathlib import Path

import csiread
import numpy as np
from CSIKit import reader as csikit

from csi2pc_model import read_csi
from csi2pc_model.radios.capture import capture_format
from csi2pc_model.radios.formats import nexmon

CSIKIT_BYTES, CSIKIT_PATIENCE_S = 400_000, 2  # it gets a shorter file where the whole would take it longer
CSIKIT = {
    "atheros": csikit.ATHBeamformReader,
    "esp32": csikit.CSVBeamformReader,
    "feitcsi": csikit.FeitCSIBeamformReader,
    "intel5300": csikit.IWLBeamformReader,
    "nexmon": csikit.NEXBeamformReader,
    "picoscenes": csikit.PicoScenesBeamformReader,
}


def repeat(capture: Path, tool: str, size: int, out: Path) -> Path:
    """Whole records only, since the other readers stop at a cut one."""
    data = capture.read_bytes()
    start = 24 if tool == "nexmon" else 0  # of the first record
    if tool == "esp32":
        start = 0 if data.startswith(b"CSI_DATA") else data.index(b"\n") + 1
        lines = data[start:].splitlines(keepends=True)
        body = b"".join(line for line in lines if line.count(b" ") == lines[0].count(b" "))
    elif tool == "atheros":
        is_big_endian = data[0] == 0xFF  # a byte that says so then comes first
        order = "big" if is_big_endian else "little"
        start = end = 1 if is_big_endian else 0
        while (after := end + 2 + int.from_bytes(data[end : end + 2], order)) <= len(data):
            end = after
        body = data[start:end]
    else:
        body = data[start:]
    out.write_bytes(data[:start] + body * max(1, size // len(body)))
    return out


def csiread_parser(path: Path, tool: str) -> Callable[[], int]:
    """csiread must be told the largest shape, and gets no larger one than it needs."""
    receive, transmit, tones = np.max([packet.values.shape for packet in read_csi(path)], axis=0).tolist()
    name = str(path)
    quiet = {"if_report": False}
    with path.open("rb") as file:
        chanspec, chip_id = struct.unpack("<96xHH", file.read(100))  # of a pcap's first Nexmon datagram
    chip = nexmon.CHIPS.get(chip_id)
    megahertz = {2: 20, 3: 40, 4: 80}.get((chanspec >> 11) & 7)
    parsers = {
        "atheros": lambda: csiread.Atheros(name, receive, transmit, tones=tones, **quiet),
        "esp32": lambda: csiread.ESP32(name, **quiet),
        "intel5300": lambda: csiread.Intel(name, 3, transmit, **quiet),
        "nexmon": lambda: csiread.NexmonPull46(name, chip, megahertz, **quiet),
        "picoscenes": lambda: csiread.Picoscenes(name, {"CSI": (tones + 4, receive, transmit)}, **quiet),
    }

    def read() -> int:
        parser = parsers[tool]()
        parser.read()
        return parser.count

    return read


def csikit_parser(path: Path, tool: str) -> Callable[[], int]:
    return lambda: len(CSIKIT[tool]().read_file(str(path)).frames)


def ours(path: Path) -> int:
    [(count, _)] = deque(enumerate(read_csi(path), 1), maxlen=1)
    return count


def seconds(read: Callable[[], int]) -> float:
    """Infinite for a reader that fails or finds nothing."""
    started = time.process_time()
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            found = read()
    except (Exception, SystemExit):
        return np.inf
    return time.process_time() - started if found else np.inf


def speed_up(path: Path, other: Callable[[], int], runs: int) -> tuple[float, str]:
    own, theirs = np.min([(seconds(lambda: ours(path)), seconds(other)) for _ in range(runs)], axis=0)
    return own, f"{theirs / own:.1f}x" if np.isfinite(theirs) else "cannot read"


def peak_megabytes(path: Path) -> float:
    tracemalloc.start()
    ours(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def row(capture: Path, size: int, folder: Path) -> str:
    tool = capture_format(capture)
    large, small, sample = (
        repeat(capture, tool, part, folder / f"{part}{capture.suffix}") for part in (size, size // 5, CSIKIT_BYTES)
    )
    own, over_csiread = speed_up(large, csiread_parser(large, tool), runs=5)
    if seconds(csikit_parser(sample, tool)) * size / CSIKIT_BYTES < CSIKIT_PATIENCE_S:
        sample = large
    _, over_csikit = speed_up(sample, csikit_parser(sample, tool), runs=2)
    memory = f"{peak_megabytes(small):.1f}, {peak_megabytes(large):.1f}"
    return f"| {tool}/{capture.name} | {ours(large) / own:,.0f} | {over_csiread} | {over_csikit} | {memory} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("captures", nargs="+", type=Path)
    parser.add_argument("--megabytes", type=int, default=15)
    arguments = parser.parse_args()
    logging.disable()  # each repeat takes the clock back, which would get a notice in every run
    print("| Capture | Packets a second | Against csiread | Against CSIKit | Peak MB: a fifth of the file, all of it |")
    print("|---|---|---|---|---|")
    for capture in arguments.captures:
        with tempfile.TemporaryDirectory() as folder:
            print(row(capture, arguments.megabytes * 10**6, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
