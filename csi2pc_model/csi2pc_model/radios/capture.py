"""Packets from a capture file of any tool, in memory that does not grow with the file."""

import os
from collections import Counter
from collections.abc import Iterator
from io import BufferedReader
from itertools import chain
from pathlib import Path

from csi2pc_model.csi.packet import Packet
from csi2pc_model.errors import InputError
from csi2pc_model.radios.decoder import SEARCH_BYTES, Decoder
from csi2pc_model.radios.formats.text_lines import MAX_LINE
from csi2pc_model.radios.options import AUTOMATIC, Options, advised_option

CHUNK_BYTES = 1 << 20
FIRST_LOOK_BYTES = 1 << 13
NEWEST_FIRST = "its rows are sorted newest first, so they were read from the last to the first"


def read_capture(
    path: Path | str,
    options: Options = AUTOMATIC,
    skipped: Counter[str] | None = None,
    notices: set[str] | None = None,
) -> Iterator[Packet]:
    """Every packet that has CSI, oldest first.

    Damaged records are counted in `skipped`, by reason. What the user should know is added to `notices` at the end.
    """
    decoder = Decoder(options, Counter() if skipped is None else skipped)
    return chain.from_iterable(_decode(path, decoder, CHUNK_BYTES, set() if notices is None else notices))


def capture_format(path: Path | str, options: Options = AUTOMATIC) -> str:
    """The tool that wrote a file. A file that holds no packet is refused."""
    decoder = Decoder(options, Counter())
    next(chain.from_iterable(_decode(path, decoder, FIRST_LOOK_BYTES, set())))
    return decoder.format


def _decode(path: Path | str, decoder: Decoder, chunk_bytes: int, notices: set[str]) -> Iterator[Iterator[Packet]]:
    """The packets of each chunk of the file in turn."""
    try:
        with open(path, "rb") as file:
            if not file.peek(1):
                raise InputError(path, "is empty, so it holds no CSI")
            chunks = _decode_forwards(file, decoder, chunk_bytes)
            first_packets = next((packets for packets in chunks if decoder.count), iter(()))
            if decoder.is_newest_first:
                decoder.start_again()
                notices.add(NEWEST_FIRST)
                yield from map(decoder.feed, _lines_backwards(file, chunk_bytes))
            else:
                yield first_packets
                yield from chunks
    except OSError as error:
        raise InputError(path, f"cannot be read: {error.strerror}") from error
    notices.update(decoder.notices)
    if not decoder.count:
        cause = decoder.why_no_packets()
        raise InputError(path, cause, advised_option(cause))


def _decode_forwards(file: BufferedReader, decoder: Decoder, chunk_bytes: int) -> Iterator[Iterator[Packet]]:
    while len(decoder.unrecognised) < SEARCH_BYTES and file.peek(1):
        # Until it knows the format, the decoder searches all it has at each chunk. So the chunks double.
        chunk = file.read(max(chunk_bytes, len(decoder.unrecognised)))
        yield decoder.feed(chunk, ended=not file.peek(1))


def _lines_backwards(file: BufferedReader, chunk_bytes: int) -> Iterator[bytes]:
    """Chunks of whole lines, from the file's last line to its first."""
    end = file.seek(0, os.SEEK_END)
    line_end = b""  # of a line that begins in the chunk before
    while end:
        start = file.seek(max(0, end - chunk_bytes))
        lines = (file.read(end - start) + line_end).replace(b"\r", b"\n").split(b"\n")
        line_end = lines.pop(0)[: 2 * MAX_LINE + 2] if start else b""
        yield b"\n".join(reversed(lines)) + b"\n"
        end = start
