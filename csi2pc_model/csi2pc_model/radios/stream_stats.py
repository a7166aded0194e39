"""Running figures of one stream, in memory that does not grow."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from csi2pc_model.csi.packet import Packet
from csi2pc_model.radios.clock import REORDERED_NS, SECOND

GAP_NS = SECOND // 4
GAIN_STEP_DB = 3.0
DEAD_DB = -25.0  # an antenna this far under the strongest, or a tone this far under the strong ones


@dataclass(frozen=True)
class StreamReport:
    receiver: str
    transmitter: str
    shape: tuple[int, int, int]  # receive, transmit, tone
    centre_hz: float
    bandwidth_hz: float
    packets: int
    seconds: float
    rate_hz: float
    gaps: int
    gap_seconds: float
    longest_gap_s: float
    clock_restarts: int
    rssi_dbm: float | None
    empty_packets: int  # all zero, or not finite
    repeated_packets: int  # the same values as the one before
    dead_antennas: list[tuple[int, int]]  # receive, transmit
    dead_tones: list[int]
    gain_steps: int


class StreamStats:
    def __init__(self, first: Packet) -> None:
        self.first = first
        self.last: Packet | None = None
        self.power = np.zeros(first.values.shape)  # each packet's, scaled to a mean of 1
        self.packets = self.span_ns = self.gaps = self.gap_ns = self.longest_ns = self.restarts = 0
        self.empty = self.repeated = self.gain_steps = self.rssi_count = 0
        self.rssi_sum = 0.0

    def update(self, new: Sequence[Packet]) -> None:
        packets = [self.last, *new] if self.last else new
        fresh = slice(len(packets) - len(new), None)
        self.last = new[-1]
        self.packets += len(new)

        steps = np.diff([packet.stamp_ns for packet in packets])
        device_steps = np.diff([packet.device_time_ns for packet in packets])
        self.span_ns += int(steps[steps > 0].sum())
        self.gaps += int((steps > GAP_NS).sum())
        self.gap_ns += int(steps[steps > GAP_NS].sum())
        self.longest_ns = int(steps.max(initial=self.longest_ns))
        self.restarts += int((np.minimum(steps, device_steps) < -REORDERED_NS).sum())

        rssi = np.array([packet.rssi_dbm for packet in new])
        self.rssi_sum += float(rssi[np.isfinite(rssi)].sum())
        self.rssi_count += int(np.isfinite(rssi).sum())

        values = np.array([packet.values for packet in packets])
        with np.errstate(all="ignore"):
            power = np.square(abs(values), dtype=float)
            level = power.mean(axis=(1, 2, 3))
            usable = np.isfinite(level) & (level > 0)
            self.gain_steps += int((abs(np.diff(10 * np.log10(np.where(usable, level, np.nan)))) > GAIN_STEP_DB).sum())
        self.repeated += int(((values[1:] == values[:-1]).all(axis=(1, 2, 3)) & usable[1:]).sum())
        power, level, usable = power[fresh], level[fresh], usable[fresh]
        self.empty += int((~usable).sum())
        self.power += (power[usable] / level[usable, None, None, None]).sum(axis=0)

    def report(self) -> StreamReport:
        first, floor = self.first, 10 ** (DEAD_DB / 10)
        antennas, tones = self.power.sum(axis=2), self.power.sum(axis=(0, 1))
        receive, transmit, count = first.values.shape
        return StreamReport(
            first.receiver,
            first.transmitter,
            (receive, transmit, count),
            float(first.centre_hz),
            float(first.bandwidth_hz),
            self.packets,
            self.span_ns / SECOND,
            (self.packets - 1) * SECOND / self.span_ns if self.span_ns else 0.0,
            self.gaps,
            self.gap_ns / SECOND,
            self.longest_ns / SECOND,
            self.restarts,
            self.rssi_sum / self.rssi_count if self.rssi_count else None,
            self.empty,
            self.repeated,
            [(int(r), int(t)) for r, t in np.argwhere(antennas < floor * antennas.max())],
            first.tones[tones < floor * np.sort(tones)[count * 7 // 8]].tolist(),
            self.gain_steps,
        )
