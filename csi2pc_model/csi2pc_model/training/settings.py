"""A preset's defaults, changed by a settings file and by the command line."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from pydantic import TypeAdapter, ValidationError

from csi2pc_model.errors import InputError
from csi2pc_model.files import refuse_larger
from csi2pc_model.model.card import Settings, explain, read_card

MOST_BYTES = 2**16
ADAPTING = {"fast": {"steps": 2000}, "paper": {"epochs": 2}}
SCHEDULE = {"steps", "epochs", "batch_size", "learning_rate", "halve_every"}  # what may differ from an earlier model's


def read_overrides(file: Path | None, assignments: Sequence[str]) -> dict[str, Any]:
    """The settings in a YAML or JSON file, then those given as NAME=VALUE."""
    overrides: Any = {}
    if file:
        refuse_larger(file, MOST_BYTES)
        try:
            overrides = yaml.safe_load(file.read_bytes()) or {}
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            raise InputError(file, f"is not YAML: {' '.join(str(error).split())}") from error
        if not isinstance(overrides, dict):
            raise InputError(file, "must hold lines such as `width: 64`")
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise InputError("--set", f"takes NAME=VALUE, not {assignment!r}")
        overrides[name] = value
    return overrides


def choose_settings(
    preset: str | None, overrides: Mapping[str, Any], start_from: Path | None, origin: object = "settings"
) -> Settings:
    """`origin` is what to blame for a bad override."""
    before = read_card(start_from).network.model_dump() if start_from else {}
    defaults = before | ADAPTING[before["preset"]] if before else {"preset": "fast"}
    fields = {**defaults, **overrides} | ({"preset": preset} if preset else {})
    if fields["preset"] != defaults["preset"] and before:
        raise InputError(start_from, f"is a model of the preset {before['preset']}, which --from keeps")
    try:
        settings: Settings = TypeAdapter(Settings).validate_python(fields)
    except ValidationError as error:
        raise InputError(origin, explain(error)) from error
    if changed := [name for name in before.keys() - SCHEDULE if getattr(settings, name) != before[name]]:
        raise InputError(origin, f"--from keeps the model's network, so {', '.join(sorted(changed))} cannot change")
    return settings
