"""The Python calls for arrays: a capture as arrays, and a recording from arrays and truth."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from csi2pc_model.errors import InputError
from csi2pc_model.recordings.arrays import CsiArrays, checked, from_packets, to_packets
from csi2pc_model.recordings.read import read_csi
from csi2pc_model.recordings.recording import Labels, MemoryRecording
from csi2pc_model.truth.clouds import MAX_CLOUD_POINTS, real_returns
from csi2pc_model.truth.positions import checked_places
from csi2pc_model.truth.scan import Observation, Positions, Scan


def read_arrays(path: str | os.PathLike[str], **options: Any) -> list[CsiArrays]:
    """Whatever `read_csi` takes, as arrays: one set for each stream, the busiest first."""
    packets = read_csi(path, **options)
    try:
        return from_packets(packets)
    except InputError:
        raise
    except ValueError as error:
        raise InputError(path, str(error)) from error


def write_recording(
    path: str | os.PathLike[str],
    csi: CsiArrays | Sequence[CsiArrays],
    *,
    truth_stamps_ns: ArrayLike = (),
    positions: Sequence[ArrayLike] | None = None,
    scans: Sequence[ArrayLike] | None = None,
    frame_id: str = "room",
    room: str = "",
    subject: str = "",
    action: str = "",
) -> None:
    """Write a new bag that every command takes. `csi` holds one set of arrays for each receiver.

    For each of `truth_stamps_ns`, on the CSI's clock, give either the people's `positions`, as rows of x, y or of
    x, y, z with no rows for nobody, or a 3D scan as rows of x, y, z. Both are in metres.
    """
    from csi2pc_model.recordings.bag_writer import write_bag  # slow to import, and `read_arrays` does not need it

    try:
        streams = [checked(arrays) for arrays in ([csi] if isinstance(csi, CsiArrays) else csi)]
        observations = list(_observations(np.asarray(truth_stamps_ns), positions, scans))
    except ValueError as error:
        raise InputError(path, str(error)) from error
    recording = MemoryRecording(
        str(path),
        partial(to_packets, streams),
        observations.copy,
        frame_id=frame_id,
        labels=Labels(room, subject, action),
    )
    write_bag(recording, Path(path))


def _observations(
    stamps: np.ndarray, positions: Sequence[ArrayLike] | None, scans: Sequence[ArrayLike] | None
) -> Iterator[Observation]:
    if positions is not None and scans is not None:
        raise ValueError("give positions or scans, and not both")
    moments = positions if scans is None else scans
    if moments is None:
        moments = []
    if stamps.shape != (len(moments),) or (len(moments) and stamps.dtype.kind not in "iu"):
        raise ValueError(f"truth_stamps_ns must be whole nanoseconds, one for each of the {len(moments)} moments")
    for index in np.argsort(stamps, kind="stable"):
        rows = np.array(moments[index], np.float64, ndmin=2)
        if not rows.size:
            rows = np.empty((0, 3))
        if scans is None and rows.shape[1:] == (2,):
            rows = np.column_stack([rows, np.full(len(rows), np.nan)])
        if rows.shape[1:] != (3,) or len(rows) > MAX_CLOUD_POINTS:
            raise ValueError(f"moment {index} of the truth has the shape {rows.shape}, and not rows of x, y, z")
        stamp_ns = int(stamps[index])
        yield Positions(stamp_ns, checked_places(rows)) if scans is None else Scan(stamp_ns, real_returns(rows))
