"""A packet capture, whose UDP datagrams may be Nexmon's or RuView's. It says what any other traffic is."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from csi2pc_model.radios.columns import Batch, gather
from csi2pc_model.radios.formats import nexmon_headers, ruview
from csi2pc_model.radios.formats.nexmon import Nexmon
from csi2pc_model.radios.formats.pcap import Datagrams, Pcap
from csi2pc_model.radios.options import Options

BEAMFORMING = "beamforming report, which holds compressed feedback angles and not the channel"
WIFI_FRAME = "WiFi frame from a monitor interface, which carries no CSI"
OTHER_TRAFFIC = "packet of other network traffic"
RADIOTAP_BYTES = range(8, 256)
ACTION_FRAMES = (0xD0, 0xE0)  # the first byte, with and without acknowledgement
ACTION_AT = 24
BEAMFORMING_ACTIONS = (0x0705, 0x0706, 0x1500, 0x1E00, 0x2400)  # category and action, in 802.11n, n, ac, ax and be


def count_other_traffic(packets: Datagrams, skipped: Counter[str]) -> None:
    data, starts, sizes, _ = packets
    version, radiotap_bytes = gather(data, starts, "2<u2").T
    is_wifi = (sizes == 0) & (version == 0) & np.isin(radiotap_bytes, RADIOTAP_BYTES)
    frames = starts + radiotap_bytes
    is_report = is_wifi & np.isin(gather(data, frames, "u1"), ACTION_FRAMES)
    is_report &= np.isin(gather(data, frames + ACTION_AT, ">u2"), BEAMFORMING_ACTIONS)
    kinds = {BEAMFORMING: is_report, WIFI_FRAME: is_wifi & ~is_report, OTHER_TRAFFIC: ~is_wifi}
    skipped += Counter({reason: int(where.sum()) for reason, where in kinds.items()})


class UdpCapture:
    """Reads one tool's datagrams: the tool that the options name, or else the first one seen."""

    def __init__(self, options: Options, skipped: Counter[str]) -> None:
        self.skipped = skipped
        self.tool = options.format
        self.pcap: Pcap | None = None
        self.nexmon = Nexmon(options, skipped)
        self.ruview = ruview.RuViewDatagrams(options, skipped)

    def read(self, chunk: bytes, quiet: bool, ended: bool) -> Iterator[Batch]:
        if not self.pcap:
            self.pcap = Pcap(chunk, self.skipped)
        packets = self.pcap.read(chunk, quiet, ended)
        first_half, second_half = gather(packets.data, packets.starts, "2<u2").T
        long_enough = packets.sizes >= 4
        is_nexmon = long_enough & (first_half == nexmon_headers.MAGIC)
        is_ruview = long_enough & (second_half == ruview.MAGIC_HIGH)
        if not self.tool:
            known = np.flatnonzero(is_nexmon | is_ruview)
            if len(known):
                self.tool = "nexmon" if is_nexmon[known[0]] else "ruview"
        wanted = is_ruview if self.tool == "ruview" else is_nexmon
        if not wanted.all():
            count_other_traffic(packets.only(~wanted), self.skipped)
            packets = packets.only(wanted)
        if self.tool == "ruview":
            return self.ruview.read(packets)
        return self.nexmon.read(packets, quiet)
