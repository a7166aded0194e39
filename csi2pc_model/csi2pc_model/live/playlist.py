"""Which of a bag's topics a player must send for training."""

from pathlib import Path
from typing import NamedTuple

from csi2pc_model.errors import InputError
from csi2pc_model.recordings.bag import Bag
from csi2pc_model.recordings.bag_format import (
    CSI_TOPIC,
    CSI_TYPE,
    LABELS_TOPIC,
    LIDAR_TOPIC,
    MOVING_TF_TOPIC,
    TF_TOPIC,
)
from csi2pc_model.recordings.options import ReadOptions
from csi2pc_model.recordings.read import find_recordings
from csi2pc_model.recordings.warnings import nothing_read


class Playlist(NamedTuple):
    topics: dict[str, str]  # the bag's topics that training needs, each with its role: a key of replay.TYPES
    packets: int
    scans: int  # the teacher's messages, whatever their type
    truth_type: str  # of the topic whose role is LIDAR_TOPIC


def playlist(path: Path, options: ReadOptions) -> Playlist:
    """What to play of a bag. InputError if playing it could not end in a model."""
    bag, *others = find_recordings([path], options)
    if others or not bag.path or not bag.path.samefile(path) or bag.format != "rosbag2":
        raise InputError(path, "is not one ROS 2 bag; csi2pc train takes folders of bags and MM-Fi trees")
    if not isinstance(bag, Bag):
        raise InputError(path, "has its truth in a CSV file, which cannot be played; csi2pc convert puts it in a bag")
    if path.is_dir() and not (path / "metadata.yaml").exists():
        raise InputError(path, "has no metadata.yaml, which ros2 bag play needs; csi2pc convert makes it whole")
    types = bag.contents.types
    csi_topics = [topic for topic in bag.csi_topics if types[topic] == CSI_TYPE]
    if not csi_topics:
        raise InputError(path, f"has no {CSI_TYPE} messages")
    if next(bag.observations(), None) is None:
        raise InputError(path, nothing_read("truth", bag.skipped) if bag.teacher else bag.why_no_truth())

    roles = dict.fromkeys(csi_topics, CSI_TOPIC)
    roles[bag.truth_source] = LIDAR_TOPIC
    roles |= dict.fromkeys(bag.contents.static_tf_topics, TF_TOPIC)
    roles |= dict.fromkeys(bag.tf_topics, MOVING_TF_TOPIC)
    if LABELS_TOPIC in types:
        roles[LABELS_TOPIC] = LABELS_TOPIC
    return Playlist(roles, bag.packet_count, bag.observation_count, types[bag.truth_source])
