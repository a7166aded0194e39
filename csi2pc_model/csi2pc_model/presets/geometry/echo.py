"""From one receiver's packets to the echo of whatever moves, with the receiver's own faults taken out."""

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.csi.alignment import TINY, Channel, without_slope
from csi2pc_model.csi.packet import Stream
from csi2pc_model.presets.geometry.layout import LIGHT_M_S

Echo = NDArray[np.complex64]  # (..., antenna * delay shape)

TONE_SPACING_HZ = 312_500.0
DETOURS_M = np.arange(-8, 20, 0.25)  # the delays that an echo may have, against the room's own channel
KEPT_SHAPE = 0.1  # a shape over the tones is kept if echoes have this share of their strongest shape's amplitude in it
MOST_ANTENNAS = 4
CHANNEL_BLOCKS = 10  # the room's channel is the mean of about this many blocks
NOISE_BLOCKS = 100
PHASE_JUMP = 1.0  # radians; an antenna that turns this far against the others has jumped, and heard no echo
NOISY = 4.0  # a direction with more than this many times the usual noise is turned down to that level


def tone_spacing_hz(tones: tuple[int, ...]) -> float:
    """WiFi 6 packs its tones four times as closely. Its bands end at tone 122, 244, 500 or 1012.

    An older 80 MHz band also ends at 122, and has as many tones as a 20 MHz one of WiFi 6. It is by far the commoner.
    """
    return TONE_SPACING_HZ / 4 if tones[-1] in (244, 500, 1012) else TONE_SPACING_HZ


class EchoReader:
    """Is given the packets of a tenth of a second at a time."""

    def __init__(self, stream: Stream) -> None:
        self._tones = stream.tones
        # Transmit antennas are delayed against each other, so only the first is used where that leaves a choice.
        step = stream.transmit_count if stream.receive_count > 1 else 1
        self._chains = np.arange(0, stream.chains, step)[:MOST_ANTENNAS]
        self.antennas = len(self._chains)

        # A few smooth shapes over the tones hold any echo from the room, and little of the noise.
        cycles_a_metre = np.array(stream.tones) * tone_spacing_hz(stream.tones) / LIGHT_M_S
        self._delays = np.exp(-2j * np.pi * cycles_a_metre[:, None] * DETOURS_M).astype(np.complex64)
        shapes, sizes, _ = np.linalg.svd(self._delays, full_matrices=False)
        self._shapes = shapes[:, sizes > KEPT_SHAPE * sizes[0]]  # (tone, shape)
        self.size = self.antennas * self._shapes.shape[1]

        self._blocks = 0
        self._channel: Channel = np.zeros((self.antennas, len(stream.tones)), np.complex64)  # of length 1
        self._beam = np.zeros(self.antennas, np.complex64)  # the mix of antennas that hears the room best
        self._recent: Echo = np.zeros((0, self.size), np.complex64)
        self._noise = np.zeros((2 * self.size, 2 * self.size))  # the covariance of real and imaginary parts

    def read(self, values: Channel) -> Echo:
        """The echo (packet, antenna * shape) in the next packets, in units of the room's own channel."""
        packets = self._aligned(values[:, self._chains])
        channel = self._channel
        if self.antennas > 1:
            # What changes all antennas alike on one tone is the transmitter's doing.
            common = (packets * channel.conj()).sum(1, keepdims=True) / (np.square(np.abs(channel)).sum(0) + TINY)
            echo = packets * np.sign(common).conj() - channel * np.abs(common)
        else:
            echo = packets - channel
        echo = ((echo * self._own_phases().conj()) @ self._shapes.conj()).reshape(len(packets), -1)

        self._blocks += 1
        self._set_channel(channel + (packets.mean(0) - channel) / min(self._blocks, CHANNEL_BLOCKS))
        self._learn_noise(echo)
        return echo

    def _aligned(self, values: Channel) -> Channel:
        """Packets of length 1, with the channel's phase and phase slope."""
        packets = values / (np.linalg.norm(values, axis=(1, 2), keepdims=True) + TINY)
        if not self._channel.any():
            self._beam = np.linalg.svd(packets[0], full_matrices=False)[0][:, 0]
            self._set_channel(packets[0])
        packets = without_slope(packets, self._channel, self._tones)
        gains = np.vecdot(self._channel, packets)  # (packet, antenna)
        shared = gains.sum(1, keepdims=True)
        jumped = np.abs(np.angle(gains * shared.conj())) > PHASE_JUMP
        return packets * np.sign(np.where(jumped, gains, shared)).conj()[..., None]

    def _set_channel(self, channel: Channel) -> None:
        self._channel = channel / (np.linalg.norm(channel) + TINY)
        beam = self._channel @ (self._channel.conj().T @ self._beam)
        self._beam = beam / (np.linalg.norm(beam) + TINY)

    def _own_phases(self) -> Channel:
        """The room's phase on each tone. An echo's delay is measured against it."""
        return np.sign(self._beam.conj() @ self._channel)

    def _learn_noise(self, echo: Echo) -> None:
        """Noise differs from one packet to the next and an echo hardly does, so a third difference leaves the noise."""
        self._recent = np.concatenate([self._recent[-3:], echo])
        jitter = np.diff(self._recent.view(np.float32), 3, axis=0)
        if len(jitter):
            lengths = np.linalg.norm(jitter, axis=1, keepdims=True)
            jitter = jitter / (np.maximum(lengths, np.median(lengths)) + TINY)  # a damaged packet must not lead
            self._noise += (jitter.T @ jitter / len(jitter) - self._noise) / min(self._blocks, NOISE_BLOCKS)

    def quietened(self, echo: Echo) -> Echo:
        """With the directions turned down in which this receiver jitters, as when each antenna has its own gain."""
        variances, directions = np.linalg.eigh(self._noise)
        limit = NOISY * abs(np.median(variances)) + TINY
        whitener = (directions * np.sqrt(limit / np.maximum(variances, limit))) @ directions.T
        return (echo.view(np.float32) @ whitener.astype(np.float32)).view(np.complex64)

    def detour(self, echo: Echo) -> tuple[float, float]:
        """How much further one echo came than the room's channel, in metres, and the share of it that this explains.

        The echo may come from any angle. Its part that is like the room's channel was lost with the receiver's gain,
        so one antenna explains nothing.
        """
        if self.antennas == 1:
            return 0.0, 0.0
        room = self._channel * self._own_phases().conj()
        room = room / (np.linalg.norm(room, axis=0) + TINY)
        heard = echo.reshape(self.antennas, -1) @ self._shapes.T
        heard = heard - room * (room.conj() * heard).sum(0)
        matches = heard @ self._delays.conj()  # (antenna, delay)
        kept = 1.001 * len(self._tones) * np.eye(self.antennas) - room @ room.conj().T
        explained = (matches.conj() * np.linalg.solve(kept, matches)).real.sum(0)
        return float(DETOURS_M[explained.argmax()]), float(explained.max() / (np.vdot(heard, heard).real + TINY))
