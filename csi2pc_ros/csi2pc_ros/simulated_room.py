"""The room that the demo and the default launch show: its model, and a visitor whom the model has not seen."""

import fcntl
import hashlib
import sys
from pathlib import Path

import csi2pc_model
from csi2pc_model.cli.terminal import on_terminal, say
from csi2pc_model.errors import InputError
from csi2pc_model.files import cache_folder, prune
from csi2pc_model.recordings.recording import Recording
from csi2pc_model.simulation.scenario import Scenario, default_scenarios
from csi2pc_model.simulation.simulate import simulate, write_take
from csi2pc_ros.processes import running

SIMULATOR = "simulator"
TRAINED_SUBJECTS = (1, 2, 3, 4, 6)
TRAINED_ACTIONS = ("walk", "walk", "rest")  # the last comes in, walks, sits, lies down and leaves
TAKE_S = 45.0
VISITOR = 5
TRAINING_MINUTES = 2.0
MODEL_CODE = ("csi", "truth", "simulation", "dataset", "presets", "model", "training")


def visitor(seconds: float) -> Recording:
    return simulate(Scenario(subject=VISITOR, action="walk", seconds=seconds))


def write_rest(bag: Path) -> None:
    """A take in which the visitor walks, sits and lies down."""
    write_take(Scenario(subject=VISITOR, action="rest", seconds=TAKE_S), bag)


def model_folder() -> Path:
    """Named after the code that makes the model, so that no other version's is taken for it."""
    core = Path(csi2pc_model.__file__).parent
    sources = sorted(path for part in MODEL_CODE for path in (core / part).rglob("*.py"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in [Path(__file__), *sources]))
    return cache_folder("demo") / digest.hexdigest()[:12]


def simulated_room_model() -> Path:
    """The cached model, trained first if there is none. A child does that, to keep torch out of the caller."""
    folder = model_folder()
    with (folder.parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        prune(folder.parent, folder)
        if not folder.exists():
            say(f"Simulating a room, and training its model for {TRAINING_MINUTES:g} minutes. This happens once.")
            with running([sys.executable, "-P", "-m", __name__, str(folder)]) as child:
                if child.wait():
                    raise InputError(folder, "the simulated room's model could not be trained")
    return folder


def _train(out: Path) -> None:
    from csi2pc_model.training.train import train

    scenarios = default_scenarios(TRAINED_SUBJECTS, actions=TRAINED_ACTIONS, seconds=TAKE_S)
    train([simulate(scenario) for scenario in scenarios], out, minutes=TRAINING_MINUTES)


if __name__ == "__main__":
    try:
        with on_terminal():
            _train(Path(sys.argv[1]))
    except KeyboardInterrupt:
        sys.exit(130)
