"""Publishes CSI from a radio, a recording or the simulator, with its signal check and waterfall."""

import time
from collections import Counter, deque
from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar

from pydantic import Field
from sensor_msgs.msg import Image

from csi2pc_model.cli.terminal import with_option
from csi2pc_model.csi.packet import Packet
from csi2pc_model.live.player import Player
from csi2pc_model.radios.check import SignalCheck
from csi2pc_model.radios.links import is_live
from csi2pc_model.radios.live import LiveSource
from csi2pc_model.radios.options import Options, advised_option
from csi2pc_model.radios.waterfall import Waterfall
from csi2pc_model.recordings.options import ReadOptions
from csi2pc_model.recordings.read import find_recordings
from csi2pc_model.truth.scan import Observation
from csi2pc_msgs.msg import Csi
from csi2pc_ros import convert
from csi2pc_ros.node import CSI_DEPTH, ERROR, OK, WARN, BaseNode, Status
from csi2pc_ros.parameters import BAG_SPELLINGS, Settings
from csi2pc_ros.simulated_room import SIMULATOR, visitor
from csi2pc_ros.spinning import run
from csi2pc_ros.truth_output import TruthOutput
from csi2pc_ros.wiros import WIROS, WirosSource

WATERFALL_S = 0.2
SILENT_S = 1.0
CHECKED_S = 10  # the signal check starts again this often, so that it describes the present


class DriverSettings(Settings):
    spellings: ClassVar = BAG_SPELLINGS | {"frame": "bag_frame:="}

    source: str = Field(SIMULATOR, min_length=1)
    """simulator; a bag, an MM-Fi folder or a capture; a serial port, udp://, tcp:// or a pipe; or wiros:TOPIC."""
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


class Driver(BaseNode[DriverSettings]):
    """A thread reads the source and publishes; the node's own thread only describes what it heard."""

    def __init__(self) -> None:
        super().__init__("csi_driver", DriverSettings)
        self.source = self._open()
        self._csi = self.create_publisher(Csi, "csi", CSI_DEPTH)
        self._images = self.create_publisher(Image, "csi2pc/waterfall", 1)
        if isinstance(self.source, Player):
            self._truth = TruthOutput(self, self.source.recording)
        self._unchecked: deque[Packet] = deque()  # published, and not yet in the signal check or the waterfall
        self._waterfall = Waterfall()
        self._published = 0
        self._last_stamp_ns = 0
        self._heard_at = 0.0
        self._waiting_for = ""
        self._restart_check()
        self.every(WATERFALL_S, self._check_and_draw)

    def _open(self) -> LiveSource | WirosSource | Player:
        settings, source = self.settings, self.settings.source
        radio = Options(
            settings.format,
            settings.chip,
            settings.tone_order,
            settings.transmitter,
            settings.time_unit,
            settings.packet_rate,
        )
        if source == SIMULATOR:
            return Player([visitor(seconds=3600)], settings.loop, self.now_ns)
        if source.startswith(WIROS):
            return WirosSource(self, source.removeprefix(WIROS), radio)
        if is_live(source):
            return LiveSource(source, radio, self.now_ns)
        options = ReadOptions(settings.bag_csi_topic, settings.bag_lidar_topic, settings.bag_frame, radio=radio)
        return Player(find_recordings([Path(source).expanduser()], options), settings.loop, self.now_ns)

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
        while self.running:
            self._publish(self.source.read(0.1))

    def _publish(self, items: Iterable[Packet | Observation]) -> None:
        for item in items:
            if isinstance(item, Packet):
                packet = item._replace(receiver=self.settings.receiver) if self.settings.receiver else item
                self._csi.publish(convert.csi_message(packet))
                self._unchecked.append(packet)
                self._heard_at = time.monotonic()
            elif isinstance(self.source, Player):
                self._truth.publish(item, self.source.recording.frame_id)

    def _check_and_draw(self) -> None:
        packets = [self._unchecked.popleft() for _ in range(len(self._unchecked))]
        for packet in packets:
            if abs(packet.stamp_ns - self._last_stamp_ns) > CHECKED_S * 1e9:
                self._restart_check()  # ROS time jumped, which is not the radio's fault
            self._last_stamp_ns = packet.stamp_ns
            self._check.add(packet)
            self._waterfall.add(packet)
        self._published += len(packets)
        if packets and self._images.get_subscription_count():
            header = convert.header(packets[-1].stamp_ns, packets[-1].receiver)
            self._images.publish(convert.image_message(header, self._waterfall.image()))

    def _with_parameter(self, text: str, option: str) -> str:
        return with_option(text, option, self.settings.spell)

    def _restart_check(self) -> None:
        self._check, self._checking_since = SignalCheck(self._with_parameter), time.monotonic()
        self._skipped_before = Counter(self.source.skipped)

    def status(self) -> Status:
        self._check_and_draw()
        skipped, name = Counter(self.source.skipped), self.settings.source
        state = self.source.status
        state = self._with_parameter(state, advised_option(state))
        values: dict[str, object] = {"source": name, "state": state, "published": self._published}
        values |= {f"skipped: {reason}": count for reason, count in skipped.items()}
        waiting_for = self._waiting_for  # read once, since the other thread changes it
        if waiting_for:
            return Status(WARN, f"waiting for {waiting_for}", values)
        if time.monotonic() - self._heard_at > SILENT_S:
            self._restart_check()
            level = WARN if isinstance(self.source, Player) else ERROR
            return Status(level, f"no packets in the last second; {name}: {state}", values)
        checked_s = time.monotonic() - self._checking_since
        if checked_s < SILENT_S / 2:
            return Status(OK, "receiving; too soon to judge the signal", values)
        report = self._check.report(skipped - self._skipped_before)
        if checked_s > CHECKED_S:
            self._restart_check()
        values |= {"rate_hz": report.as_dict()["rate_hz"], "check": "\n".join(report.lines())}
        if not report.fit:
            return Status(ERROR, report.verdict, values)
        return Status(WARN if report.findings else OK, report.verdict, values)

    def close(self) -> None:
        self.source.close()


def main() -> None:
    run(Driver, DriverSettings)
