"""One of the driver's sources, with its own signal check."""

import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from csi2pc_model.csi.packet import Packet
from csi2pc_model.live.player import Player
from csi2pc_model.radios.check import SignalCheck
from csi2pc_model.radios.links import is_live
from csi2pc_model.radios.live import LiveSource
from csi2pc_model.radios.options import advised_option
from csi2pc_model.recordings.options import ReadOptions
from csi2pc_model.recordings.read import find_recordings
from csi2pc_ros.node import ERROR, OK, WARN, BaseNode, Status
from csi2pc_ros.simulated_room import SIMULATOR, visitor
from csi2pc_ros.wiros import WIROS, WirosSource

SILENT_S = 1.0
CHECKED_S = 10  # the signal check starts again this often, so that it describes the present

Source = LiveSource | WirosSource | Player


def open_source(node: BaseNode, address: str, options: ReadOptions, loop: bool) -> Source:
    if address == SIMULATOR:
        return Player([visitor(seconds=3600)], loop, node.now_ns)
    if address.startswith(WIROS):
        return WirosSource(node, address.removeprefix(WIROS), options.radio)
    if is_live(address):
        return LiveSource(address, options.radio, node.now_ns)
    return Player(find_recordings([Path(address).expanduser()], options), loop, node.now_ns)


class Feed:
    """Its packets are published under the name `receiver`, or under their own if that is empty."""

    def __init__(self, address: str, receiver: str, source: Source, wording: Callable[[str, str], str]) -> None:
        self.address, self.receiver, self.source = address, receiver, source
        self._wording = wording
        self._published = 0
        self._last_stamp_ns = 0
        self._heard_at = -float("inf")
        self._restart_check()

    def check(self, packet: Packet, heard_at: float) -> None:
        """Take a packet that has been published. `heard_at` is by time.monotonic()."""
        if abs(packet.stamp_ns - self._last_stamp_ns) > CHECKED_S * 1e9:
            self._restart_check()  # ROS time jumped, which is not the radio's fault
        self._last_stamp_ns, self._heard_at = packet.stamp_ns, heard_at
        self._published += 1
        self._check.add(packet)

    def _restart_check(self) -> None:
        self._check, self._checking_since = SignalCheck(self._wording), time.monotonic()
        self._skipped_before = Counter(self.source.skipped)

    def status(self) -> Status:
        skipped, state = Counter(self.source.skipped), self.source.status
        state = self._wording(state, advised_option(state))
        values: dict[str, object] = {"source": self.address, "state": state, "published": self._published}
        values |= {f"skipped: {reason}": count for reason, count in skipped.items()}
        if time.monotonic() - self._heard_at > SILENT_S:
            self._restart_check()
            level = WARN if isinstance(self.source, Player) else ERROR
            return Status(level, f"no packets in the last second; {self.address}: {state}", values)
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


def joint_status(feeds: list[Feed]) -> Status:
    """Of several feeds, the message names those that are worst off, and each value has its receiver's name."""
    if len(feeds) == 1:
        return feeds[0].status()
    statuses = {feed.receiver: feed.status() for feed in feeds}
    worst = max(status.level for status in statuses.values())
    names_by_message: dict[str, list[str]] = {}
    values: dict[str, object] = {}
    for name, status in statuses.items():
        if status.level == worst:
            names_by_message.setdefault(status.message, []).append(name)
        values |= {f"{name}: {key}": value for key, value in status.values.items()}
    messages = [f"{', '.join(names)}: {message}" for message, names in names_by_message.items()]
    return Status(worst, " | ".join(messages), values)
