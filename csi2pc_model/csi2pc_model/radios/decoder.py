"""The one path from bytes to packets, for files and live sources alike."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import repeat
from typing import NamedTuple

import numpy as np

from csi2pc_model.csi.packet import Packet
from csi2pc_model.radios.clock import DeviceClock, Times
from csi2pc_model.radios.columns import Batch, Reader
from csi2pc_model.radios.formats import atheros, esp32_lines, pcap
from csi2pc_model.radios.formats.esp32 import Esp32
from csi2pc_model.radios.formats.feitcsi import FeitCsi
from csi2pc_model.radios.formats.intel5300 import Intel5300
from csi2pc_model.radios.formats.nexmon import Nexmon
from csi2pc_model.radios.formats.picoscenes import PicoScenes
from csi2pc_model.radios.options import Options

SEARCH_BYTES = 1 << 20
MOST_NAMED = 32
NOT_CSI = "is not CSI from the Atheros CSI Tool, an Intel 5300, Nexmon, an ESP32, PicoScenes or FeitCSI"


class Format(NamedTuple):
    name: str
    evidence: Callable[[bytes], int | None]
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
    """The format that shows itself first, which does not depend on how much has arrived."""
    for reach in (4096, SEARCH_BYTES):
        head = data[:reach]
        shown = [(size, each) for each in FORMATS if wanted in ("", each.name) and (size := each.evidence(head))]
        if shown or len(data) <= reach:
            break
    return min(shown, key=lambda pair: pair[0])[1] if shown else None


def packets_of(batch: Batch, stamps: Times, device_times: Times) -> Iterator[Packet]:
    fields = zip(
        batch.values,
        repeat(batch.tones),
        stamps.tolist(),
        batch.transmitters.tolist(),
        repeat(batch.centre_hz),
        repeat(batch.bandwidth_hz),
        batch.rssi_dbm.astype(float).tolist(),
        device_times.tolist() if batch.by_device else repeat(0),
        *map(repeat, map(Packet._field_defaults.get, Packet._fields[8:])),
    )
    return map(tuple.__new__, repeat(Packet), fields)


class Decoder:
    """Takes a stream in pieces of any size, and gives the same packets however it is cut."""

    def __init__(self, options: Options, skipped: Counter[str]) -> None:
        self.options = options
        self.skipped = skipped
        self.format = ""
        self.count = 0
        self.others: set[str] = set()  # transmitters that the filter turned away
        self.unrecognised = b""
        self.reader: Reader | None = None
        self.clock: DeviceClock | None = None

    def feed(self, chunk: bytes, *, resting: bool = False, ended: bool = False) -> Iterator[Packet]:
        """`resting` releases what was held back in case more of it came; `ended` also counts what is left as cut."""
        if not self.reader:
            self.unrecognised += chunk
            if not (found := recognise(self.unrecognised, self.options.format)):
                return iter(())
            chunk, self.unrecognised = self.unrecognised, b""
            self.format, self.reader = found.name, found.reader(self.options, self.skipped)
        batches = list(self.reader.read(chunk, resting or ended, ended))
        if not batches:
            return iter(())
        packets = self.packets(batches)
        if not (wanted := self.options.transmitter.lower()):
            self.count += sum(len(batch.order) for batch in batches)
            return packets
        for batch in batches:
            self.count += int((batch.transmitters == wanted).sum())
            if len(self.others) < MOST_NAMED:
                self.others.update(sender or "an unnamed one" for sender in batch.transmitters)
        return (packet for packet in packets if packet.transmitter == wanted)

    def packets(self, batches: list[Batch]) -> Iterator[Packet]:
        """No Python code runs for each packet, since that would cost more than decoding it."""
        first = min(batches, key=lambda batch: batch.order[0])
        self.clock = self.clock or DeviceClock(first.times_ns.item(0), first.wall_ns, first.by_device)
        if len(batches) == 1:
            return packets_of(first, *self.clock.read(first.times_ns))
        sizes = [len(batch.order) for batch in batches]
        places = np.argsort(np.concatenate([batch.order for batch in batches]))
        times = np.empty((2, len(places)), np.int64)
        times[:, places] = self.clock.read(np.concatenate([batch.times_ns for batch in batches])[places])
        parts = np.split(times, np.cumsum(sizes[:-1]), axis=1)
        sources = np.fromiter((packets_of(batch, *part) for batch, part in zip(batches, parts, strict=True)), object)
        return map(next, sources.repeat(sizes)[places].tolist())

    def why_no_packets(self) -> str:
        if not self.reader:
            return f"is not in the {self.options.format} format" if self.options.format else NOT_CSI
        if self.others:
            return (
                f"has no packets from {self.options.transmitter}; heard {', '.join(sorted(self.others)[:MOST_NAMED])}"
            )
        reasons = (
            "; ".join(f"{count} x {reason}" for reason, count in Counter(self.skipped).most_common(3)) or "no records"
        )
        other = "" if self.options.format else ". If it is in another format, --format settles it"
        return f"looks like {self.format} but holds no CSI that can be read ({reasons}){other}"
