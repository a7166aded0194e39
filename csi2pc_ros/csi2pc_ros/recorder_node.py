"""Records CSI with its LiDAR ground truth, one bag a take."""

import time
from collections.abc import Callable
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any

import message_filters
from pydantic import Field
from sensor_msgs.msg import PointCloud2
from std_srvs.srv import Trigger

from csi2pc_model.csi.clocks import JUMP_NS
from csi2pc_model.dataset.pairing import TOLERANCE_S
from csi2pc_model.errors import InputError
from csi2pc_model.live.arrival import ArrivalEstimator
from csi2pc_model.live.take import Synchroniser, Take, upright_frame
from csi2pc_model.recordings.bag_format import typestore
from csi2pc_model.recordings.messages import csi_packet, stamp_ns
from csi2pc_model.recordings.recording import Labels
from csi2pc_model.reporting import printable
from csi2pc_msgs.msg import Csi
from csi2pc_msgs.srv import Label
from csi2pc_ros.callbacks import Guard, with_info
from csi2pc_ros.lidar import CropText, LidarReader, corners, silence
from csi2pc_ros.node import CSI_DEPTH, ERROR, OK, WARN, BaseNode, Status
from csi2pc_ros.parameters import Settings
from csi2pc_ros.spinning import run

SAVE_EVERY_S = 0.25
SHOW_EVERY_S = 5.0
SILENT_S = 2.0
LEAD_IN_NS = 1_000_000_000  # of CSI from before a take, so that its first scans have a window
SCAN_DEPTH = 30  # outlasts a slow write to the disk
MAX_LABEL = 200

LabelText = Annotated[str, Field(max_length=MAX_LABEL)]


class RecorderSettings(Settings):
    out: str = Field("recordings", min_length=1)
    """The folder in which each take becomes a new bag."""
    room: LabelText = ""
    """Names the room and the placement of its radios."""
    subject: LabelText = ""
    """Names the person."""
    action: LabelText = ""
    """Names what the person does."""
    autostart: bool = True
    """Start a take at once, rather than wait for the start service."""
    seconds: float = Field(0.0, ge=0)
    """End each take after this long, and with autostart exit. 0 records until told to stop."""
    frame_id: str = ""
    """The frame of the ground truth, with z up. Empty keeps the LiDAR's own."""
    crop: CropText = ""
    """Keep the points between two corners, "X0 Y0 Z0 X1 Y1 Z1" in metres in that frame. Empty keeps all."""
    tolerance: float = Field(TOLERANCE_S, gt=0, le=TOLERANCE_S)
    """Keep a scan if a packet is within this many seconds. Training pairs within 0.025."""
    lidar_shift: float = Field(0.0, ge=-1, le=1)
    """Seconds to add to each scan's stamp, for a known delay."""


class Recorder(BaseNode[RecorderSettings]):
    """It pairs between takes too, so the rig can be checked before anything is written."""

    def __init__(self) -> None:
        super().__init__("recorder", RecorderSettings)
        settings = self.settings
        self.take: Take | None = None
        self.labels = Labels(settings.room, settings.subject, settings.action)
        self._frame_id, self._crop = settings.frame_id, corners(settings.crop)
        self._synchroniser = Synchroniser(settings.tolerance, settings.lidar_shift)
        self._lidar = LidarReader(self)
        self._recent = message_filters.Cache(message_filters.SimpleFilter(), CSI_DEPTH)
        self._heard = {"csi": -SILENT_S, "lidar": -SILENT_S}
        self._deliveries = {"csi": ArrivalEstimator(), "lidar": ArrivalEstimator()}
        self._bad_packets = 0
        self._notices: dict[tuple[bool, bool], str] = {}
        self._guard = Guard(self.stop)
        typestore()  # slow to make, and a take's start must not hold up the messages
        if settings.autostart:
            self._start()
        self.subscribe(Csi, "csi", self._guard(self._on_csi), CSI_DEPTH, self._filter)
        self.subscribe(PointCloud2, "lidar", self._on_cloud, SCAN_DEPTH, self._filter)
        self._serve(Trigger, "~/start", lambda _: self._start())
        self._serve(Trigger, "~/stop", lambda _: self._finish())
        self._serve(Label, "~/label", self._label)
        self.every(SAVE_EVERY_S, self._guard(self._on_timer))
        self.every(SHOW_EVERY_S, self._show)

    def _filter(self, message_type: type, topic: str, callback: Callable[..., None], qos: Any, **options: Any) -> Any:
        subscriber = message_filters.Subscriber(self, message_type, topic, qos_profile=qos, **options)
        subscriber.registerCallback(callback)

        def pass_on(message: Any, info: dict[str, Any]) -> None:
            times_ns = info["source_timestamp"], info["received_timestamp"] or time.time_ns()
            number = info["publication_sequence_number"] or 0
            arrival_ns = self._deliveries[topic].arrival_ns(message.header.frame_id, *times_ns, number)
            subscriber.signalMessage(message, arrival_ns)

        subscriber.sub.callback = with_info(pass_on)
        return subscriber.sub

    def _on_csi(self, message: Csi, arrival_ns: int) -> None:
        try:
            packet = csi_packet(message)
            if not 0 <= packet.stamp_ns < 2**31 * 10**9:
                raise InputError("Csi message", "its stamp is not a time")
        except InputError as error:
            self._bad_packets += 1
            self.get_logger().warning(f"dropping a {error}", throttle_duration_sec=10)
            return
        self._heard["csi"] = time.monotonic()
        self._recent.add(message)
        self._synchroniser.add_packet(packet, arrival_ns)
        if self.take:
            self.take.add_packet(packet)

    def _on_cloud(self, cloud: PointCloud2, arrival_ns: int) -> None:
        self._heard["lidar"] = time.monotonic()
        try:
            self._frame_id = self._frame_id or upright_frame(cloud.header.frame_id, self._lidar.static)
            cloud.header.frame_id = cloud.header.frame_id or upright_frame("", {})
            self._synchroniser.add_scan(self._lidar.scan(cloud, self._frame_id, self._crop), arrival_ns)
        except InputError as error:
            self._synchroniser.drop(error.cause)

    def _on_timer(self) -> None:
        self._save()
        if self.take and 0 < self.settings.seconds <= self.take.seconds:
            self._finish()
            if self.settings.autostart:
                self.stop()

    def _serve(self, service_type: type, name: str, act: Callable[[Any], str]) -> None:
        def respond(request: Any, response: Any) -> Any:
            try:
                response.success, response.message = True, act(request)
            except (InputError, OSError) as error:
                response.success, response.message = False, str(error)
            return response

        self.create_service(service_type, name, respond)

    def _label(self, request: Label.Request) -> str:
        labels = Labels(*(getattr(request, name) or value for name, value in self.labels._asdict().items()))
        if max(map(len, labels)) > MAX_LABEL:
            raise InputError("label", f"may have at most {MAX_LABEL} characters")
        self.labels = labels
        if self.take:
            self.take.label(labels)
        return f"{self.take.path if self.take else 'the next take'}: {labels._asdict()}"

    def _start(self) -> str:
        if self.take:
            raise InputError(self.take.path, "is still being recorded; stop it first")
        self._save()
        self.take = Take(Path(self.settings.out).expanduser().absolute(), self.labels)
        if not self._silent("csi"):
            newest_ns = stamp_ns(self._recent.cache_msgs[-1])
            newest_first = reversed(self._recent.cache_msgs)
            lead_in = takewhile(lambda message: -JUMP_NS < newest_ns - stamp_ns(message) < LEAD_IN_NS, newest_first)
            for message in reversed(list(lead_in)):
                self.take.add_packet(csi_packet(message))
        return str(self.take.path)

    def _save(self, *, wait: bool = True) -> None:
        scans = self._synchroniser.settle(wait=wait)
        if self.take:
            self.take.save(scans, self._frame_id, list(self._lidar.static.values()))

    def _finish(self) -> str:
        if not self.take:
            raise InputError("stop", "no take is being recorded")
        self._save(wait=False)
        take, self.take = self.take, None
        take.close()
        summary = f"saved {take}" + ("" if take.pairs else "; with no pairs it cannot be trained on")
        self.get_logger().info(printable(summary))
        return summary

    def close(self) -> None:
        if self.take:
            self._finish()
        self._guard.close()

    def _silent(self, topic: str) -> bool:
        return time.monotonic() - self._heard[topic] >= SILENT_S

    def _show(self) -> None:
        if self.take:
            dropped = "{:,} packets and {:,} scans dropped".format(*self._dropped())
            offset = f"clock offset {self._synchroniser.clock.lag_ns / 1e9:+.3f} s"
            self.get_logger().info(printable(f"{self.take}; so far {dropped}; {offset}"))

    def _dropped(self) -> tuple[int, int]:
        """Packets and scans, here or on the way here."""
        packets, scans = (delivery.lost for delivery in self._deliveries.values())
        return packets + self._bad_packets, scans + self._synchroniser.dropped.total()

    def status(self) -> Status:
        synchroniser, clock = self._synchroniser, self._synchroniser.clock
        values = {
            "bag": self.take.path if self.take else "",
            **self.labels._asdict(),
            "packets_in_take": self.take.packets if self.take else 0,
            "pairs_in_take": self.take.pairs if self.take else 0,
            "pairs": synchroniser.pairs,
            **dict(zip(("dropped_packets", "dropped_scans"), self._dropped(), strict=True)),
            "clock_offset_s": f"{clock.lag_ns / 1e9:.3f}",
            **{f"dropped: {reason}": count for reason, count in synchroniser.dropped.most_common(5)},
        }
        doing = "recording" if self.take else "waiting for the start service"
        silent = [
            silence(self, kind, topic) for kind, topic in ((Csi, "csi"), (PointCloud2, "lidar")) if self._silent(topic)
        ]
        if silent:
            return Status(ERROR, f"{doing}, but {'; '.join(silent)}", values)
        if synchroniser.fault:
            return Status(ERROR, f"{doing}, but scans are dropped: {synchroniser.fault}", values)
        # Each new message is logged and a notice holds the offset, which wanders, so the first of each kind stands.
        notice = self._notices.setdefault((bool(clock.notice), bool(clock.offset_ns)), clock.notice)
        return Status(WARN, f"{doing}; {notice}", values) if notice else Status(OK, doing, values)


def main() -> None:
    run(Recorder)
