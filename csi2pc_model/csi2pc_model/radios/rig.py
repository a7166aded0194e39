"""The rig file, which names a room's radios once: where each one's CSI comes from, and where it stands."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from csi2pc_model.csi.packet import Packet
from csi2pc_model.errors import InputError
from csi2pc_model.files import refuse_larger
from csi2pc_model.radios.links import SCHEMES, is_live, parse_link
from csi2pc_model.radios.options import AUTOMATIC, Options

RIG_SUFFIXES = (".yaml", ".yml")
MOST_BYTES = 1 << 16
FARTHEST_M = 10_000
DEFAULT_FRAME = "room"
TRANSMITTER_FRAME = "transmitter"  # on /tf_static, where each receiver's frame is its name
NAME = re.compile(r"\w[\w-]*")  # of a frame, so that ROS takes it
TEXT_OPTIONS = ("format", "chip", "tone_order", "transmitter", "time_unit")

Place = tuple[float, float, float]
Mark = tuple[float, float]


class Placement(NamedTuple):
    """Where radios stand, in metres. One whose place is not known is None, or left out."""

    frame: str
    transmitter: Place | None
    receivers: dict[str, Place]


class RigReceiver(NamedTuple):
    source: str  # as the driver takes it; a path is absolute
    place: Place | None = None
    options: Options = AUTOMATIC

    @property
    def is_file(self) -> bool:
        return not (_is_ros_source(self.source) or is_live(self.source))


@dataclass(frozen=True)
class Rig:
    path: Path
    frame: str
    transmitter: Place | None
    receivers: dict[str, RigReceiver]  # by name, in the file's order
    marks: dict[str, Mark]  # on the floor
    channel: int = 0  # the transmitter's, if the file gives it

    @property
    def placement(self) -> Placement:
        places = {name: receiver.place for name, receiver in self.receivers.items() if receiver.place}
        return Placement(self.frame, self.transmitter, places)


def read_rig(path: str | os.PathLike[str]) -> Rig:
    """InputError names the file, the line and the fault."""
    file = Path(path).expanduser()
    try:
        refuse_larger(file, MOST_BYTES)
        # Nodes keep their lines, and every value stays text: YAML would read `no` as false and an address as a number.
        root = yaml.compose(file.read_bytes(), yaml.BaseLoader)
    except OSError as error:
        raise InputError(file, f"cannot be read: {error.strerror}") from error
    except yaml.MarkedYAMLError as error:
        where = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        advice = "indent with plain spaces, and put one after each colon"
        raise InputError(file, f"is not YAML: {where}{error.problem}; {advice}") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(file, f"is not YAML: {' '.join(str(error).split())}") from error
    if root is None:
        raise InputError(file, "is empty; a rig file lists its radios under `receivers:`")
    return _Parser(file).rig(root)


def is_rig_file(path: Path) -> bool:
    """By its name. A bag's metadata.yaml is none."""
    return path.suffix.lower() in RIG_SUFFIXES and path.name != "metadata.yaml" and not path.is_dir()


def as_receiver(name: str, packets: Iterable[Packet], source: object) -> Iterator[Packet]:
    """One source's packets, under the rig's name for it. Those of several radios could not be told apart again."""
    own_name = None
    for packet in packets:
        own_name = packet.receiver if own_name is None else own_name
        if packet.receiver != own_name:
            cause = f"carries the receivers {own_name} and {packet.receiver}, but the rig file takes it for one, {name}"
            raise InputError(source, f"{cause}; give each a source of its own")
        yield packet._replace(receiver=name)


class _Parser:
    def __init__(self, file: Path) -> None:
        self._file = file

    def rig(self, root: yaml.Node) -> Rig:
        fields = self._mapping(root, "a rig file", ("frame", "transmitter", "receivers", "marks"))
        frame = self._text(fields["frame"], "frame") if "frame" in fields else DEFAULT_FRAME
        if frame == TRANSMITTER_FRAME or not all(NAME.fullmatch(part) for part in frame.split("/")):
            raise self._fault(fields["frame"], f"{frame!r} cannot be the frame; give a name such as room or map")

        transmitter = self._mapping(fields.get("transmitter"), "the transmitter", ("place", "address", "channel"))
        shared = self._shared_options(transmitter)

        receivers: dict[str, RigReceiver] = {}
        for name, node in self._mapping(fields.get("receivers"), "receivers").items():
            if name in (frame, TRANSMITTER_FRAME) or not NAME.fullmatch(name):
                advice = f"use letters, digits, _ and -, and neither {frame} nor {TRANSMITTER_FRAME}"
                raise self._fault(node, f"{name!r} cannot name a receiver; {advice}")
            receiver = self._receiver(name, node, shared)
            for other_name, other in receivers.items():
                if (other.source, other.options) == (receiver.source, receiver.options):
                    raise self._fault(node, f"{other_name} and {name} have the same source")
            receivers[name] = receiver
        if not receivers:
            raise InputError(self._file, "names no radio; under `receivers:`, add `desk: {source: /dev/ttyUSB0}`")

        marks = {}
        for name, node in self._mapping(fields.get("marks"), "marks").items():
            x, y = self._metres(node, f"the mark {name}", "xy")
            marks[name] = (x, y)
        return Rig(self._file, frame, self._place(transmitter, "the transmitter"), receivers, marks, shared.channel)

    def _shared_options(self, transmitter: dict[str, yaml.Node]) -> Options:
        """What the transmitter's entry settles for every receiver."""
        options = AUTOMATIC
        if node := transmitter.get("address"):
            options = self._options(node, transmitter=self._text(node, "address"))
        if node := transmitter.get("channel"):
            number = self._text(node, "channel")
            if not re.fullmatch("[0-9]{1,3}", number):
                raise self._fault(node, f"{number!r} is no WiFi channel; give its number, such as 6 or 48")
            options = self._options(node, channel=int(number)).over(options)
        return options

    def _receiver(self, name: str, node: yaml.Node, shared: Options) -> RigReceiver:
        what = f"the receiver {name}"
        fields = self._mapping(node, what, ("source", "place", *TEXT_OPTIONS, "packet_rate"))
        if "source" not in fields:
            raise self._fault(node, f"{what} needs a source: a serial port, a link such as udp://, or a capture file")
        options: dict[str, Any] = {key: self._text(fields[key], key) for key in TEXT_OPTIONS if key in fields}
        if "packet_rate" in fields:
            options["packet_rate"] = self._number(fields["packet_rate"], "packet_rate")
        own = self._options(node, **options)
        return RigReceiver(self._source(fields["source"]), self._place(fields, what), own.over(shared))

    def _source(self, node: yaml.Node) -> str:
        source = self._text(node, "source")
        if _is_ros_source(source):
            return source
        if not (source == "-" or source.startswith(SCHEMES)):
            if "://" in source:
                raise self._fault(
                    node, f"{source} is no known link; use serial:, udp://, tcp://, tcp-listen:// or pipe:"
                )
            source = os.path.abspath(self._file.parent / os.path.expanduser(source))
        if is_live(source):
            try:
                parse_link(source)
            except InputError as error:
                raise self._fault(node, str(error)) from error
        return source

    def _options(self, node: yaml.Node, **options: Any) -> Options:
        try:
            return Options(**options)
        except InputError as error:
            raise self._fault(node, str(error)) from error

    def _place(self, fields: dict[str, yaml.Node], whose: str) -> Place | None:
        if "place" not in fields:
            return None
        x, y, z = self._metres(fields["place"], f"the place of {whose}", "xyz")
        return x, y, z

    def _metres(self, node: yaml.Node, what: str, axes: str) -> list[float]:
        if not isinstance(node, yaml.SequenceNode) or len(node.value) != len(axes):
            raise self._fault(node, f"{what} must be [{', '.join(axes)}], in metres with a decimal point")
        metres = [self._number(each, what) for each in node.value]
        if not all(abs(each) <= FARTHEST_M for each in metres):
            raise self._fault(node, f"{what} must lie within {FARTHEST_M:,} m of the origin")
        return metres

    def _number(self, node: yaml.Node, what: str) -> float:
        text = self._text(node, what)
        try:
            return float(text)
        except ValueError:
            raise self._fault(node, f"{what}: {text!r} is not a plain number, such as 1.5") from None

    def _text(self, node: yaml.Node, what: str) -> str:
        if not isinstance(node, yaml.ScalarNode) or not node.value or not node.value.isprintable():
            raise self._fault(node, f"{what} needs one plain value")
        return node.value

    def _mapping(self, node: yaml.Node | None, what: str, known: tuple[str, ...] = ()) -> dict[str, yaml.Node]:
        """With no `known` keys, any key is allowed."""
        if node is None or node.value == "":
            return {}
        if not isinstance(node, yaml.MappingNode):
            raise self._fault(node, f"{what} must hold entries of the form `{known[0] if known else 'name'}: ...`")
        fields = {}
        for key_node, value in node.value:
            key = self._text(key_node, "a key")
            if key in fields:
                raise self._fault(key_node, f"{key!r} is given twice in {what}")
            if known and key not in known:
                close = get_close_matches(key.lower(), known, 1)
                advice = f"did you mean {close[0]}?" if close else f"it takes {', '.join(known)}"
                raise self._fault(key_node, f"{what} has no key {key!r}; {advice}")
            fields[key] = value
        return fields

    def _fault(self, node: yaml.Node, cause: str) -> InputError:
        return InputError(self._file, f"line {node.start_mark.line + 1}: {cause}")


def _is_ros_source(source: str) -> bool:
    """Only the driver node reads these."""
    return source == "simulator" or source.startswith("wiros:")
