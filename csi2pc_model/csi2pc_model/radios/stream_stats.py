"""Running figures of one stream, in memory that does not grow."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from csi2pc_model.csi.packet import Packet
from csi2pc_model.radios.clock import REORDERED_NS, SECOND

GAP_NS = SECOND // 4
CLOCK_STEP_NS = 30 * SECOND  # a wait this long among packets that otherwise flow is not the radio's rate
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
    clock_steps: int  # leaps forward in the stamps, which the radio's own clock does not share; left out of `seconds`
    clock_step_seconds: float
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
        self.packets = 0
        self.span_ns = 0
        self.gaps = 0
        self.gap_ns = 0
        self.longest_step_ns = 0
        self.restarts = 0
        self.clock_steps = 0
        self.clock_step_ns = 0
        self.rssi_sum = 0.0
        self.rssi_count = 0
        self.empty = 0
        self.repeated = 0
        self.gain_steps = 0
        self.power = np.zeros(first.values.shape)  # summed over the packets, each scaled to a mean of 1

    def update(self, new: Sequence[Packet]) -> None:
        # Steps are measured from the last packet of the update before.
        packets = [self.last, *new] if self.last else new
        self._add_times(packets)
        self._add_values(packets, len(new))
        rssi = np.array([packet.rssi_dbm for packet in new])
        self.rssi_sum += float(rssi[np.isfinite(rssi)].sum())
        self.rssi_count += int(np.isfinite(rssi).sum())
        self.last = new[-1]
        self.packets += len(new)

    def _add_times(self, packets: Sequence[Packet]) -> None:
        steps = np.diff([packet.stamp_ns for packet in packets])
        device_steps = np.diff([packet.device_time_ns for packet in packets])
        self.restarts += int((np.minimum(steps, device_steps) < -REORDERED_NS).sum())
        leaps = (steps > CLOCK_STEP_NS) & (device_steps < steps / 2)
        if leaps.any() and np.median(steps) < GAP_NS:
            self.clock_steps += int(leaps.sum())
            self.clock_step_ns += int(steps[leaps].sum())
            steps = steps[~leaps]
        self.span_ns += int(steps[steps > 0].sum())
        self.gaps += int((steps > GAP_NS).sum())
        self.gap_ns += int(steps[steps > GAP_NS].sum())
        self.longest_step_ns = int(steps.max(initial=self.longest_step_ns))

    def _add_values(self, packets: Sequence[Packet], new_count: int) -> None:
        values = np.array([packet.values for packet in packets])
        with np.errstate(all="ignore"):
            power = np.square(abs(values), dtype=float)
            level = power.mean(axis=(1, 2, 3))
            usable = np.isfinite(level) & (level > 0)
            level_db = 10 * np.log10(np.where(usable, level, np.nan))
        self.gain_steps += int((abs(np.diff(level_db)) > GAIN_STEP_DB).sum())
        same_as_before = (values[1:] == values[:-1]).all(axis=(1, 2, 3))
        self.repeated += int((same_as_before & usable[1:]).sum())
        power, level, usable = power[-new_count:], level[-new_count:], usable[-new_count:]
        self.empty += int((~usable).sum())
        self.power += (power[usable] / level[usable, None, None, None]).sum(axis=0)

    def report(self) -> StreamReport:
        first = self.first
        receive_count, transmit_count, tone_count = first.values.shape
        dead_share = 10 ** (DEAD_DB / 10)
        antenna_power = self.power.sum(axis=2)
        dead_antennas = np.argwhere(antenna_power < dead_share * antenna_power.max()).tolist()
        tone_power = self.power.sum(axis=(0, 1))
        strong_tone = np.sort(tone_power)[tone_count * 7 // 8]
        return StreamReport(
            receiver=first.receiver,
            transmitter=first.transmitter,
            shape=(receive_count, transmit_count, tone_count),
            centre_hz=float(first.centre_hz),
            bandwidth_hz=float(first.bandwidth_hz),
            packets=self.packets,
            seconds=self.span_ns / SECOND,
            rate_hz=(self.packets - 1 - self.clock_steps) * SECOND / self.span_ns if self.span_ns else 0.0,
            gaps=self.gaps,
            gap_seconds=self.gap_ns / SECOND,
            longest_gap_s=self.longest_step_ns / SECOND,
            clock_restarts=self.restarts,
            clock_steps=self.clock_steps,
            clock_step_seconds=self.clock_step_ns / SECOND,
            rssi_dbm=self.rssi_sum / self.rssi_count if self.rssi_count else None,
            empty_packets=self.empty,
            repeated_packets=self.repeated,
            dead_antennas=[(receive, transmit) for receive, transmit in dead_antennas],
            dead_tones=first.tones[tone_power < dead_share * strong_tone].tolist(),
            gain_steps=self.gain_steps,
        )
