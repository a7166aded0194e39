"""Packets from a capture file of any tool, in memory that does not grow with the file."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from csi2pc_model.csi.packet import Packet
from csi2pc_model.errors import InputError
from csi2pc_model.radios.decoder import SEARCH_BYTES, Decoder
from csi2pc_model.radios.options import AUTOMATIC, Options, advised_option

CHUNK_BYTES = 1 << 20
FIRST_LOOK_BYTES = 1 << 13


def read_capture(
    path: Path | str, options: Options = AUTOMATIC, skipped: Counter[str] | None = None
) -> Iterator[Packet]:
    """Every packet that has CSI, in the file's order. Damaged records are counted in `skipped`, by reason."""
    decoder = Decoder(options, Counter() if skipped is None else skipped)
    return chain.from_iterable(_decode_chunks(path, decoder, CHUNK_BYTES))


def capture_format(path: Path | str, options: Options = AUTOMATIC) -> str:
    """The tool that wrote a file. A file that holds no packet is refused."""
    decoder = Decoder(options, Counter())
    next(chain.from_iterable(_decode_chunks(path, decoder, FIRST_LOOK_BYTES)))
    return decoder.format


def _decode_chunks(path: Path | str, decoder: Decoder, chunk_bytes: int) -> Iterator[Iterator[Packet]]:
    """The packets of each chunk of the file in turn."""
    try:
        with open(path, "rb") as file:
            if not file.peek(1):
                raise InputError(path, "is empty, so it holds no CSI")
            while len(decoder.unrecognised) < SEARCH_BYTES:
                # Until it knows the format, the decoder searches all it has at each chunk. So the chunks double.
                chunk = file.read(max(chunk_bytes, len(decoder.unrecognised)))
                if not chunk:
                    break
                yield decoder.feed(chunk)
    except OSError as error:
        raise InputError(path, f"cannot be read: {error.strerror}") from error
    yield decoder.feed(b"", ended=True)
    if not decoder.count:
        cause = decoder.why_no_packets()
        raise InputError(path, cause, advised_option(cause))
