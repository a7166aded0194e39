"""csi2pc_model as an ordinary Python package, in a clean venv with no ROS."""

import json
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


def test_the_wheel_does_the_whole_job_with_no_ros(shell, home):
    job = """
        python -c 'from importlib.util import find_spec; assert not find_spec("rclpy")'
        csi2pc simulate "my data" --subjects 3 --action walk --seconds 4
        csi2pc train "my data"/R01/S0[12] --out "my model" --minutes 0.03
        csi2pc evaluate "my model" "my data/R01/S03" --report "my report.html"
        csi2pc predict "my model" "my data/R01/S03" --out "my clouds"
    """
    shell(ACTIVATE + job, cwd=home)
    assert "simulated" in (home / "my report.html").read_text()
    assert len(list((home / "my clouds").rglob("*.ply"))) == 40


def test_a_git_url_installs_and_reads_and_writes_bags(shell, home, repository):
    url = f"git+{repository.as_uri()}#subdirectory=csi2pc_model"
    shell(ACTIVATE + 'pip uninstall -y csi2pc_model && pip install "$1"', url, cwd=home)
    job = """
        csi2pc simulate "a take" --subjects 1 --action walk --seconds 1 >&2
        csi2pc convert "a take/R01/S01/walk1" "a copy" >&2
        csi2pc inspect "a copy" --json
    """
    found = json.loads(shell(ACTIVATE + job, cwd=home))
    assert (found["packets"], found["scans"]) == (100, 10)
