"""Records CSI with any teacher's truth, one bag a take."""

import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field
from std_srvs.srv import Trigger

from csi2pc_model.dataset.pairing import TOLERANCE_S
from csi2pc_model.errors import InputError
from csi2pc_model.live.arrival import ArrivalEstimator, MessageInfo
from csi2pc_model.live.motion_check import MotionCheck
from csi2pc_model.live.placing import Placer
from csi2pc_model.live.receivers import ReceiverWatch, fell_silent
from csi2pc_model.live.synchroniser import Synchroniser
from csi2pc_model.live.take import SAVE_EVERY_S, Take, check_labels
from csi2pc_model.recordings.bag_format import typestore
from csi2pc_model.recordings.messages import MAX_STAMP_NS, csi_packet
from csi2pc_model.recordings.recording import Labels
from csi2pc_model.reporting import printable
from csi2pc_model.truth.transforms import TimedTransforms
from csi2pc_msgs.msg import Csi
from csi2pc_msgs.srv import Label
from csi2pc_ros.node import CSI_DEPTH, ERROR, OK, SPIN_S, WARN, BaseNode, Status
from csi2pc_ros.packet_cache import PacketCache
from csi2pc_ros.parameters import CropText, Settings, crop_box
from csi2pc_ros.spinning import run
from csi2pc_ros.truth_input import SILENT_S, TruthInput

SHOW_EVERY_S = 5.0
TRUTH_DEPTH = 100  # messages: outlasts a slow write to the disk


class RecorderSettings(Settings):
    spellings: ClassVar = {"frame": "frame_id:="}

    out: str = Field("recordings", min_length=1)
    """The folder in which each take becomes a new bag."""
    room: str = ""
    """Names the room and the placement of its radios."""
    subject: str = ""
    """Names the person."""
    action: str = ""
    """Names what the person does."""
    autostart: bool = True
    """Start a take at once, rather than wait for the start service."""
    seconds: float = Field(0.0, ge=0)
    """End each take after this long, and with autostart exit. 0 records until told to stop."""
    frame_id: str = ""
    """The frame of the truth, which must stand still. Empty is the teacher's own, or a fixed one once that moves."""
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
        check_labels(self.labels)  # the first take may be a while off
        self._packets = PacketCache()
        self._receivers = ReceiverWatch(lambda: self.count_publishers_of("csi"))
        self._packet_arrivals = ArrivalEstimator()
        self._packet_heard_at = -float("inf")
        # Each observation goes through these in turn, and then into the take.
        self._placer = Placer(settings.frame_id, crop_box(settings.crop), settings.lidar_shift)
        self._truth = TruthInput(self, self._placer, TRUTH_DEPTH, self._on_tf)
        self._motion = MotionCheck()
        self._synchroniser = Synchroniser(self._packets.between, settings.tolerance)
        self._bad_packets = 0
        typestore()  # slow to make, and a take's start must not hold up the messages
        if settings.autostart:
            self._start()
        self.subscribe(Csi, "csi", self._on_csi, CSI_DEPTH)
        self._serve(Trigger, "~/start", lambda _: self._start())
        self._serve(Trigger, "~/stop", lambda _: self._stop_take())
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
        self._placer.add_csi_stamp(packet.stamp_ns, arrival_ns)
        self._synchroniser.add_packet(packet, arrival_ns)
        if self.take:
            self.take.add_packet(packet)

    def _on_tf(self, moment: TimedTransforms) -> None:
        if self.take:
            self.take.add_moving_transforms(moment)

    def background(self) -> None:
        while self.running:
            self._motion.check()
            time.sleep(SPIN_S)

    def _on_timer(self) -> None:
        self._save()
        if self.take:
            self.take.silent_receivers.update(self._receivers.silent())
            self.take.fault = self.take.fault or self._motion_fault()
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
        check_labels(labels)
        self.labels = labels
        if not self.take:
            return f"the next take: {labels._asdict()}"
        self.take.label(labels)
        return f"{self.take.path}: {labels._asdict()}"

    def _start(self) -> str:
        if self.take:
            raise InputError(self.take.path, "is still being recorded; stop it first")
        if self._motion_fault():
            raise InputError("the teacher", self._motion_fault())
        self._save(wait=False)  # observations from before the take stay out of it
        self.take = Take(Path(self.settings.out).expanduser().absolute(), self.labels)
        self._receivers.forget_silent()
        for packet in self._synchroniser.start_take(time.time_ns()):
            self.take.add_packet(packet)
        return str(self.take.path)

    def _save(self, *, wait: bool = True) -> None:
        placed = self._placer.ready(wait=wait)
        for item in placed:
            self._motion.add(item.observation)
        settled = self._synchroniser.settle(placed, wait=wait)
        if self.settings.tolerance < TOLERANCE_S:  # if they were kept, training would pair them after all
            settled = [item for item in settled if item.paired]
        if self.take:
            self.take.save(settled, list(self._truth.static.values()))

    def _stop_take(self) -> str:
        if not self.take:
            raise InputError("stop", "no take is being recorded")
        take = self.take
        self._finish()
        if take.fault:
            raise InputError("stop", take.summary())
        return take.summary()

    def _finish(self) -> None:
        assert self.take
        self._save(wait=False)
        take, self.take = self.take, None
        take.close()
        self.get_logger().info(printable(take.summary()))

    def close(self) -> None:
        if self.take:
            self._finish()

    @property
    def _dropped_packets(self) -> int:
        return self._packet_arrivals.lost + self._bad_packets

    @property
    def _scan_drops(self) -> Counter[str]:
        """The observations that made no pair, by reason."""
        lost = Counter({"lost on the way": self._truth.arrivals.lost})
        return lost + self._placer.drops.counts + self._synchroniser.unpaired.counts

    def _show_progress(self) -> None:
        if self.take:
            dropped = f"{self._dropped_packets:,} packets dropped and {self._scan_drops.total():,} scans unpaired"
            offset = f"clock offset {self._placer.clock.lag_ns / 1e9:+.3f} s"
            self.get_logger().info(printable(f"{self.take}; so far {dropped}; {offset}"))

    def _motion_fault(self) -> str:
        fault = self._motion.fault
        return self.advice(fault) if fault else ""

    def _csi_fault(self) -> str:
        if time.monotonic() - self._packet_heard_at > SILENT_S:
            return self.why_no_csi()
        return self._receivers.name_clash() or fell_silent(self._receivers.silent())

    def _figures(self) -> dict[str, object]:
        return {
            "bag": self.take.path if self.take else "",
            **self.labels._asdict(),
            "packets_in_take": self.take.packets if self.take else 0,
            "pairs_in_take": self.take.pairs if self.take else 0,
            "pairs": self._synchroniser.pairs,
            "dropped_packets": self._dropped_packets,
            "dropped_scans": self._scan_drops.total(),
            "clock_offset_s": f"{self._placer.clock.lag_ns / 1e9:.3f}",
            **{f"dropped: {reason}": count for reason, count in self._scan_drops.most_common(5)},
        }

    def status(self) -> Status:
        doing = "recording" if self.take else "waiting for the start service"
        faults = [fault for fault in (self._csi_fault(), self._truth.silence()) if fault]
        if faults:
            return Status(ERROR, f"{doing}, but {'; '.join(faults)}", self._figures())
        unusable = self._motion_fault() or self._placer.drops.newest or self._synchroniser.unpaired.newest
        if unusable:
            return Status(ERROR, f"{doing}, but the truth cannot be used: {unusable}", self._figures())
        notice = self._truth.topic.doubt() or self._placer.clock.notice
        if notice:
            return Status(WARN, f"{doing}; {notice}", self._figures())
        return Status(OK, doing, self._figures())


def main() -> None:
    run(Recorder, RecorderSettings)
