"""A trained model, ready to turn packets into clouds."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from csi2pc_model.choices import Precision
from csi2pc_model.csi import streams
from csi2pc_model.csi.packet import Packet
from csi2pc_model.dataset.window import Window
from csi2pc_model.model.card import CARD_FILE
from csi2pc_model.model.folder import ModelFolder, read_folder
from csi2pc_model.presets.registry import source_files
from csi2pc_model.runtime.fastest import make_runner
from csi2pc_model.runtime.runner import Array
from csi2pc_model.truth.scan import Points


class Estimate(NamedTuple):
    points: Points
    moving: Array  # for each point, how likely it is to be no part of the fixed room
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

    def __init__(self, stored: ModelFolder, precision: Precision = "auto") -> None:
        self.folder, self.card, self.preset, self.sites = stored.path, stored.card, stored.preset, stored.sites
        self.rooms = [site.room for site in self.sites]
        depends_on = [stored.path / CARD_FILE, *source_files(stored.preset)]
        self.runner = make_runner(stored.untrained_network, stored.weights, stored.probe, precision, depends_on)

    def predict(self, packets: Sequence[Packet]) -> Points:
        """The cloud, N x 3 in metres, for the newest moment in `packets`."""
        return self.estimate(packets).points

    def estimate(self, packets: Sequence[Packet]) -> Estimate:
        return self.estimate_window(self._newest(packets))

    def network_input(self, packets: Sequence[Packet]) -> Array:
        """What the network, or its exported graph, takes for the newest moment in `packets`: a batch of one."""
        return np.asarray(self.preset.features(Window(self._newest(packets), self.sites)), np.float32)[None]

    def estimate_window(self, traces: Sequence[streams.Trace]) -> Estimate:
        window = Window(traces, self.sites)
        output = self.runner(self.preset.features(window))
        moving, people = self.preset.people(output, window.site)
        novelty = window.novelty(self.card.network.window_s)
        frame_id = self.card.other_frames.get(window.site_number, self.card.frame_id)
        return Estimate(np.ascontiguousarray(output[:, :3]), moving, people, novelty, window.end_ns, frame_id)

    def _newest(self, packets: Sequence[Packet]) -> list[streams.Trace]:
        return streams.window(packets, self.card.streams, self.card.network.window_s)


def load(path: Path | str, precision: Precision = "auto") -> Model:
    """Open a model folder. `auto` is the fastest path that stays within 1 cm of `float32`."""
    return Model(read_folder(Path(path)), precision)
