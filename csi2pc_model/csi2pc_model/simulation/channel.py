"""The channel of one link: the room's paths, shadowed by people, plus the echoes of all that moves."""

import numpy as np

from csi2pc_model.csi.phasor import phasor
from csi2pc_model.simulation.body import Parts
from csi2pc_model.simulation.diffuse import Reverberation
from csi2pc_model.simulation.paths import (
    CHAIR_PATHS,
    LIGHT_M_S,
    NEAREST_M,
    SCATTERERS_A_PIECE,
    SKIN_REFLECTION,
    Complex,
    dipole,
    fresnel,
    furniture_scatterers,
    image_cells,
    mirror,
    room_paths,
    scattered,
)
from csi2pc_model.simulation.room import Array, Room
from csi2pc_model.simulation.scene import Movers

DELAY_BIN_M = 0.1  # echoes are grouped by path length for their slope across the band; carrier phases stay exact
DOORWAY_M = 0.3  # the radio loses a person over this far, as they leave the room
FAINT = 6.0  # shadows weaker than exp(-FAINT) are left out

# An echo's 13 routes: straight there and back, with a bounce on the way to the body, or with one on the way from it.
# Image 0 is the antenna itself, and 1 to 6 are its images in the room's surfaces.
SOURCE_IMAGE = np.array([0, 1, 2, 3, 4, 5, 6, 0, 0, 0, 0, 0, 0])
SINK_IMAGE = np.array([0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6])


class Channel:
    def __init__(self, room: Room, antennas: Array, centre_hz: float, offsets_hz: Array) -> None:
        self.room, self.wavelength = room, LIGHT_M_S / centre_hz
        self.antennas, self.frequencies_hz = antennas, centre_hz + offsets_hz
        self.paths = room_paths(room, antennas)
        self.responses = self.across_band(self.paths.amplitudes, self.paths.lengths)  # (antenna, path, tone)
        self.reverberation: Reverberation | None = None

        # An echo may bounce once, before the body or after it.
        cells = image_cells(1)
        self.sources = mirror(room, room.transmitter, cells).astype(np.float32)
        self.sinks = mirror(room, antennas[:, None], cells).astype(np.float32)
        self.surface_axis = np.abs(cells[1:]).argmax(axis=1)
        surface_side = (cells[1:].sum(axis=1) > 0).astype(int)
        self.surface_permittivity = room.permittivity[self.surface_axis, surface_side]
        bins = np.arange(0, 4 * np.linalg.norm(room.size), DELAY_BIN_M)
        self.bin_responses = phasor(-2 * np.pi * bins[:, None] * offsets_hz / LIGHT_M_S)

    def across_band(self, amplitudes: Array, lengths: Array) -> Complex:
        """What paths of these amplitudes and lengths add at each tone, which is a new last axis."""
        delays = lengths[..., None] / LIGHT_M_S
        return (amplitudes[..., None] * np.exp(-2j * np.pi * delays * self.frequencies_hz)).astype(np.complex64)

    def response(self, movers: Movers, count: int) -> Complex:
        """The channel (time, antenna, tone) at the `count` moments for which `movers` are posed."""
        antennas, paths, tones = self.responses.shape
        passed = np.ones((count, antennas * paths), np.complex64)
        echoes = np.zeros((count, antennas, tones), np.complex64)
        if self.reverberation:
            echoes += self.reverberation.still
        bodies = [*movers.people, movers.robot] if movers.robot else movers.people
        for parts in bodies:
            present = self.presence(parts)
            passed *= self.transmission(parts, present)
            echoes += self.echoes(parts, present)
            if self.reverberation:
                echoes += self.reverberation.echoes(parts, present)
        if movers.chair is not None:
            passed.reshape(count, antennas, paths)[..., CHAIR_PATHS] = 0
            echoes += self.chair_echoes(movers.chair)
        by_antenna = np.ascontiguousarray(passed.reshape(count, antennas, paths).transpose(1, 0, 2))
        return (by_antenna @ self.responses).transpose(1, 0, 2) + echoes

    def presence(self, parts: Parts) -> Array:
        """How much each part (time, part) counts: 1 inside the room, fading to 0 at the walls."""
        floor = parts.centres[..., :2]
        to_wall = np.minimum(floor, self.room.size[:2] - floor).min(axis=-1)
        return (to_wall / DOORWAY_M).clip(0, 1).astype(np.float32)

    def chair_echoes(self, poses: Array) -> Complex:
        """The echoes (time, antenna, tone) of a chair that is carried. Nobody shadows them."""
        points, strengths = furniture_scatterers(self.room)
        moved = points[:SCATTERERS_A_PIECE] @ poses[:, :3, :3].transpose(0, 2, 1) + poses[:, None, :3, 3]
        gains, lengths = scattered(self.room.transmitter, moved[:, None], self.antennas[:, None])
        return self.across_band(strengths[:SCATTERERS_A_PIECE] * gains, lengths).sum(axis=2)

    def transmission(self, parts: Parts, present: Array) -> Complex:
        """What is left of each path (time, path) after Fresnel diffraction round one body.

        A part is a Gaussian screen with the area A of its outline. At a distance r from a leg, it takes away
        w exp(-pi r^2 w / A) of the field, where w = A / (A - j wavelength d) and 1 / d = 1 / d1 + 1 / d2.
        """
        paths = self.paths
        count, part_count = present.shape
        radii = np.linalg.norm(parts.axes, axis=2).reshape(-1, 3)
        area = (np.pi * radii[:, 2] * (radii[:, 0] + radii[:, 1]) / 2)[:, None]
        centres = parts.centres.reshape(-1, 3)

        # For each part and leg: how far along the leg the part stands, and its squared distance from the leg.
        along = centres @ paths.leg_direction.T - (paths.leg_origin * paths.leg_direction).sum(axis=1)
        squared = (centres**2).sum(axis=1)[:, None] + (paths.leg_origin**2).sum(axis=1)
        squared -= 2 * centres @ paths.leg_origin.T + along**2
        zone = self.wavelength * along * (1 - along / paths.leg_length)  # the first Fresnel zone's squared radius
        between = (along > paths.leg_start) & (along < paths.leg_end)
        near = squared * (np.pi / FAINT * area) < area**2 + zone**2
        hits = np.flatnonzero(between & near)

        part, leg = np.divmod(hits, len(paths.leg_path))
        area, squared, zone = area[part, 0], squared.ravel()[hits], zone.ravel()[hits]
        weight = area * (area + 1j * zone) / (area**2 + zone**2)
        exponent = -np.pi * squared / area * weight
        taken = present.ravel()[part] * weight * np.exp(exponent.real) * phasor(exponent.imag)
        passed = np.ones(count * paths.lengths.size, np.complex64)
        moment = part // part_count
        np.multiply.at(passed, moment * paths.lengths.size + paths.leg_path[leg], 1 - taken)
        return passed.reshape(count, -1)

    def echoes(self, parts: Parts, present: Array) -> Complex:
        """One body's echoes (time, antenna, tone), from the point of each ellipsoid that mirrors source into sink."""
        count, antennas = len(present), len(self.sinks)
        centres = parts.centres[:, :, None, None]
        to_source, source_m, source_gain = self.sight(self.sources[None] - centres)
        to_sink, sink_m, sink_gain = self.sight(self.sinks - centres)

        # Arrays are now (time, part, antenna, route).
        # By geometric optics, the cross-section is pi det(axes)^2 / |axes^T normal|^4.
        bisector = to_source[..., SOURCE_IMAGE, :] + to_sink[..., SINK_IMAGE, :]
        stretched = (bisector.reshape(*present.shape, -1, 3) @ parts.axes).reshape(bisector.shape)
        shortcut = magnitude(stretched)  # the surface is this much nearer than the centre, there and back
        volume = parts.volumes()
        strength = (SKIN_REFLECTION / 2 * volume * present)[..., None, None] * (magnitude(bisector) / shortcut) ** 2
        lengths = source_m[..., SOURCE_IMAGE] + sink_m[..., SINK_IMAGE] - shortcut
        amplitudes = strength * source_gain[..., SOURCE_IMAGE] * sink_gain[..., SINK_IMAGE]

        # Add the echoes into a delay profile for each time and antenna, and turn that into tones.
        bins = len(self.bin_responses)
        rows = np.arange(count * antennas).reshape(count, 1, antennas, 1)
        profile = np.zeros(count * antennas * bins, np.complex64)
        cells = rows * bins + np.rint(lengths / DELAY_BIN_M).astype(np.intp)
        np.add.at(profile, cells.ravel(), (amplitudes * phasor(-2 * np.pi / self.wavelength * lengths)).ravel())
        return (profile.reshape(-1, bins) @ self.bin_responses).reshape(count, antennas, -1)

    def sight(self, lines: Array) -> tuple[Array, Array, Array]:
        """Direction, length and field gain of lines (..., image, xyz) to an antenna and to its six mirror images."""
        lengths = magnitude(lines)
        directions = lines / lengths[..., None]
        gains = dipole(directions) / np.maximum(lengths, NEAREST_M)
        cosines = np.abs(directions[..., np.arange(1, 7), self.surface_axis])
        gains[..., 1:] *= fresnel(cosines, self.surface_permittivity.astype(np.float32), self.surface_axis == 2)
        return directions, lengths, gains


def magnitude(vectors: Array) -> Array:
    """The length of each vector, never quite 0. For rows of three this is quicker than np.linalg.norm."""
    return np.sqrt(vectors[..., 0] ** 2 + vectors[..., 1] ** 2 + vectors[..., 2] ** 2 + 1e-12)
