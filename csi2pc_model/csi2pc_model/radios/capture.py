"""Packets from a capture file of any tool, in flat memory."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from csi2pc_model.csi.packet import Packet
from csi2pc_model.errors import InputError
from csi2pc_model.radios.decoder import SEARCH_BYTES, Decoder
from csi2pc_model.radios.options import AUTOMATIC, Options

CHUNK_BYTES = 1 << 20
GLANCE_BYTES = 1 << 13


def read_capture(
    path: Path | str, options: Options = AUTOMATIC, skipped: Counter[str] | None = None
) -> Iterator[Packet]:
    """Every packet that has CSI, in the file's order. Damaged records are counted in `skipped`, by reason."""
    return chain.from_iterable(decode(path, Decoder(options, Counter() if skipped is None else skipped), CHUNK_BYTES))


def capture_format(path: Path | str, options: Options = AUTOMATIC) -> str:
    """The tool that wrote a file. One that holds no packet is refused."""
    decoder = Decoder(options, Counter())
    next(chain.from_iterable(decode(path, decoder, GLANCE_BYTES)))
    return decoder.format


def decode(path: Path | str, decoder: Decoder, chunk_bytes: int) -> Iterator[Iterator[Packet]]:
    try:
        with open(path, "rb") as file:
            if not file.peek(1):
                raise InputError(path, "is empty, so it holds no CSI")
            # Each piece makes the decoder search all that it has not recognised, so those pieces double.
            while (seen := len(decoder.unrecognised)) < SEARCH_BYTES and (chunk := file.read(max(chunk_bytes, seen))):
                yield decoder.feed(chunk)
    except OSError as error:
        raise InputError(path, f"cannot be read: {error.strerror}") from error
    yield decoder.feed(b"", ended=True)
    if not decoder.count:
        raise InputError(path, decoder.why_no_packets())
