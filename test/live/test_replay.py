"""A bag, sent as a player would send it, must train as the bag itself does."""

import shutil
from collections import Counter

import pytest
from recordings.builders import plain_bag, traffic
from recordings.rig import BOOT, MS, PTP, START, events, packet, scan, training_pairs
from recordings.robot import robot_traffic
from rosbags.rosbag2 import StoragePlugin, Writer

from csi2pc_model.csi.packet import Packet
from csi2pc_model.errors import InputError
from csi2pc_model.live.playlist import playlist
from csi2pc_model.live.replay import TYPES, Heard, Replay
from csi2pc_model.recordings.bag_format import CSI_TOPIC, LIDAR_TOPIC, typestore
from csi2pc_model.recordings.bag_storage import raw_messages
from csi2pc_model.recordings.bag_writer import BagWriter
from csi2pc_model.recordings.decoding import header
from csi2pc_model.recordings.options import ReadOptions
from csi2pc_model.recordings.read import find_recordings
from csi2pc_model.recordings.recording import Labels
from csi2pc_model.truth.transforms import Transform


def contents(bag):
    return [
        (c.name, time_ns, bytes(data)) for c, time_ns, data in raw_messages([*bag.glob("*.mcap")], TYPES, Counter())
    ]


@pytest.fixture
def record(tmp_path):
    """A bag as `ros2 bag record` makes it, with times of arrival."""

    def write(arrivals, names=None):
        with BagWriter(tmp_path / "ours", Labels("lab", "S01", "walk"), "lidar") as writer:
            writer.add_transforms([Transform("room", "lidar", (0.0, 0.0, 1.0))])
            for _, item in arrivals:
                (writer.add_packet if isinstance(item, Packet) else writer.add_observation)(item)
        when = {(isinstance(item, Packet), item.stamp_ns): START + ms * MS for ms, item in arrivals}
        with Writer(tmp_path / "bag", version=9, storage_plugin=StoragePlugin.MCAP) as writer:
            topics = {
                topic: [
                    writer.add_connection(n, kind, typestore=typestore()) for n in (names or {}).get(topic, [topic])
                ]
                for topic, kind in TYPES.items()
            }
            for topic, _, data in contents(tmp_path / "ours"):
                time_ns = when[topic == CSI_TOPIC, header(data)[0]] if topic in (CSI_TOPIC, LIDAR_TOPIC) else START
                for connection in topics[topic]:
                    writer.write(connection, time_ns, data)
        return tmp_path / "bag"

    return write


def played(bag, rate=1, laps=1):
    numbers, messages = Counter(), contents(bag)
    lap_ns = messages[-1][1] - messages[0][1] + MS
    for lap in range(laps):
        for topic, time_ns, data in messages:
            numbers[topic] += 1
            yield Heard(topic, data, round((time_ns - START + lap * lap_ns) / rate) + 10**15, numbers[topic])


def hear(messages, folder, expected=()):
    replay = Replay(folder, Counter(expected))
    for message in messages:
        replay.add(message)
    return replay, *replay.finish()


@pytest.mark.parametrize("rate", [0.05, 1, 50])
@pytest.mark.parametrize("clock", [0, BOOT, PTP])
def test_any_rate_gives_the_bags_own_pairs(record, tmp_path, rate, clock):
    bag = record(events(6000, clock, silent={*range(100), *range(2000, 3500), *range(4500, 6000)}))
    _, heard, missing = hear(played(bag, rate), tmp_path / "heard")
    assert not missing
    assert len(training_pairs(bag)) == 29
    assert training_pairs(heard) == training_pairs(bag)


def test_labels_and_transforms_come_through(record, tmp_path):
    bag = record(events(1000))
    _, heard, _ = hear(played(bag), tmp_path / "heard")
    assert find_recordings([heard])[0].labels == ("lab", "S01", "walk")
    assert training_pairs(heard, ReadOptions(frame="room")) == training_pairs(bag, ReadOptions(frame="room"))


@pytest.mark.parametrize("first", [CSI_TOPIC, LIDAR_TOPIC])
def test_a_listener_far_behind_on_one_topic_changes_nothing(record, tmp_path, first):
    bag = record(events(4000))
    _, heard, _ = hear(sorted(played(bag), key=lambda message: message.topic != first), tmp_path / "heard")
    assert training_pairs(heard) == training_pairs(bag)


@pytest.mark.parametrize("joined_at", [0, 5, 150])
def test_a_loop_gives_one_whole_lap(record, tmp_path, joined_at):
    bag = record([(-5, scan(-5)), *events(2000), (1995, scan(1995))])
    replay, heard, missing = hear(list(played(bag, laps=4))[joined_at:], tmp_path / "heard")
    assert replay.looped
    assert not missing
    assert training_pairs(heard) == training_pairs(bag)


def test_a_bag_that_is_played_once_may_repeat_itself(record, tmp_path):
    twice = played(record(events(1000)), laps=2)
    _, heard, missing = hear(twice, tmp_path / "heard", {CSI_TOPIC: 200, LIDAR_TOPIC: 20})
    assert (len(training_pairs(heard)), missing) == (20, {})


def test_a_loop_cut_short_repeats_nothing(record, tmp_path):
    bag = record(events(2000))
    replay, heard, _ = hear(list(played(bag, laps=2))[100:400], tmp_path / "heard")
    scans = [points for points, _ in training_pairs(heard)]
    assert not replay.looped
    assert len(scans) == len(set(scans)) == 16


def test_a_clock_set_back_within_a_bag_is_no_loop(record, tmp_path):
    again = [(ms, item._replace(stamp_ns=item.stamp_ns - 2999 * MS)) for ms, item in events(4000)[220:]]
    bag = record(events(2000) + again)
    replay, heard, _ = hear(played(bag), tmp_path / "heard")
    assert not replay.looped
    # By the bag's times of arrival the first scan after the step is in doubt. By the CSI's stamps it is not.
    pairs = training_pairs(heard)
    assert len(pairs) == 40
    assert training_pairs(bag) in (pairs, pairs[:20] + pairs[21:])


def test_two_receivers_stay_together_across_a_loop(record, tmp_path):
    second = [(ms + 1, packet(ms + 1, receiver="far")) for ms in range(0, 2000, 10)]
    bag = record(sorted(events(2000) + second, key=lambda event: event[0]))
    _, heard, _ = hear(played(bag, laps=2), tmp_path / "heard")
    assert training_pairs(heard) == training_pairs(bag)


def test_dropped_messages_are_counted(record, tmp_path):
    lost = {(CSI_TOPIC, 1), (CSI_TOPIC, 50), (LIDAR_TOPIC, 4), (LIDAR_TOPIC, 10)}
    messages = [message for message in played(record(events(1000))) if (message.topic, message.number) not in lost]
    assert hear(messages, tmp_path / "alone")[2] == {CSI_TOPIC: 2, LIDAR_TOPIC: 1}
    assert hear(messages, tmp_path / "told", {CSI_TOPIC: 100, LIDAR_TOPIC: 10})[2] == {CSI_TOPIC: 2, LIDAR_TOPIC: 2}


def test_a_robots_laser_and_its_transforms_come_through(tmp_path):
    bag = plain_bag(tmp_path / "bag", traffic(scan_ms=()) + robot_traffic())
    roles, _, _, truth_type = playlist(bag, ReadOptions())
    assert truth_type == "sensor_msgs/msg/LaserScan"
    sent = raw_messages([bag / "bag.mcap"], roles, Counter())
    _, heard, _ = hear(
        (Heard(roles[topic.name], data, at, 0, topic.type) for topic, at, data in sent), tmp_path / "heard"
    )
    played, original = (list(find_recordings([path])[0].scans()) for path in (heard, bag))
    assert len(played) == 19
    assert [(scan.stamp_ns, scan.points.tolist()) for scan in played] == [
        (scan.stamp_ns, scan.points.tolist()) for scan in original
    ]


def test_the_playlist_names_what_training_needs(record):
    bag = record(events(1000), {CSI_TOPIC: ["/wifi"], LIDAR_TOPIC: ["/front", "/back"]})
    with pytest.raises(InputError, match="/back, /front; choose one"):
        playlist(bag, ReadOptions())
    topics, packets, scans, _ = playlist(bag, ReadOptions(lidar_topic="/back"))
    assert (topics["/wifi"], topics["/back"], packets, scans) == (CSI_TOPIC, LIDAR_TOPIC, 100, 10)
    assert "/front" not in topics


def test_what_cannot_be_played_is_refused_before_playing(record, tmp_path):
    bag = record(events(1000), {LIDAR_TOPIC: []})
    with pytest.raises(InputError, match="has no LiDAR"):
        playlist(bag, ReadOptions())
    shutil.rmtree(tmp_path / "ours")
    with pytest.raises(InputError, match="is not one ROS 2 bag"):
        playlist(tmp_path, ReadOptions())
    (bag / "metadata.yaml").unlink()
    with pytest.raises(InputError, match="csi2pc convert"):
        playlist(bag, ReadOptions())
