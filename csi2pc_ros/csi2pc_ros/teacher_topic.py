"""Finds the topic of a teacher by its type, and listens to it."""

import time
from collections.abc import Callable
from importlib import import_module

from csi2pc_model.errors import InputError
from csi2pc_model.live.arrival import MessageInfo
from csi2pc_model.recordings.choosing import best_teachers
from csi2pc_model.recordings.topics import Topic
from csi2pc_model.truth.teachers import PARSERS, may_teach
from csi2pc_ros.node import BaseNode

LOOK_EVERY_S = 0.1
SETTLE_S = 0.5  # topics are discovered one by one, so a choice among them must hold for this long
WHAT_TEACHES = "a PointCloud2, Livox CustomMsg, LaserScan, PoseArray, PoseStamped or PointStamped"


def message_class(kind: str) -> type:
    """The class of a type such as sensor_msgs/msg/LaserScan."""
    package, _, name = kind.split("/")
    try:
        return getattr(import_module(f"{package}.msg"), name)
    except ImportError:
        raise InputError(kind, f"needs the package {package}; source the workspace that has it") from None


class TeacherTopic:
    """Listens to `topic`, whichever teacher's type it has. Its messages stay serialised.

    While the default topic has no publisher and is not remapped, it looks through the node's namespace instead, and
    takes the teacher that a bag's reader would take. The choice is made once.
    """

    def __init__(
        self, node: BaseNode, callback: Callable[[Topic, bytes, MessageInfo], None], depth: int, topic: str = "lidar"
    ) -> None:
        self.chosen: Topic | None = None
        self._node = node
        self._callback = callback
        self._depth = depth
        self._name = node.resolve_topic_name(topic)
        self._is_named = topic != "lidar" or node.is_remapped(topic)
        self._found: dict[str, str] = {}
        self._found_at = 0.0
        self._timer = node.every(LOOK_EVERY_S, self._look)

    def why_silent(self) -> str:
        """What to say while no truth arrives."""
        if self.chosen:
            return f"no {_short(self.chosen.type)} arrives on {self.chosen.name}"
        best = self._best()
        if len(best) > 1:
            return f"there is truth on {_listing(best)}; choose one with lidar_topic:="
        others = {name: kind for name, kind in self._published().items() if may_teach(name, kind)}
        if others:
            return f"no truth arrives on {self._name}; choose among {_listing(others)} with lidar_topic:="
        return f"no truth arrives on {self._name}; publish {WHAT_TEACHES}"

    def doubt(self) -> str:
        """Says so if the topic was found by its type, and one that is as good has appeared since."""
        if not self.chosen or self.chosen.name == self._name:
            return ""
        others = {name: kind for name, kind in self._best().items() if name != self.chosen.name}
        if not others:
            return ""
        return f"the truth is {self.chosen.name}, though there is also {_listing(others)}; choose with lidar_topic:="

    def _look(self) -> None:
        if self.chosen:
            return
        best = self._best()
        if best != self._found:
            self._found = best
            self._found_at = time.monotonic()
        settled = time.monotonic() - self._found_at >= SETTLE_S
        if len(best) == 1 and (self._name in best or settled):
            ((name, kind),) = best.items()
            self._listen(Topic(name, kind, definition="", message_count=0))

    def _listen(self, topic: Topic) -> None:
        def hear(data: bytes, info: MessageInfo) -> None:
            self._callback(topic, data, info)

        self._node.subscribe(message_class(topic.type), topic.name, hear, self._depth, raw=True)
        self._node.get_logger().info(f"the truth is the {_short(topic.type)} on {topic.name}")
        self.chosen = topic
        self._timer.cancel()

    def _best(self) -> dict[str, str]:
        """The topics that could be taken now, with their types."""
        published = self._published()
        if self._name in published:
            return {self._name: published[self._name]}
        if self._is_named:
            return {}
        prefix = self._node.get_namespace().rstrip("/") + "/"
        near = {name: kind for name, kind in published.items() if name.startswith(prefix) and may_teach(name, kind)}
        return {name: near[name] for name in best_teachers(near)}

    def _published(self) -> dict[str, str]:
        """Every topic that is published with a teacher's type, and that type."""
        published = {}
        for name, kinds in self._node.get_topic_names_and_types():
            if not any(kind in PARSERS for kind in kinds):
                continue
            for publisher in self._node.get_publishers_info_by_topic(name):
                if publisher.topic_type in PARSERS:
                    published[name] = publisher.topic_type
        return published


def _short(kind: str) -> str:
    return kind.rpartition("/")[2]


def _listing(types: dict[str, str]) -> str:
    return ", ".join(f"{name} ({_short(kind)})" for name, kind in sorted(types.items()))
