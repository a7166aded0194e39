"""A clone under src/ of an ordinary colcon workspace, where colcon.meta is not read."""

import sys
from xml.etree import ElementTree

import pytest

# Quick tests of each Python package. One starts the installed driver; on a full ROS 2, one runs ros2 launch.
SAMPLE = "takes_have_names_of_their_own or the_simulator_plays_with_its_lidar or every_launch_argument"


@pytest.fixture(scope="module")
def workspace(shell, repository, tmp_path_factory):
    """With the messages built, once: they are slow, and ./run has built them with --symlink-install."""
    folder = tmp_path_factory.mktemp("colcon")
    shell('git clone -q "$1" src/csi2pc', repository, cwd=folder)
    shell('"$1" -m colcon build --packages-select csi2pc_msgs', sys.executable, cwd=folder)
    return folder


@pytest.mark.parametrize("options", [[], ["--symlink-install"]], ids=["copied", "linked"])
def test_it_builds_passes_its_tests_and_runs_from_the_install_space(shell, workspace, options):
    build = 'rm -rf {build,install}/csi2pc_{model,ros}; "$1" -m colcon build --packages-skip csi2pc_msgs "${@:2}"'
    shell(build, sys.executable, *options, cwd=workspace)

    where = """
        source install/setup.bash
        csi2pc --help >&2
        command -v csi2pc
        "$1" -c 'import csi2pc_model as a, csi2pc_msgs as b, csi2pc_ros as c; print(a.__file__, b.__file__, c.__file__)'
    """
    places = shell(where, sys.executable, cwd=workspace).split()
    assert len(places) == 4 and all(place.startswith(str(workspace)) for place in places)
    for folder in ("launch", "rviz", "config"):
        installed = workspace / "install/csi2pc_ros/share/csi2pc_ros" / folder
        source = workspace / "src/csi2pc/csi2pc_ros" / folder
        assert {f.name: f.read_bytes() for f in installed.glob("*.*")} == {
            f.name: f.read_bytes() for f in source.glob("*.*")
        }

    test = '"$1" -m colcon test --return-code-on-test-failure --event-handlers console_cohesion+ --pytest-args -k "$2"'
    shell(test, sys.executable, SAMPLE, cwd=workspace)
    for package in ("csi2pc_model", "csi2pc_ros"):
        (suite,) = ElementTree.parse(workspace / "build" / package / "pytest.xml").getroot()
        assert int(suite.get("tests")) > int(suite.get("skipped"))
