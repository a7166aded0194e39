"""A trained model, ready to turn packets into clouds."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.choices import Precision
from csi2pc_model.csi import streams
from csi2pc_model.csi.packet import Packet
from csi2pc_model.model.features import extract
from csi2pc_model.model.folder import build_network, read_folder
from csi2pc_model.presets.fast.settings import FastSettings
from csi2pc_model.runtime.runner import make_runner
from csi2pc_model.truth.scan import Points

if TYPE_CHECKING:
    from csi2pc_model.truth.background import Background


class Estimate(NamedTuple):
    points: Points
    moving: NDArray[np.float32]  # for each point, how likely it is to be no part of the fixed room
    people: Points  # the centre of each person
    novelty: float
    stamp_ns: int
    frame_id: str  # that of the site's training scans

    @property
    def familiar(self) -> bool:
        """False where the CSI is unlike what the model was trained on, so that the cloud cannot be trusted."""
        return self.novelty <= 1


class Model:
    """Keeps no state between calls."""

    def __init__(self, folder: Path, precision: Precision) -> None:
        self.folder = folder
        self.card, self.sites, self.probe, self.weights = read_folder(folder)
        self.rooms = [site.room for site in self.sites]
        self.runner = make_runner(partial(build_network, self.card), self.weights, self.probe, precision)

    def predict(self, packets: Sequence[Packet]) -> Points:
        """The cloud, N x 3 in metres, for the newest moment in `packets`."""
        return self.estimate(packets).points

    def estimate(self, packets: Sequence[Packet]) -> Estimate:
        return self.estimate_window(streams.window(packets, self.card.streams, self.card.network.window_s))

    def estimate_window(self, window: Sequence[streams.Trace]) -> Estimate:
        settings = self.card.network
        features, site, novelty = extract(window, self.sites, settings)
        output = self.runner(features)
        points = np.ascontiguousarray(output[:, :3])
        if isinstance(settings, FastSettings):
            moving = output[:, 3]
            bodies = output[-settings.people * settings.body_points :].reshape(settings.people, -1, 4)
            people = np.sort(bodies[bodies[:, 0, 3] > 0, :, :3], axis=1)[:, settings.body_points // 2]
        else:
            moving, people = self._off_the_room(points, site)
        frame_id = self.card.other_frames.get(site, self.card.frame_id)
        return Estimate(points, moving, people, novelty, int(window[0].stamps[-1]), frame_id)

    @cached_property
    def _surfaces(self) -> list["Background"]:
        from csi2pc_model.truth.background import Background

        return [Background(room) for room in self.rooms]

    def _off_the_room(self, points: Points, site: int) -> tuple[NDArray[np.float32], Points]:
        """The paper's network says nothing of people, so they are told from the room as LiDAR's are."""
        from csi2pc_model.truth.background import find_people

        moving = self._surfaces[site].moving(points) if self.sites else np.zeros(len(points), bool)
        return moving.astype(np.float32), find_people(points[moving])


def load(path: Path | str, precision: Precision = "auto") -> Model:
    """Open a model folder. `auto` is the fastest path that stays within 1 cm of `float32`."""
    return Model(Path(path), precision)
