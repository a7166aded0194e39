"""A trained model, ready to turn packets into clouds."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from csi2pc_model.choices import Precision
from csi2pc_model.csi.packet import Packet
from csi2pc_model.dataset.pairs import READ_AT_ONCE_NS, Pairs
from csi2pc_model.errors import InputError
from csi2pc_model.model.card import CARD_FILE
from csi2pc_model.model.folder import ModelFolder, read_folder
from csi2pc_model.model.stream import Estimate, EstimateStream
from csi2pc_model.presets.preset import UntaughtPreset
from csi2pc_model.presets.registry import source_files
from csi2pc_model.recordings.recording import Recording
from csi2pc_model.runtime.fastest import make_runner
from csi2pc_model.runtime.runner import NO_NETWORK, as_batch
from csi2pc_model.truth.scan import Points


class Model:
    """It keeps no state of its own, so any number of streams may share it."""

    def __init__(self, stored: ModelFolder, precision: Precision = "auto") -> None:
        self.folder, self.card, self.preset, self.sites = stored.path, stored.card, stored.preset, stored.sites
        self.rooms = [site.room for site in self.sites]
        self.untaught = isinstance(self.preset, UntaughtPreset)
        self.runner = NO_NETWORK
        if not self.untaught:
            depends_on = [stored.path / CARD_FILE, *source_files(stored.preset)]
            self.runner = make_runner(stored.untrained_network, stored.weights, stored.probe, precision, depends_on)

    def refuse_moved_radios(self, recordings: Iterable[Recording]) -> None:
        """A model that goes by the radios' places would draw a wrong path, and could not tell from the CSI."""
        if not isinstance(self.preset, UntaughtPreset):
            return
        receivers = [stream.receiver for stream in self.card.streams]
        for recording in recordings:
            if moved := self.preset.moved_radio(recording.placement(receivers, self.card.frame_id)):
                raise InputError(recording.path or recording.name, f"{moved}; make a model for these places")

    def stream(self) -> EstimateStream:
        """A new run of the model, which remembers the packets that it is given."""
        return EstimateStream(self.card, self.sites, partial(self.preset.predictor, self.runner, self.sites))

    def predict(self, packets: Sequence[Packet]) -> Points:
        """The cloud, N x 3 in metres, for the newest moment in `packets`."""
        return self.estimate(packets).points

    def estimate(self, packets: Sequence[Packet]) -> Estimate:
        """What a new stream gives for these packets."""
        stream = self.stream()
        estimate = stream.push(packets)
        if estimate is None:
            raise stream.sorter.mismatch()
        return estimate

    def estimates(self, pairs: Pairs, ends_ns: Iterable[int]) -> Iterator[Estimate]:
        """One stream's estimates through a recording, at ascending stamps of its first receiver's packets."""
        stream, estimate = self.stream(), None
        read_ns = min(int(stamps[0]) for stamps in pairs.stamps) - 1
        for end_ns in ends_ns:
            if math.isfinite(self.preset.memory_s):
                read_ns = max(read_ns, end_ns - READ_AT_ONCE_NS)
            while read_ns < end_ns:
                until_ns = min(end_ns, read_ns + READ_AT_ONCE_NS)
                stream.add(pairs.window(until_ns, (until_ns - read_ns) / 1e9))
                read_ns = until_ns
            estimate = stream.estimate() or estimate
            assert estimate, "a stamp of the first receiver always has an estimate"
            yield estimate

    def network_inputs(self, packets: Sequence[Packet]) -> dict[str, NDArray[Any]]:
        """What the exported graph takes for the newest moment in `packets`, by name, as a batch of one."""
        stream = self.stream()
        if stream.push(packets) is None:
            raise stream.sorter.mismatch()
        return dict(zip(self.preset.input_names, as_batch(stream.predictor.inputs()), strict=True))


def load(path: Path | str, precision: Precision = "auto") -> Model:
    """Open a model folder. `auto` is the fastest path that stays within 1 cm of `float32`."""
    return Model(read_folder(Path(path)), precision)
