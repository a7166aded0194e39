"""Listens to a played bag until it ends or loops, then trains on what it heard."""

import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from pydantic import Field
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from csi2pc_model.choices import Preset
from csi2pc_model.cli.terminal import on_terminal, say
from csi2pc_model.errors import InputError
from csi2pc_model.files import cache_folder, prune, refuse_unwritable
from csi2pc_model.live.replay import Heard, Replay
from csi2pc_model.model.card import read_card
from csi2pc_model.recordings.bag_format import CSI_TOPIC, LABELS_TOPIC, LIDAR_TOPIC, TF_TOPIC
from csi2pc_model.recordings.options import ReadOptions
from csi2pc_model.recordings.read import find_recordings
from csi2pc_msgs.msg import Csi
from csi2pc_ros.bag_player import BagPlayer
from csi2pc_ros.callbacks import Guard, with_info
from csi2pc_ros.lidar import TF_STATIC_QOS, silence
from csi2pc_ros.node import CSI_DEPTH, OK, WARN, BaseNode, Status
from csi2pc_ros.parameters import Settings
from csi2pc_ros.spinning import interrupt_once, run
from csi2pc_ros.start import on_stop_signal

SCAN_DEPTH = 100  # a player may run many times faster than a LiDAR
CHECK_EVERY_S = 0.25
SETTLE_S = 1.0  # for discovery before the player resumes, and for the last messages after it ends


class TrainerSettings(Settings):
    model: str = Field("model", min_length=1)
    """The new folder for the trained model."""
    preset: Literal["", Preset] = ""
    """The network to train. Empty is fast, or that of start_from."""
    minutes: float = Field(0.0, ge=0)
    """Fit training into this long. 0 runs the preset's whole schedule."""
    seed: int = Field(0, ge=0, le=2**32)
    """Seeds the training."""
    start_from: str = ""
    """A model to go on training from. Empty starts afresh."""
    frame_id: str = ""
    """The frame to move the scans into, by /tf_static. Empty keeps their own."""
    bag: str = ""
    """A bag to play with ros2 bag play. Empty listens to a player of yours."""
    rate: float = Field(4.0, gt=0)
    """How many times faster to play that bag."""
    bag_csi_topic: str = ""
    """The CSI topic to play from it. Empty plays them all."""
    bag_lidar_topic: str = ""
    """The cloud topic to play from it, if it has several."""


class Trainer(BaseNode[TrainerSettings]):
    """Messages stay serialised, which keeps up with a fast player and leaves all decoding to the bag reader."""

    def __init__(self, folder: Path) -> None:
        super().__init__("trainer", TrainerSettings)
        settings = self.settings
        refuse_unwritable(Path(settings.model).expanduser())
        if settings.start_from:
            read_card(Path(settings.start_from).expanduser())  # so that a wrong path costs no playing
        self.bag: Path | None = None
        self._player: BagPlayer | None = None
        self._topics = {CSI_TOPIC: "csi", LIDAR_TOPIC: "lidar", TF_TOPIC: TF_TOPIC, LABELS_TOPIC: LABELS_TOPIC}
        self._expected = Counter[str]()
        if settings.bag:
            options = ReadOptions(settings.bag_csi_topic, settings.bag_lidar_topic, settings.frame_id)
            self._player = player = BagPlayer(self, Path(settings.bag).expanduser().absolute(), options)
            self._topics = {role: player.prefix + role for role in self._topics}
            self._expected = Counter({CSI_TOPIC: player.playlist.packets, LIDAR_TOPIC: player.playlist.scans})
        self._replay = Replay(folder, self._expected)
        self._changed = time.monotonic()
        self._no_scans = ""
        self._guard = Guard(self.stop)
        raw = partial(self.create_subscription, raw=True)
        self.subscribe(Csi, self._topics[CSI_TOPIC], self._listener(CSI_TOPIC), CSI_DEPTH, raw)
        self.subscribe(PointCloud2, self._topics[LIDAR_TOPIC], self._listener(LIDAR_TOPIC), SCAN_DEPTH, raw)
        raw(TFMessage, self._topics[TF_TOPIC], self._listener(TF_TOPIC), TF_STATIC_QOS)
        raw(String, self._topics[LABELS_TOPIC], self._listener(LABELS_TOPIC), TF_STATIC_QOS)
        self.every(CHECK_EVERY_S, self._guard(self._check))
        if self._player:
            self._player.start(settings.rate, folder)

    def _listener(self, topic: str) -> Callable[..., None]:
        def hear(data: bytes, info: dict[str, Any]) -> None:
            if not self.running:
                return
            if not self._replay.looped:
                self._changed = time.monotonic()
            self._replay.add(Heard(topic, data, info["source_timestamp"], info["publication_sequence_number"] or 0))

        return with_info(self._guard(hear))

    def _check(self) -> None:
        if not self.running:
            return
        playing, player = self.count_publishers(self.resolve_topic_name(self._topics[CSI_TOPIC])) > 0, self._player
        if player and not (player.ready() and playing) and player.paused:
            self._changed = time.monotonic()
        if playing and not self._replay.heard[LIDAR_TOPIC]:
            # The fullest hint stands, since a player's topics vanish one by one as it ends.
            self._no_scans = max(self._no_scans, silence(self, PointCloud2, "lidar"), key=len)
        if time.monotonic() - self._changed < SETTLE_S:
            return
        if player and player.paused:
            player.resume()
        elif self._replay.looped or (self._replay.heard[CSI_TOPIC] and not playing):
            self._finish()

    def _finish(self) -> None:
        if not self._replay.heard[LIDAR_TOPIC]:
            raise InputError("replay", self._no_scans or silence(self, PointCloud2, "lidar"))
        self.bag, missing = self._replay.finish()
        if missing:
            self.get_logger().warning(
                f"{missing[CSI_TOPIC]:,} packets and {missing[LIDAR_TOPIC]:,} scans were dropped on the way, so "
                "training will differ from csi2pc train; play at a lower rate, and with --delay 5"
            )
        else:
            self.get_logger().info("no message was dropped")
        self.stop()

    def close(self) -> None:
        if self._player:
            self._player.close()
        self._guard.close()
        self._replay.close()

    def status(self) -> Status:
        packets, scans = self._replay.heard[CSI_TOPIC], self._replay.heard[LIDAR_TOPIC]
        values = {"packets": packets, "scans": scans}
        if total := self._expected[CSI_TOPIC]:
            return Status(OK, f"listening: {10 * (10 * packets // total)}% of the bag", values)
        if not packets:
            return Status(OK, f"waiting for a player: {silence(self, Csi, 'csi')}", values)
        if not scans:
            return Status(WARN, silence(self, PointCloud2, "lidar"), values)
        return Status(OK, "listening until the player ends or loops", values)


def main() -> None:
    prune(cache := cache_folder("replay"))
    with TemporaryDirectory(dir=cache) as folder:
        nodes = []

        def make() -> Trainer:
            nodes.append(Trainer(Path(folder)))
            return nodes[0]

        run(make)
        if nodes and nodes[0].bag:
            try:
                with on_terminal():
                    on_stop_signal(interrupt_once)
                    _train(nodes[0].bag, nodes[0].settings)
            except KeyboardInterrupt:
                say("stopped before the model was saved")


def _train(bag: Path, settings: TrainerSettings) -> None:
    from csi2pc_model.training.train import train  # torch is slow to import, and listening does not need it

    card = train(
        find_recordings([bag], ReadOptions(frame=settings.frame_id)),
        Path(settings.model).expanduser(),
        preset=settings.preset or None,
        minutes=settings.minutes or None,
        start_from=Path(settings.start_from).expanduser() if settings.start_from else None,
        seed=settings.seed,
    )
    say(f"Wrote {settings.model}", *card.lines())
