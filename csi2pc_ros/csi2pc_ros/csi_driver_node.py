"""Publishes CSI from a radio, a rig, a recording or the simulator, with its signal check, waterfall and motion."""

import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import ClassVar, Self

from pydantic import Field, model_validator
from rclpy.duration import Duration
from sensor_msgs.msg import Image
from visualization_msgs.msg import MarkerArray

from csi2pc_model.cli.terminal import with_option
from csi2pc_model.csi.motion import LONGEST_GAP_NS, MotionDetector
from csi2pc_model.csi.packet import Packet
from csi2pc_model.live.player import Player
from csi2pc_model.radios.options import Options
from csi2pc_model.radios.rig import Placement, as_receiver, read_rig
from csi2pc_model.radios.waterfall import Waterfall
from csi2pc_model.recordings.options import ReadOptions
from csi2pc_model.recordings.placement import placement_transforms
from csi2pc_msgs.msg import Csi, Motion
from csi2pc_ros import convert
from csi2pc_ros.feed import SILENT_S, Feed, joint_status, open_source
from csi2pc_ros.markers import radio_markers
from csi2pc_ros.node import CSI_DEPTH, LAST_WORDS_S, WARN, BaseNode, Status
from csi2pc_ros.parameters import BAG_SPELLINGS, Settings
from csi2pc_ros.simulated_room import SIMULATOR
from csi2pc_ros.spinning import run
from csi2pc_ros.static_tf import StaticPublisher
from csi2pc_ros.truth_output import TruthOutput

MOTION_S = 0.1
WATERFALL_S = 0.2
RADIOS_S = 1.0
OF_ONE_RADIO = ("source", "receiver", "transmitter", "format", "chip", "tone_order", "time_unit", "packet_rate")


class DriverSettings(Settings):
    spellings: ClassVar = BAG_SPELLINGS | {"frame": "bag_frame:="}

    source: str = Field(SIMULATOR, min_length=1)
    """simulator; a bag, an MM-Fi folder or a capture; a serial port, udp://, tcp:// or a pipe; or wiros:TOPIC."""
    rig: str = ""
    """A rig file, whose radios are all read in place of the source."""
    receiver: str = ""
    """The frame of the CSI, which tells receivers apart. Empty keeps the source's own."""
    transmitter: str = ""
    """Keep only a radio's or capture's packets from this MAC address. Empty keeps all."""
    format: str = ""
    """The CSI tool, where its bytes leave doubt."""
    chip: str = ""
    """The chip of a Nexmon radio, where its bytes leave doubt."""
    tone_order: str = ""
    """The order of an ESP32's subcarriers, where its bytes leave doubt."""
    time_unit: str = ""
    """The unit of a table's time column, where the table leaves doubt: s, ms, us or ns."""
    packet_rate: float = 0.0
    """Packets a second, for a file that has no usable times. 0 keeps the file's own."""
    loop: bool = False
    """Play a recording again when it ends."""
    wait_for_subscribers: int = Field(0, ge=0)
    """Start only when the CSI has this many subscribers."""
    bag_csi_topic: str = ""
    """The CSI topic to play from a bag. Empty plays them all."""
    bag_lidar_topic: str = ""
    """The truth's topic to play from a bag that has several."""
    bag_frame: str = ""
    """The frame to move a bag's truth into. Empty is its own, or a fixed one if that moves."""

    @model_validator(mode="after")
    def _rig_stands_alone(self) -> Self:
        for name in OF_ONE_RADIO:
            if self.rig and getattr(self, name) != DriverSettings.model_fields[name].default:
                raise ValueError(f"{name} cannot be given with rig; the rig file has it for each radio")
        return self


class Driver(BaseNode[DriverSettings]):
    """A thread for each source reads and publishes; the node's own thread only describes what they heard."""

    def __init__(self) -> None:
        super().__init__("csi_driver", DriverSettings)
        self._rig = read_rig(self.settings.rig) if self.settings.rig else None
        self._feeds = self._open_feeds()
        self._csi = self.create_publisher(Csi, "csi", CSI_DEPTH)
        self._images = self.create_publisher(Image, "csi2pc/waterfall", 1)
        self._motions = self.create_publisher(Motion, "csi2pc/motion", 10)
        self._radios = self.create_publisher(MarkerArray, "csi2pc/radios", 1)
        source = self._feeds[0].source
        self._player = source if isinstance(source, Player) and not self._rig else None
        self._static = StaticPublisher(self)
        if self._player:
            self._truth = TruthOutput(self, self._player.recording)
            self._static.publish(self._player.recording.transforms)
        if self._rig:
            self._static.publish(placement_transforms(self._rig.placement))
        # Published, and not yet described. The times are by time.monotonic().
        self._unchecked: deque[tuple[Feed, Packet, float]] = deque()
        self._heard_at: dict[str, float] = {}  # by receiver
        self._newest_ns = 0
        self._waterfall = Waterfall()
        self._detector = MotionDetector()
        self._waiting_for = ""
        self.every(MOTION_S, self._publish_motion)
        self.every(WATERFALL_S, self._draw_waterfall)
        self.every(RADIOS_S, self._draw_radios)

    def _open_feeds(self) -> list[Feed]:
        settings, rig = self.settings, self._rig
        if rig is None:
            radio = Options(
                settings.format,
                settings.chip,
                settings.tone_order,
                settings.transmitter,
                settings.time_unit,
                settings.packet_rate,
            )
            return [self._open(settings.source, settings.receiver, radio)]
        if all(receiver.is_file for receiver in rig.receivers.values()):  # one recording, whose clocks are aligned
            return [self._open(str(rig.path), "", Options())]
        return [self._open(receiver.source, name, receiver.options) for name, receiver in rig.receivers.items()]

    def _open(self, address: str, receiver: str, radio: Options) -> Feed:
        settings = self.settings
        options = ReadOptions(settings.bag_csi_topic, settings.bag_lidar_topic, settings.bag_frame, radio=radio)
        return Feed(address, receiver, open_source(self, address, options, settings.loop), self._with_parameter)

    def _with_parameter(self, text: str, option: str) -> str:
        if self._rig:
            return with_option(text, option, lambda key: f"`{key}:` under that receiver in the rig file")
        return with_option(text, option, self.settings.spell)

    def _missing(self) -> str:
        """What the driver waits for before it starts, if anything."""
        if self._csi.get_subscription_count() < self.settings.wait_for_subscribers:
            return "a subscriber to the CSI"
        if not self.now_ns():
            return "/clock, since use_sim_time is set"
        return ""

    def background(self) -> None:
        self._waiting_for = self._missing()
        while self.running and self._waiting_for:
            time.sleep(0.05)
            self._waiting_for = self._missing()
        with ThreadPoolExecutor(len(self._feeds)) as threads:
            list(threads.map(self._relay, self._feeds))

    def _relay(self, feed: Feed) -> None:
        packets = self._read(feed)
        if self._rig and feed.receiver:
            packets = as_receiver(feed.receiver, packets, feed.address)
        elif feed.receiver:
            packets = (packet._replace(receiver=feed.receiver) for packet in packets)
        try:
            for packet in packets:
                self._csi.publish(convert.csi_message(packet))
                self._unchecked.append((feed, packet, time.monotonic()))
        finally:
            self.stop()  # an error must end the other threads too

    def _read(self, feed: Feed) -> Iterator[Packet]:
        """A recording's truth and transforms are published on the way."""
        while self.running:
            items = feed.source.read(0.1)
            if self._player:  # it opens the next recording as the pause before that begins
                self._static.publish(self._player.recording.transforms)
            for item in items:
                if isinstance(item, Packet):
                    yield item
                elif self._player:
                    self._truth.publish(item, self._player.recording.frame_id)

    def _check_packets(self) -> None:
        packets = []
        for _ in range(len(self._unchecked)):
            feed, packet, heard_at = self._unchecked.popleft()
            feed.check(packet, heard_at)
            self._heard_at[packet.receiver] = heard_at
            self._newest_ns = packet.stamp_ns
            packets.append(packet)
        self._detector.push(packets)
        shown = self._heard_within(SILENT_S)[:1]  # always the same receiver, while it is heard
        for packet in packets:
            if packet.receiver in shown:
                self._waterfall.add(packet)

    def _heard_within(self, seconds: float) -> list[str]:
        since = time.monotonic() - seconds
        return sorted(name for name, heard_at in self._heard_at.items() if heard_at > since)

    def _publish_motion(self) -> None:
        self._check_packets()
        motion = self._detector.at(self._newest_ns)
        if motion.moving is None or not self._heard_within(LONGEST_GAP_NS / 1e9):
            self._publish_cannot_tell()
            return
        header = convert.header(motion.stamp_ns, self._motion_frame())
        self._motions.publish(Motion(header=header, valid=True, moving=bool(motion.moving), level=float(motion.level)))

    def _publish_cannot_tell(self) -> None:
        self._motions.publish(Motion(header=convert.header(self.now_ns(), self._motion_frame()), valid=False))

    def _motion_frame(self) -> str:
        return self._rig.frame if self._rig else min(self._heard_at, default=self.settings.receiver)

    def _draw_waterfall(self) -> None:
        if self._waterfall.packets and self._heard_within(SILENT_S) and self._images.get_subscription_count():
            newest = self._waterfall.packets[-1]
            header = convert.header(newest.stamp_ns, newest.receiver)
            self._images.publish(convert.image_message(header, self._waterfall.image()))

    def _placement(self) -> Placement | None:
        if self._player:
            return self._player.recording.placement(self._heard_at)
        return self._rig.placement if self._rig else None

    def _draw_radios(self) -> None:
        placement = self._placement() if self._radios.get_subscription_count() else None
        if placement:
            self._radios.publish(radio_markers(placement, self._heard_within(SILENT_S)))

    def status(self) -> Status:
        self._check_packets()
        status = joint_status(self._feeds)
        waiting_for = self._waiting_for  # read once, since another thread changes it
        return Status(WARN, f"waiting for {waiting_for}", status.values) if waiting_for else status

    def close(self) -> None:
        self._publish_cannot_tell()
        self._motions.wait_for_all_acked(Duration(seconds=LAST_WORDS_S))
        for feed in self._feeds:
            feed.source.close()


def main() -> None:
    run(Driver, DriverSettings)
