"""csi2pc_model as an ordinary Python package, in a clean venv with no ROS."""

import json
import re
import sys
import zipfile

import pytest

ACTIVATE = "unset PYTHONPATH LD_LIBRARY_PATH AMENT_PREFIX_PATH PYTHONDONTWRITEBYTECODE; source venv/bin/activate\n"


@pytest.fixture(scope="module")
def home(shell, repository, tmp_path_factory):
    """A folder with the wheel in dist/, and venv/ with it installed."""
    folder = tmp_path_factory.mktemp("pip")
    shell('git clone -q "$1" clone && "$2" -m venv venv', repository, sys.executable, cwd=folder)
    shell(ACTIVATE + "pip wheel --no-deps --wheel-dir dist clone/csi2pc_model && rm -rf clone", cwd=folder)
    shell(ACTIVATE + "pip install --no-compile dist/*.whl", cwd=folder)
    return folder


def test_the_wheel_holds_every_file_of_the_package(home, repository):
    package = repository / "csi2pc_model"
    (path,) = (home / "dist").iterdir()
    with zipfile.ZipFile(path) as wheel:
        for file in (package / "csi2pc_model").rglob("*"):
            assert file.is_dir() or wheel.read(str(file.relative_to(package))) == file.read_bytes()
        assert any(name.endswith("/LICENSE") for name in wheel.namelist())


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_does_the_whole_job_with_no_ros(shell, home, repository, source):
    if source == "git":
        url = f"git+{repository.as_uri()}#subdirectory=csi2pc_model"
        shell(ACTIVATE + 'pip uninstall -y csi2pc_model && pip install "$1"', url, cwd=home)
    job = """
        mkdir "$1" && cd "$1"
        python -c 'from importlib.util import find_spec; assert not find_spec("rclpy")'
        csi2pc --version
        csi2pc simulate "my data" --subjects 3 --action walk --seconds 4
        csi2pc convert "my data/R01/S03" "my copy"
        csi2pc inspect "my copy" --json > found.json
        csi2pc train "my data"/R01/S0[12] --out "my model" --minutes 0.01
        csi2pc evaluate "my model" "my copy" --report "my report.html"
        csi2pc predict "my model" "my copy" --out "my clouds"
    """
    assert re.match(r"csi2pc \d+\.\d+", shell(ACTIVATE + job, source, cwd=home))
    found = json.loads((home / source / "found.json").read_text())
    assert (found["packets"], found["scans"]) == (400, 40)
    assert "simulated" in (home / source / "my report.html").read_text()
    assert len(list((home / source / "my clouds").rglob("*.ply"))) == 40
