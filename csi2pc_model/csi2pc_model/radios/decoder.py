"""The one path from bytes to packets, for files and live sources alike."""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np

from csi2pc_model.radios.clock import DeviceClock
from csi2pc_model.radios.columns import Batch, Reader
from csi2pc_model.radios.formats import atheros, esp32_lines, pcap
from csi2pc_model.radios.formats.esp32 import Esp32
from csi2pc_model.radios.formats.feitcsi import FeitCsi
from csi2pc_model.radios.formats.intel5300 import Intel5300
from csi2pc_model.radios.formats.nexmon import Nexmon
from csi2pc_model.radios.formats.picoscenes import PicoScenes
from csi2pc_model.radios.options import Options
from csi2pc_model.radios.packet import Packet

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

    def feed(self, chunk: bytes, *, resting: bool = False, ended: bool = False) -> list[Packet]:
        """`resting` releases what was held back in case more of it came; `ended` also counts what is left as cut."""
        if not self.reader:
            self.unrecognised += chunk
            if not (found := recognise(self.unrecognised, self.options.format)):
                return []
            chunk, self.unrecognised = self.unrecognised, b""
            self.format, self.reader = found.name, found.reader(self.options, self.skipped)
        batches = list(self.reader.read(chunk, resting or ended, ended))
        packets = self.packets(batches) if batches else []
        if wanted := self.options.transmitter.lower():
            if len(self.others) < MOST_NAMED:
                self.others.update(packet.transmitter or "an unnamed one" for packet in packets)
            packets = [packet for packet in packets if packet.transmitter == wanted]
        self.count += len(packets)
        return packets

    def packets(self, batches: list[Batch]) -> list[Packet]:
        """Packets are made with no Python code for each, which would cost more than decoding them."""
        batches.sort(key=lambda batch: batch.order[0])
        first = batches[0]
        places = np.argsort(np.concatenate([batch.order for batch in batches])).tolist() if batches[1:] else []

        def column(part: Callable[[Batch], Iterable[Any]]) -> Iterable[Any]:
            return map(list(chain.from_iterable(map(part, batches))).__getitem__, places) if places else part(first)

        self.clock = self.clock or DeviceClock(int(first.times_ns[0]), first.wall_ns)
        stamps, device_times = self.clock.read(list(column(lambda batch: batch.times_ns.tolist())))
        fields = zip(
            column(lambda batch: batch.values),
            column(lambda batch: repeat(batch.tones, len(batch.order))),
            stamps,
            column(lambda batch: batch.transmitters),
            column(lambda batch: repeat(batch.centre_hz, len(batch.order))),
            column(lambda batch: repeat(batch.bandwidth_hz, len(batch.order))),
            column(lambda batch: batch.rssi_dbm.astype(float).tolist()),
            device_times if first.by_device else repeat(0),
            *map(repeat, map(Packet._field_defaults.get, Packet._fields[8:])),
            strict=False,
        )
        return list(map(tuple.__new__, repeat(Packet), fields))

    @property
    def hopeless(self) -> bool:
        return len(self.unrecognised) >= SEARCH_BYTES

    def why_no_packets(self) -> str:
        if not self.reader:
            return f"is not in the {self.options.format} format" if self.options.format else NOT_CSI
        if self.others:
            return (
                f"has no packets from {self.options.transmitter}; heard {', '.join(sorted(self.others)[:MOST_NAMED])}"
            )
        reasons = "; ".join(f"{count} x {reason}" for reason, count in self.skipped.most_common(3)) or "no records"
        other = "" if self.options.format else ". If it is in another format, --format settles it"
        return f"looks like {self.format} but holds no CSI that can be read ({reasons}){other}"
