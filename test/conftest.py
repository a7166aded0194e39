import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_DOMAIN_ID"] = str(1 + os.getpid() % 100)
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Keep the tests out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the reference data in ../shared")
    return folder


@pytest.fixture(scope="session")
def csi2pc():
    """Run the installed command. With `fails`, it must exit non-zero and show no traceback."""

    def run(*arguments, fails=False):
        done = subprocess.run(["csi2pc", *map(str, arguments)], capture_output=True, text=True, timeout=600)
        assert "Traceback" not in done.stderr, done.stderr
        assert (done.returncode != 0) == fails, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """Short simulated bags of one room: R01/S01 to S03, each with two walks and a visit."""
    from csi2pc_model.simulation.scenario import default_scenarios
    from csi2pc_model.simulation.simulate import write_simulated

    folder = tmp_path_factory.mktemp("data") / "simulated bags"
    write_simulated(folder, default_scenarios((1, 2, 3), actions=("walk", "walk", "visit"), seconds=20))
    return folder


@pytest.fixture(scope="session")
def trained(simulated, tmp_path_factory):
    """A fast model, briefly trained on S01 and S02 of `simulated`."""
    from csi2pc_model.presets.fast.settings import FastSettings
    from csi2pc_model.recordings.read import find_recordings
    from csi2pc_model.training.train import train

    folder = tmp_path_factory.mktemp("models") / "trained model"
    train(find_recordings([simulated / "R01/S01", simulated / "R01/S02"]), folder, FastSettings(steps=400))
    return folder


@pytest.fixture(scope="session")
def tiny():
    """Settings of a paper network that runs at once."""
    from csi2pc_model.presets.paper.settings import PaperSettings

    return PaperSettings(
        width=16, feed_forward=32, encoder_layers=2, decoder_layers=2, points=40, head="two-layer", transform_size=4
    )


@pytest.fixture(scope="session")
def data():
    """Two short simulated recordings to train on, and one to validate on."""
    from csi2pc_model.dataset.pairs import load_pairs
    from csi2pc_model.simulation.scenario import Scenario
    from csi2pc_model.simulation.simulate import simulate
    from csi2pc_model.training.train import Split

    first, second, third = load_pairs([simulate(Scenario(subject=n, seconds=3, radio="esp32")) for n in (1, 2, 3)])
    return Split([first, second], [third])


@pytest.fixture
def paired():
    """The pairs of the one recording at a path, as training gets them."""
    from csi2pc_model.dataset.pairs import load_pairs, with_scans
    from csi2pc_model.recordings.options import ReadOptions
    from csi2pc_model.recordings.read import find_recordings

    def load(path, **options):
        (pairs,) = with_scans(load_pairs(find_recordings([path], ReadOptions(**options))))
        return pairs

    return load
