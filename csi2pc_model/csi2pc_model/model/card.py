"""model.json: what a model is, what it listens to, and what it was trained on."""

import json
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails

from csi2pc_model.csi.packet import Stream, shape_fault
from csi2pc_model.errors import InputError
from csi2pc_model.files import refuse_larger
from csi2pc_model.presets.fast.settings import FastSettings
from csi2pc_model.presets.paper.features import paper_layout
from csi2pc_model.presets.paper.settings import PaperSettings

VERSION = 2
CARD_FILE = "model.json"
MOST_CARD_BYTES = 16 * 2**20
MOST_SITES = 64

Settings = Annotated[FastSettings | PaperSettings, Field(discriminator="preset")]


class UsedRecording(BaseModel):
    name: str
    digest: str
    held_out: bool  # used only for validation


class Card(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    version: int = Field(default=VERSION, ge=1)
    network: Settings
    streams: list[Stream] = Field(min_length=1)
    frame_id: str
    sites: list[str] = Field(default=[], max_length=MOST_SITES)
    other_frames: dict[int, str] = {}  # by site, where that is not frame_id; version 1 has none
    simulated: bool = False
    metric: bool = True  # False for an imported checkpoint whose scale was never fitted
    trained_on: list[UsedRecording] = []
    history: list[dict[str, float]] = []

    @model_validator(mode="after")
    def _is_trained(self) -> Self:
        network = self.network
        if isinstance(network, FastSettings) and not (self.sites and network.people and network.directions):
            raise ValueError("a trained fast model has sites, people and directions")
        for stream in self.streams:
            tones = np.clip(stream.tones, -(2**15), 2**15 - 1).astype(np.int16)
            if fault := shape_fault(max(stream.receive_count, 0) * stream.transmit_count, tones.tobytes()):
                raise ValueError(fault)
        if isinstance(network, PaperSettings):
            paper_layout(self.streams)
        return self

    @property
    def frames(self) -> list[str]:
        """Each frame that a cloud may be in."""
        return list(dict.fromkeys([self.frame_id, *self.other_frames.values()]))

    def lines(self) -> list[str]:
        network, trained = self.network, [source.digest for source in self.trained_on if not source.held_out]
        whole = len({source.digest for source in self.trained_on}.difference(trained))
        ends = ", with the end of each held out" * (len(self.trained_on) > len(trained))
        lines = [
            f"preset {network.preset}: {network.points} points in frame {' or '.join(self.frames)}"
            + ("" if self.metric else ", in standardised units and not in metres"),
            f"window of {network.window_s:g} s at {network.rate_hz:g} Hz",
            *(f"listens to {stream}" for stream in self.streams),
            f"sites: {', '.join(self.sites) or 'none'}",
            f"trained on {len(trained)} recording{'s' * (len(trained) != 1)}"
            + (f", with {whole} more held out" if whole else ends)
            + (" (simulated)" if self.simulated else ""),
        ]
        if errors := [entry["validation"] for entry in self.history if "validation" in entry]:
            lines.append(f"validation error {min(errors):.3f} m")
        return lines


def explain(error: ValidationError) -> str:
    def one(fault: ErrorDetails) -> str:
        name, message = "".join(map(str, fault["loc"][-1:])), fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "extra_forbidden":
            preset = PaperSettings if "paper" in fault["loc"] else FastSettings
            guesses = get_close_matches(name, preset.model_fields, 1)
            message = "no such setting" + "".join(f"; did you mean {guess}?" for guess in guesses)
        return f"{name}: {message}" if name else message

    return "; ".join(map(one, error.errors()[:3]))


def read_card(folder: Path | str) -> Card:
    path = Path(folder) / CARD_FILE
    if not path.is_file():
        raise InputError(folder, f"is not a trained model: it has no {CARD_FILE}; make one with `csi2pc train`")
    refuse_larger(path, MOST_CARD_BYTES)
    try:
        fields = json.loads(path.read_bytes())
        version = int(fields["version"])
    except (ValueError, TypeError, KeyError, RecursionError, OverflowError) as error:
        raise InputError(path, f"is cut, damaged or not csi2pc's ({error})") from error
    if version > VERSION:
        raise InputError(path, f"has format version {version}, and this csi2pc reads up to {VERSION}; upgrade it")
    try:
        return Card.model_validate(fields)
    except ValidationError as error:
        raise InputError(path, f"is damaged: {explain(error)}") from error
