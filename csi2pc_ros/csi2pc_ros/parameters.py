"""A node's parameters as one checked object."""

import difflib
from collections.abc import Mapping
from typing import ClassVar, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from csi2pc_model.errors import InputError
from csi2pc_model.reporting import printable


class Settings(BaseModel):
    """A node's parameters, one a field. The docstring under a field is its description."""

    model_config = ConfigDict(use_attribute_docstrings=True, coerce_numbers_to_str=True, allow_inf_nan=False)
    changeable: ClassVar[tuple[str, ...]] = ()  # while the node runs; the others are read-only


NodeSettings = TypeVar("NodeSettings", bound=Settings)


def validate(settings_type: type[NodeSettings], values: Mapping[str, object]) -> NodeSettings:
    try:
        return settings_type.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        subject = f"parameter {first['loc'][0]} = {first['input']!r}" if first["loc"] else "parameters"
        raise InputError(subject, first["msg"]) from None


def declare(node: Node, settings_type: type[NodeSettings]) -> NodeSettings:
    fields = settings_type.model_fields
    given = {name: parameter.value for name, parameter in node._parameter_overrides.items()}
    for name in given.keys() - fields.keys() - node.get_parameters_by_prefix("").keys():
        if meant := difflib.get_close_matches(name, fields, n=1, cutoff=0.75):
            raise InputError(f"parameter {name}", f"is unknown; did you mean {meant[0]}?")
        # A launch file may set a parameter for all of its nodes, so this one need not be a mistake.
        node.get_logger().warning(printable(f"parameter {name} is unknown, and has no effect"))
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
