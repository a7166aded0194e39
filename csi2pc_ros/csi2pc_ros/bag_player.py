"""`ros2 bag play` as a node's child, which loses no message and mixes with no live topic."""

import os
from contextlib import ExitStack
from pathlib import Path

import yaml
from rclpy.node import Node
from rosbag2_interfaces.srv import Resume

from csi2pc_model.errors import InputError
from csi2pc_model.live.playlist import playlist
from csi2pc_model.recordings.bag_format import LABELS_TOPIC, TF_TOPIC
from csi2pc_model.recordings.options import ReadOptions
from csi2pc_ros.processes import running

LATCHED = (TF_TOPIC, LABELS_TOPIC)


class BagPlayer(ExitStack):
    """It publishes the topics of our bags under `prefix`, and starts paused."""

    def __init__(self, node: Node, bag: Path, options: ReadOptions) -> None:
        super().__init__()
        self.playlist = playlist(bag, options)
        self.prefix = f"{node.get_namespace().rstrip('/')}/replay_{os.getpid()}"
        self.paused = True
        self._bag = bag
        self._resume = node.create_client(Resume, f"{self.prefix}/rosbag2_player/resume")

    def start(self, rate: float, folder: Path) -> None:
        """Start the player, with its files in `folder`."""
        topics = self.playlist.topics
        command = ["ros2", "bag", "play", str(self._bag), "--rate", str(rate), "--start-paused"]
        command += ["--disable-keyboard-controls", "--wait-for-all-acked", "30000"]
        command += ["--qos-profile-overrides-path", str(self._write_qos(folder))]
        command += ["--topics", *topics]
        command += ["--remap", f"__ns:={self.prefix}"]
        command += [f"{topic}:={self.prefix}{role}" for topic, role in topics.items()]
        self._process = self.enter_context(running(command))

    def _write_qos(self, folder: Path) -> Path:
        """Whatever QoS was recorded, the player must wait for its listener rather than drop messages."""
        profiles = {}
        for topic, role in self.playlist.topics.items():
            durability = "transient_local" if role in LATCHED else "volatile"
            profiles[topic] = {"history": "keep_all", "reliability": "reliable", "durability": durability}
        path = folder / "qos.yaml"
        path.write_text(yaml.dump(profiles))
        return path

    def ready(self) -> bool:
        """Whether it can be resumed. InputError if it has failed."""
        if self._process.poll():
            raise InputError(self._bag, "ros2 bag play stopped; its last message says why")
        return bool(self._resume.service_is_ready())

    def resume(self) -> None:
        self._resume.call_async(Resume.Request())
        self.paused = False
