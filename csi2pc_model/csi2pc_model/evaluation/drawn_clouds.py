"""Keeps the clouds that were scored in a temporary file, since only the scores show which of them the report needs."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from csi2pc_model.dataset.pairs import Pairs
from csi2pc_model.evaluation.frames import Drawing
from csi2pc_model.truth.scan import Points


class DrawnClouds:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._offsets: defaultdict[Pairs, list[tuple[int, int]]] = defaultdict(list)  # of each frame's room and people
        self._last_room: Points | None = None
        self._last_room_offset = 0

    def add(self, pairs: Pairs, drawing: Drawing) -> None:
        """The recording's next frame. Its room is written only if it has changed."""
        if drawing.room is not self._last_room:
            self._last_room, self._last_room_offset = drawing.room, self._write(drawing.room)
        self._offsets[pairs].append((self._last_room_offset, self._write(drawing.people)))

    def room_and_people(self, pairs: Pairs, frame: int) -> tuple[Points, Points]:
        room_offset, people_offset = self._offsets[pairs][frame]
        return self._read(room_offset), self._read(people_offset)

    def _write(self, points: Points) -> int:
        offset = self._file.seek(0, os.SEEK_END)
        np.save(self._file, points)
        return offset

    def _read(self, offset: int) -> Points:
        self._file.seek(offset)
        return np.load(self._file)


@contextmanager
def keeping_clouds() -> Iterator[DrawnClouds]:
    with TemporaryFile() as file:
        yield DrawnClouds(file)
