"""Finds presets by name: those in this folder, and those that other packages offer as entry points."""

import inspect
import pkgutil
from collections.abc import Mapping, Sequence
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from csi2pc_model.csi.packet import Stream
from csi2pc_model.errors import InputError
from csi2pc_model.presets.common.settings import Settings
from csi2pc_model.presets.preset import Preset

DEFAULT_PRESET = "fast"
ENTRY_POINTS = "csi2pc.presets"
NOT_PRESETS = ("common", "preset", "registry")  # every other file or folder here has a class named by PRESET


def _built_in() -> list[str]:
    return [
        module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]) if module.name not in NOT_PRESETS
    ]


def preset_type(name: str) -> type[Preset]:
    """Only installed code is imported, whatever name a model's card gives."""
    if name in _built_in():
        return import_module(f"{__package__}.{name}").PRESET
    installed = entry_points(group=ENTRY_POINTS)
    if name not in installed.names:
        known = ", ".join(sorted({*_built_in(), *installed.names}))
        raise InputError(f"preset {name}", f"is not installed; the presets here are {known}")
    try:
        return installed[name].load()
    except (ImportError, AttributeError) as error:
        raise InputError(f"preset {name}", f"cannot be imported from {installed[name].value}: {error}") from error


def parse_settings(fields: Mapping[str, Any]) -> Settings:
    """The settings of the preset that `fields` names. pydantic's ValidationError says what is wrong with them."""
    return preset_type(str(fields.get("preset"))).settings_type.model_validate(fields)


def make_preset(settings: Settings, streams: Sequence[Stream]) -> Preset:
    return preset_type(settings.preset)(settings, streams)


def source_files(preset: Preset) -> list[Path]:
    """The file of the preset's class and those beside it, which decide what network it builds."""
    return sorted(Path(inspect.getfile(type(preset))).parent.glob("*.py"))
