"""A preset's default settings, changed by the user."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from csi2pc_model.errors import InputError
from csi2pc_model.files import refuse_larger
from csi2pc_model.model.card import explain
from csi2pc_model.model.folder import ModelFolder
from csi2pc_model.presets.common.settings import Settings
from csi2pc_model.presets.preset import UntaughtPreset
from csi2pc_model.presets.registry import DEFAULT_PRESET, parse_settings, preset_type

MOST_BYTES = 2**16


def read_settings_file(file: Path) -> dict[str, Any]:
    """The settings in a YAML or JSON file."""
    refuse_larger(file, MOST_BYTES)
    try:
        overrides = yaml.safe_load(file.read_bytes()) or {}
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(file, f"is not YAML: {' '.join(str(error).split())}") from error
    if not isinstance(overrides, dict):
        raise InputError(file, "must hold lines such as `width: 64`")
    return overrides


def choose_settings(
    preset: str | None, overrides: Mapping[str, Any], earlier: ModelFolder | None = None, origin: object = "settings"
) -> Settings:
    """The preset's defaults, or the settings of an `earlier` model to adapt, with the overrides.

    `origin` is what an error blames for a bad override.
    """
    fields = dict(overrides)
    if preset:
        fields["preset"] = preset
    if not earlier:
        return _parse({"preset": DEFAULT_PRESET, **fields}, origin)

    before = earlier.card.network
    if isinstance(earlier.preset, UntaughtPreset):
        raise InputError(earlier.path, "has learned nothing, so there is nothing to adapt; make a new model")
    if before.replaced_by:
        return _parse({"preset": before.replaced_by, "points": before.points, **fields}, origin)
    if fields.get("preset", before.preset) != before.preset:
        raise InputError(earlier.path, f"is a model of the preset {before.preset}, which adapting keeps")
    settings = _parse({**dict(before), **before.adapting, **fields}, origin)
    changed = [name for name, value in before if name not in before.schedule and getattr(settings, name) != value]
    if changed:
        raise InputError(origin, f"adapting keeps the model's network, so {', '.join(sorted(changed))} cannot change")
    return settings


def _parse(fields: Mapping[str, Any], origin: object) -> Settings:
    successor = preset_type(str(fields["preset"])).settings_type.replaced_by
    if successor:
        raise InputError(f"preset {fields['preset']}", f"only runs stored models; train {successor} instead")
    try:
        return parse_settings(fields)
    except ValidationError as error:
        raise InputError(origin, explain(error)) from error
