"""Records CSI with its LiDAR ground truth, one bag a take."""

import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import Field
from sensor_msgs.msg import PointCloud2
from std_srvs.srv import Trigger

from csi2pc_model.dataset.pairing import TOLERANCE_S
from csi2pc_model.errors import InputError
from csi2pc_model.live.arrival import ArrivalEstimator, MessageInfo
from csi2pc_model.live.receivers import ReceiverWatch
from csi2pc_model.live.synchroniser import Synchroniser
from csi2pc_model.live.take import Take, upright_frame
from csi2pc_model.recordings.bag_format import typestore
from csi2pc_model.recordings.messages import csi_packet
from csi2pc_model.recordings.recording import Labels
from csi2pc_model.reporting import printable
from csi2pc_msgs.msg import Csi
from csi2pc_msgs.srv import Label
from csi2pc_ros.lidar import LidarReader, silence
from csi2pc_ros.node import CSI_DEPTH, ERROR, OK, WARN, BaseNode, Status
from csi2pc_ros.packet_cache import PacketCache
from csi2pc_ros.parameters import CropText, Settings, crop_box
from csi2pc_ros.spinning import run

SAVE_EVERY_S = 0.25
SHOW_EVERY_S = 5.0
SILENT_S = 2.0
MAX_STAMP_NS = 2**31 * 10**9  # what a ROS 2 stamp can hold
SCAN_DEPTH = 30  # outlasts a slow write to the disk
MAX_LABEL = 200

LabelText = Annotated[str, Field(max_length=MAX_LABEL)]


class RecorderSettings(Settings):
    spellings: ClassVar = {"frame": "frame_id:="}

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
    """Training pairs a scan with a packet within 0.025 s. Give less, and scans with no packet so near are left out."""
    lidar_shift: float = Field(0.0, ge=-1, le=1)
    """Seconds to add to each scan's stamp, for a known delay."""


class Recorder(BaseNode[RecorderSettings]):
    """It pairs between takes too, so the rig can be checked before anything is written."""

    def __init__(self) -> None:
        super().__init__("recorder", RecorderSettings)
        settings = self.settings
        self.take: Take | None = None
        self.labels = Labels(settings.room, settings.subject, settings.action)
        self._frame_id = settings.frame_id
        self._crop = crop_box(settings.crop)
        self._packets = PacketCache()
        self._synchroniser = Synchroniser(self._packets.between, settings.tolerance, settings.lidar_shift)
        self._lidar = LidarReader(self)
        self._receivers = ReceiverWatch(lambda: self.count_publishers_of("csi"))
        self._packet_arrivals = ArrivalEstimator()
        self._scan_arrivals = ArrivalEstimator()
        self._packet_heard_at = self._scan_heard_at = -float("inf")
        self._bad_packets = 0
        typestore()  # slow to make, and a take's start must not hold up the messages
        if settings.autostart:
            self._start()
        self.subscribe(Csi, "csi", self._on_csi, CSI_DEPTH)
        self.subscribe(PointCloud2, "lidar", self._on_cloud, SCAN_DEPTH)
        self._serve(Trigger, "~/start", lambda _: self._start())
        self._serve(Trigger, "~/stop", lambda _: self._finish())
        self._serve(Label, "~/label", self._label)
        self.every(SAVE_EVERY_S, self._on_timer)
        self.every(SHOW_EVERY_S, self._show_progress)

    def _on_csi(self, message: Csi, info: MessageInfo) -> None:
        arrival_ns = self._packet_arrivals.arrival_ns(message.header.frame_id, info)
        try:
            packet = csi_packet(message)
            if not 0 <= packet.stamp_ns < MAX_STAMP_NS:
                raise InputError("Csi message", "its stamp is not a time")
        except InputError as error:
            self._bad_packets += 1
            self.get_logger().warning(f"dropping a {error}", throttle_duration_sec=10)
            return
        self._packet_heard_at = time.monotonic()
        self._receivers.add(packet, info)
        if self._receivers.is_shared(packet.receiver):  # nothing could tell the radios apart again in the bag
            self._bad_packets += 1
            self._packet_arrivals = ArrivalEstimator()  # it took the turns between their counts for lost messages
            return
        self._packets.add(message.header, packet)
        self._synchroniser.add_packet(packet, arrival_ns)
        if self.take:
            self.take.add_packet(packet)

    def _on_cloud(self, cloud: PointCloud2, info: MessageInfo) -> None:
        arrival_ns = self._scan_arrivals.arrival_ns(cloud.header.frame_id, info)
        self._scan_heard_at = time.monotonic()
        cloud.header.frame_id = cloud.header.frame_id or "lidar"
        try:
            self._frame_id = self._frame_id or upright_frame(cloud.header.frame_id, self._lidar.static)
            scan = self._lidar.scan(cloud, self._frame_id, self._crop)
        except InputError as error:
            self._synchroniser.drop(self.advice(error))
            return
        if len(scan.points):
            self._synchroniser.add_scan(scan, arrival_ns)
        else:
            self._synchroniser.drop("scan has no returns, or none inside the crop")

    def _on_timer(self) -> None:
        self._save()
        if self.take:
            self.take.silent_receivers.update(self._receivers.silent())
        if self.take and 0 < self.settings.seconds <= self.take.seconds:
            self._finish()
            if self.settings.autostart:
                self.stop()

    def _serve(self, service_type: type, name: str, act: Callable[[Any], str]) -> None:
        """A service that answers with the text that `act(request)` gives, or with its error."""

        def respond(request: Any, response: Any) -> Any:
            try:
                response.message = act(request)
                response.success = True
            except (InputError, OSError) as error:
                response.message = str(error)
            return response

        self.create_service(service_type, name, respond)

    def _label(self, request: Label.Request) -> str:
        labels = Labels(
            room=request.room or self.labels.room,
            subject=request.subject or self.labels.subject,
            action=request.action or self.labels.action,
        )
        if any(len(label) > MAX_LABEL for label in labels):
            raise InputError("label", f"may have at most {MAX_LABEL} characters")
        self.labels = labels
        if not self.take:
            return f"the next take: {labels._asdict()}"
        self.take.label(labels)
        return f"{self.take.path}: {labels._asdict()}"

    def _start(self) -> str:
        if self.take:
            raise InputError(self.take.path, "is still being recorded; stop it first")
        self._save(wait=False)  # scans from before the take stay out of it
        self.take = Take(Path(self.settings.out).expanduser().absolute(), self.labels)
        self._receivers.forget_silent()
        for packet in self._synchroniser.start_take(time.time_ns()):
            self.take.add_packet(packet)
        return str(self.take.path)

    def _save(self, *, wait: bool = True) -> None:
        settled = self._synchroniser.settle(wait=wait)
        if self.settings.tolerance < TOLERANCE_S:  # else training would pair them after all
            settled = [item for item in settled if item.paired]
        if self.take:
            self.take.save(settled, self._frame_id, list(self._lidar.static.values()))

    def _finish(self) -> str:
        if not self.take:
            raise InputError("stop", "no take is being recorded")
        self._save(wait=False)
        take, self.take = self.take, None
        take.close()
        summary = f"saved {take}"
        if not take.pairs:
            summary += "; with no pairs it cannot be trained on"
        if take.silent_receivers:
            summary += f"; {_fell_silent(take.silent_receivers)} during it"
        self.get_logger().info(printable(summary))
        return summary

    def close(self) -> None:
        if self.take:
            self._finish()

    @property
    def _dropped_packets(self) -> int:
        return self._packet_arrivals.lost + self._bad_packets

    @property
    def _dropped_scans(self) -> int:
        """Those that were lost on the way, or made no pair."""
        return self._scan_arrivals.lost + self._synchroniser.unpaired.total()

    def _show_progress(self) -> None:
        if self.take:
            dropped = f"{self._dropped_packets:,} packets dropped and {self._dropped_scans:,} scans unpaired"
            offset = f"clock offset {self._synchroniser.clock.lag_ns / 1e9:+.3f} s"
            self.get_logger().info(printable(f"{self.take}; so far {dropped}; {offset}"))

    def _input_faults(self) -> list[str]:
        since = time.monotonic() - SILENT_S
        faults = []
        if self._packet_heard_at < since:
            faults.append(silence(self, Csi, "csi"))
        elif self._receivers.name_clash():
            faults.append(self._receivers.name_clash())
        elif self._receivers.silent():
            faults.append(_fell_silent(self._receivers.silent()))
        if self._scan_heard_at < since:
            faults.append(silence(self, PointCloud2, "lidar"))
        return faults

    def _figures(self) -> dict[str, object]:
        synchroniser = self._synchroniser
        return {
            "bag": self.take.path if self.take else "",
            **self.labels._asdict(),
            "packets_in_take": self.take.packets if self.take else 0,
            "pairs_in_take": self.take.pairs if self.take else 0,
            "pairs": synchroniser.pairs,
            "dropped_packets": self._dropped_packets,
            "dropped_scans": self._dropped_scans,
            "clock_offset_s": f"{synchroniser.clock.lag_ns / 1e9:.3f}",
            **{f"dropped: {reason}": count for reason, count in synchroniser.unpaired.most_common(5)},
        }

    def status(self) -> Status:
        doing = "recording" if self.take else "waiting for the start service"
        faults = self._input_faults()
        if faults:
            return Status(ERROR, f"{doing}, but {'; '.join(faults)}", self._figures())
        if self._synchroniser.fault:
            return Status(ERROR, f"{doing}, but scans do not pair: {self._synchroniser.fault}", self._figures())
        if self._synchroniser.clock.notice:
            return Status(WARN, f"{doing}; {self._synchroniser.clock.notice}", self._figures())
        return Status(OK, doing, self._figures())


def _fell_silent(receivers: Iterable[str]) -> str:
    return " and ".join(f"the receiver {name!r} fell silent" for name in sorted(receivers))


def main() -> None:
    run(Recorder, RecorderSettings)
