"""The signal check: what a stream of packets holds, whether a model can use it, and what to do next."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from csi2pc_model.csi.packet import Packet
from csi2pc_model.radios.stream_stats import GAIN_STEP_DB, StreamReport, StreamStats

BATCH = 128
MAX_STREAMS = 256  # packets of any further stream are only counted
SHOWN_STREAMS = 8
LEAST_PACKETS = 10
LEAST_RATE_HZ = 10
GOOD_RATE_HZ = 50
STOPPED_CLOCK_HZ = 50_000  # WiFi frames cannot follow each other this fast
WEAK_DBM = -80
TRAFFIC = "make steady traffic to the receiver, such as ping -i 0.01"

StreamKey = tuple[str, str, tuple[int, ...], bytes]  # quicker to make than a Stream


class Finding(NamedTuple):
    fatal: bool
    text: str


def stream_findings(stream: StreamReport) -> Iterator[Finding]:
    packets, rate = stream.packets, stream.rate_hz
    if stream.empty_packets:
        text = f"{stream.empty_packets} of {packets} packets are all zero or not finite; restart the capture tool"
        yield Finding(stream.empty_packets > packets / 2, text)
    if packets < LEAST_PACKETS:
        yield Finding(True, f"too few packets to judge ({packets}); record for longer, and {TRAFFIC}")
    elif not stream.seconds or rate > STOPPED_CLOCK_HZ:
        yield Finding(True, "the stamps do not advance; read the radio live, which stamps packets as they arrive")
    elif rate < GOOD_RATE_HZ:
        yield Finding(rate < LEAST_RATE_HZ, f"{rate:.1f} packets a second is too slow to follow motion well; {TRAFFIC}")
    if stream.gaps:
        share = stream.gap_seconds / stream.seconds
        text = f"gaps take {share:.0%} of the time, the longest {stream.longest_gap_s:.2f} s"
        yield Finding(share > 0.5, f"{text}; turn off power saving and scanning, and {TRAFFIC}")
    if stream.repeated_packets > packets / 2:
        yield Finding(True, "most packets repeat the one before exactly; restart the capture tool")
    if stream.dead_antennas:
        antennas = ", ".join(f"rx{receive}-tx{transmit}" for receive, transmit in stream.dead_antennas)
        yield Finding(False, f"dead antennas ({antennas}); check their cables, or capture only the chains in use")
    if dead := stream.dead_tones:
        narrow = len(dead) > stream.shape[2] / 4
        cause = "frames are narrower than the channel, so capture at their width" if narrow else "try another channel"
        yield Finding(False, f"{len(dead)} dead tones between {dead[0]} and {dead[-1]}; {cause}")
    if stream.clock_restarts:
        yield Finding(False, f"the clock started again ({stream.clock_restarts} x); check the radio's power supply")
    if stream.rssi_dbm is not None and stream.rssi_dbm < WEAK_DBM:
        yield Finding(False, f"the signal is weak ({stream.rssi_dbm:.0f} dBm); move the radios closer")


def describe(stream: StreamReport) -> str:
    parts = [f"{stream.packets} packets of {' x '.join(map(str, stream.shape))}"]
    parts += [f"from {stream.transmitter or 'an unnamed transmitter'} at {stream.receiver}, {stream.rate_hz:.1f} Hz"]
    text = " ".join(parts) + (f", {stream.rssi_dbm:.0f} dBm" if stream.rssi_dbm is not None else "")
    text += f", {stream.bandwidth_hz / 1e6:.0f} MHz wide" if stream.bandwidth_hz else ""
    return text + (f" at {stream.centre_hz / 1e6:.0f} MHz" if stream.centre_hz else "")


@dataclass(frozen=True)
class SignalReport:
    packets: int
    streams: list[StreamReport]  # the busiest first
    skipped: dict[str, int]
    further: tuple[Finding, ...] = ()  # what the caller knows beyond the packets

    @property
    def dominant(self) -> list[StreamReport]:
        """The busiest stream of each receiver, which is what training takes."""
        return list({stream.receiver: stream for stream in reversed(self.streams)}.values())[::-1]

    @property
    def findings(self) -> list[Finding]:
        """The fatal ones first."""
        found = list(self.further)
        if not self.packets:
            found.append(Finding(True, f"no packets with CSI; check that the driver runs, and {TRAFFIC}"))
        for stream in (dominant := self.dominant):
            where = f"{stream.receiver}: " if dominant[1:] else ""
            found += [Finding(fatal, where + text) for fatal, text in stream_findings(stream)]
        if self.packets and (share := sum(stream.packets for stream in dominant) / self.packets) < 0.9:
            text = f"a model uses only the dominant stream, {share:.0%} of the packets"
            found.append(Finding(False, f"{text}; choose one with --transmitter, and fix the sender's rate and width"))
        if (skipped := sum(self.skipped.values())) > 1 + self.packets / 20:
            reason = max(self.skipped, key=self.skipped.__getitem__)
            found.append(Finding(False, f"{skipped} records were skipped, mostly: {reason}"))
        return sorted(found, key=lambda finding: not finding.fatal)

    @property
    def fit(self) -> bool:
        return not any(finding.fatal for finding in self.findings)

    @property
    def verdict(self) -> str:
        if not (findings := self.findings):
            return "fit to use; with LiDAR beside it, it can train a model, and alone it can feed one"
        return f"{'fit to use, but' if self.fit else 'not fit to use:'} {findings[0].text}"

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
            "findings": [finding.text for finding in self.findings],
        }

    def lines(self) -> list[str]:
        lines, dominant = [f"packets: {self.packets}"], self.dominant
        for stream in self.streams[:SHOWN_STREAMS]:
            lines.append(f"{'dominant stream' if stream in dominant else 'other stream'}: {describe(stream)}")
            if stream in dominant:
                lines += [
                    f"  time: {stream.seconds:.2f} s, {stream.gaps} gaps, longest wait {stream.longest_gap_s:.3f} s",
                    f"  dead: {len(stream.dead_antennas)} antennas, {len(stream.dead_tones)} tones",
                    f"  gain steps: {stream.gain_steps} of over {GAIN_STEP_DB:.0f} dB",
                ]
        if hidden := self.streams[SHOWN_STREAMS:]:
            lines.append(f"further streams: {len(hidden)}, with {sum(stream.packets for stream in hidden)} packets")
        lines += [f"skipped: {count} x {reason}" for reason, count in self.skipped.items()] or ["skipped: 0"]
        return [*lines, *(f"also: {finding.text}" for finding in self.findings[1:]), f"verdict: {self.verdict}"]


class SignalCheck:
    def __init__(self) -> None:
        self.packets = 0
        self.waiting: list[Packet] = []
        self.streams: dict[StreamKey, StreamStats] = {}

    def add(self, packet: Packet) -> None:
        self.waiting.append(packet)
        if len(self.waiting) >= BATCH:
            self.absorb()

    def absorb(self) -> None:
        by_stream: dict[StreamKey, list[Packet]] = {}
        for packet in self.waiting:
            key = packet.receiver, packet.transmitter, packet.values.shape, packet.tones.tobytes()
            by_stream.setdefault(key, []).append(packet)
        for key, packets in by_stream.items():
            if key not in self.streams and len(self.streams) < MAX_STREAMS:
                self.streams[key] = StreamStats(packets[0])
            if key in self.streams:
                self.streams[key].update(packets)
        self.packets += len(self.waiting)
        self.waiting = []

    def report(self, skipped: Mapping[str, int]) -> SignalReport:
        self.absorb()
        streams = sorted((stats.report() for stats in self.streams.values()), key=lambda stream: -stream.packets)
        return SignalReport(self.packets, streams, dict((+Counter(skipped)).most_common()))
