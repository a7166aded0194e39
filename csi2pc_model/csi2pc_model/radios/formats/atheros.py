"""The Atheros CSI Tool's log, in the byte order of the host that wrote it."""

from collections import Counter
from collections.abc import Iterator
from functools import cache

import numpy as np

from csi2pc_model.csi.tones import HT20, HT40
from csi2pc_model.radios import columns
from csi2pc_model.radios.columns import Batch, Values, gather
from csi2pc_model.radios.framing import Framer, Framing, Offsets
from csi2pc_model.radios.options import Options

STATUS_BYTES = 25
CSI_AT = 2 + STATUS_BYTES
PLANS = {56: HT20, 114: HT40}
NOISE_DBM = -95  # the log gives RSSI above the noise floor, and ath9k takes the floor to be this
NO_RSSI = 128


def csi_bytes(receive: int, transmit: int, tones: int) -> int:
    """0 for a shape that these chips do not have."""
    return receive * transmit * tones * 20 // 8 if tones in PLANS and max(receive, transmit) <= 3 else 0


def record_size(size: int, csi: int, megahertz: int, tones: int, receive: int, transmit: int, payload: int) -> int:
    """A header is believed if its sizes add up, and it has a WiFi frequency or CSI of a possible shape."""
    credible = 2300 <= megahertz <= 6200 or 0 < csi == csi_bytes(receive, transmit, tones)
    return 2 + size if credible and size == STATUS_BYTES + csi + payload else 0


def framing(order: str, channel: bytes) -> Framing:
    """`channel` matches the high byte of a WiFi frequency in MHz, and the low byte if that follows it."""
    # The bandwidth flag, with either 56 or 114 tones and 1 to 3 antennas after it, or the channel before it.
    mark = rb"[\0\1](?:[\x38\x72][\1-\3]|(?<=" + channel + rb"....))"
    # Some versions begin the log with one byte that gives the byte order.
    return Framing(order + "H8xHH4x3B4xH", record_size, mark, mark_at=17, preamble=1)


@cache
def bit_offsets(receive: int, transmit: int, tones: int) -> Offsets:
    """Of each value, as (receive, transmit, tone). In the log, the receive antenna varies fastest."""
    return 20 * np.arange(tones * transmit * receive).reshape(tones, transmit, receive).T


def unpack(data: bytes, starts: Offsets, receive: int, transmit: int, tones: int) -> Values:
    """A value is 10 bits of imaginary part, and then 10 of real part."""
    words = columns.words_at(data, starts, bit_offsets(receive, transmit, tones))
    # Move each part to the top of its half of the word. Shifting the halves back down then extends their signs.
    imaginary = words << 22
    words &= 0x3FF << 10
    words >>= 4
    words |= imaginary
    parts = words.view(np.int16)
    parts >>= 6
    return columns.as_complex(parts)


class LittleEndian:
    order = "<"
    framing = framing(order, rb"[\x09\x13-\x17]")

    def __init__(self, options: Options, skipped: Counter[str]) -> None:
        self.framer = Framer(self.framing, skipped)
        self.skipped = skipped
        short = self.order + "u2"
        self.header = columns.fields(
            time=(self.order + "u8", 2),
            csi=(short, 10),
            megahertz=(short, 12),
            tones=("u1", 18),
            receive=("u1", 19),
            transmit=("u1", 20),
            rssi=("u1", 21),
            payload=(short, 25),
        )

    def read(self, chunk: bytes, quiet: bool, ended: bool) -> Iterator[Batch]:
        data, all_starts = self.framer.split(chunk, quiet, ended)
        headers = gather(data, all_starts, self.header)
        shapes = [headers[name] for name in ("csi", "megahertz", "tones", "receive", "transmit")]
        for (size, megahertz, tones, receive, transmit), order in columns.groups(*shapes):
            if not size or size != csi_bytes(receive, transmit, tones):
                self.skipped[columns.WRONG_SIZE if size else columns.NO_CSI] += len(order)
                continue
            starts = all_starts[order]
            status = gather(data, starts, self.header)
            yield Batch(
                order,
                unpack(data, starts + CSI_AT, receive, transmit, tones),
                PLANS[tones].tones,
                megahertz * 1e6,
                PLANS[tones].bandwidth_hz,
                columns.frame_senders(data, starts + CSI_AT + size, status["payload"]),
                np.where(status["rssi"] == NO_RSSI, np.nan, status["rssi"] + float(NOISE_DBM)),
                columns.nanoseconds(status["time"]),
            )


class BigEndian(LittleEndian):
    order = ">"
    framing = framing(order, rb"[\x09\x13-\x17].")
