import os
import re
import subprocess
import tomllib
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
    train(
        find_recordings([simulated / "R01/S01", simulated / "R01/S02"]), folder, FastSettings(steps=500, batch_size=8)
    )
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


@pytest.fixture(scope="session")
def example_package(tmp_path_factory):
    """A folder in which the example of docs/presets.md is installed, as pip would leave it."""
    page = (Path(__file__).resolve().parents[1] / "docs/presets.md").read_text()
    code, toml = (re.search(f"```{language}\n(.*?)```", page, re.DOTALL)[1] for language in ("python", "toml"))
    ((group, entries),) = tomllib.loads(toml)["project"]["entry-points"].items()
    folder = tmp_path_factory.mktemp("site-packages")
    (folder / "amplitudes.py").write_text(code)
    (metadata := folder / "amplitudes-1.0.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: amplitudes\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text(f"[{group}]\namplitudes = {entries['amplitudes']}\n")
    return folder


@pytest.fixture(scope="session")
def example_model(example_package, simulated, csi2pc, tmp_path_factory):
    """A model of that example, trained by the command."""
    folder = tmp_path_factory.mktemp("models") / "amplitudes"
    settings = ["--set", "width=16", "--set", "points=300", "--set", "epochs=3", "--set", "learning_rate=0.01"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(example_package), prepend=os.pathsep)
        csi2pc("train", simulated / "R01/S01", "--preset", "amplitudes", *settings, "--out", folder)
    return folder


@pytest.fixture
def example_installed(example_package, monkeypatch):
    """Have this process and its children find the example."""
    monkeypatch.setenv("PYTHONPATH", str(example_package), prepend=os.pathsep)
    monkeypatch.syspath_prepend(example_package)
