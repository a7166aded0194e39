"""Gives a UDP datagram the framing of its tool's log, so that one decoder reads both."""

import re
import struct

from csi2pc_model.radios.formats import atheros, intel5300, nexmon_headers, pcap, ruview

SHORTEST_NEXMON = nexmon_headers.FIRST_VERSION_BYTES + 4 * 64
LINE_ENDINGS = (b"]", b']"', b"}", b"</CSI>")  # that show a row to be whole, though it has no line break
TEXT = re.compile(rb"[\t -~]+")


def as_log(datagram: bytes, arrival_ns: int, first: bool) -> bytes:
    """`first` says that the decoder has not recognised a format yet."""
    record = atheros_record(datagram) or intel_record(datagram)
    if record:
        return record
    is_nexmon = datagram.startswith(struct.pack("<H", nexmon_headers.MAGIC)) and len(datagram) >= SHORTEST_NEXMON
    is_ruview = datagram[2:4] == struct.pack("<H", ruview.MAGIC_HIGH)
    if is_nexmon or is_ruview:
        record = pcap.record(datagram, arrival_ns)
        return pcap.file_header() + record if first else record
    if datagram.endswith(LINE_ENDINGS) and TEXT.fullmatch(datagram):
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
