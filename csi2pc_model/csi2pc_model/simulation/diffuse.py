"""Diffuse multipath: the reverberation that small clutter and many bounces add to a room's distinct paths.

It is a sum of plane waves with random directions and exponentially distributed delays.
"""

import numpy as np

from csi2pc_model.csi.phasor import phasor
from csi2pc_model.simulation.body import Parts
from csi2pc_model.simulation.paths import LIGHT_M_S, SKIN_REFLECTION, Complex
from csi2pc_model.simulation.room import Array, Room
from csi2pc_model.simulation.scenario import Scenario, seeded

RAYS = 64
DECAY_S = 15e-9  # in which the reverberation's power falls by a factor of e
MOVED_RAYS = 3  # that get a new phase when the furniture moves; with these the change is near a real room's


class Reverberation:
    """The diffuse part of one receiver's channel. `power` is its mean, in the squared units of the paths."""

    def __init__(self, scenario: Scenario, room: Room, index: int, antennas: Array, tones_hz: Array, power: float):
        rng = seeded("diffuse", scenario.room, index)
        leaving, arriving, onto_body, off_body = unit_vectors(rng.standard_normal((4, RAYS, 3)))
        direct_m = np.linalg.norm(antennas.mean(axis=0) - room.transmitter)
        lengths = direct_m + LIGHT_M_S * rng.exponential(DECAY_S, RAYS)
        phases = rng.uniform(0, 2 * np.pi, RAYS)
        if scenario.moved_furniture:
            phases[:MOVED_RAYS] = rng.uniform(0, 2 * np.pi, MOVED_RAYS)

        # A plane wave's phase follows the places of the transmitter and of each antenna.
        wavenumber = 2 * np.pi * tones_hz.mean() / LIGHT_M_S
        at_antennas = phases + wavenumber * (leaving @ room.transmitter - antennas @ arriving.T)
        across_band = 2 * np.pi * lengths[:, None] * (tones_hz - tones_hz.mean()) / LIGHT_M_S
        self.rays = float(np.sqrt(power / RAYS)) * phasor(at_antennas[..., None] - across_band)  # (antenna, ray, tone)
        self.still = self.rays.sum(axis=1)
        self.wavevectors = (wavenumber * (off_body - onto_body)).astype(np.float32)

        # A wave travels c x DECAY_S before it dies, so an object scatters this share of it for each square metre.
        self.share_per_m2 = float(LIGHT_M_S * DECAY_S / room.size.prod())

    def echoes(self, parts: Parts, present: Array) -> Complex:
        """What one body scatters into the reverberation (time, antenna, tone). Each part has its own Doppler shifts."""
        cross_sections = SKIN_REFLECTION**2 * np.pi * parts.volumes() ** (2 / 3)  # of spheres of the same volumes
        strengths = present * np.sqrt(cross_sections * self.share_per_m2)
        weights = (strengths[..., None] * phasor(parts.centres @ self.wavevectors.T)).sum(axis=1)
        return (weights @ self.rays).transpose(1, 0, 2)


def unit_vectors(vectors: Array) -> Array:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
