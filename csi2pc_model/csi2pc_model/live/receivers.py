"""Watches a CSI topic for a receiver that falls silent, and for two radios under one receiver's name."""

from collections import deque
from collections.abc import Callable, Iterable

from csi2pc_model.csi.packet import Packet
from csi2pc_model.live.arrival import MessageInfo

SILENT_NS = 1_500_000_000  # longer than the pause between the bursts of a buffered link
STEPS_BACK = 3  # a publisher that restarts makes only one
STEPS_WITHIN_NS = 5_000_000_000
RESENT_WITHIN = 100  # messages: a lost message that is sent again is at most this far behind


class _Receiver:
    def __init__(self, packet: Packet, info: MessageInfo) -> None:
        self.packet = packet  # the last one
        self.info = info
        self.steps_back: deque[int] = deque(maxlen=STEPS_BACK)  # when they were received

    def is_step_back(self, packet: Packet, info: MessageInfo) -> bool:
        """One publisher counts its messages upwards. Two that take turns make the count go back and forth."""
        if not info.number:  # this middleware does not count, but each radio has a clock of its own
            return packet.device_time_ns < self.packet.device_time_ns
        behind = self.info.number - info.number
        resent = info.sent_ns < self.info.sent_ns and 0 < behind < RESENT_WITHIN
        return behind >= 0 and not resent

    @property
    def is_shared(self) -> bool:
        return len(self.steps_back) == STEPS_BACK and self.info.received_ns - self.steps_back[0] < STEPS_WITHIN_NS


class ReceiverWatch:
    def __init__(self, count_publishers: Callable[[], int]) -> None:
        self._count_publishers = count_publishers
        self._receivers: dict[str, _Receiver] = {}

    def add(self, packet: Packet, info: MessageInfo) -> None:
        receiver = self._receivers.get(packet.receiver)
        if receiver is None:
            self._receivers[packet.receiver] = _Receiver(packet, info)
            return
        if receiver.is_step_back(packet, info) and self._count_publishers() > 1:
            receiver.steps_back.append(info.received_ns)
        receiver.packet = packet
        receiver.info = info

    def is_shared(self, name: str) -> bool:
        """Whether several publishers send packets under this receiver's name."""
        return self._receivers[name].is_shared

    def name_clash(self) -> str:
        """Says which name several publishers share, if any do."""
        silent = self.silent()
        for name, receiver in self._receivers.items():
            if receiver.is_shared and name not in silent:
                return f"several publishers use the receiver name {name!r}; give each driver its own with receiver:="
        return ""

    def silent(self) -> list[str]:
        """The receivers that have stopped while another goes on."""
        heard_ns = {name: receiver.info.received_ns for name, receiver in self._receivers.items()}
        newest_ns = max(heard_ns.values(), default=0)
        return sorted(name for name in heard_ns if newest_ns - heard_ns[name] > SILENT_NS)

    def forget_silent(self) -> None:
        for name in self.silent():
            del self._receivers[name]


def fell_silent(receivers: Iterable[str]) -> str:
    return " and ".join(f"the receiver {name!r} fell silent" for name in sorted(receivers))
