"""FeitCSI's log: the firmware's header, then its CSI."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from csi2pc_model.csi.packet import MAX_TONES
from csi2pc_model.radios import columns
from csi2pc_model.radios.columns import Batch, gather
from csi2pc_model.radios.formats import intel_ax
from csi2pc_model.radios.framing import Framer, Framing
from csi2pc_model.radios.options import Options

SHAPE = columns.fields(receive=("u1", 46), transmit=("u1", 47), tones=("<u4", 52))
TRANSMITTER_AT = 68
HIGH_EFFICIENCY = 4  # the modulation, in bits 8 to 10 of the rate


def record_size(csi: int, receive: int, transmit: int, tones: int) -> int:
    credible = 1 <= receive <= 4 and 1 <= transmit <= 4 and 48 <= tones <= MAX_TONES
    return intel_ax.HEADER_BYTES + csi if credible and csi == 4 * receive * transmit * tones else 0


class FeitCsi:
    framing = Framing("<I42xBB4xI", record_size, rb"[\1-\4]{2}.{5}[\0-\x10]\0\0", mark_at=46)

    def __init__(self, options: Options, skipped: Counter[str]) -> None:
        self.framer = Framer(self.framing, skipped)
        self.skipped = skipped

    def read(self, chunk: bytes, quiet: bool, ended: bool) -> Iterator[Batch]:
        data, all_starts = self.framer.split(chunk, quiet, ended)
        modulations = (gather(data, all_starts, intel_ax.HEADER)["rate"] >> 8) & 7
        shape = gather(data, all_starts, SHAPE)
        shapes = shape["receive"], shape["transmit"], shape["tones"], modulations >= HIGH_EFFICIENCY
        for (receive, transmit, count, high_efficiency), order in columns.groups(*shapes):
            layout = intel_ax.layout(count, high_efficiency)
            if not layout:
                self.skipped[intel_ax.unknown_layout(count)] += len(order)
                continue
            starts = all_starts[order]
            header = gather(data, starts, intel_ax.HEADER)
            loss_db = header["loss_db"] & 0xFF  # each antenna's RSSI without its sign, and 0 for one that is off
            strongest_dbm = -np.fmin.reduce(np.where(loss_db > 0, loss_db, np.nan), axis=1)
            yield Batch(
                order,
                intel_ax.unpack(data, starts + intel_ax.HEADER_BYTES, receive, transmit, layout, real_first=True),
                layout.tones,
                0.0,
                layout.bandwidth_hz,
                columns.addresses(data, starts + TRANSMITTER_AT),
                strongest_dbm,
                columns.nanoseconds(header["time"]),
                wall_ns=1000 * int(header["wall_us"][0]),
            )
