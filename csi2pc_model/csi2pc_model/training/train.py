"""From recordings to a model folder."""

import hashlib
import time
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from threadpoolctl import threadpool_limits

from csi2pc_model.dataset.calibration import calibrate_sites
from csi2pc_model.dataset.pairs import Pairs, load_pairs, with_scans
from csi2pc_model.dataset.split import hold_out, split
from csi2pc_model.files import UNFINISHED, refuse_unwritable, working_folder
from csi2pc_model.model.card import Card, read_card
from csi2pc_model.model.folder import build_network, read_folder, refuse_too_large
from csi2pc_model.presets.fast.settings import MOST_DIRECTIONS, FastSettings
from csi2pc_model.presets.fast.task import FastTask
from csi2pc_model.presets.paper.features import paper_layout
from csi2pc_model.presets.paper.network import PaperNetwork
from csi2pc_model.presets.paper.task import PaperTask
from csi2pc_model.recordings.recording import Recording
from csi2pc_model.reporting import inform, warn
from csi2pc_model.runtime.torch_runner import with_weights
from csi2pc_model.training.loop import fit
from csi2pc_model.training.saving import describe, save_model, sources
from csi2pc_model.training.settings import choose_settings
from csi2pc_model.training.stepper import is_leader


class Data(NamedTuple):
    train: list[Pairs]
    validation: list[Pairs]


def divide(recordings: Sequence[Recording], protocol: str | None = None, start_from: Path | None = None) -> Data:
    """Pair the recordings that the protocol lets training see. Its test recordings are never read."""
    train, validation, test = split(recordings, protocol)
    paired = with_scans(load_pairs([*train, *validation], read_card(start_from).streams if start_from else None))
    held = {recording.name for recording in validation}
    data = Data([p for p in paired if p.name not in held], [p for p in paired if p.name in held])
    if not (data.train and data.validation):
        data = Data(*hold_out(paired))
    frames = (f"{sum(map(len, part)):,} frames of {len(part)} recordings" for part in data)
    inform("Training on {}, validating on {}".format(*frames) + f", leaving {len(test)} to test" * bool(test))
    return data


def train_on(
    data: Data,
    out: Path,
    *,
    preset: str | None = None,
    minutes: float | None = None,
    start_from: Path | None = None,
    resume: bool = False,
    seed: int = 0,
    overrides: Mapping[str, Any] | None = None,
) -> Card:
    started = time.monotonic()
    earlier = read_folder(start_from) if start_from else None
    settings, first = choose_settings(preset, overrides or {}, start_from), data.train[0]
    if isinstance(settings, FastSettings) and not settings.directions:
        settings = settings.model_copy(update={"directions": min(6 + 2 * len(first.streams), MOST_DIRECTIONS)})
    if not isinstance(settings, FastSettings):
        with torch.device("meta"):  # takes no memory
            refuse_too_large("settings", PaperNetwork(settings, *paper_layout(first.streams)))
    used = sources(data.train, held_out=False) + sources(data.validation, held_out=True)
    # The state's name covers all that decides the run, so that another run's is never resumed.
    run = hashlib.sha256(repr([settings, seed, start_from, [s.digest for s in used]]).encode()).hexdigest()[:8]
    state = working_folder(out) / f"{UNFINISHED}{out.absolute().name}.{run}.resume"
    if resume and not state.exists():
        warn(f"{out} has no interrupted run with this data and these settings, so training starts from the beginning")
    elif not resume and state.exists():
        warn(f"{out} has an interrupted run, which this one will replace; to go on with it, stop now and add --resume")

    # Small products gain nothing from more threads, and on a busy machine their waiting costs a hundred times the work.
    torch.get_num_threads()  # torch sets its own count on first use, which would undo the limit
    with threadpool_limits(1, None if isinstance(settings, FastSettings) else "blas"):
        found = calibrate_sites(
            data.train, getattr(settings, "directions", 0), settings.window_s, earlier.sites if earlier else ()
        )
        network: Any = with_weights(partial(build_network, earlier.card), earlier.weights) if earlier else None
        torch.manual_seed(seed)
        task: FastTask | PaperTask
        if isinstance(settings, FastSettings):
            task = FastTask(settings, found, data.validation, network)
            refuse_too_large("settings", task.network)
        else:
            task = PaperTask(settings, data.train, data.validation, seed, network)
        if minutes is not None:
            minutes = max(minutes / 2, minutes - (time.monotonic() - started) / 60)
        history = fit(task, seed=seed, minutes=minutes, state=state, resume=resume)

        card = describe(task.settings, found, [*(earlier.card.trained_on if earlier else []), *used], history)
        if is_leader():
            save_model(out, card, task.network, found, start_from)
            state.unlink()
    return card


def train(
    recordings: Sequence[Recording],
    out: Path,
    *,
    protocol: str | None = None,
    start_from: Path | None = None,
    **how: Any,
) -> Card:
    """`how` is as for train_on."""
    refuse_unwritable(out)
    return train_on(divide(recordings, protocol, start_from), out, start_from=start_from, **how)
