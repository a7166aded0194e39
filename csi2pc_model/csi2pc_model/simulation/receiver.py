"""A receiver: the channel as a real radio reports it, with the faults measured on MM-Fi's frames."""

from typing import NamedTuple

import numpy as np

from csi2pc_model.csi.packet import Packet
from csi2pc_model.csi.phasor import phasor
from csi2pc_model.simulation.channel import Channel
from csi2pc_model.simulation.diffuse import Reverberation
from csi2pc_model.simulation.paths import LIGHT_M_S, Complex
from csi2pc_model.simulation.room import Array, Room
from csi2pc_model.simulation.scenario import Scenario, seeded
from csi2pc_model.simulation.scene import Movers

TONE_HZ = 312_500.0
TRANSMITTER = "02:00:00:00:00:01"  # a locally administered address
TRANSMIT_DBM = 15.0
NOISE_DB = -29.0  # against the empty room's signal
GAIN_JUMP_DB = 2.5  # standard deviation, for each packet and antenna
SLOPE_RAD = 0.04  # the largest phase step from one tone to the next that a packet's timing error gives
LOSS_RUN = 0.5  # the chance that a packet's fate, lost or heard, is simply that of the one before it

# One night's drift, as standard deviations. These are assumed, not measured.
DRIFT_PATH = 0.05  # of each reflected path's complex amplitude
DRIFT_CHAIN_RAD = 0.1  # of each antenna's phase, which also creeps by this much in CREEP_S
CREEP_S = 600.0


class Radio(NamedTuple):
    antennas: int
    tones: tuple[int, ...]
    centre_hz: float
    bandwidth_hz: float
    upper_step_rad: float  # between the halves of a bonded channel
    level: float  # the usual size of a sample
    full_scale: int


RADIOS = {
    "atheros": Radio(3, (*range(-58, -1), *range(2, 59)), 5.19e9, 40e6, np.pi / 2, 120.0, 511),
    "esp32": Radio(1, (*range(-26, 0), *range(1, 27)), 2.437e9, 20e6, 0.0, 20.0, 127),
}


def receiver_frame(index: int) -> str:
    return f"csi{index + 1}" if index else "csi"


def antenna_places(radio: Radio, room: Room, index: int) -> Array:
    """A level row (antenna, xyz), half a wavelength apart, side on to the middle of the room."""
    place = room.receivers[index]
    row = np.cross(room.size / 2 - place, (0, 0, 1))
    steps = (np.arange(radio.antennas) - (radio.antennas - 1) / 2) * LIGHT_M_S / radio.centre_hz / 2
    return place + steps[:, None] * row / np.linalg.norm(row)


def chain_responses(scenario: Scenario, radio: Radio, index: int) -> Complex:
    """Each chain (antenna, tone) has a filter of its own, and its oscillator locks at a new phase on each start."""
    tones = np.array(radio.tones)
    band = tones / tones.max()  # from -1 to 1
    roll_off = 1 - 0.25 * band**6
    waves = np.cos(np.pi / 2 * np.arange(1, 4)[:, None] * (band + 1))
    ripples = seeded("filter", scenario.room, index).normal(0, 0.04, (radio.antennas, len(waves), 2)) @ (1, 1j)
    locks = seeded("start", scenario.room, index, scenario.restart).uniform(0, 2 * np.pi, (radio.antennas, 1))
    phases = locks + np.where(tones > 0, radio.upper_step_rad, 0)
    return (roll_off * (1 + ripples @ waves) * np.exp(1j * phases)).astype(np.complex64)


class Receiver:
    def __init__(self, scenario: Scenario, room: Room, index: int) -> None:
        self.radio = radio = RADIOS[scenario.radio]
        self.frame = receiver_frame(index)
        self.tones = np.array(radio.tones, np.int16)
        self.rng = scenario.random("noise", index)
        self.lost_share, self.loss_rng, self.losing = scenario.lost_share, scenario.random("loss", index), False

        antennas = antenna_places(radio, room, index)
        self.channel = Channel(room, antennas, radio.centre_hz, self.tones * TONE_HZ)

        # Drift changes every path but the first, which is the direct one.
        night = seeded("drift", scenario.room, index)
        responses = self.channel.responses
        change = night.normal(0, np.sqrt(0.5), (responses.shape[1] - 1, 2)) @ (1, 1j)
        responses[:, 1:] *= 1 + scenario.drift * DRIFT_PATH * change[:, None]
        self.drift_rad, self.creep_rad = night.normal(0, scenario.drift * DRIFT_CHAIN_RAD, (2, radio.antennas))

        empty_room = responses.sum(axis=1)
        if scenario.diffuse:
            power = scenario.diffuse * float((self.channel.paths.amplitudes**2).sum(axis=1).mean())
            reverberation = Reverberation(scenario, room, index, antennas, self.channel.frequencies_hz, power)
            self.channel.reverberation = reverberation
            empty_room += reverberation.still
        self.chains = chain_responses(scenario, radio, index)
        self.signal = float(np.sqrt(np.mean(np.abs(empty_room * self.chains) ** 2)))

    def loses_next_packet(self) -> bool:
        """Losses come in bursts, as a two-state Markov chain whose long-run share is `lost_share`."""
        if self.lost_share and self.loss_rng.random() >= LOSS_RUN:
            self.losing = self.loss_rng.random() < self.lost_share
        return self.losing

    def packets(self, movers: Movers, times: Array, stamps_ns: list[int]) -> list[Packet]:
        radio, channel = self.radio, self.channel.response(movers, len(times))
        power = np.mean(channel.real**2 + channel.imag**2, axis=(1, 2))
        rssi = np.rint(TRANSMIT_DBM + 10 * np.log10(power * (self.channel.wavelength / (4 * np.pi)) ** 2))
        return [
            Packet(
                values[:, None], self.tones, stamp, TRANSMITTER, radio.centre_hz, radio.bandwidth_hz, dbm,
                receiver=self.frame, simulated=True,
            )
            for values, stamp, dbm in zip(self.measure(channel, times), stamps_ns, rssi.tolist(), strict=True)
        ]  # fmt: skip

    def measure(self, channel: Complex, times: Array) -> Complex:
        """Add noise, a random phase and slope for each packet, and a gain for each antenna; round to integers."""
        rng, radio = self.rng, self.radio
        count, antennas, tones = channel.shape
        noise = rng.standard_normal((count, antennas, 2 * tones), dtype=np.float32).view(np.complex64)
        values = channel * (self.chains / self.signal) + noise * (10 ** (NOISE_DB / 20) / 2**0.5)
        offset, slope = rng.uniform(-1, 1, (2, count, 1, 1))
        values *= phasor(np.pi * offset + SLOPE_RAD * slope * self.tones)
        gain = radio.level * 10 ** (rng.normal(0, GAIN_JUMP_DB, (count, antennas)) / 20)
        drift = self.drift_rad + self.creep_rad * np.sin(times[:, None] / CREEP_S)
        samples = (values * (gain.astype(np.float32) * phasor(drift))[..., None]).view(np.float32)
        # Automatic gain control turns down an antenna whose samples would overflow.
        samples /= np.maximum(np.abs(samples).max(axis=-1, keepdims=True) / radio.full_scale, 1)
        return np.rint(samples).view(np.complex64)
