import numpy as np
import pytest
from recordings.builders import marks, mmfi_action, plain_bag, traffic

from csi2pc_model import read_csi
from csi2pc_model.recordings.bag_writer import write_bag
from csi2pc_model.recordings.read import find_recordings


def test_a_tree_becomes_a_folder_of_bags_with_the_same_pairs(tmp_path, csi2pc, paired):
    for name in ("S01/A01", "S02/A01", "S03/A01"):
        action = mmfi_action(tmp_path / "tree/E01" / name, range(1, 6) if name < "S03" else ())
    done = csi2pc("convert", tmp_path / "tree", tmp_path / "my bags")
    assert f"leaving out {action}" in done.stderr
    assert [r.name for r in find_recordings([tmp_path / "my bags"])] == ["E01/S01/A01", "E01/S02/A01"]
    bag, tree = (paired(tmp_path / root / "E01/S02/A01") for root in ("my bags", "tree"))
    assert (bag.labels, marks(bag), bag.ends.tolist()) == (tree.labels, marks(tree), tree.ends.tolist())
    assert np.array_equal(bag.traces[0].values, tree.traces[0].values)


def test_a_bag_keeps_every_packet_of_every_real_capture(tmp_path, shared):
    captures = sorted(shared.glob("captures/*/*"))
    for number, capture in enumerate(captures):
        write_bag(find_recordings([capture])[0], tmp_path / str(number))
        for kept, original in zip(read_csi(tmp_path / str(number)), read_csi(capture), strict=True):
            assert kept.stream == original.stream and kept.stamp_ns == original.stamp_ns, capture
            assert np.array_equal(kept.values, original.values), capture
    assert captures


@pytest.mark.parametrize(
    ("source", "out", "message"),
    [
        ("nowhere", "out", "nowhere: does not exist"),
        ("empty", "out", "empty: holds no ROS 2 bag, MM-Fi recording or capture"),
        ("old.bag", "out", "old.bag: is a ROS 1 bag"),
        ("text.mcap", "out", "text.mcap: cannot be read as a bag"),
        ("lidar only", "out", "lidar only: has no CSI"),
        ("A01/wifi-csi/frame001.mat", "out", "name its folder"),
        ("A01", "old.bag", "old.bag: already exists"),
        ("A01", "old.bag/out", "old.bag/out: cannot be written"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(tmp_path, csi2pc, source, out, message):
    mmfi_action(tmp_path / "A01")
    plain_bag(tmp_path / "lidar only", traffic(ms=()))
    (tmp_path / "empty").mkdir()
    (tmp_path / "old.bag").write_bytes(b"#ROSBAG V2.0\n")
    (tmp_path / "text.mcap").write_text("not a bag")
    before = {path: path.stat().st_size for path in tmp_path.rglob("*")}
    (line,) = csi2pc("convert", tmp_path / source, tmp_path / out, fails=True).stderr.splitlines()
    assert message in line and {path: path.stat().st_size for path in tmp_path.rglob("*")} == before
