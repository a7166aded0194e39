"""Turns CSI into a cloud and the tracks of people."""

import gc
import math
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from pydantic import Field

from csi2pc_model.choices import Precision
from csi2pc_model.errors import InputError
from csi2pc_model.live.arrival import BurstWatch, MessageInfo
from csi2pc_model.live.buffer import LiveBuffer
from csi2pc_model.live.output_frame import OutputFrame
from csi2pc_model.live.radio_places import RadioPlaces
from csi2pc_model.live.receivers import ReceiverWatch
from csi2pc_model.model.card import read_card
from csi2pc_model.model.model import Model
from csi2pc_model.model.stream import UNFAMILIAR, Estimate
from csi2pc_model.radios.rig import read_rig
from csi2pc_model.recordings.messages import csi_packet
from csi2pc_model.recordings.placement import placement_transforms
from csi2pc_model.truth.transforms import Transform
from csi2pc_msgs.msg import Csi
from csi2pc_ros.frames import output_frame
from csi2pc_ros.model_loader import ModelLoader
from csi2pc_ros.model_output import ModelOutput
from csi2pc_ros.node import CSI_DEPTH, ERROR, OK, WARN, BaseNode, Status
from csi2pc_ros.parameters import PoseText, Settings, floor_pose
from csi2pc_ros.simulated_room import SIMULATOR, simulated_room_model
from csi2pc_ros.spinning import run
from csi2pc_ros.static_tf import subscribe_static

ADAPT = "adapt the model with csi2pc train --from"
WATCH_S = 0.25


class ModelSettings(Settings):
    changeable = ("rate", "publish_unfamiliar")

    model: str = ""
    """A trained model's folder, or simulator for the simulated room's, which is trained on first use."""
    precision: Precision = "auto"
    """auto takes the fastest path that moves points by under 1 cm; float32 takes the exact one."""
    rate: float = Field(10.0, ge=0.01, le=1000)
    """The most clouds a second, going by the packets' stamps."""
    publish_unfamiliar: bool = False
    """Publish even when the CSI is unlike what the model was trained on. Such a cloud shows the old room."""
    timeout: float = Field(2.0, gt=0)
    """Seconds after which the CSI is silent, or stale."""
    live_only: bool = False
    """Also take as stale any CSI whose stamps never were near this node's clock, such as a replay's."""
    frame_id: str = ""
    """The frame to publish in, which needs a pose unless the model was trained in it. Empty is map if there is one."""
    pose: PoseText = ""
    """Where the origin of the model's frame lies on that frame's floor: "X Y YAW [HEIGHT]", in metres and radians."""
    keep_frame: bool = False
    """The sensor whose frame the model was trained in still stands there, so the output keeps that frame's name."""
    rig: str = ""
    """The driver's rig file. A model in its frame keeps that name, and a geometry model must have its places."""


class ModelNode(BaseNode[ModelSettings]):
    def __init__(self) -> None:
        super().__init__("model", ModelSettings)
        settings = self.settings
        if not settings.model:
            raise InputError("parameter model", "is empty; name a folder that csi2pc train wrote")
        self._pose = floor_pose(settings.pose)
        self._rig = read_rig(settings.rig) if settings.rig else None
        self._places = RadioPlaces()
        if self._rig:
            self._places.add(placement_transforms(self._rig.placement))
        else:
            subscribe_static(self, self._hear_places)
        folder = simulated_room_model() if settings.model == SIMULATOR else Path(settings.model).expanduser()
        self._first_frames = read_card(folder).frames  # which the pose is for
        self._loader = ModelLoader(self, folder, settings.precision, self._refuse_unsuitable)
        self._buffer = LiveBuffer(settings.rate, settings.timeout, settings.live_only)
        self._start_stream(self._loader.model)
        self._receivers = ReceiverWatch(lambda: self.count_publishers_of("csi"))
        self._bursts = BurstWatch()
        self._counts = Counter({"packets": 0, "clouds": 0, "withheld": 0})
        self._latest = Status(WARN, "no cloud yet")
        self._due = False
        self._output = ModelOutput(self)
        self.every(WATCH_S, self._watch)
        gc.freeze()  # a full collection would otherwise visit every imported module, in the middle of a frame
        self.subscribe(Csi, "csi", self._hear, CSI_DEPTH)

    def settings_changed(self) -> None:
        self._buffer.set_rate(self.settings.rate)

    def background(self) -> None:
        self._loader.serve()

    def _hear_places(self, transforms: list[Transform]) -> None:
        self._places.add(transforms)
        self._moved_radio = self._places.fault(self._streamed.card)

    def _hear(self, message: Csi, info: MessageInfo) -> None:
        try:
            packet = csi_packet(message)
        except InputError as error:
            self._counts[f"skipped: {error.cause}"] += 1
            return
        self._counts["packets"] += 1
        self._receivers.add(packet, info)
        self._bursts.add(info.received_ns)
        if self._buffer.add(packet, time.monotonic_ns()) and not self._due:
            self._due = True
            self.soon(self._predict)  # with any backlog read first, a slow model skips frames and never lags
        elif self._buffer.nearly_due and math.isinf(self._streamed.preset.memory_s):
            self.soon(self._work_ahead)

    def _work_ahead(self) -> None:
        """A model that keeps state takes in its packets a little early, which leaves little to do when a cloud is due.

        Its estimates do not depend on how the packets are handed over. One that sees only a window would gain nothing.
        """
        if not self._due:
            with suppress(InputError):  # the cloud that is due reports it
                self._newest_estimate()

    def _predict(self) -> None:
        self._due = False
        self._latest = self._publish_newest()
        if self._latest.level == ERROR:
            self._counts["withheld"] += 1
            self._output.retract()

    @property
    def _lifetime_s(self) -> float:
        """How long an estimate stands if no other follows."""
        return self.settings.timeout + 1 / self.settings.rate

    def _watch(self) -> None:
        if self._buffer.stalled(time.monotonic_ns()) or time.monotonic() - self._output.shown_at > self._lifetime_s:
            self._output.retract()

    def close(self) -> None:
        self._output.close()

    def _start_stream(self, model: Model) -> None:
        self._streamed, self._stream = model, model.stream()
        self._frames = [OutputFrame(site, self._pose) for site in model.sites] or [OutputFrame(None, self._pose)]
        self._moved_radio = self._places.fault(model.card)
        streams = model.card.streams
        self._buffer.first_receiver = streams[0].receiver if len(streams) > 1 else ""

    def _newest_estimate(self) -> Estimate | None:
        """A newly loaded model starts with the packets that are kept, so that it takes over at once."""
        model = self._loader.model
        is_new = model is not self._streamed
        if is_new:
            self._start_stream(model)
        return self._stream.push(self._buffer.read(again=is_new))

    def _show(self, estimate: Estimate) -> None:
        settings = self.settings
        frame = self._frames[estimate.site_number]
        keep_frame = settings.keep_frame or bool(self._rig and self._rig.frame == estimate.frame_id)
        frame_id = output_frame(estimate.frame_id, settings.frame_id, bool(self._pose), keep_frame)
        self._output.show(frame.place(estimate, frame_id), frame.to_floor, self._lifetime_s)

    def _publish_newest(self) -> Status:
        started = time.perf_counter()
        try:
            estimate = self._newest_estimate()
        except InputError as error:
            return Status(ERROR, f"mismatched CSI: {self.advice(error)}")
        fault = self._moved_radio or self._receivers.name_clash() or self._buffer.stale(self.now_ns())
        if fault:
            return Status(ERROR, fault)
        if not estimate and self._output.is_showing:  # the packets did not move the model on; `_watch` limits the wait
            return self._latest
        if not estimate:
            return Status(ERROR, f"mismatched CSI: {self._stream.sorter.mismatch().cause}")
        values = {"novelty": f"{estimate.novelty:.2f}", "people": len(estimate.people)}
        doubt = f"{UNFAMILIAR}; {ADAPT}" if estimate.withheld == UNFAMILIAR else estimate.withheld
        if doubt and not self.settings.publish_unfamiliar:
            return Status(ERROR, f"no output: {doubt}; publish_unfamiliar would show it anyway", values)
        self._show(estimate)
        self._counts["clouds"] += 1
        values["work_ms"] = f"{(time.perf_counter() - started) * 1000:.1f}"
        if doubt:
            return Status(WARN, f"publishing, though {doubt}", values)
        if self._buffer.off_clock:
            return Status(WARN, f"publishing from CSI that may be a replay: {self._buffer.clock_notice}", values)
        pause_s = self._bursts.pause_s
        if pause_s > 2 / self.settings.rate:
            bursts = f"the CSI comes in bursts {pause_s:.1f} s apart; look for a buffered pipe or a poor link"
            return Status(WARN, f"publishing under {self.settings.rate:g} clouds a second: {bursts}", values)
        return Status(OK, "publishing", values)

    def status(self) -> Status:
        self._watch()
        stalled = self._buffer.stalled(time.monotonic_ns())
        level, message, values = Status(ERROR, stalled) if stalled else self._latest
        model = self._loader.model
        about = {"model": model.folder, "trained on simulated data": model.card.simulated}
        return Status(level, message, {**about, **self._counts, **values})

    def _refuse_unsuitable(self, folder: Path) -> None:
        card = read_card(folder)
        if not card.metric:
            raise InputError(
                folder, "gives points that are not in metres; import it again, with recordings to scale by"
            )
        frame_id = self.settings.frame_id
        if frame_id and not self._pose and card.frames != [frame_id]:
            advice = f'say where that lies in {frame_id} with pose:="X Y YAW"'
            raise InputError(folder, f"was trained in the frame {' or '.join(card.frames)}; {advice}")
        if self._pose and card.frames != self._first_frames:
            old, new = " or ".join(self._first_frames), " or ".join(card.frames)
            raise InputError(folder, f"was trained in the frame {new}, and this node's pose is that of {old}")
        if self._rig and (moved_radio := self._places.fault(card)):
            raise InputError(self._rig.path, moved_radio)


def main() -> None:
    run(ModelNode, ModelSettings)
