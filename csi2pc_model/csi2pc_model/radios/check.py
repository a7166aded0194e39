"""The signal check: what a stream of packets holds, whether a model can use it, and what to do next."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from csi2pc_model.csi.packet import Packet, Stream
from csi2pc_model.csi.streams import by_stream
from csi2pc_model.radios.findings import TRAFFIC, Finding, stream_findings
from csi2pc_model.radios.options import advised_option
from csi2pc_model.radios.stream_stats import GAIN_STEP_DB, StreamReport, StreamStats

BATCH = 128
MAX_STREAMS = 256  # packets of any further stream are only counted
SHOWN_STREAMS = 8

Wording = Callable[[str, str], str]  # completes a text with the option that it advises, in an interface's spelling


def without_option(text: str, option: str) -> str:
    return text


def describe(stream: StreamReport) -> str:
    shape = " x ".join(map(str, stream.shape))
    transmitter = stream.transmitter or "an unnamed transmitter"
    text = f"{stream.packets} packets of {shape} from {transmitter} at {stream.receiver}, {stream.rate_hz:.1f} Hz"
    if stream.rssi_dbm is not None:
        text += f", {stream.rssi_dbm:.0f} dBm"
    if stream.bandwidth_hz:
        text += f", {stream.bandwidth_hz / 1e6:.0f} MHz wide"
    if stream.centre_hz:
        text += f" at {stream.centre_hz / 1e6:.0f} MHz"
    return text


@dataclass(frozen=True)
class SignalReport:
    packets: int
    streams: list[StreamReport]  # the busiest first
    skipped: dict[str, int]  # the commonest reason first
    further: tuple[Finding, ...] = ()  # what the caller knows beyond the packets
    wording: Wording = without_option

    @property
    def dominant(self) -> list[StreamReport]:
        """The busiest stream of each receiver, which is what training takes."""
        busiest: dict[str, StreamReport] = {}
        for stream in self.streams:
            busiest.setdefault(stream.receiver, stream)
        return list(busiest.values())

    @property
    def findings(self) -> list[Finding]:
        """The fatal ones first."""
        found = list(self.further)
        if not self.packets:
            found.append(Finding(True, f"no packets with CSI; check that the driver runs, and {TRAFFIC}"))
        dominant = self.dominant
        for stream in dominant:
            where = f"{stream.receiver}: " if len(dominant) > 1 else ""
            found += [finding._replace(text=where + finding.text) for finding in stream_findings(stream)]
        used = sum(stream.packets for stream in dominant)
        if used < 0.9 * self.packets:
            text = f"a model uses only the dominant stream, {used / self.packets:.0%} of the packets"
            found.append(
                Finding(False, f"{text}; fix the sender's rate and width, and choose one sender", "transmitter")
            )
        skipped = sum(self.skipped.values())
        if skipped > 1 + self.packets / 20:
            reason = next(iter(self.skipped))
            found.append(Finding(False, f"{skipped} records were skipped, mostly: {reason}", advised_option(reason)))
        return sorted(found, key=lambda finding: not finding.fatal)

    @property
    def worded_findings(self) -> list[str]:
        return [self.wording(finding.text, finding.option) for finding in self.findings]

    @property
    def fit(self) -> bool:
        return not any(finding.fatal for finding in self.findings)

    @property
    def verdict(self) -> str:
        findings = self.worded_findings
        if not findings:
            return "fit to use; with truth beside it, it can train a model, and alone it can feed one"
        return f"fit to use, but {findings[0]}" if self.fit else f"not fit to use: {findings[0]}"

    def as_dict(self) -> dict[str, Any]:
        transmitters: Counter[str] = Counter()
        for stream in self.streams:
            transmitters[stream.transmitter] += stream.packets
        return {
            "packets": self.packets,
            "skipped": sum(self.skipped.values()),
            "skipped_by_reason": self.skipped,
            "rate_hz": self.streams[0].rate_hz if self.streams else 0.0,
            "transmitters": dict(transmitters),
            "streams": [asdict(stream) for stream in self.streams],
            "fit": self.fit,
            "verdict": self.verdict,
            "findings": self.worded_findings,
        }

    def lines(self) -> list[str]:
        lines = [f"packets: {self.packets}"]
        dominant = self.dominant
        for stream in self.streams[:SHOWN_STREAMS]:
            if stream not in dominant:
                lines.append(f"other stream: {describe(stream)}")
            else:
                lines += [
                    f"dominant stream: {describe(stream)}",
                    f"  time: {stream.seconds:.2f} s, {stream.gaps} gaps, longest wait {stream.longest_gap_s:.3f} s",
                    f"  dead: {len(stream.dead_antennas)} antennas, {len(stream.dead_tones)} tones",
                    f"  gain steps: {stream.gain_steps} of over {GAIN_STEP_DB:.0f} dB",
                ]
        if hidden := self.streams[SHOWN_STREAMS:]:
            lines.append(f"further streams: {len(hidden)}, with {sum(stream.packets for stream in hidden)} packets")
        for reason, count in self.skipped.items():
            lines.append(self.wording(f"skipped: {count} x {reason}", advised_option(reason)))
        if not self.skipped:
            lines.append("skipped: 0")
        lines += [f"also: {text}" for text in self.worded_findings[1:]]
        lines.append(f"verdict: {self.verdict}")
        return lines


class SignalCheck:
    """Takes packets one at a time, and works on them in batches."""

    def __init__(self, wording: Wording = without_option) -> None:
        self.wording = wording
        self.packets = 0
        self.waiting: list[Packet] = []
        self.streams: dict[Stream, StreamStats] = {}

    def add(self, packet: Packet) -> None:
        self.waiting.append(packet)
        if len(self.waiting) >= BATCH:
            self._update_streams()

    def _update_streams(self) -> None:
        for stream, packets in by_stream(self.waiting).items():
            if stream not in self.streams and len(self.streams) < MAX_STREAMS:
                self.streams[stream] = StreamStats(packets[0])
            if stream in self.streams:
                self.streams[stream].update(packets)
        self.packets += len(self.waiting)
        self.waiting = []

    def report(self, skipped: Mapping[str, int]) -> SignalReport:
        self._update_streams()
        streams = sorted((stats.report() for stats in self.streams.values()), key=lambda stream: -stream.packets)
        reasons = {reason: count for reason, count in Counter(skipped).most_common() if count > 0}
        return SignalReport(self.packets, streams, reasons, wording=self.wording)
