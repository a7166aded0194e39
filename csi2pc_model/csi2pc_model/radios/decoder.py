"""The one path from bytes to packets, for files and live sources alike."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import repeat
from typing import NamedTuple

import numpy as np

from csi2pc_model.csi.packet import DEFAULT_RECEIVER, Packet
from csi2pc_model.radios.clock import DeviceClock, Times
from csi2pc_model.radios.columns import Batch, Reader
from csi2pc_model.radios.formats import atheros, esp32_lines, pcap
from csi2pc_model.radios.formats.esp32 import Esp32
from csi2pc_model.radios.formats.feitcsi import FeitCsi
from csi2pc_model.radios.formats.intel5300 import Intel5300
from csi2pc_model.radios.formats.nexmon import Nexmon
from csi2pc_model.radios.formats.picoscenes import PicoScenes
from csi2pc_model.radios.options import ADVICE, Options, advised_option
from csi2pc_model.radios.skipped import tally

SEARCH_BYTES = 1 << 20
QUICK_SEARCH_BYTES = 4096  # enough for nearly every file
MAX_LISTED = 32
NOT_CSI = "is not CSI from the Atheros CSI Tool, an Intel 5300, Nexmon, an ESP32, PicoScenes or FeitCSI"


class Format(NamedTuple):
    name: str
    evidence: Callable[[bytes], int | None]  # how many bytes it takes to see that data is in this format
    reader: type[Reader]


FORMATS = (
    Format("nexmon", pcap.evidence, Nexmon),
    Format("picoscenes", PicoScenes.framing.evidence, PicoScenes),
    Format("esp32", esp32_lines.evidence, Esp32),
    Format("intel5300", Intel5300.framing.evidence, Intel5300),
    Format("atheros", atheros.LittleEndian.framing.evidence, atheros.LittleEndian),
    Format("atheros", atheros.BigEndian.framing.evidence, atheros.BigEndian),
    Format("feitcsi", FeitCsi.framing.evidence, FeitCsi),
)


def recognise(data: bytes, wanted: str) -> Format | None:
    """The format whose evidence ends earliest in `data`. So the answer does not depend on how much has arrived."""
    candidates = [candidate for candidate in FORMATS if wanted in ("", candidate.name)]
    for length in (QUICK_SEARCH_BYTES, SEARCH_BYTES):
        head = data[:length]
        ends = {candidate: end for candidate in candidates if (end := candidate.evidence(head))}
        if ends:
            return min(ends, key=ends.__getitem__)
        if len(data) <= length:
            break
    return None


def packets_of(batch: Batch, stamps: Times, device_times: Times) -> Iterator[Packet]:
    """Built by `zip` and `map` alone, since a Python loop over the packets would cost more than decoding them."""
    fields = zip(
        batch.values,
        repeat(batch.tones),
        stamps.tolist(),
        batch.transmitters.tolist(),
        repeat(batch.centre_hz),
        repeat(batch.bandwidth_hz),
        batch.rssi_dbm.astype(float).tolist(),
        device_times.tolist() if batch.by_device else repeat(0),
        repeat(DEFAULT_RECEIVER),
        repeat(False),  # simulated
    )
    return map(tuple.__new__, repeat(Packet), fields)  # the same as Packet(*each), without a call into Python


class Decoder:
    """Takes a stream in pieces of any size, and gives the same packets however it is cut."""

    def __init__(self, options: Options, skipped: Counter[str]) -> None:
        self.options = options
        self.skipped = skipped
        self.format = ""
        self.count = 0  # of the packets given out
        self.heard: set[str] = set()  # transmitters, to list if the wanted one is not among them
        self.unrecognised = b""  # all that came while the format was unknown
        self.reader: Reader | None = None
        self.clock: DeviceClock | None = None

    def feed(self, chunk: bytes, *, quiet: bool = False, ended: bool = False) -> Iterator[Packet]:
        """The packets that `chunk` completes. `quiet` and `ended` are as in Reader."""
        if not self.reader:
            self.unrecognised += chunk
            found = recognise(self.unrecognised, self.options.format)
            if not found:
                return iter(())
            chunk, self.unrecognised = self.unrecognised, b""
            self.format = found.name
            self.reader = found.reader(self.options, self.skipped)
        batches = list(self.reader.read(chunk, quiet or ended, ended))
        if not batches:
            return iter(())
        packets = self._in_order(batches)
        wanted = self.options.transmitter.lower()
        if not wanted:
            self.count += sum(len(batch.order) for batch in batches)
            return packets
        for batch in batches:
            self.count += int((batch.transmitters == wanted).sum())
            if len(self.heard) < MAX_LISTED:
                self.heard.update(sender or "an unnamed one" for sender in batch.transmitters)
        return (packet for packet in packets if packet.transmitter == wanted)

    def _in_order(self, batches: list[Batch]) -> Iterator[Packet]:
        """Stamp the batches' packets, and put them back in the order in which they came."""
        first = min(batches, key=lambda batch: batch.order[0])
        if not self.clock:
            self.clock = DeviceClock(first.times_ns.item(0), first.wall_ns, first.by_device)
        if len(batches) == 1:
            return packets_of(first, *self.clock.read(first.times_ns))
        sizes = [len(batch.order) for batch in batches]
        arrival_order = np.argsort(np.concatenate([batch.order for batch in batches]))
        recorded = np.concatenate([batch.times_ns for batch in batches])
        times = np.empty((2, len(recorded)), np.int64)  # stamps and device times
        times[:, arrival_order] = self.clock.read(recorded[arrival_order])
        times_by_batch = np.split(times, np.cumsum(sizes[:-1]), axis=1)
        iterators = np.empty(len(batches), object)
        for index, batch in enumerate(batches):
            iterators[index] = packets_of(batch, *times_by_batch[index])
        # List, for each packet in turn, the iterator of its batch, and take that iterator's next packet.
        return map(next, iterators.repeat(sizes)[arrival_order].tolist())

    def why_no_packets(self) -> str:
        """The end of a sentence about the source. It may end with an option's advice."""
        if not self.reader:
            return f"is not in the {self.options.format} format" if self.options.format else NOT_CSI
        if self.heard:
            heard = ", ".join(sorted(self.heard)[:MAX_LISTED])
            return f"has no packets from {self.options.transmitter}; heard {heard}"
        reasons = tally(self.skipped, most=3) or "no records"
        cause = f"looks like {self.format} but holds no CSI that can be read: {reasons}"
        if self.options.format or advised_option(cause):
            return cause
        return f"{cause}. If another tool wrote it, {ADVICE['format']}"
