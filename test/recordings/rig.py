"""A radio at 100 Hz and a LiDAR at 10 Hz, whose every packet and scan can be told from the others."""

import numpy as np

from csi2pc_model.csi.packet import Packet
from csi2pc_model.dataset.pairs import load_pairs
from csi2pc_model.recordings.read import find_recordings
from csi2pc_model.truth.scan import Scan

MS = 1_000_000
START = 1_700_000_000_000 * MS
BOOT = 4_280_000 * MS - START  # as a LiDAR's clock: 4,280 s after it was switched on
PTP = 37_000 * MS


def packet(ms, **fields):
    values = np.random.default_rng(ms).normal(size=(2, 1, 16)).astype(np.float32).view(np.complex64)
    return Packet(values, np.arange(1, 9, dtype=np.int16), START + ms * MS)._replace(**fields)


def scan(ms, clock=0):
    return Scan(START + ms * MS + clock, np.float32([[1, 2, ms], [2, 1, 0]]) / np.float32([1, 1, 1000]))


def events(end_ms, clock=0, silent=()):
    """(arrival in ms, packet or scan), in order of arrival. Each scan falls 3 ms after a packet."""
    packets = [(ms, packet(ms)) for ms in range(0, end_ms, 10) if ms not in silent]
    return sorted(packets + [(ms, scan(ms, clock)) for ms in range(53, end_ms, 100)], key=lambda event: event[0])


def training_pairs(bag, *options):
    """What training gets from a bag: each scan, with its window."""
    (pairs,) = load_pairs(find_recordings([bag], *options))
    windows = [[trace.values.tobytes() for trace in pairs.window(int(end), 0.5)] for end in pairs.ends]
    return [(pairs.scan(index).tobytes(), window) for index, window in enumerate(windows)]
