"""A teacher's topic and tf as a node's input."""

import time
from collections.abc import Callable

from tf2_msgs.msg import TFMessage

from csi2pc_model.errors import InputError
from csi2pc_model.live.arrival import ArrivalEstimator, MessageInfo
from csi2pc_model.live.placing import Placer
from csi2pc_model.recordings import messages
from csi2pc_model.recordings.decoding import decode_observation
from csi2pc_model.recordings.topics import RawMessage, Topic
from csi2pc_model.truth.transforms import TimedTransforms, Transform
from csi2pc_ros.node import BaseNode
from csi2pc_ros.static_tf import subscribe_static
from csi2pc_ros.teacher_topic import TeacherTopic

TF_DEPTH = 1000
SILENT_S = 2.0


class TruthInput:
    """Gives `placer` the teacher's observations and the transforms. The messages are decoded as a bag's are."""

    def __init__(
        self, node: BaseNode, placer: Placer, depth: int, on_tf: Callable[[TimedTransforms], None] | None = None
    ) -> None:
        self.static: dict[str, Transform] = {}  # all of /tf_static, by child
        self.arrivals = ArrivalEstimator()
        self.topic = TeacherTopic(node, self._hear, depth)
        self._placer = placer
        self._on_tf = on_tf
        self._heard_at = -float("inf")
        node.subscribe(TFMessage, "/tf", self._hear_tf, TF_DEPTH)
        subscribe_static(node, self._hear_static)

    def silence(self) -> str:
        """Why no truth arrives, if none does."""
        return self.topic.why_silent() if time.monotonic() - self._heard_at > SILENT_S else ""

    def _hear(self, topic: Topic, data: bytes, info: MessageInfo) -> None:
        self._heard_at = time.monotonic()
        arrival_ns = self.arrivals.arrival_ns(topic.name, info)
        try:
            observation, frame_id = decode_observation(RawMessage(topic, arrival_ns, data))
        except InputError as error:
            self._placer.drops.add(error.cause)
            return
        self._placer.add(observation, frame_id, arrival_ns)

    def _hear_tf(self, message: TFMessage, _info: MessageInfo) -> None:
        for link in message.transforms:
            stamp_ns, transform = messages.stamp_ns(link), messages.transform(link)
            self._placer.history.add(stamp_ns, transform)
            if self._on_tf:
                self._on_tf(TimedTransforms(stamp_ns, (transform,)))

    def _hear_static(self, transforms: list[Transform]) -> None:
        for transform in transforms:
            self._placer.history.add_static(transform)
            self.static[transform.child] = transform
