"""Nexmon CSI: one UDP datagram for each core and spatial stream of a received frame."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.csi.tones import Tones, channel_hz
from csi2pc_model.radios import columns
from csi2pc_model.radios.columns import Batch, Values, gather
from csi2pc_model.radios.formats.nexmon_headers import read_headers
from csi2pc_model.radios.formats.nexmon_tones import SUBBAND_BINS, frames_by_tones
from csi2pc_model.radios.formats.pcap import NO_DATAGRAMS, Datagrams
from csi2pc_model.radios.framing import Offsets
from csi2pc_model.radios.options import ADVICE, Options

CHIPS = {1: "4339", 3: "4358", 0xDEAD: "4358", 101: "43455c0", 0xA6DC: "43455c0", 106: "4366c0", 0xE834: "4366c0"}
FLOATS = {"4358": (5, 8), "4366c0": (6, 11)}  # bits of exponent and of magnitude
FRAME_WITHIN_NS = 20_000_000  # the longest wait between two datagrams of one frame
UNKNOWN_CHIP = f"unknown Nexmon chip whose values could be read in two ways; {ADVICE['chip']}"

Words = NDArray[np.uint32]  # one packed value each


class Grid(NamedTuple):
    """Where each datagram of a frame goes."""

    receive: int
    transmit: int
    places: Offsets


def unpack(words: Words, chip: str) -> Values:
    if chip not in FLOATS:
        return columns.as_complex(words.view("<i2"))
    exponent_bits, magnitude_bits = FLOATS[chip]
    # Exponent and sign are moved to where float32 has them, which gives a signed power of two for each part.
    # The steps are in place, since new arrays of this size cost more than the arithmetic.
    power_of_two = words.view(np.int32) << (32 - exponent_bits)
    power_of_two >>= 32 - exponent_bits
    power_of_two += 127
    power_of_two <<= 23
    values = np.empty(words.shape, np.complex64)
    work = np.empty_like(power_of_two)
    magnitude = np.empty(words.shape, np.float32)
    for part, lowest_bit in ((values.imag, exponent_bits), (values.real, exponent_bits + magnitude_bits + 1)):
        np.right_shift(words.view(np.int32), lowest_bit, out=work)
        work &= 2**magnitude_bits - 1
        magnitude[...] = work
        np.right_shift(words.view(np.int32), lowest_bit + magnitude_bits, out=work)
        work <<= 31
        work |= power_of_two
        np.multiply(magnitude, work.view(np.float32), out=part)
    return values


def unpack_tones(words: Words, bins: int, chip: str, frames: Offsets, tones: Tones) -> Values:
    """Some frames and tones of `words`, which is (frame, datagram, bin) in FFT order."""
    chosen = words if len(frames) == len(words) else words[frames]
    return unpack(chosen.take(tones % bins, axis=2, mode="wrap"), chip)  # "wrap" is the mode that checks no bounds


def chips_by_content(words: Words, bins: int) -> NDArray[np.str_]:
    """Only 16-bit pairs set the top bit, and of the rest only the 4366c0 sets bit 29."""
    without_status = words[..., 3 : bins // 2 - 6]
    used = np.bitwise_or.reduce(without_status.reshape(len(words), -1), axis=1)
    return np.select([used >> 31 > 0, used >> 29 == 1], ["43455c0", "4366c0"], "")


@lru_cache(256)
def grid(mask: int) -> Grid:
    """From a bit for each chain heard. Cores and streams that the radio was not asked for take no room."""
    chains = [divmod(chain, 8) for chain in range(64) if mask & (1 << chain)]
    cores = sorted({core for core, _ in chains})
    streams = sorted({stream for _, stream in chains})
    places = [cores.index(core) * len(streams) + streams.index(stream) for core, stream in chains]
    return Grid(len(cores), len(streams), np.array(places))


def on_grid(heard: Values, layout: Grid) -> Values:
    """From (frame, datagram, tone) to (frame, receive, transmit, tone). A lost datagram's chain is left at zero."""
    frames, datagrams, tones = heard.shape
    values = heard
    if datagrams < layout.receive * layout.transmit:
        values = np.zeros((frames, layout.receive * layout.transmit, tones), np.complex64)
        values[:, layout.places] = heard
    return values.reshape(frames, layout.receive, layout.transmit, tones)


def frame_starts(headers: NDArray[np.void], times_ns: Offsets) -> Offsets:
    """Many frames share sequence number 0, so a chain that comes again also begins a new frame."""
    chains = headers["chain"]
    new = np.ones(len(headers), bool)
    new[1:] = (abs(np.diff(times_ns)) > FRAME_WITHIN_NS) | (chains[1:] == chains[:-1])
    for name in ("frame", "bins", "channel", "chip"):
        new[1:] |= headers[name][1:] != headers[name][:-1]
    firsts = np.flatnonzero(new)
    chain_bits = 1 << chains
    if (np.add.reduceat(chain_bits, firsts) == np.bitwise_or.reduceat(chain_bits, firsts)).all():
        return firsts  # no chain comes twice in a frame
    seen: set[int] = set()
    for index, chain in enumerate(chains.tolist()):
        if new[index] or chain in seen:
            new[index] = True
            seen = set()
        seen.add(chain)
    return np.flatnonzero(new)


class Nexmon:
    def __init__(self, options: Options, skipped: Counter[str]) -> None:
        self.chip = options.chip
        self.skipped = skipped
        self.held = NO_DATAGRAMS  # the newest frame, which may not be whole yet

    def read(self, new: Datagrams, quiet: bool) -> Iterator[Batch]:
        datagrams = self.held.followed_by(new)
        if not len(datagrams.starts):
            return
        headers = read_headers(datagrams, self.skipped)
        if not headers["bins"].all():
            readable = headers["bins"] > 0
            datagrams, headers = datagrams.only(readable), headers[readable]
        if not len(headers):
            return
        firsts = frame_starts(headers, datagrams.times_ns)  # each frame's first datagram
        masks = np.bitwise_or.reduceat(1 << headers["chain"], firsts)
        self.held = NO_DATAGRAMS
        if not quiet:
            self.held = datagrams.only(slice(firsts[-1], None)).copied()
            firsts, masks = firsts[:-1], masks[:-1]
        radios = [headers[name][firsts] for name in ("bins", "channel", "chip")]
        for (bins, channel, chip_id, mask), alike in columns.groups(*radios, masks):
            layout = grid(mask)
            words = self._words(datagrams.data, headers, firsts[alike], len(layout.places), bins)
            for chip, frames in self._by_chip(words, bins, chip_id):
                values_at = partial(unpack_tones, words, bins, chip)
                for among, (tones, bandwidth_hz) in frames_by_tones(values_at, frames, bins):
                    first = firsts[alike[among]]
                    yield Batch(
                        alike[among],
                        on_grid(values_at(among, tones), layout),
                        tones,
                        channel_hz(channel),
                        bandwidth_hz,
                        columns.addresses(datagrams.data, headers["transmitter_at"][first]),
                        headers["rssi_dbm"][first],
                        datagrams.times_ns[first],
                        by_device=False,
                    )

    @staticmethod
    def _words(data: bytes, headers: NDArray[np.void], firsts: Offsets, chains: int, bins: int) -> Words:
        """(frame, datagram, bin), with each frame's datagrams in the order of their chains."""
        datagrams = firsts[:, None] + np.arange(chains)
        if chains > 1:
            datagrams = firsts[:, None] + np.argsort(headers["chain"][datagrams])
        # The last bin is tone -1, which only 20 MHz uses, and which the extractor of 2018 leaves out at 80 MHz.
        count = bins if bins == SUBBAND_BINS else bins - 1
        return gather(data, headers["values_at"][datagrams.ravel()], ("<u4", count)).reshape(*datagrams.shape, count)

    def _by_chip(self, words: Words, bins: int, chip_id: int) -> Iterator[tuple[str, Offsets]]:
        named = self.chip or CHIPS.get(chip_id)
        if named:
            yield named, np.arange(len(words))
            return
        for (chip,), frames in columns.groups(chips_by_content(words, bins)):
            if chip:
                yield chip, frames
            else:
                self.skipped[UNKNOWN_CHIP] += len(frames)
