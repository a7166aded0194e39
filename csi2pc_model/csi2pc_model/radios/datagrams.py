"""Gives a UDP datagram the framing of its tool's log, so that one decoder reads both."""

import struct

from csi2pc_model.radios.formats import atheros, intel5300, pcap

NEXMON_SIZES = range(18 + 4 * 64, 18 + 4 * 256 + 5)


def as_log(datagram: bytes, arrival_ns: int, first: bool) -> bytes:
    """`first` says that the decoder has not recognised a format yet."""
    record = atheros_record(datagram) or intel_record(datagram)
    if record:
        return record
    if datagram.startswith(b"\x11\x11") and len(datagram) in NEXMON_SIZES:
        record = pcap.record(datagram, arrival_ns)
        return pcap.file_header() + record if first else record
    if b"CSI_DATA" in datagram and datagram.endswith((b"]", b']"')):
        return datagram + b"\n"
    return datagram


def atheros_record(datagram: bytes) -> bytes:
    """The driver repeats a record's length after it, and some senders pass that on."""
    for reader in (atheros.LittleEndian, atheros.BigEndian):
        for size in (len(datagram), len(datagram) - 2):
            if size >= atheros.STATUS_BYTES:
                record = struct.pack(reader.order + "H", size) + datagram[:size]
                if reader.framing.begins(record):
                    return record
    return b""


def intel_record(datagram: bytes) -> bytes:
    record = struct.pack(">H", len(datagram)) + datagram
    return record if intel5300.Intel5300.framing.begins(record) else b""
