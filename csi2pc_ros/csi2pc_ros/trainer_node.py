"""Listens to a played bag until it ends or loops, then trains on what it heard."""

import signal
import sys
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from pydantic import Field
from rosbag2_interfaces.srv import Resume
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from csi2pc_model.errors import InputError
from csi2pc_model.files import cache_folder, refuse_unwritable
from csi2pc_model.network.card import read_card
from csi2pc_model.recordings.bag_format import CSI_TOPIC, LABELS_TOPIC, LIDAR_TOPIC, TF_TOPIC
from csi2pc_model.recordings.read import ReadOptions, find_recordings
from csi2pc_model.recordings.replay import Heard, Replay
from csi2pc_model.terminal import say
from csi2pc_msgs.msg import Csi
from csi2pc_ros.callbacks import Guard, with_info
from csi2pc_ros.lidar import TF_STATIC_QOS, silence
from csi2pc_ros.node import CSI_DEPTH, OK, STOP_SIGNALS, WARN, BaseNode, Settings, Status, run

SCAN_DEPTH = 100  # a player may run many times faster than a LiDAR
CHECK_EVERY_S = 0.25
SETTLE_S = 1.0  # for discovery before the player resumes, and for the last messages after it ends


class TrainerSettings(Settings):
    model: str = Field("model", min_length=1)
    """The new folder for the trained model."""
    preset: Literal["", "fast", "paper"] = ""
    """The network to train. Empty is fast, or that of start_from."""
    minutes: float = Field(0.0, ge=0)
    """Fit training into this long. 0 runs the preset's whole schedule."""
    seed: int = Field(0, ge=0, le=2**32)
    """Seeds the training."""
    start_from: str = ""
    """A model to go on training from. Empty starts afresh."""
    frame_id: str = ""
    """The frame to move the scans into, by /tf_static. Empty keeps their own."""
    player: str = ""
    """A paused rosbag2 player, which is resumed once its topics are heard. Empty resumes none."""
    expected_packets: int = Field(0, ge=0)
    """How many packets the bag holds, where that is known, so that a loss at its very end is noticed too."""
    expected_scans: int = Field(0, ge=0)
    """How many scans the bag holds, likewise."""


class Trainer(BaseNode[TrainerSettings]):
    """Messages stay serialised, which keeps up with a fast player and leaves all decoding to the bag reader."""

    def __init__(self, folder: Path) -> None:
        super().__init__("trainer", TrainerSettings)
        refuse_unwritable(Path(self.settings.model).expanduser())
        if self.settings.start_from:
            read_card(Path(self.settings.start_from).expanduser())  # so that a wrong path costs no playing
        self.bag: Path | None = None
        expected = Counter({CSI_TOPIC: self.settings.expected_packets, LIDAR_TOPIC: self.settings.expected_scans})
        self._replay = Replay(folder, +expected)
        self._paused = self.create_client(Resume, f"{self.settings.player}/resume") if self.settings.player else None
        self._changed = time.monotonic()
        self._no_scans = ""
        self._guard = Guard(self.stop)
        raw = partial(self.create_subscription, raw=True)
        self.subscribe(Csi, "csi", self._listener(CSI_TOPIC), CSI_DEPTH, raw)
        self.subscribe(PointCloud2, "lidar", self._listener(LIDAR_TOPIC), SCAN_DEPTH, raw)
        raw(TFMessage, TF_TOPIC, self._listener(TF_TOPIC), TF_STATIC_QOS)
        raw(String, LABELS_TOPIC, self._listener(LABELS_TOPIC), TF_STATIC_QOS)
        self.every(CHECK_EVERY_S, self._guard(self._check))

    def _listener(self, topic: str) -> Callable[..., None]:
        def hear(data: bytes, info: dict[str, Any]) -> None:
            if not self.running:
                return
            if not self._replay.looped:
                self._changed = time.monotonic()
            self._replay.add(Heard(topic, data, info["source_timestamp"], info["publication_sequence_number"] or 0))

        return with_info(self._guard(hear))

    def _check(self) -> None:
        playing = self.count_publishers(self.resolve_topic_name("csi")) > 0
        if self._paused and not (playing and self._paused.service_is_ready()):
            self._changed = time.monotonic()
        if playing and not self._replay.heard[LIDAR_TOPIC]:
            # The fullest hint stands, since a player's topics vanish one by one as it ends.
            self._no_scans = max(self._no_scans, silence(self, PointCloud2, "lidar"), key=len)
        if not self.running or time.monotonic() - self._changed < SETTLE_S:
            return
        if self._paused:
            self._paused.call_async(Resume.Request())
            self._paused = None
        elif self._replay.looped or (self._replay.heard[CSI_TOPIC] and not playing):
            self._finish()

    def _finish(self) -> None:
        if not self._replay.heard[LIDAR_TOPIC]:
            raise InputError("replay", self._no_scans or silence(self, PointCloud2, "lidar"))
        self.bag, missing = self._replay.finish()
        if missing:
            self.get_logger().warning(
                f"{missing[CSI_TOPIC]:,} packets and {missing[LIDAR_TOPIC]:,} scans were dropped on the way, so "
                "training will differ from csi2pc train; play at a lower rate, and with --delay 2"
            )
        else:
            self.get_logger().info("no message was dropped")
        self.stop()

    def close(self) -> None:
        self._guard.close()
        self._replay.close()

    def status(self) -> Status:
        packets, scans = self._replay.heard[CSI_TOPIC], self._replay.heard[LIDAR_TOPIC]
        values = {"packets": packets, "scans": scans}
        if not packets:
            return Status(OK, f"waiting for a player: {silence(self, Csi, 'csi')}", values)
        if not scans:
            return Status(WARN, silence(self, PointCloud2, "lidar"), values)
        if total := self.settings.expected_packets:
            return Status(OK, f"listening: {10 * (10 * packets // total)}% of the bag", values)
        return Status(OK, "listening until the player ends or loops", values)


def main() -> None:
    with TemporaryDirectory(dir=cache_folder("replay")) as folder:
        nodes = []

        def make() -> Trainer:
            nodes.append(Trainer(Path(folder)))
            return nodes[0]

        run(make)
        if nodes and nodes[0].bag:
            _train(nodes[0].bag, nodes[0].settings)


def _interrupt_once(*_: object) -> None:
    """Ctrl-C comes twice, from the terminal and from launch."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def _train(bag: Path, settings: TrainerSettings) -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, _interrupt_once)
    try:
        from csi2pc_model.training.train import train  # torch is slow to import, and listening does not need it

        card = train(
            find_recordings([bag], ReadOptions(frame=settings.frame_id)),
            Path(settings.model).expanduser(),
            preset=settings.preset or None,
            minutes=settings.minutes or None,
            start_from=Path(settings.start_from).expanduser() if settings.start_from else None,
            seed=settings.seed,
        )
        say("\n".join([f"Wrote {settings.model}", *card.lines()]))
    except KeyboardInterrupt:
        say("stopped before the model was saved")
    except (InputError, OSError) as error:
        say(f"csi2pc: {error}")
        sys.exit(1)
