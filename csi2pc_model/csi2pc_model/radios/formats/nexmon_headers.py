"""The headers that Nexmon's firmware and its forks put before the values. A datagram must fit one of them exactly."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.radios.columns import fields, gather
from csi2pc_model.radios.formats.pcap import Datagrams
from csi2pc_model.radios.framing import CUT

MAGIC = 0x1111
LONG_MAGIC = 0x11111111  # of firmware that has no RSSI in bytes 2 and 3
USUAL_BYTES, PLUS_BYTES, FIRST_VERSION_BYTES = 18, 44, 14
EXTRA_BYTES = 4  # a Raspberry Pi adds these to some datagrams
FIRST_VERSION_VALUES = 255  # whatever the bandwidth
BCM4339, BCM4366C0 = 1, 106
UNKNOWN_HEADER = "Nexmon datagram whose header and size fit no known firmware"

USUAL = fields(
    magic=("<u4", 0),
    rssi=("i1", 2),
    core_mask=("u1", 2),  # these two in UbiLocate's firmware
    stream_mask=("u1", 3),
    frame=("<u8", 4),  # the transmitter and the sequence number
    rate=("<u4", 10),  # in the extractor of 2018
    chain=("<u2", 12),
    chanspec=("<u2", 14),
    chip=("<u2", 16),
)
# nexmonster's -plus branches. Of the frame's three addresses, the second is its transmitter.
PLUS = fields(
    transmitter=("<u8", 10),
    sequence=("<u2", 24),
    rssi=("i1", 26),
    chain=("<u2", 38),
    chanspec=("<u2", 40),
    chip=("<u2", 42),
)
# What any of the headers says. The first two fields are offsets into the data.
HEADER = np.dtype(
    [
        ("values_at", "i8"),
        ("transmitter_at", "i8"),
        ("frame", "u8"),  # the same in all the datagrams of one frame
        ("chain", "i8"),  # 8 x core + stream
        ("bins", "i8"),  # 0 where the datagram fits no header
        ("channel", "i8"),
        ("chip", "i8"),
        ("rssi_dbm", "f8"),
    ]
)
CHANSPEC_BINS = np.array([0, 0, 64, 128, 256, 0, 0, 0])  # by bits 11 to 13
RATE_BINS = np.array([0, 64, 128, 256, 0, 0, 0, 0])  # by bits 16 to 18


def chanspec_bins(chanspec: NDArray[Any]) -> NDArray[np.int64]:
    return CHANSPEC_BINS[(chanspec >> 11) & 7]


def chain_numbers(chain_field: NDArray[Any]) -> NDArray[Any]:
    """The Asus firmware puts core and stream in the field's high byte, and the others in the low one."""
    both = chain_field | (chain_field >> 8)
    return 8 * (both & 7) + ((both >> 3) & 7)


def has_size(sizes: NDArray[Any], header_bytes: int, bins: NDArray[Any]) -> NDArray[np.bool_]:
    extra = sizes - header_bytes - 4 * bins
    return (bins > 0) & (extra >= 0) & (extra <= EXTRA_BYTES)


def read_headers(datagrams: Datagrams, skipped: Counter[str]) -> NDArray[np.void]:
    """A HEADER for each datagram. Those that fit no layout are counted in `skipped`."""
    data, starts, sizes, _ = datagrams
    usual = gather(data, starts, USUAL)
    bins = chanspec_bins(usual["chanspec"])
    long_magic = usual["magic"] == LONG_MAGIC
    headers = np.empty(len(starts), HEADER)
    headers["values_at"] = starts + USUAL_BYTES
    headers["transmitter_at"] = starts + 4
    headers["frame"] = usual["frame"]
    headers["chain"] = chain_numbers(usual["chain"])
    headers["bins"] = np.where(has_size(sizes, USUAL_BYTES, bins), bins, 0)
    headers["channel"] = usual["chanspec"] & 0xFF
    headers["chip"] = usual["chip"]
    headers["rssi_dbm"] = np.where(long_magic, np.nan, usual["rssi"])

    cut = sizes < USUAL_BYTES + 4 * bins
    has_masks = (usual["core_mask"] > 0) & (usual["core_mask"] < 16)  # as an RSSI, that would be impossible
    if has_masks.any():
        read_ubilocate(headers, usual, has_masks & (usual["stream_mask"] < 16) & (usual["chain"] < 16) & ~cut)
    if not headers["bins"].all():
        read_plus(headers, datagrams, long_magic)
        read_first_version(headers, datagrams, usual, long_magic)
        unread = headers["bins"] == 0
        skipped += Counter({CUT: int((unread & cut).sum()), UNKNOWN_HEADER: int((unread & ~cut).sum())})
    return headers


def read_ubilocate(headers: NDArray[np.void], usual: NDArray[np.void], where: NDArray[np.bool_]) -> None:
    """Its chain is 4 x core + stream, its chip field counts frames, and more bytes follow the values."""
    core, stream = np.divmod(usual["chain"][where], 4)
    headers["chain"][where] = 8 * core + stream
    headers["bins"][where] = chanspec_bins(usual["chanspec"][where])
    headers["frame"][where] ^= usual["chip"][where]  # so that the count, too, tells frames apart
    headers["chip"][where] = BCM4366C0
    headers["rssi_dbm"][where] = np.nan


def read_plus(headers: NDArray[np.void], datagrams: Datagrams, long_magic: NDArray[np.bool_]) -> None:
    plus = gather(datagrams.data, datagrams.starts, PLUS)
    where = long_magic & has_size(datagrams.sizes, PLUS_BYTES, chanspec_bins(plus["chanspec"]))
    plus, starts = plus[where], datagrams.starts[where]
    headers["values_at"][where] = starts + PLUS_BYTES
    headers["transmitter_at"][where] = starts + 10
    headers["frame"][where] = (plus["transmitter"] << 16) | plus["sequence"]
    headers["chain"][where] = chain_numbers(plus["chain"])
    headers["bins"][where] = chanspec_bins(plus["chanspec"])
    headers["channel"][where] = plus["chanspec"] & 0xFF
    headers["chip"][where] = plus["chip"]
    headers["rssi_dbm"][where] = plus["rssi"]


def read_first_version(
    headers: NDArray[np.void], datagrams: Datagrams, usual: NDArray[np.void], long_magic: NDArray[np.bool_]
) -> None:
    """The extractor of 2018, for the Nexus 5. It names no channel, so the frame's rate has to give the width."""
    bins = RATE_BINS[(usual["rate"] >> 16) & 7]
    value_bytes = datagrams.sizes - FIRST_VERSION_BYTES
    where = long_magic & ((value_bytes == 4 * FIRST_VERSION_VALUES) | (value_bytes == 4 * bins))
    headers["values_at"][where] = datagrams.starts[where] + FIRST_VERSION_BYTES
    headers["chain"][where] = 0
    headers["bins"][where] = bins[where]
    headers["channel"][where] = 0
    headers["chip"][where] = BCM4339
