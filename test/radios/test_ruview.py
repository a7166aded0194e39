import json
import socket
import struct
import subprocess
import time

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from radios.builders import FFT_64, decode, esp_bins, pcap, ruview, span

LEGACY, HT20, HT40 = span(1, 26), span(1, 28), span(2, 58)
VITALS = struct.pack("<IB27x", 0xC5110002, 1)


@pytest.mark.parametrize(
    "fields",
    [
        [(FFT_64, LEGACY)],
        [(FFT_64, LEGACY), (FFT_64, HT20)],
        [(range(-32, 32), LEGACY), ([*range(64), *range(-64, 0)], HT40)],
        [(range(-128, 128), span(2, 122))],
    ],
)
def test_datagrams_of_each_layout_and_node(fields):
    built = [esp_bins(order, used) for order, used in fields]
    bins = [value for each, _ in built for value in each]
    packets, skipped = decode(pcap([ruview(bins, node=3), VITALS, ruview(bins, node=7), ruview(bins)[:-2]]))
    assert [packet.receiver for packet in packets] == ["node3", "node7"]
    assert packets[0].tones.tolist() == fields[-1][1]
    assert_array_equal(packets[0].values[0, 0], list(built[-1][1].values()))
    assert (packets[0].centre_hz, packets[0].rssi_dbm, packets[0].stamp_ns) == (2437e6, -48, 1_600_000_000 * 10**9)
    assert skipped.total() == 1


def plain_record(datagram):
    return {"timestamp": 1_700_000_000.25, "node_id": datagram[4], "type": "raw_csi", "iq_hex": datagram[20:].hex()}


def shifted_record(datagram):
    """As scripts/record-csi-udp.py saves any datagram."""
    fields = {"ts_ns": 1_700_000_000_250_000_000, "node_id": datagram[4], "rssi": datagram[6], "channel": datagram[7]}
    return {"type": "raw_csi", "timestamp": "", **fields, "amplitudes": [1.5] * 70, "iq_hex": datagram[8:].hex()}


@pytest.mark.parametrize(
    ("records", "rssi"),
    [
        ([plain_record(ruview()) | {"rssi": -48}, {"type": "vitals"}], -48),
        ([plain_record(ruview()) | {"rssi": 1}, {"magic": "0xC5110005"}], np.nan),
        ([plain_record(ruview()) | {"timestamp": "2023-11-14T22:13:20.250Z"}], np.nan),
        ([shifted_record(VITALS), shifted_record(ruview())], -48),
    ],
)
def test_each_recorders_lines_give_what_the_datagram_gives(records, rssi):
    text = "".join(json.dumps(record) + "\n" for record in records)
    [packet], skipped = decode((text + text[:70]).encode())
    [direct], _ = decode(pcap([ruview()]))
    assert_array_equal(packet.values, direct.values)
    assert_array_equal(packet.rssi_dbm, rssi)
    assert (packet.receiver, packet.stamp_ns, skipped.total()) == ("node1", 1_700_000_000_250_000_000, 1)


def test_inspect_hears_each_node_live():
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        address = probe.getsockname()
    command = ["csi2pc", "inspect", f"udp://127.0.0.1:{address[1]}", "--json", "--seconds=1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as inspect, socket.socket(type=socket.SOCK_DGRAM) as sender:
        for index in range(6000):
            if inspect.poll() is not None:
                break
            for datagram in (VITALS, *(ruview(esp_bins(FFT_64, LEGACY, index)[0], node) for node in (1, 2))):
                sender.sendto(datagram, address)
            time.sleep(0.01)
        found = json.loads(inspect.communicate()[0])
    assert (found["format"], found["skipped"]) == ("ruview", 0)
    assert sorted(stream["receiver"] for stream in found["streams"]) == ["node1", "node2"]
