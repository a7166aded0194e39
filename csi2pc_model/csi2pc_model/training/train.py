"""From recordings to a model folder, for any preset."""

import hashlib
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch
from threadpoolctl import threadpool_limits

from csi2pc_model.dataset.calibration import calibrate_sites
from csi2pc_model.dataset.holding_out import hold_out
from csi2pc_model.dataset.pairs import Pairs, load_pairs, with_scans
from csi2pc_model.dataset.split import split
from csi2pc_model.files import UNFINISHED, refuse_unwritable, working_folder
from csi2pc_model.model.card import Card, UsedRecording
from csi2pc_model.model.folder import ModelFolder
from csi2pc_model.presets.common.settings import Settings
from csi2pc_model.presets.common.task import TrainingData
from csi2pc_model.presets.registry import make_preset
from csi2pc_model.recordings.recording import Recording
from csi2pc_model.reporting import inform, warn
from csi2pc_model.runtime.weights import refuse_too_large, with_weights
from csi2pc_model.training.loop import fit
from csi2pc_model.training.saving import make_card, save_model, used_recordings
from csi2pc_model.training.setting_up import needs_no_training, set_up
from csi2pc_model.training.settings import choose_settings
from csi2pc_model.training.stepper import is_leader


class Split(NamedTuple):
    train: list[Pairs]
    validation: list[Pairs]


def divide(recordings: Sequence[Recording], protocol: str | None = None, earlier: ModelFolder | None = None) -> Split:
    """Pair the recordings that the protocol lets training see. Its test recordings are never read."""
    train, validation, test = split(recordings, protocol)
    paired = with_scans(load_pairs([*train, *validation], earlier.card.streams if earlier else None))
    held_out = {recording.name for recording in validation}
    data = Split(
        [pairs for pairs in paired if pairs.name not in held_out], [pairs for pairs in paired if pairs.name in held_out]
    )
    if not (data.train and data.validation):
        data = Split(*hold_out(paired))
    untouched = f", leaving {len(test)} to test" if test else ""
    validating = f"validating on {_amount(data.validation)}" if data.validation else "with none to spare for validation"
    inform(f"Training on {_amount(data.train)}, {validating}{untouched}")
    if any(pairs.teacher != "cloud" for pairs in paired):
        inform("The teacher gives places and no 3D scans, so the clouds will show a standard body, always upright")
    return data


def _amount(recordings: Sequence[Pairs]) -> str:
    count = "1 recording" if len(recordings) == 1 else f"{len(recordings)} recordings"
    return f"{sum(map(len, recordings)):,} frames of {count}"


def train_on(
    data: Split,
    out: Path,
    settings: Settings | None = None,
    *,
    earlier: ModelFolder | None = None,
    minutes: float | None = None,
    resume: bool = False,
    seed: int = 0,
) -> Card:
    """Train a model, or adapt an `earlier` one, and write it to `out`."""
    started = time.monotonic()
    settings = settings or choose_settings(None, {}, earlier)
    preset = make_preset(settings, data.train[0].streams)
    used = used_recordings(data.train, held_out=False) + used_recordings(data.validation, held_out=True)
    state = _state_file(out, settings, seed, earlier, used)
    if resume and not state.exists():
        warn(f"{out} has no interrupted run with this data and these settings, so training starts from the beginning")
    elif not resume and state.exists():
        warn(f"{out} has an interrupted run, which this one will replace; to go on with it, start again", "resume")

    torch.get_num_threads()  # torch sets its own count on first use, which would undo the limit
    with threadpool_limits({"blas": 1, "openmp": preset.training_threads}):
        earlier_sites = earlier.sites if earlier else []
        calibration = calibrate_sites(data.train, settings.window_s, earlier_sites)
        refuse_too_large("settings", partial(preset.network_for, calibration.sites))
        earlier_network = None
        if earlier and earlier.card.network.preset == settings.preset:
            earlier_network = with_weights(earlier.untrained_network, earlier.weights)
        torch.manual_seed(seed)
        task = preset.task(TrainingData(data.train, data.validation, calibration), seed, earlier_network)
        if minutes is not None:  # preparing counts too, but may take no more than half
            minutes = max(minutes / 2, minutes - (time.monotonic() - started) / 60)
        history = fit(task, seed=seed, minutes=minutes, state=state, resume=resume)

        trained_on = [*earlier.card.trained_on, *used] if earlier else used
        card = make_card(preset.settings, calibration, trained_on, history)
        if is_leader():
            save_model(out, card, task.network, calibration, earlier)
            state.unlink()
    return card


def _state_file(
    out: Path, settings: Settings, seed: int, earlier: ModelFolder | None, used: Sequence[UsedRecording]
) -> Path:
    """Where a run is saved for resuming. The name covers all that decides the run, so another's is never resumed."""
    inputs = [settings, seed, earlier.path if earlier else None, [recording.digest for recording in used]]
    run = hashlib.sha256(repr(inputs).encode()).hexdigest()[:8]
    return working_folder(out) / f"{UNFINISHED}{out.absolute().name}.{run}.resume"


def train(
    recordings: Sequence[Recording],
    out: Path,
    settings: Settings | None = None,
    *,
    earlier: ModelFolder | None = None,
    minutes: float | None = None,
    seed: int = 0,
) -> Card:
    refuse_unwritable(out)
    if settings and needs_no_training(settings):
        return set_up(recordings, out, settings)
    return train_on(divide(recordings, earlier=earlier), out, settings, earlier=earlier, minutes=minutes, seed=seed)
