"""The real `ros2 bag` takes our bags, and we take what it writes."""

import json
import re
import shutil
import subprocess
from importlib.util import find_spec

import pytest
from recordings.builders import marks, packet, recording

from csi2pc_model.recordings.bag_writer import write_bag
from csi2pc_model.recordings.recording import Labels
from csi2pc_model.truth.transforms import Transform

pytestmark = pytest.mark.skipif(not (shutil.which("ros2") and find_spec("ros2bag")), reason="needs ros2bag")


def ros2_bag(*arguments):
    done = subprocess.run(["ros2", "bag", *map(str, arguments)], input="", capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


@pytest.fixture
def ours(tmp_path):
    packets = [packet(ms) for ms in range(0, 2500, 10)]
    details = {"labels": Labels("hall", "S1", "walk"), "transforms": (Transform("room", "lidar", (0.0, 0.0, 1.0)),)}
    write_bag(recording(packets, range(0, 2500, 100), **details), tmp_path / "ours")
    return tmp_path / "ours"


def test_info_and_play_accept_our_bag(ours):
    counts = re.findall(r"Topic: (\S+) \|.*Count: (\d+)", ros2_bag("info", ours))
    assert dict(counts) == {"/csi": "250", "/lidar": "25", "/tf_static": "1", "/csi2pc/labels": "1"}
    assert "Ignoring" not in ros2_bag("play", ours, "--rate", 10, "--disable-keyboard-controls")


def test_we_read_what_rosbag2_writes(ours, tmp_path, paired):
    zstd = {"compression_format": "zstd", "compression_queue_size": 0}
    kinds = [{"storage_id": "mcap", "storage_preset_profile": "zstd_fast"}]
    for storage in ("mcap", "sqlite3"):
        for extra in ({}, {"compression_mode": "file", **zstd}, {"compression_mode": "message", **zstd}):
            kinds.append({"storage_id": storage, "max_bagfile_duration": 1, **extra})
    bags = [{"uri": str(tmp_path / f"theirs{n}"), "all_topics": True, **kind} for n, kind in enumerate(kinds)]
    (tmp_path / "outputs.yaml").write_text(json.dumps({"output_bags": bags}))
    ros2_bag("convert", "--input", ours, "--output-options", tmp_path / "outputs.yaml")
    assert len(list(tmp_path.glob("theirs1/*.mcap"))) > 1
    expected = paired(ours, frame="room")
    for bag in bags:
        pairs = paired(bag["uri"], frame="room")
        assert (pairs.digest, pairs.labels, marks(pairs)) == (expected.digest, expected.labels, marks(expected)), bag
        assert pairs.ends.tolist() == expected.ends.tolist() and not pairs.skipped, bag
