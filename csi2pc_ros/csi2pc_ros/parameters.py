"""A node's parameters as one checked object."""

import difflib
import math
from array import array
from collections.abc import Callable, Mapping
from typing import Annotated, ClassVar, TypeVar, cast

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from csi2pc_model.cli.terminal import as_flag
from csi2pc_model.errors import InputError
from csi2pc_model.live.output_frame import FloorPose
from csi2pc_model.reporting import printable
from csi2pc_model.truth.clouds import Box

RCLPY_PARAMETERS = ("use_sim_time", "start_type_description_service")  # which every node has

# For the nodes that play a bag, whose launch files also remap the node's own topics by these arguments.
BAG_SPELLINGS = {
    "lidar_topic": "lidar_topic:= (the parameter bag_lidar_topic)",
    "csi_topic": "csi_topic:= (the parameter bag_csi_topic)",
}


class Settings(BaseModel):
    """A node's parameters, one a field. The docstring under a field is its description."""

    model_config = ConfigDict(use_attribute_docstrings=True, coerce_numbers_to_str=True, allow_inf_nan=False)
    changeable: ClassVar[tuple[str, ...]] = ()  # while the node runs; the others are read-only
    spellings: ClassVar[Mapping[str, str]] = {}  # of the core's options that go by another name here

    @classmethod
    def spell(cls, option: str) -> str:
        """What this node's users type for one of the core's options."""
        if option in cls.spellings:
            return cls.spellings[option]
        if option in cls.model_fields:
            return f"{option}:="
        return f"the csi2pc command's {as_flag(option)}"


NodeSettings = TypeVar("NodeSettings", bound=Settings)


def validate(settings_type: type[NodeSettings], values: Mapping[str, object]) -> NodeSettings:
    try:
        return settings_type.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        subject = f"parameter {first['loc'][0]} = {first['input']!r}" if first["loc"] else "parameters"
        raise InputError(subject, first["msg"]) from None


def declare(node: Node, settings_type: type[NodeSettings]) -> NodeSettings:
    """Check the parameters that the node was started with, and declare every setting with its description.

    The node must have declared those parameters automatically, which is how rclpy shows their names.
    """
    given = {name: node.get_parameter(name).value for name in node.get_parameters_by_prefix("")}
    fields = settings_type.model_fields
    for name in given:
        if name in RCLPY_PARAMETERS:
            continue
        node.undeclare_parameter(name)
        if name not in fields:
            _report_unknown(node, name, list(fields))
    settings = validate(settings_type, given)
    for name, value in settings.model_dump(mode="json").items():
        descriptor = ParameterDescriptor(
            description=" ".join((fields[name].description or "").split()),
            additional_constraints=", ".join(map(str, fields[name].metadata)),
            read_only=name not in settings_type.changeable,
            dynamic_typing=True,  # so that 10 is as good as 10.0
        )
        node.declare_parameter(name, value, descriptor, ignore_override=True)
    return settings


def _report_unknown(node: Node, name: str, known: list[str]) -> None:
    meant = difflib.get_close_matches(name, known, n=1, cutoff=0.75)
    if meant:
        raise InputError(f"parameter {name}", f"is unknown; did you mean {meant[0]}?")
    # A launch file may set a parameter for all of its nodes, so this one need not be a mistake.
    node.get_logger().warning(printable(f"parameter {name} is unknown, and has no effect"))


def crop_box(text: str) -> Box | None:
    """The box in a crop parameter, if it has one."""
    numbers = _numbers(text)
    if not numbers:
        return None
    if len(numbers) != 6 or not all(numbers[axis] < numbers[axis + 3] for axis in range(3)):
        raise ValueError("give the least x, y and z, then the greatest")
    return cast(Box, tuple(numbers))


def floor_pose(text: str) -> FloorPose | None:
    """The pose in a pose parameter, if it has one."""
    numbers = _numbers(text)
    if not numbers:
        return None
    if len(numbers) not in (3, 4) or not all(map(math.isfinite, numbers)):
        raise ValueError("give X, Y and YAW, and perhaps HEIGHT")
    pose = FloorPose(*numbers)
    if abs(pose.yaw) > math.tau:
        raise ValueError("give YAW, the third number, in radians")
    return pose


def _numbers(text: str) -> list[float]:
    return [float(word) for word in text.strip("[]").replace(",", " ").split()]


def _text_checked_by(parse: Callable[[str], object]) -> BeforeValidator:
    """YAML makes a list of [0, 0, 0, 1, 1, 1], which means the same as the text."""

    def as_text(value: object) -> str:
        text = " ".join(map(str, value)) if isinstance(value, list | array) else str(value)
        parse(text)
        return text

    return BeforeValidator(as_text)


CropText = Annotated[str, _text_checked_by(crop_box)]
PoseText = Annotated[str, _text_checked_by(floor_pose)]
