"""Packets from a capture file of any tool, in flat memory."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from csi2pc_model.errors import InputError
from csi2pc_model.radios.decoder import Decoder
from csi2pc_model.radios.options import AUTOMATIC, Options
from csi2pc_model.radios.packet import Packet

CHUNK_BYTES = 1 << 19


def read_capture(
    path: Path | str, options: Options = AUTOMATIC, skipped: Counter[str] | None = None
) -> Iterator[Packet]:
    """Every packet that has CSI, in the file's order. Damaged records are counted in `skipped`, by reason."""
    return chain.from_iterable(decode(path, Decoder(options, Counter() if skipped is None else skipped)))


def capture_format(path: Path | str, options: Options = AUTOMATIC) -> str:
    """The tool that wrote a file. One that holds no packet is refused."""
    decoder = Decoder(options, Counter())
    next(filter(None, decode(path, decoder)))
    return decoder.format


def decode(path: Path | str, decoder: Decoder) -> Iterator[list[Packet]]:
    try:
        with open(path, "rb") as file:
            if not file.peek(1):
                raise InputError(path, "is empty, so it holds no CSI")
            while not decoder.hopeless and (chunk := file.read(CHUNK_BYTES)):
                yield decoder.feed(chunk)
    except OSError as error:
        raise InputError(path, f"cannot be read: {error.strerror}") from error
    yield decoder.feed(b"", ended=True)
    if not decoder.count:
        raise InputError(path, decoder.why_no_packets())
