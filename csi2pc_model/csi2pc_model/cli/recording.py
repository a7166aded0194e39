"""What `csi2pc record` does: it records a rig's radios and, if asked, guides a walk meanwhile."""

import time
from contextlib import closing
from pathlib import Path
from queue import SimpleQueue
from threading import Event
from typing import NamedTuple

from csi2pc_model.cli.keys import Key, pressed_keys
from csi2pc_model.cli.live_view import StatusLine, motion_bar, stop_signals
from csi2pc_model.cli.terminal import say, show
from csi2pc_model.cli.walk_view import WalkView
from csi2pc_model.csi.motion import MotionDetector
from csi2pc_model.csi.packet import Packet
from csi2pc_model.errors import InputError
from csi2pc_model.live.guide import Guide
from csi2pc_model.live.receivers import fell_silent
from csi2pc_model.live.rig_take import RigTake
from csi2pc_model.live.take import SAVE_EVERY_S
from csi2pc_model.radios.live_rig import LiveRig
from csi2pc_model.radios.rig import Rig
from csi2pc_model.recordings.recording import Labels
from csi2pc_model.recordings.warnings import report, warnings_of

STEP_S = 0.05
FIRST_PACKET_S = 20.0  # long enough for an ESP32 to boot and join its network
SETTLE_S = 1.0  # before a radio that is not heard is worth a word
TRUTH_EVERY_S = 2.0  # while the room is empty; otherwise the truth is saved at each key


class Plan(NamedTuple):
    seconds: float  # infinite to record until stopped
    guided: bool
    empty_s: float


def record(rig: Rig, out: Path, labels: Labels, plan: Plan) -> None:
    """The take starts at any radio's first packet, and the walk once all of them are heard."""
    with closing(LiveRig(rig)) as radios, stop_signals() as stop:
        with StatusLine() as status:
            first = _first_packets(rig, radios, stop, status)
            with closing(RigTake(rig, out, labels)) as take:
                take.add(first)
                session = _Session(rig, radios, take, plan, status)
                session.run(stop)
        counts = ", ".join(f"{name} {count:,}" for name, count in take.by_receiver.items())
        show(f"saved {take.path}: {session.seconds:.0f} s; packets: {counts}")
        if session.walk:
            show(session.walk.summary())
        report([], warnings_of(take.path.name, [], radios.skipped), anything_left=True)
        if take.silent_receivers:
            say(f"{fell_silent(take.silent_receivers)} during it, and training cannot use that time")
        unheard = [f"{name}: {why}" for name, why in session.silent.items() if not take.by_receiver[name]]
        if unheard:
            raise InputError(rig.path, f"the take lacks a radio; {'; '.join(unheard)}")


def _first_packets(rig: Rig, radios: LiveRig, stop: Event, status: StatusLine) -> list[Packet]:
    started = time.monotonic()
    while not (packets := radios.read(STEP_S)):
        waited_s = time.monotonic() - started
        if stop.is_set() or waited_s > FIRST_PACKET_S:
            raise InputError(rig.path, f"no radio gave CSI, so nothing was recorded; {radios.status}")
        if waited_s > SETTLE_S:
            status.show(f"waiting for {radios.status}")
    return packets


class _Session:
    def __init__(self, rig: Rig, radios: LiveRig, take: RigTake, plan: Plan, status: StatusLine) -> None:
        self.walk: WalkView | None = None
        self.silent: dict[str, str] = {}  # the receivers that give no packets now, each with the reason
        self._rig, self._radios, self._take, self._plan, self._status = rig, radios, take, plan, status
        self._motion = MotionDetector()
        self._started = time.monotonic()
        self._saved_at = self._truth_saved_at = -float("inf")

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def run(self, stop: Event) -> None:
        if not self._plan.guided:
            while not stop.is_set() and self.seconds < self._plan.seconds:
                self._step()
            return
        with pressed_keys() as keys:
            while not stop.is_set() and self.seconds < self._plan.seconds:
                self._step()
                self._guide(keys, stop)
        self._save_truth()

    def _step(self) -> None:
        packets = self._radios.read(STEP_S)
        self._take.add(packets)
        if self.seconds - self._saved_at >= SAVE_EVERY_S - STEP_S:
            self._saved_at = self.seconds
            self._take.save_packets()
        verdicts = self._motion.push(packets)
        if self.walk:
            self.walk.guide.add_motion(verdicts)
        self.silent = self._radios.silent()
        self._take.silent_receivers.update(name for name in self.silent if self._take.by_receiver[name])
        self._show_status()

    def _show_status(self) -> None:
        if self.silent and self.seconds > SETTLE_S:
            self._status.show(f"NO CSI from {self._radios.status}")
            return
        motion = self._motion.at(time.time_ns())
        detail = f"{self.seconds:.0f} s, {self._take.packets:,} packets; {motion.state:<12} {motion_bar(motion)}"
        self._status.show("recording", detail)

    def _guide(self, keys: SimpleQueue[Key], stop: Event) -> None:
        if not self.walk and all(self._take.by_receiver.values()):
            guide = Guide(self._rig, time.time_ns(), self._plan.seconds - self.seconds, self._plan.empty_s)
            self.walk = WalkView(guide, self._status)
        pressed = [keys.get() for _ in range(keys.qsize())]
        for key in pressed:
            if key.meaning == "quit":
                stop.set()
            elif self.walk:
                self.walk.on_key(key)
        if self.walk:
            self.walk.show_cue(time.time_ns())
            is_due = self.walk.guide.cue.action == "stay out" and self.seconds - self._truth_saved_at > TRUTH_EVERY_S
            if pressed or is_due:
                self._save_truth()

    def _save_truth(self) -> None:
        if self.walk:
            self._truth_saved_at = self.seconds
            self._take.save_truth(self.walk.guide.truth())
