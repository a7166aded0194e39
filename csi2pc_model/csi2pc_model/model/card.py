"""The card, model.json: what a model is, what it listens to, and what it was trained on."""

import json
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, SerializeAsAny, ValidationError, field_validator, model_validator

from csi2pc_model.csi.packet import Stream, shape_fault
from csi2pc_model.dataset.sites import MOST_SITES
from csi2pc_model.errors import InputError
from csi2pc_model.files import refuse_larger
from csi2pc_model.presets.common.settings import Settings
from csi2pc_model.presets.preset import UntaughtPreset
from csi2pc_model.presets.registry import make_preset, parse_settings, preset_type

VERSION = 3
CARD_FILE = "model.json"
MOST_CARD_BYTES = 16 * 2**20
SHOWN_FAULTS = 3


class UsedRecording(BaseModel):
    name: str
    digest: str
    held_out: bool  # used only for validation


class Card(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    version: int = Field(default=VERSION, ge=1)
    network: SerializeAsAny[Settings]
    streams: list[Stream] = Field(min_length=1)
    frame_id: str
    sites: list[str] = Field(default=[], max_length=MOST_SITES)
    other_frames: dict[int, str] = {}  # by site, where that is not frame_id; version 1 has none
    simulated: bool = False
    standard_body: bool = False  # the teacher gave only places, so the bodies that the model draws are made up
    metric: bool = True  # False for an imported checkpoint whose scale was never fitted
    trained_on: list[UsedRecording] = []
    history: list[dict[str, float]] = []

    @field_validator("network", mode="before")
    @classmethod
    def _as_its_presets_settings(cls, network: Any) -> Settings:
        return parse_settings(dict(network))

    @model_validator(mode="after")
    def _is_trained(self) -> Self:
        for stream in self.streams:
            tones = np.clip(stream.tones, -(2**15), 2**15 - 1).astype(np.int16)
            if fault := shape_fault(max(stream.receive_count, 0) * stream.transmit_count, tones.tobytes()):
                raise ValueError(fault)
        make_preset(self.network, self.streams).check_trained(len(self.sites))
        return self

    @property
    def frames(self) -> list[str]:
        """Each frame that a cloud may be in."""
        return list(dict.fromkeys([self.frame_id, *self.other_frames.values()]))

    def lines(self) -> list[str]:
        network = self.network
        units = "" if self.metric else ", in standardised units and not in metres"
        lines = [
            f"preset {network.preset}: {network.points} points in frame {' or '.join(self.frames)}{units}",
            f"window of {network.window_s:g} s at {network.rate_hz:g} Hz",
            *(f"listens to {stream}" for stream in self.streams),
        ]
        preset = make_preset(network, self.streams)
        if isinstance(preset, UntaughtPreset):
            return [*lines, "draws a standard body, and was trained on nothing", *preset.lines()]
        lines += [f"sites: {', '.join(self.sites) or 'none'}", self._training_line()]
        if self.standard_body:
            lines.append("draws a standard body, since its teacher gave only places")
        if "validation" in self.kept_check:
            lines.append(f"validation error {self.kept_check['validation']:.3f} m")
        return lines

    @property
    def kept_check(self) -> dict[str, float]:
        """The entry of `history` whose weights the model has. Before version 3, that is always the last best one."""
        checks = [check for check in self.history if check.get("kept")][-1:] or self.history
        return min(reversed(checks), key=lambda check: check.get("validation", 0.0), default={})

    def _training_line(self) -> str:
        trained = [used.digest for used in self.trained_on if not used.held_out]
        wholly_held_out = {used.digest for used in self.trained_on}.difference(trained)
        line = "trained on 1 recording" if len(trained) == 1 else f"trained on {len(trained)} recordings"
        if wholly_held_out:
            line += f", with {len(wholly_held_out)} more held out"
        elif len(self.trained_on) > len(trained):
            line += ", with parts held out"
        return f"{line} (simulated)" if self.simulated else line


def explain(error: ValidationError) -> str:
    """pydantic's first few faults as one line, each after the name of its field."""
    faults = []
    for fault in error.errors()[:SHOWN_FAULTS]:
        message = fault["msg"].removeprefix("Value error, ")
        faults.append(f"{fault['loc'][-1]}: {message}" if fault["loc"] else message)
    return "; ".join(faults)


def read_card(folder: Path | str) -> Card:
    path = Path(folder) / CARD_FILE
    if not path.is_file():
        raise InputError(folder, f"is not a trained model: it has no {CARD_FILE}; make one with `csi2pc train`")
    refuse_larger(path, MOST_CARD_BYTES)
    try:
        fields = json.loads(path.read_bytes())
        version = int(fields["version"])
        preset = str(fields["network"]["preset"]) if version <= VERSION else ""
    except (ValueError, TypeError, KeyError, RecursionError, OverflowError) as error:
        raise InputError(path, f"is cut, damaged or not csi2pc's ({error})") from error
    if version > VERSION:
        raise InputError(path, f"has format version {version}, and this csi2pc reads up to {VERSION}; upgrade it")
    if version < 3 and preset == "fast":
        preset = fields["network"]["preset"] = "legacy_fast"
    try:
        preset_type(preset)
    except InputError as error:
        raise InputError(path, f"needs the {error.subject}, which {error.cause}") from error
    try:
        return Card.model_validate(fields)
    except ValidationError as error:
        raise InputError(path, f"is damaged: {explain(error)}") from error
