"""The captures in the reference data's strangers/README.md, with the values that its table gives."""

import json
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from radios.builders import MAC, span

from csi2pc_model import InputError, read_csi

LEGACY, NEXMON_20, NEXMON_40 = span(1, 26), span(1, 28)[:-1], [tone for tone in span(2, 58) if tone != 2]
EPOCH_NS = 1_700_000_000 * 10**9


class Right(NamedTuple):
    tones: list[int] | None  # of the dominant stream
    streams: tuple[int, ...] = (30,)  # the packets of each
    rate_hz: float | None = 100
    skipped: int = 0
    first: dict | None = None  # fields of the first packet
    verdict: str = "fit to use;"


TABLE = {
    "esp32c6_cut_first_line.txt": Right(span(2, 58), skipped=1, first={"device_time_ns": 500 * 10**9}),
    "picoscenes_zero_firmware_time.csi": Right([tone for tone in LEGACY if abs(tone) not in (7, 21)]),
    "nexmon_ubilocate_fork.pcap": Right(NEXMON_20, (12,), verdict="fit to use"),
    "nexmon_narrow_among_wide.pcap": Right(NEXMON_40, (20, 10), None, verdict="only the dominant stream"),
    "nexmon_status_spills_to_minus28.pcap": Right(NEXMON_20, (28, 2), None),
    "nexmon_host_clock_set.pcap": Right(NEXMON_20, verdict="the host's clock steps forward"),
    "nexmon_plus_header_misread.pcap": Right(NEXMON_40, first={"transmitter": "02:00:00:00:24:12", "rssi_dbm": -50}),
    "nexmon_plus_header.pcap": Right(NEXMON_40, first={"transmitter": MAC, "rssi_dbm": -50}),
    "nexmon_2018_header.pcap": Right(NEXMON_20),
    "nexmon_complex_cells.csv": Right(NEXMON_20, first={"transmitter": MAC, "stamp_ns": EPOCH_NS}),
    "esp32_radar_tool_saved.csv": Right(LEGACY, first={"centre_hz": 2437e6, "stamp_ns": EPOCH_NS + 5 * 3600 * 10**9}),
    "esp32_host_time_appended.csv": Right([tone for tone in LEGACY if tone != 1], first={"stamp_ns": EPOCH_NS}),
    "esp32_no_brackets.csv": Right(LEGACY),
    "esp32_own_column_names.csv": Right(LEGACY, first={"rssi_dbm": -48, "centre_hz": 2437e6}),
    "esp32_time_then_values.csv": Right(LEGACY, verdict="in ms"),
    "esp32_tagged_lines.txt": Right(LEGACY, rate_hz=None, first={"transmitter": MAC}, verdict="with --packet-rate"),
    "esp32_base64.txt": Right(LEGACY),
    "esp32_ruview.jsonl": Right(LEGACY, (15, 15), 50),
    "esp32_ruview_udp.pcap": Right(LEGACY, first={"rssi_dbm": -48, "centre_hz": 2437e6}),
    "intel5300_little_endian_lengths.dat": Right(None),
}


def right_values(name, number, packet):
    tones = np.arange(30) if name.startswith("intel") else packet.tones
    values = (tones + (60 + number) * 1j) * (10 if name.startswith("nexmon") else 1)
    if "ubilocate" in name:
        core, stream = np.ogrid[:4, :4]
        return values * 2.0 ** (core - stream)[..., None]
    return np.broadcast_to(values, packet.values.shape)


@pytest.mark.parametrize("name", TABLE)
def test_each_capture_gives_its_values(name, shared, csi2pc, in_new_york):
    path, right = shared / "strangers" / name, TABLE[name]
    packets = list(read_csi(path))
    assert len(packets) == sum(right.streams)
    for number, packet in enumerate(packets):
        assert_array_equal(packet.values, right_values(name, number, packet))
    assert right.tones in (None, packets[1].tones.tolist())
    for field, value in (right.first or {}).items():
        assert getattr(packets[0], field) == value
    found = json.loads(csi2pc("inspect", path, "--json").stdout)
    assert tuple(stream["packets"] for stream in found["streams"]) == right.streams
    assert right.rate_hz is None or found["rate_hz"] == pytest.approx(right.rate_hz, rel=1e-3)
    assert found["skipped"] == right.skipped
    assert right.verdict in found["verdict"]


@pytest.mark.parametrize(
    ("name", "words"), [("esp32_amplitudes_only.csv", "no phase"), ("beamforming_reports.pcap", "beamforming report")]
)
def test_each_refusal_says_what_the_file_is(name, words, shared, csi2pc):
    with pytest.raises(InputError, match=words):
        read_csi(shared / "strangers" / name)
    message = csi2pc("inspect", shared / "strangers" / name, "--json", fails=True).stderr
    assert words in message and "nexmon" not in message.lower()
