"""Listens to a played bag until it ends or loops, then trains on what it heard. It reads a folder of bags itself."""

import time
from collections import Counter
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import ClassVar

from pydantic import Field
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from csi2pc_model.cli.terminal import on_terminal, say
from csi2pc_model.errors import InputError
from csi2pc_model.files import cache_folder, prune, refuse_unwritable
from csi2pc_model.live.arrival import MessageInfo
from csi2pc_model.live.replay import Heard, Replay
from csi2pc_model.model.folder import read_folder
from csi2pc_model.recordings.bag_format import CSI_TOPIC, LABELS_TOPIC, LIDAR_TOPIC, MOVING_TF_TOPIC, TF_TOPIC
from csi2pc_model.recordings.options import ReadOptions
from csi2pc_model.recordings.read import find_recordings
from csi2pc_model.recordings.recording import Recording
from csi2pc_model.recordings.topics import Topic
from csi2pc_model.training.setting_up import needs_no_training
from csi2pc_model.training.settings import choose_settings
from csi2pc_msgs.msg import Csi
from csi2pc_ros.bag_player import BagPlayer
from csi2pc_ros.listener import with_info
from csi2pc_ros.node import CSI_DEPTH, OK, WARN, BaseNode, Status
from csi2pc_ros.parameters import BAG_SPELLINGS, Settings
from csi2pc_ros.spinning import interrupt_once, run
from csi2pc_ros.start import on_stop_signal
from csi2pc_ros.static_tf import TF_STATIC_QOS
from csi2pc_ros.teacher_topic import TeacherTopic, message_class
from csi2pc_ros.truth_input import TF_DEPTH

TRUTH_DEPTH = 1000  # a player may run many times faster than a teacher
CHECK_EVERY_S = 0.25
SETTLE_S = 1.0  # for discovery before the player resumes, and for the last messages after it ends


class TrainerSettings(Settings):
    spellings: ClassVar = BAG_SPELLINGS | {"frame": "frame_id:="}

    model: str = Field("model", min_length=1)
    """The new folder for the trained model."""
    preset: str = ""
    """The network to train. Empty is fast, or that of start_from."""
    minutes: float = Field(0.0, ge=0)
    """Fit training into this long. 0 runs the preset's whole schedule."""
    seed: int = Field(0, ge=0, le=2**32)
    """Seeds the training."""
    start_from: str = ""
    """A model to go on training from. Empty starts afresh."""
    frame_id: str = ""
    """The frame to move the truth into. Empty is its own, or a fixed one if that moves."""
    bag: str = ""
    """A bag to play with ros2 bag play, or a folder of bags to read. Empty listens to a player of yours."""
    rate: float = Field(4.0, gt=0)
    """How many times faster to play that bag."""
    bag_csi_topic: str = ""
    """The CSI topic to play from it. Empty plays them all."""
    bag_lidar_topic: str = ""
    """The truth's topic to play from it, if it has several."""


class Trainer(BaseNode[TrainerSettings]):
    """Messages stay serialised, which keeps up with a fast player and leaves all decoding to the bag reader."""

    def __init__(self, folder: Path) -> None:
        super().__init__("trainer", TrainerSettings)
        settings = self.settings
        refuse_unwritable(Path(settings.model).expanduser())
        # Checked now, so that a wrong path or preset costs no playing.
        self.earlier = read_folder(Path(settings.start_from).expanduser()) if settings.start_from else None
        self.model_settings = choose_settings(settings.preset, {}, self.earlier)
        self.recordings: list[Recording] = []  # to train on, once the node has stopped
        self._player: BagPlayer | None = None
        # For each topic of our bags, the topic on which its messages are heard.
        self._topics = {CSI_TOPIC: "csi", LIDAR_TOPIC: "lidar"}
        self._topics |= {role: role for role in (TF_TOPIC, MOVING_TF_TOPIC, LABELS_TOPIC)}
        self._replay = Replay(folder, expected=Counter())
        if settings.bag:
            path = Path(settings.bag).expanduser().absolute()
            options = ReadOptions(settings.bag_csi_topic, settings.bag_lidar_topic, settings.frame_id)
            recordings = find_recordings([path], options)
            first = recordings[0]
            is_one = len(recordings) == 1 and first.path and first.path.samefile(path)
            if not is_one or needs_no_training(self.model_settings):
                self.recordings = recordings  # playing them would give the same model, only more slowly
                self.stop()
                return
            player = BagPlayer(self, path, options)
            message_class(player.playlist.truth_type)  # a player would just leave out a type that is not installed
            self._player = player
            self._topics = {role: player.prefix + role for role in self._topics}
            expected = Counter({CSI_TOPIC: player.playlist.packets, LIDAR_TOPIC: player.playlist.scans})
            self._replay = Replay(folder, expected)
        self._changed_at = time.monotonic()
        self._why_no_truth = ""
        self._listen(Csi, CSI_TOPIC, CSI_DEPTH)
        self._teacher = TeacherTopic(self, self._hear_truth, TRUTH_DEPTH, self._topics[LIDAR_TOPIC])
        self._listen(TFMessage, MOVING_TF_TOPIC, TF_DEPTH)
        self._listen_latched(TFMessage, TF_TOPIC)
        self._listen_latched(String, LABELS_TOPIC)
        self.every(CHECK_EVERY_S, self._check)
        if self._player:
            self._player.start(settings.rate, folder)

    def _listen(self, message_type: type, role: str, depth: int) -> None:
        self.subscribe(message_type, self._topics[role], partial(self._hear, role), depth, raw=True)

    def _listen_latched(self, message_type: type, role: str) -> None:
        callback = with_info(self.guarded(partial(self._hear, role)))
        self.create_subscription(message_type, self._topics[role], callback, TF_STATIC_QOS, raw=True)

    def _hear(self, role: str, data: bytes, info: MessageInfo) -> None:
        self._keep(Heard(role, data, info.sent_ns, info.number))

    def _hear_truth(self, topic: Topic, data: bytes, info: MessageInfo) -> None:
        self._keep(Heard(LIDAR_TOPIC, data, info.sent_ns, info.number, topic.type))

    def _keep(self, message: Heard) -> None:
        if not self.running:
            return
        # A robot's own /tf may go on after the player has ended.
        if message.topic != MOVING_TF_TOPIC and not self._replay.looped:
            self._changed_at = time.monotonic()
        self._replay.add(message)

    def _check(self) -> None:
        """Resume our own player once it has been found, and finish once a player has ended or looped."""
        if not self.running:
            return
        player = self._player
        has_publisher = self.count_publishers_of(self._topics[CSI_TOPIC]) > 0
        if player:
            found = player.ready() and has_publisher and self._teacher.chosen
            if player.paused and not found:
                self._changed_at = time.monotonic()
        if has_publisher and not self._replay.heard[LIDAR_TOPIC]:
            # Keep the message that lists the most topics, since a player's topics vanish one by one as it ends.
            self._why_no_truth = max(self._why_no_truth, self._teacher.why_silent(), key=len)
        if time.monotonic() - self._changed_at < SETTLE_S:
            return
        if player and player.paused:
            player.resume()
        elif self._replay.looped or (self._replay.heard[CSI_TOPIC] and not has_publisher):
            self._finish()

    def _finish(self) -> None:
        if not self._replay.heard[LIDAR_TOPIC]:
            raise InputError("replay", self._why_no_truth or self._teacher.why_silent())
        bag, missing = self._replay.finish()
        self.recordings = find_recordings([bag], ReadOptions(frame=self.settings.frame_id))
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
        self._replay.close()

    def status(self) -> Status:
        packets, scans = self._replay.heard[CSI_TOPIC], self._replay.heard[LIDAR_TOPIC]
        values = {"packets": packets, "scans": scans}
        if self._player and self._player.playlist.packets:
            return Status(OK, f"listening: {packets / self._player.playlist.packets:.0%} of the bag", values)
        if not packets:
            return Status(OK, f"waiting for a player: {self.why_no_csi()}", values)
        if not scans:
            return Status(WARN, self._teacher.why_silent(), values)
        return Status(OK, "listening until the player ends or loops", values)


def main() -> None:
    cache = cache_folder("replay")
    prune(cache)
    with TemporaryDirectory(dir=cache) as folder:
        trainer = run(partial(Trainer, Path(folder)), TrainerSettings)
        if not (trainer and trainer.recordings):
            return
        try:
            with on_terminal(spell=TrainerSettings.spell):
                on_stop_signal(interrupt_once)
                _train(trainer)
        except KeyboardInterrupt:
            say("stopped before the model was saved")


def _train(trainer: Trainer) -> None:
    from csi2pc_model.training.train import train  # torch is slow to import, and listening does not need it

    settings = trainer.settings
    card = train(
        trainer.recordings,
        Path(settings.model).expanduser(),
        trainer.model_settings,
        minutes=settings.minutes or None,
        earlier=trainer.earlier,
        seed=settings.seed,
    )
    say(f"Wrote {settings.model}", *card.lines())
