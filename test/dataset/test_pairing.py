"""The pairing rule, and that `inspect` and training agree on it."""

import json

import numpy as np
from recordings.builders import MS, NOW, packet, recording

from csi2pc_model.csi.streams import is_usable, usable_stamps
from csi2pc_model.dataset.pairing import NO_CSI, SILENT_RECEIVER, pair_scans
from csi2pc_model.recordings.bag_writer import write_bag


def test_each_scan_gets_its_windows_end_or_a_reason():
    packets = [packet(ms, receiver="a") for ms in range(0, 1000, 10)] + [packet(5, receiver="b")]
    pairing = pair_scans(usable_stamps(iter(packets)), NOW + MS * np.array([104, 12, 600, 2000]))
    assert pairing.reasons == ["", "", SILENT_RECEIVER, "scan has no packet within 25 ms"]
    assert pairing.paired.tolist() == [1, 0]
    assert pairing.ends[pairing.paired].tolist() == [NOW + 10 * MS, NOW + 100 * MS]


def test_packets_of_zeros_or_nan_pair_with_nothing():
    good = packet(0)
    packets = [good._replace(values=good.values * factor) for factor in (0, np.nan)]
    assert is_usable(good) and not any(map(is_usable, packets))
    assert pair_scans(usable_stamps(iter(packets)), [NOW]).reasons == [NO_CSI]


def test_inspect_counts_what_training_gets_when_a_receiver_falls_silent(csi2pc, paired, tmp_path):
    packets = [packet(ms, receiver="a") for ms in range(0, 20_000, 10)]
    packets += [packet(ms, receiver="b") for ms in range(0, 2000, 10)]
    packets.sort(key=lambda each: each.stamp_ns)
    write_bag(recording(packets, range(0, 20_000, 100)), tmp_path / "bag")
    found = json.loads(csi2pc("inspect", tmp_path / "bag", "--json").stdout)
    assert found["scans"] == 200
    assert found["paired_scans"] == len(paired(tmp_path / "bag")) == 23
    assert "a receiver was silent for 177" in found["verdict"]
