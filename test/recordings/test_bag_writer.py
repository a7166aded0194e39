import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from recordings.builders import MS, NOW, cloud, marks, packet, recording
from rosbags.highlevel import AnyReader

from csi2pc_model import InputError, read_csi
from csi2pc_model.recordings.bag_writer import BagWriter, write_bag
from csi2pc_model.recordings.read import find_recordings
from csi2pc_model.recordings.recording import Labels
from csi2pc_model.truth.scan import Scan
from csi2pc_model.truth.transforms import Transform

LABELS = Labels("kitchen <b>", "../Zoë", "walk\n")
MAST = Transform("room", "lidar", (1.0, 2.0, 3.0), (0.0, 0.0, 1.0, 0.0))

RECORDER = """
import resource, sys
from itertools import count
from pathlib import Path
from recordings.builders import cloud, packet
from csi2pc_model.recordings.bag_writer import BagWriter
from csi2pc_model.recordings.recording import Labels
from csi2pc_model.truth.scan import Scan

resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[2]),) * 2)
with BagWriter(Path(sys.argv[1]), Labels("hall", "S1"), "lidar") as writer:
    for n in count(1):
        writer.add_packet(packet(10 * n))
        if n % 10 == 0:
            writer.add_observation(Scan(packet(10 * n).stamp_ns, cloud(n // 10 % 100)))
            writer.flush()
            print(n, flush=True)
"""


def test_every_field_comes_back(tmp_path):
    fields = {"centre_hz": 5.18e9, "bandwidth_hz": 4e7, "rssi_dbm": -41.5, "device_time_ns": 2**40, "simulated": True}
    packets = [packet(0, (2, 3), transmitter="aa:bb", receiver="attic", **fields), packet(10, rssi_dbm=-1.0)]
    write_bag(recording(packets, [5], labels=LABELS, transforms=(MAST,), frame_id="room"), tmp_path / "bag")
    (back,) = find_recordings([tmp_path / "bag"])
    assert (back.labels, back.transforms, back.frame_id, back.simulated) == (LABELS, (MAST,), "room", True)
    for read, written in zip(back.packets(), packets, strict=True):
        assert all(np.array_equal(a, b) for a, b in zip(read, written, strict=True))
    ((stamp_ns, points, *_),) = back.scans()
    assert stamp_ns == NOW + 5 * MS and np.array_equal(points, cloud(0))


def test_another_reader_needs_only_the_bag(tmp_path):
    write_bag(recording([packet(0), packet(10)], [5], transforms=(MAST,)), tmp_path / "bag")
    with AnyReader([tmp_path / "bag"]) as reader:
        topics = [c.topic for c, _, data in reader.messages() if reader.deserialize(data, c.msgtype)]
        latched = {
            c.topic for c in reader.connections for qos in c.ext.offered_qos_profiles if qos.durability.value == 1
        }
        assert (reader.start_time, reader.duration) == (NOW, 10 * MS + 1)
    assert topics == ["/csi2pc/labels", "/tf_static", "/csi", "/lidar", "/csi"]
    assert latched == {"/csi2pc/labels", "/tf_static"}


def test_the_last_labels_and_frame_count(tmp_path):
    with BagWriter(tmp_path / "bag", Labels("first"), "") as writer:
        writer.flush()
        writer.add_packet(packet(0))
        writer.label(LABELS)
        writer.set_frame("room")
    (back,) = find_recordings([tmp_path / "bag"])
    assert (back.labels, back.frame_id) == (LABELS, "room")


def test_a_clock_that_jumps_back_does_not_shuffle_the_bag(tmp_path, paired):
    with BagWriter(tmp_path / "bag", LABELS, "lidar") as writer:
        for loop in range(2):
            for ms in range(0, 2000, 10):
                writer.add_packet(packet(ms))
                if ms % 500 == 400:
                    writer.add_observation(Scan(NOW + (ms - 50) * MS, cloud(4 * loop + ms // 500)))
    pairs = paired(tmp_path / "bag")
    assert marks(pairs) == list(range(8))
    assert np.array_equal(pairs.window(pairs.ends[5], 3)[0].values, pairs.window(pairs.ends[1], 3)[0].values[2:])


def test_nothing_is_overwritten_and_a_failure_leaves_nothing(tmp_path):
    write_bag(recording([packet(0)]), tmp_path / "bag")
    with pytest.raises(InputError, match="already exists"):
        BagWriter(tmp_path / "bag", LABELS, "lidar")
    with pytest.raises(InputError, match="stamp"):
        write_bag(recording([packet(0), packet(0)._replace(stamp_ns=-1)]), tmp_path / "second")
    assert [path.name for path in tmp_path.iterdir()] == ["bag"] and len(list(read_csi(tmp_path / "bag"))) == 1


@pytest.mark.parametrize("fault", ["kill", "full disk"])
def test_all_that_was_flushed_survives_and_convert_makes_it_whole(tmp_path, csi2pc, paired, fault):
    command = [sys.executable, "-c", RECORDER, tmp_path / "cut", str(50_000 if fault == "full disk" else 10**9)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=Path(__file__).parents[1], **pipes) as recorder:
        flushed = [recorder.stdout.readline() for _ in range(5)]
        if fault == "kill":
            recorder.kill()
        flushed += recorder.stdout.readlines()
        if fault == "kill":
            assert recorder.wait() == -signal.SIGKILL
        else:
            assert "File too large" in recorder.stderr.read()
    cut = paired(tmp_path / "cut")
    assert cut.labels == ("hall", "S1", "") and len(cut.stamps[0]) >= int(flushed[-1]) and len(cut) >= len(flushed)
    assert "unfinished" in csi2pc("convert", tmp_path / "cut", tmp_path / "whole").stderr
    whole = paired(tmp_path / "whole")
    assert (whole.labels, whole.digest, marks(whole), whole.skipped) == (cut.labels, cut.digest, marks(cut), {})
    with AnyReader([tmp_path / "whole"]) as reader:
        assert reader.topics["/csi"].msgcount == len(cut.stamps[0])


@pytest.fixture
def three_flushes(tmp_path):
    """A bag's file, and its size after each packet."""
    file, sizes = tmp_path / "bag/bag.mcap", []
    with BagWriter(file.parent, LABELS, "lidar") as writer:
        for ms in range(3):
            writer.add_packet(packet(ms))
            writer.flush()
            sizes.append(file.stat().st_size)
    return file, sizes


def test_a_file_cut_at_any_byte_keeps_every_earlier_flush(three_flushes):
    file, sizes = three_flushes
    data = file.read_bytes()
    for size in [*range(sizes[0], sizes[2] + 9, 7), *range(sizes[2], len(data), 499)]:
        file.write_bytes(data[:size])
        (back,) = find_recordings([file.parent])
        assert back.labels == LABELS and len(list(back.packets())) >= np.searchsorted(sizes, size, "right")
        assert any("unfinished" in reason for reason in back.skipped)


@pytest.mark.parametrize("written", range(10, 60, 7))
def test_a_power_cut_that_leaves_zeros_costs_only_the_last_flush(three_flushes, written):
    file, sizes = three_flushes
    file.write_bytes(file.read_bytes()[: sizes[1] + written].ljust(sizes[2], b"\0"))
    assert [p.stamp_ns for p in read_csi(file.parent)] == [NOW, NOW + MS]
