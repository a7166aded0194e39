"""Which of a bag's topics a player must send for training."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

from csi2pc_model.errors import InputError
from csi2pc_model.recordings.bag import Bag
from csi2pc_model.recordings.bag_format import CSI_TOPIC, CSI_TYPE, LABELS_TOPIC, LIDAR_TOPIC, TF_TOPIC, TF_TYPE
from csi2pc_model.recordings.bag_storage import storages
from csi2pc_model.recordings.options import ReadOptions
from csi2pc_model.recordings.read import find_recordings
from csi2pc_model.recordings.warnings import nothing_read


class Playlist(NamedTuple):
    topics: dict[str, str]  # the bag's topics that training needs, and which topic of our bags each stands for
    packets: int
    scans: int


def playlist(path: Path, options: ReadOptions) -> Playlist:
    """What to play of a bag. InputError if playing it could not end in a model."""
    bag, *others = find_recordings([path], options)
    if others or not isinstance(bag, Bag) or not bag.path.samefile(path):
        raise InputError(path, "is not one ROS 2 bag; csi2pc train takes folders of bags and MM-Fi trees")
    if path.is_dir() and not (path / "metadata.yaml").exists():
        raise InputError(path, "has no metadata.yaml, which ros2 bag play needs; csi2pc convert makes it whole")
    types = {c.name: c.type for storage in storages(bag.storage, Counter()) for c in storage.reader.topics}
    roles = {
        **{topic: CSI_TOPIC for topic in bag.csi_topics if types[topic] == CSI_TYPE},
        **dict.fromkeys(bag.cloud_topics, LIDAR_TOPIC),
        **{topic: TF_TOPIC for topic in types if topic.endswith("tf_static") and types[topic] == TF_TYPE},
        **{topic: LABELS_TOPIC for topic in types if topic == LABELS_TOPIC},
    }
    if CSI_TOPIC not in roles.values():
        raise InputError(path, f"has no {CSI_TYPE} messages")
    if next(bag.scans(), None) is None:
        raise InputError(path, nothing_read("LiDAR scans", bag.skipped))
    return Playlist(roles, bag.packet_count, bag.observation_count)
