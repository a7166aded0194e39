"""WiROS's rf_msgs/Wifi topic as a source for the driver."""

from collections import Counter
from contextlib import suppress
from importlib.util import find_spec
from queue import Empty, SimpleQueue
from typing import Any

from csi2pc_model.csi.packet import Packet
from csi2pc_model.errors import InputError
from csi2pc_model.live.arrival import MessageInfo
from csi2pc_model.radios.options import Options
from csi2pc_model.radios.wiros import wifi_packet
from csi2pc_ros.node import CSI_DEPTH, BaseNode

WIROS = "wiros:"


class WirosSource:
    """Reads like a LiveSource. Packets keep WiROS's stamps."""

    def __init__(self, node: BaseNode, topic: str, options: Options) -> None:
        if node.resolve_topic_name(topic) == node.resolve_topic_name("csi"):
            raise InputError(topic, "is the topic that the driver publishes; remap WiROS's, or use a namespace")
        if not find_spec("rf_msgs"):
            raise InputError(WIROS + topic, "needs WiROS's rf_msgs package; source the workspace that has it")
        from rf_msgs.msg import Wifi

        self.skipped: Counter[str] = Counter()
        self._transmitter = options.transmitter.lower()
        self._last_event = ""
        self._packets: SimpleQueue[Packet] = SimpleQueue()
        node.subscribe(Wifi, topic, self._hear, CSI_DEPTH)

    @property
    def status(self) -> str:
        return self._last_event or "nothing heard yet; start WiROS, and check the topic's name"

    def _hear(self, message: Any, _info: MessageInfo) -> None:
        try:
            packet = wifi_packet(message)
        except InputError as error:
            self.skipped["not a Nexmon layout"] += 1
            self._last_event = error.cause
            return
        self._last_event = f"last heard from {packet.transmitter}"
        if self._transmitter in ("", packet.transmitter):
            self._packets.put(packet)

    def read(self, timeout_s: float) -> list[Packet]:
        with suppress(Empty):
            return [self._packets.get(timeout=timeout_s)]
        return []

    def close(self) -> None:
        """The subscription ends with the node."""
