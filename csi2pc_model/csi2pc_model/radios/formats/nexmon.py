"""Nexmon CSI: one UDP datagram for each core and spatial stream of a received frame, inside a pcap stream."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.csi.tones import HT20, HT40, VHT80, channel_hz, tone_array
from csi2pc_model.radios import columns
from csi2pc_model.radios.columns import Batch, Values, gather
from csi2pc_model.radios.formats.pcap import Datagrams, Pcap
from csi2pc_model.radios.framing import CUT, Offsets
from csi2pc_model.radios.options import ADVICE, Options

MAGIC = 0x1111
CSI_AT = 18
HEADER = columns.fields(
    magic=("<u2", 0),
    rssi=("i1", 2),
    old_magic=("<u2", 2),
    frame=("<u8", 4),  # the transmitter and the sequence number
    chain=("<u2", 12),
    radio=("<u4", 14),  # the chanspec and the chip
)
BINS = np.array([0, 0, 64, 128, 256, 0, 0, 0])  # by bits 11 to 13 of the chanspec
# The firmware writes PHY status over tone +28 at 20 MHz, and over +2 otherwise.
TONES = {
    bins: tone_array(plan.tones[plan.tones != overwritten])
    for bins, plan, overwritten in ((64, HT20, 28), (128, HT40, 2), (256, VHT80, 2))
}
CHIPS = {1: "4339", 3: "4358", 0xDEAD: "4358", 101: "43455c0", 0xA6DC: "43455c0", 106: "4366c0", 0xE834: "4366c0"}
FLOATS = {"4358": (5, 8), "4366c0": (6, 11)}  # bits of exponent and of magnitude
FRAME_WITHIN_NS = 20_000_000
UNKNOWN_CHIP = f"unknown Nexmon chip whose values could be read in two ways; {ADVICE['chip']}"
NOT_CSI = "packet that is not Nexmon CSI"


class Grid(NamedTuple):
    """Where each datagram of a frame goes."""

    receive: int
    transmit: int
    places: Offsets


def unpack(words: NDArray[np.uint32], chip: str) -> Values:
    if chip not in FLOATS:
        return columns.as_complex(words.view("<i2"))
    exponent_bits, magnitude_bits = FLOATS[chip]
    # Exponent and signs are moved to where float32 has them, which gives a signed power of two for each part.
    exponent = (words.view(np.int32) << (32 - exponent_bits)) >> (32 - exponent_bits)
    power = (exponent + 127) << 23
    values = np.empty(words.shape, np.complex64)
    for part, low in ((values.imag, exponent_bits), (values.real, exponent_bits + magnitude_bits + 1)):
        field = words >> low
        scale = (((field >> magnitude_bits) << 31) | power.view(np.uint32)).view(np.float32)
        np.multiply((field & (2**magnitude_bits - 1)).view(np.int32).astype(np.float32), scale, out=part)
    return values


def chips_by_content(words: NDArray[np.uint32]) -> NDArray[np.str_]:
    """Only 16-bit pairs set the top bit, and of the rest only the 4366c0 sets bit 29."""
    used = np.bitwise_or.reduce(words.reshape(len(words), -1), axis=1)
    return np.select([used >> 31 > 0, used >> 29 == 1], ["43455c0", "4366c0"], "")


@lru_cache(256)
def grid(mask: int) -> Grid:
    """From a bit for each chain heard. Cores and streams that the radio was not asked for take no room."""
    chains = [divmod(chain, 8) for chain in range(64) if mask >> chain & 1]
    cores, streams = (sorted(set(numbers)) for numbers in zip(*chains, strict=True))
    places = [cores.index(core) * len(streams) + streams.index(stream) for core, stream in chains]
    return Grid(len(cores), len(streams), np.array(places))


def chain_numbers(header: NDArray[np.void]) -> Offsets:
    """8 x core + stream. The Asus firmware puts both in the field's high byte."""
    both = (header["chain"] | header["chain"] >> 8).astype(np.int64)
    return 8 * (both & 7) + ((both >> 3) & 7)


def frame_starts(header: NDArray[np.void], chains: Offsets, times_ns: Offsets) -> Offsets:
    """Many frames share sequence number 0, so a chain that comes again also begins a new frame."""
    new = np.ones(len(header), bool)
    new[1:] = (header["frame"][1:] != header["frame"][:-1]) | (header["radio"][1:] != header["radio"][:-1])
    new[1:] |= (abs(times_ns[1:] - times_ns[:-1]) > FRAME_WITHIN_NS) | (chains[1:] == chains[:-1])
    if not (new[1:] | (chains[1:] > chains[:-1])).all():  # ascending chains cannot have come twice
        seen: set[int] = set()
        for index, chain in enumerate(chains.tolist()):
            if new[index] or chain in seen:
                new[index], seen = True, set()
            seen.add(chain)
    return np.flatnonzero(new)


class Nexmon:
    def __init__(self, options: Options, skipped: Counter[str]) -> None:
        self.chip = options.chip
        self.skipped = skipped
        self.pcap: Pcap | None = None
        self.held = Datagrams(b"", *np.zeros((3, 0), np.int64))  # the newest frame, which may not be whole yet

    def read(self, chunk: bytes, quiet: bool, ended: bool) -> Iterator[Batch]:
        self.pcap = self.pcap or Pcap(chunk, self.skipped)
        data, starts, sizes, times_ns = self.after_held(self.whole(self.pcap.read(chunk, quiet, ended)))
        if not len(starts):
            return
        header = gather(data, starts, HEADER)
        chains = chain_numbers(header)
        firsts = frame_starts(header, chains, times_ns)
        masks = np.bitwise_or.reduceat(1 << chains, firsts)
        held = slice(len(starts) if quiet else firsts[-1], None)
        pieces = [data[start : start + size] for start, size in zip(starts[held], sizes[held], strict=True)]
        self.held = Datagrams(b"".join(pieces), np.cumsum(sizes[held]) - sizes[held], sizes[held], times_ns[held])

        released = slice(None if quiet else -1)
        for (radio, mask), alike in columns.groups(header["radio"][firsts[released]], masks[released]):
            bins, layout = int(BINS[radio >> 11 & 7]), grid(mask)
            datagrams = firsts[alike, None] + np.arange(len(layout.places))
            if len(layout.places) > 1:
                datagrams = datagrams[:, :1] + np.argsort(chains[datagrams])
            words = gather(data, starts[datagrams.ravel()] + CSI_AT, ("<u4", bins))
            words = words.take(TONES[bins] % bins, axis=1, mode="wrap").reshape(*datagrams.shape, -1)
            for among, values in self.values(words, radio >> 16, layout):
                order = alike[among]
                first = firsts[order]
                rssi = np.where(header["old_magic"][first] == MAGIC, np.nan, header["rssi"][first])
                senders = columns.addresses(data, starts[first] + 4)
                centre_hz, width_hz = channel_hz(radio & 0xFF), bins * 312_500.0
                yield Batch(order, values, TONES[bins], centre_hz, width_hz, senders, rssi, times_ns[first], False)

    def whole(self, datagrams: Datagrams) -> Datagrams:
        header = gather(datagrams.data, datagrams.starts, HEADER)
        bins = BINS[header["radio"] >> 11 & 7]
        is_csi = (datagrams.sizes >= CSI_AT) & (header["magic"] == MAGIC) & (bins > 0)
        sizes = CSI_AT + 4 * bins
        whole = is_csi & (datagrams.sizes >= sizes)
        self.skipped += Counter({NOT_CSI: int((~is_csi).sum()), CUT: int((is_csi & ~whole).sum())})
        return Datagrams(datagrams.data, datagrams.starts[whole], sizes[whole], datagrams.times_ns[whole])

    def after_held(self, new: Datagrams) -> Datagrams:
        held = self.held
        shifted = new._replace(starts=new.starts + len(held.data))
        return Datagrams(held.data + new.data, *map(np.concatenate, zip(held[1:], shifted[1:], strict=True)))

    def values(self, words: NDArray[np.uint32], chip_id: int, layout: Grid) -> Iterator[tuple[Offsets, Values]]:
        """`words` is (frame, datagram, tone). A chain whose datagram was lost is left at zero."""
        named = self.chip or CHIPS.get(chip_id)
        for (chip,), among in [((named,), np.arange(len(words)))] if named else columns.groups(chips_by_content(words)):
            if not chip:
                self.skipped[UNKNOWN_CHIP] += len(among)
                continue
            values = unpack(words if named else words[among], chip)
            if (chains := layout.receive * layout.transmit) > len(layout.places):
                heard, values = values, np.zeros((len(among), chains, words.shape[-1]), np.complex64)
                values[:, layout.places] = heard
            yield among, values.reshape(len(among), layout.receive, layout.transmit, -1)
