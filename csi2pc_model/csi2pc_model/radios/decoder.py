"""The one path from bytes to packets, for files and live sources alike."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from csi2pc_model.csi.packet import Packet
from csi2pc_model.radios.clock import DeviceClock, Times
from csi2pc_model.radios.columns import Batch, Reader
from csi2pc_model.radios.formats import atheros, intel5300, pcap, ruview
from csi2pc_model.radios.formats.esp32 import AMPLITUDES, PHASES
from csi2pc_model.radios.formats.feitcsi import FeitCsi
from csi2pc_model.radios.formats.picoscenes import PicoScenes
from csi2pc_model.radios.formats.udp_capture import BEAMFORMING, OTHER_TRAFFIC, WIFI_FRAME, UdpCapture
from csi2pc_model.radios.options import ADVICE, Options, advised_option
from csi2pc_model.radios.skipped import tally
from csi2pc_model.radios.tables.reader import FRACTIONS, TableReader, firmware_evidence, table_evidence

SEARCH_BYTES = 1 << 20
QUICK_SEARCH_BYTES = 4096  # enough for nearly every file
MAX_LISTED = 32
OTHER_CONTENTS = {AMPLITUDES, PHASES, FRACTIONS, BEAMFORMING, WIFI_FRAME, OTHER_TRAFFIC}
NOT_CSI = (
    "is not CSI from the Atheros CSI Tool, an Intel 5300, Nexmon, an ESP32, RuView, PicoScenes or FeitCSI,"
    " and no table with a packet in each row"
)
CLOCK_SET = "the times go back or leap by over a day, as when the host's clock is set; the stamps carry on across that"


class Format(NamedTuple):
    tools: tuple[str, ...]  # that it can hold, as the option names them
    description: str
    evidence: Callable[[bytes], int | None]  # how many bytes it takes to see that data is in this format
    reader: type[Reader]
    is_text: bool = False


def framed(tool: str, description: str, reader: Any) -> Format:
    """A binary format, which shows itself by a record's header."""
    return Format((tool,), description, reader.framing.evidence, reader)


FORMATS = (
    Format(("nexmon", "ruview"), "a packet capture", pcap.evidence, UdpCapture),
    framed("picoscenes", "a PicoScenes file", PicoScenes),
    Format(("esp32", "table"), "an ESP32's log", firmware_evidence, TableReader, is_text=True),
    framed("intel5300", "an Intel 5300's log", intel5300.Intel5300),
    framed("intel5300", "an Intel 5300's log", intel5300.LittleEndianLengths),
    framed("atheros", "an Atheros log", atheros.LittleEndian),
    framed("atheros", "an Atheros log", atheros.BigEndian),
    framed("feitcsi", "a FeitCSI log", FeitCsi),
    Format(("ruview",), "a RuView recording", ruview.evidence, ruview.RuViewRecording, is_text=True),
    Format(("table", "esp32"), "a table of numbers", table_evidence, TableReader, is_text=True),
)


def recognise(data: bytes, wanted: str) -> Format | None:
    """The format whose evidence ends earliest in `data`. So the answer does not depend on how much has arrived."""
    candidates = [candidate for candidate in FORMATS if not wanted or wanted in candidate.tools]
    for length in (QUICK_SEARCH_BYTES, SEARCH_BYTES):
        head = data[:length]
        found = None
        for candidate in candidates:
            if end := candidate.evidence(head):
                found = candidate
                head = head[: end - 1]  # only earlier evidence matters now
        if found:
            return found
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
        repeat(batch.receiver),
        repeat(False),  # simulated
    )
    return map(tuple.__new__, repeat(Packet), fields)  # the same as Packet(*each), without a call into Python


class Decoder:
    """Takes a stream in pieces of any size, and gives the same packets however it is cut."""

    def __init__(self, options: Options, skipped: Counter[str]) -> None:
        self.options = options
        self.skipped = skipped
        self.found: Format | None = None
        self.format = ""  # the tool
        self.notices: set[str] = set()  # what the user should know about how the packets were read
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
            self.found = found
            self.format = found.tools[0]
            self.reader = found.reader(self.options, self.skipped)
        batches = list(self.reader.read(chunk, quiet or ended, ended))
        if not batches:
            return iter(())
        if self.options.channel:
            batches = [batch._replace(centre_hz=batch.centre_hz or self.options.centre_hz) for batch in batches]
        packets = self._in_order(batches)
        self.format = batches[0].tool or self.format
        self.notices.update(batches[0].notices)
        if self.clock and self.clock.restarts and not batches[0].by_device:
            self.notices.add(CLOCK_SET)
        wanted = self.options.transmitter.lower()
        if not wanted:
            self.count += sum(len(batch.order) for batch in batches)
            return packets
        for batch in batches:
            self.count += int((batch.transmitters == wanted).sum())
            if len(self.heard) < MAX_LISTED:
                self.heard.update(sender or "an unnamed one" for sender in batch.transmitters)
        return (packet for packet in packets if packet.transmitter == wanted)

    @property
    def is_newest_first(self) -> bool:
        """Whether the rows so far are a table's, with times that run backwards."""
        if not (self.found and self.found.is_text and self.clock):
            return False
        return self.clock.steps_back >= 3 and self.clock.steps_back > 3 * self.clock.steps_forward

    def start_again(self) -> None:
        """Forget the packets so far, but not what is known of the format, such as a table's columns."""
        self.feed(b"\n")  # ends a line that was begun
        self.skipped.clear()
        self.notices.clear()
        self.count = 0
        self.clock = None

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
        if not self.found:
            return f"is not in the {self.options.format} format" if self.options.format else NOT_CSI
        if self.heard:
            heard = ", ".join(sorted(self.heard)[:MAX_LISTED])
            return f"has no packets from {self.options.transmitter}; heard {heard}"
        reasons = tally(self.skipped, most=3) or "no records"
        cause = f"looks like {self.found.description} but holds no CSI that can be read: {reasons}"
        holds_something_else = self.skipped.keys() & OTHER_CONTENTS
        if self.options.format or advised_option(cause) or holds_something_else:
            return cause
        return f"{cause}. If another tool wrote it, {ADVICE['format']}"
