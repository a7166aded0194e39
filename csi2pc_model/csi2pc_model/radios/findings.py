"""What is wrong with one stream, and what to do about it."""

from collections.abc import Iterator
from typing import NamedTuple

from csi2pc_model.radios.options import ADVICE, PACKET_RATES_HZ
from csi2pc_model.radios.stream_stats import StreamReport

LEAST_PACKETS = 10
LEAST_RATE_HZ = 10
GOOD_RATE_HZ = 50
STOPPED_CLOCK_HZ = 500_000  # stamps that stand still are set a microsecond apart
POSSIBLE_DBM = (-110, 0)
WEAK_DBM = -80
TRAFFIC = "make steady traffic to the receiver, such as ping -i 0.01"


class Finding(NamedTuple):
    fatal: bool
    text: str
    option: str = ""  # the setting that mends it, as in InputError


def stream_findings(stream: StreamReport) -> Iterator[Finding]:
    packets, rate = stream.packets, stream.rate_hz
    if stream.empty_packets:
        text = f"{stream.empty_packets} of {packets} packets are all zero or not finite; restart the capture tool"
        yield Finding(stream.empty_packets > packets / 2, text)
    if packets < LEAST_PACKETS:
        yield Finding(True, f"too few packets to judge ({packets}); record for longer, and {TRAFFIC}")
    elif not stream.seconds or rate > STOPPED_CLOCK_HZ:
        text = "the stamps do not advance; read the radio live, which stamps packets as they arrive"
        yield Finding(True, f"{text}, or for a table, {ADVICE['packet_rate']}", "packet_rate")
    elif rate > PACKET_RATES_HZ[1]:
        text = f"no radio reports {rate:,.0f} packets a second, so the times are misread"
        yield Finding(True, f"{text}; for a table, {ADVICE['time_unit']}", "time_unit")
    elif rate < GOOD_RATE_HZ:
        yield Finding(rate < LEAST_RATE_HZ, f"{rate:.1f} packets a second is too slow to follow motion well; {TRAFFIC}")
    if stream.gaps:
        share = stream.gap_seconds / stream.seconds
        text = f"gaps take {share:.0%} of the time, the longest {stream.longest_gap_s:.2f} s"
        yield Finding(share > 0.5, f"{text}; turn off power saving and scanning, and {TRAFFIC}")
    if stream.repeated_packets > packets / 2:
        yield Finding(True, "most packets repeat the one before exactly; restart the capture tool")
    if stream.dead_antennas:
        antennas = ", ".join(f"rx{receive}-tx{transmit}" for receive, transmit in stream.dead_antennas)
        yield Finding(False, f"dead antennas ({antennas}); check their cables, or capture only the chains in use")
    if dead := stream.dead_tones:
        narrow = len(dead) > stream.shape[2] / 4
        cause = "frames are narrower than the channel, so capture at their width" if narrow else "try another channel"
        yield Finding(False, f"{len(dead)} dead tones between {dead[0]} and {dead[-1]}; {cause}")
    if stream.clock_steps:
        text = f"the host's clock steps forward ({stream.clock_steps} x, by {stream.clock_step_seconds:,.0f} s in all)"
        yield Finding(False, f"{text}, or the capture paused; set the clock before capturing")
    if stream.clock_restarts > max(2, packets / 10):
        text = f"the packets are not in order of time, which goes back {stream.clock_restarts} x"
        yield Finding(True, f"{text}; sort the rows by time, and keep each receiver in a file of its own")
    elif stream.clock_restarts:
        yield Finding(False, f"the clock started again ({stream.clock_restarts} x); check the radio's power supply")
    if stream.rssi_dbm is None:
        return
    if not POSSIBLE_DBM[0] <= round(stream.rssi_dbm) <= POSSIBLE_DBM[1]:
        text = f"an RSSI of {stream.rssi_dbm:+.0f} dBm is impossible, so the header or the columns are misread"
        yield Finding(True, f"{text}; capture with a firmware and a layout that the docs list")
    elif stream.rssi_dbm < WEAK_DBM:
        yield Finding(False, f"the signal is weak ({stream.rssi_dbm:.0f} dBm); move the radios closer")
