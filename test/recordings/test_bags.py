"""Bags as other programs write them."""

import shutil
import sqlite3
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcap.writer import IndexType
from mcap.writer import Writer as McapWriter
from recordings import builders as build
from recordings.builders import MS, NOW, TONES, cloud, cloud_message, csi_message, marks, packet, plain_bag, traffic
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from csi2pc_model import InputError, read_csi
from csi2pc_model.recordings.options import ReadOptions
from csi2pc_model.recordings.read import find_recordings

ALL_SCANS = list(range(19))
WIFI = """std_msgs/Header header
uint8 ap_id\nuint8[] txmac\nuint8 chan\nuint32 n_sub\nuint8 n_rows\nuint8 n_cols\nuint8 bw\nuint8 mcs\nint32 rssi
uint32 fc\nuint32 seq_num\nfloat64[] csi_real\nfloat64[] csi_imag\nstring rx_id\nuint32 msg_id"""


def store_with(definition, kind):
    store = get_typestore(Stores.ROS2_JAZZY)
    store.register(get_types_from_msg(definition, kind))
    return store


@pytest.mark.parametrize(
    ("storage", "compression"),
    [("MCAP", "STORAGE"), *((s, c) for s in ("MCAP", "SQLITE3") for c in ("NONE", "FILE", "MESSAGE"))],
)
def test_every_storage_reads_with_or_without_metadata(tmp_path, paired, storage, compression):
    bag = plain_bag(tmp_path / "bag", [*traffic(), ("/chatter", NOW, build.text_message("hi"))], storage, compression)
    bag = bag.rename(tmp_path / "a #1? 100%")
    with_metadata = paired(bag)
    (bag / "metadata.yaml").unlink()
    for pairs in (with_metadata, paired(bag)):
        assert marks(pairs) == ALL_SCANS and pairs.frame_id == "laser" and not pairs.skipped
        assert pairs.ends.tolist() == [NOW + ms * MS for ms in range(100, 2000, 100)]
    assert np.array_equal([p.values for p in read_csi(bag)], [packet(ms).values for ms in range(0, 2000, 10)])


def test_the_parts_of_a_split_bag_are_read_in_order(tmp_path, paired):
    messages = sorted(traffic(), key=lambda entry: entry[1])
    (bag := tmp_path / "data/split").mkdir(parents=True)
    for part in range(11):
        piece = plain_bag(tmp_path / f"split_{part}", messages[20 * part : 20 * part + 20])
        shutil.move(piece / f"split_{part}.mcap", bag)
    (bag / "split_11.mcap").touch()
    assert marks(paired(bag)) == ALL_SCANS and paired(bag).skipped.total() == 1
    assert [p.stamp_ns for p in read_csi(bag)] == [NOW + ms * MS for ms in range(0, 2000, 10)]


def test_a_part_that_the_metadata_lists_but_is_gone_is_counted(tmp_path, paired):
    metadata = plain_bag(tmp_path / "bag", traffic()) / "metadata.yaml"
    metadata.write_text(metadata.read_text().replace("- bag.mcap", "- bag.mcap\n  - bag_1.mcap"))
    assert paired(metadata).skipped == {"bag_1.mcap is missing": 1}


def test_a_folder_gives_each_bag_a_name_inside_it_and_passes_over_bad_ones(tmp_path, caplog):
    root = tmp_path / "data"
    for name in ("monday/walk", "tuesday/walk"):
        file = plain_bag(root / name, traffic()) / "walk.mcap"
    for name in ("loose_1.mcap", "loose_2.mcap", "...mcap"):
        shutil.copy(file, root / name)
    (root / "old.bag").write_bytes(b"#ROSBAG V2.0\n")
    assert [r.name for r in find_recordings([root])] == ["loose_1", "loose_2", "monday/walk", "tuesday/walk"]
    assert "old.bag: is a ROS 1 bag" in caplog.text
    assert [r.name for r in find_recordings([root / "...mcap"])] == ["...mcap"]
    with pytest.raises(InputError, match="holds 4 recordings"):
        read_csi(root)


def test_several_cloud_topics_need_the_option_but_predictions_do_not_count(tmp_path, paired):
    other = cloud_message(cloud(50), NOW + 500 * MS)
    bag = plain_bag(tmp_path / "bag", [*traffic(), ("/csi2pc/points", NOW + 500 * MS, other)])
    assert marks(paired(bag)) == ALL_SCANS
    bag = plain_bag(tmp_path / "two", [*traffic(), ("/depth", NOW + 500 * MS, other)])
    with pytest.raises(InputError, match="two: has clouds on /depth, /points; choose one") as refusal:
        paired(bag)
    assert refusal.value.option == "lidar_topic"
    with pytest.raises(InputError, match="no truth on /typo; it has that on /depth, /points"):
        paired(bag, lidar_topic="/typo")
    assert marks(paired(bag, lidar_topic="depth")) == [50] and len(list(read_csi(bag))) == 200


def test_lidar_in_another_frame_is_moved_and_cropped(tmp_path, paired):
    links = [build.tf_message("room", "mast", (0, 0, 100.0)), build.tf_message("mast", "laser", (0, 0, 10.0))]
    bag = plain_bag(tmp_path / "bag", traffic() + [("/tf_static", NOW, link) for link in links])
    pairs = paired(bag, frame="room", crop=(0, 0, 0, 9, 9, 112.5))
    assert (marks(pairs), pairs.frame_id) == ([110, 111, 112], "room")
    with pytest.raises(InputError, match="'laser' to 'map'; choose one of laser, mast, room"):
        paired(bag, frame="map")


@pytest.mark.parametrize(("clock_ns", "latency_ms"), [(4280 * 10**9 - NOW, 3), (37 * 10**9, 110)], ids=["boot", "ptp"])
def test_a_lidar_on_its_own_clock_pairs_rightly_and_says_so(tmp_path, paired, caplog, clock_ns, latency_ms):
    messages = traffic(range(0, 40_000, 20), range(-3000, 2000, 100), clock_ns, latency_ms)
    pairs = paired(plain_bag(tmp_path / "bag", messages))
    assert marks(pairs) == list(range(30, 50)) and pairs.ends.tolist() == [NOW + n * 100 * MS for n in range(20)]
    assert "clock of its own" in caplog.text


def test_a_bag_recorded_from_three_loops_of_another_keeps_them_apart(tmp_path, paired):
    later = 10**17
    loops = [(topic, at + later + n * 2000 * MS, message) for n in range(3) for topic, at, message in traffic()]
    pairs = paired(plain_bag(tmp_path / "bag", loops))
    assert marks(pairs) == ALL_SCANS * 3
    for mark, end_ns in zip(marks(pairs), pairs.ends, strict=True):
        (trace,) = pairs.window(end_ns, 3)
        assert np.array_equal(trace.values[-1], packet(100 * mark + 100).values[:, 0])
        assert len(trace.stamps) <= 10 * mark + 13


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        (traffic(ms=()), "has no CSI"),
        (traffic(scan_ms=()), "has no LiDAR"),
        (traffic(scan_ms=[60_000, 60_100]), "do not overlap in time"),
        (traffic(ms=range(50, 2000, 100)), "none of its 19 scans has a packet"),
        ([*traffic(scan_ms=()), ("/points", NOW, cloud_message(cloud(1, 0)))], "1 x cloud: no returns"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bag_with_no_pairs_says_why(tmp_path, paired, messages, cause):
    with pytest.raises(InputError, match=f"bag: .*{cause}"):
        paired(plain_bag(tmp_path / "bag", messages))


def test_bad_messages_are_counted_once_however_often_the_bag_is_read(tmp_path):
    good = csi_message(packet(0))
    bad = [replace(good, receive_count=3), replace(good, receive_count=200), (good.__msgtype__, b"\0\1\0\0cut")]
    (recording,) = find_recordings([plain_bag(tmp_path / "bag", traffic() + [("/csi", NOW, m) for m in bad])])
    for _ in range(2):
        assert (len(list(recording.packets())), len(list(recording.scans()))) == (200, 19)
        assert list(recording.skipped.values()) == [1, 1, 1]


@pytest.mark.parametrize("tones", [np.roll(TONES, 4), 0 * TONES], ids=["in FFT order", "never set"])
def test_packets_whose_tones_do_not_ascend_are_refused(tmp_path, tones):
    bag = plain_bag(tmp_path / "bag", [("/csi", NOW, csi_message(packet(0)._replace(tones=tones)))])
    with pytest.raises(InputError, match=r"bag: has no usable CSI .*tones must ascend"):
        read_csi(bag)


def test_receivers_on_several_topics_are_extra_antennas_unless_they_share_a_name(tmp_path, paired):
    def second(receiver):
        return [("/second", NOW + ms * MS, csi_message(packet(ms, receiver=receiver))) for ms in range(5, 1000, 10)]

    pairs = paired(plain_bag(tmp_path / "named", traffic() + second("attic")))
    assert [stream.receiver for stream in pairs.streams] == ["attic", "csi"] and marks(pairs) == ALL_SCANS[:10]
    bag = plain_bag(tmp_path / "unnamed", traffic() + second("csi"))
    with pytest.raises(InputError, match="name one receiver; choose one") as refusal:
        paired(bag)
    assert refusal.value.option == "csi_topic"
    assert marks(paired(bag, csi_topic="/csi")) == ALL_SCANS


@pytest.mark.parametrize("defined", [True, False])
def test_wiros_messages_are_read_whether_or_not_the_bag_defines_them(tmp_path, defined):
    store = store_with(WIFI, "rf_msgs/msg/Wifi")
    real, mac = np.tile(np.arange(-32.0, 32), 16), np.arange(6, dtype=np.uint8)
    fields = (0, mac, 36, 64, 4, 4, 20, 0, -50, 0, 0, real, np.ones(1024), "router", 0)
    messages = [("/wifi", NOW + n, store.types["rf_msgs/msg/Wifi"](build.header(0, ""), *fields)) for n in range(3)]
    bag = plain_bag(tmp_path / "bag", messages, "SQLITE3", store=store)
    if not defined:
        with sqlite3.connect(bag / "bag.db3") as database:
            database.execute("DELETE FROM message_definitions")
    packets = list(read_csi(bag))
    assert [(p.stamp_ns, p.transmitter) for p in packets] == [(NOW + n, "00:01:02:03:04:05") for n in range(3)]
    assert np.array_equal(packets[0].values[0, 0], packets[0].tones + 1j)


def test_another_version_of_the_message_is_read_by_the_bags_definition_or_refused(tmp_path):
    kind, fields = "csi2pc_msgs/msg/Csi", vars(csi_message(packet(0))).copy()
    fields.pop("__msgtype__", None)
    longer = store_with(build.CSI_DEFINITION.replace("string transmitter", "int64 new\nstring transmitter"), kind)
    bag = plain_bag(tmp_path / "longer", [("/csi", NOW, longer.types[kind](new=1, **fields))], store=longer)
    assert np.array_equal(next(read_csi(bag)).values, packet(0).values)
    other = store_with("std_msgs/Header header", kind)
    with pytest.raises(InputError, match="has no field tones"):
        read_csi(plain_bag(tmp_path / "other", [("/csi", NOW, other.types[kind](fields["header"]))], store=other))


@pytest.mark.parametrize(
    ("text", "cause"), [('{"version": 99}', "version 99 .* upgrade"), ("[" * 9999, "labels")], ids=range(2)
)
def test_labels_of_a_newer_version_or_of_none_are_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_csi(plain_bag(tmp_path / "bag", [*traffic(), ("/csi2pc/labels", NOW, build.text_message(text))]))


@pytest.mark.parametrize(
    "layout", [{"use_chunking": False}, {"chunk_size": 500}, {"index_types": IndexType.NONE}], ids=str
)
def test_mcap_is_read_in_order_of_arrival_however_it_is_laid_out(tmp_path, layout):
    order = np.random.default_rng(0).permutation(100).tolist()
    writer = McapWriter(str(tmp_path / "bag.mcap"), **layout)
    writer.start("ros2")
    channel = writer.register_channel("/csi", "cdr", writer.register_schema("csi2pc_msgs/msg/Csi", "ros2msg", b""))
    for ms in order:
        data = build.STORE.serialize_cdr(csi_message(packet(ms)), "csi2pc_msgs/msg/Csi")
        writer.add_message(channel, NOW + ms * MS, bytes(data), 0)
    writer.finish()
    assert [p.stamp_ns for p in read_csi(tmp_path / "bag.mcap")] == [NOW + ms * MS for ms in range(100)]


@pytest.mark.parametrize(
    ("encoding", "cause"), [("ros1", "is a ROS 1 recording in MCAP"), ("json", "holds json messages")]
)
def test_mcap_that_is_not_ros_2_is_named_for_what_it_is(tmp_path, encoding, cause):
    writer = McapWriter(str(tmp_path / "other.mcap"))
    writer.start(encoding)
    writer.add_message(writer.register_channel("/csi", encoding, 0), NOW, b"{}", NOW)
    writer.finish()
    with pytest.raises(InputError, match=f"other.mcap: {cause}"):
        read_csi(tmp_path / "other.mcap")


def test_what_a_killed_recorder_left_in_sqlites_log_is_read(tmp_path):
    bag = plain_bag(tmp_path / "bag", traffic(scan_ms=()), "SQLITE3")
    database = sqlite3.connect(bag / "bag.db3", isolation_level=None)
    database.execute("PRAGMA journal_mode=WAL")
    database.execute("INSERT INTO messages (topic_id, timestamp, data) SELECT topic_id, timestamp, data FROM messages")
    shutil.copytree(bag, tmp_path / "killed")
    database.close()
    assert len(list(read_csi(tmp_path / "killed"))) == 400


@pytest.fixture(scope="module", params=["MCAP", "SQLITE3"])
def small_file(request, tmp_path_factory):
    bag = plain_bag(tmp_path_factory.mktemp("small") / "bag", traffic(range(0, 50, 10), [20]), request.param)
    return next(bag.glob("bag.*"))


@given(st.lists(st.tuples(st.floats(0, 1, exclude_max=True), st.integers(0, 255)), max_size=9), st.floats(0, 2))
def test_damage_gives_well_formed_data_or_a_message(small_file, changes, kept):
    data = bytearray(small_file.read_bytes())
    for place, byte in changes:
        data[int(place * len(data))] = byte
    damaged = small_file.with_stem("damaged")
    damaged.write_bytes(data[: int(kept * len(data))])
    try:
        (recording,) = find_recordings([damaged], ReadOptions())
        assert all(p.values.shape[2] == len(p.tones) for p in recording.packets())
        assert all(np.isfinite(scan.points).all() for scan in recording.scans())
    except InputError as error:
        assert str(damaged) in str(error)
