"""What the launch files do with wrong arguments and with nodes that die, alone and inside a robot's launch."""

import re
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

pytestmark = pytest.mark.needs("ros2", "launch_ros", "tf2_ros")

MODEL = Path(__file__).resolve().parents[1] / "stored" / "model_v2_fast"
ROBOT = """<launch>
  <arg name="wheels" default="4"/>
  <executable name="motors" cmd="sleep 600"/>
  <group>
    <push_ros_namespace namespace="{namespace}"/>
    <include file="$(find-pkg-share csi2pc_ros)/launch/{name}.launch.py">{arguments}</include>
  </group>
</launch>
"""


def launch(graph, name, *arguments):
    return graph.run("ros2", "launch", "csi2pc_ros", f"{name}.launch.py", f"namespace:={graph.namespace}", *arguments)


def launch_robot(graph, folder, name, **arguments):
    """A launch file that has a process of its own, and includes one of ours."""
    tags = "".join(f'<arg name="{key}" value="{value}"/>' for key, value in arguments.items())
    file = folder / "robot.launch.xml"
    file.write_text(ROBOT.format(namespace=graph.namespace, name=name, arguments=tags))
    return graph.run("ros2", "launch", file, "wheels:=6")


def started(launched, name):
    """The ids of the processes of that name that a launch has started so far."""
    return [int(pid) for pid in re.findall(rf"\[{name}-\d+\]: process started with pid \[(\d+)\]", launched.log)]


def assert_motors_go_on(graph, robot):
    graph.spin(2)  # longer than the wait before a restart
    (motors,) = started(robot, "motors")
    assert psutil.pid_exists(motors) and robot.popen.poll() is None


def test_a_killed_node_is_started_again_and_the_robot_goes_on(graph, tmp_path):
    robot = launch_robot(graph, tmp_path, "live", source="none", model=MODEL, rviz=False)
    for count, number in enumerate([signal.SIGKILL, signal.SIGTERM], 1):
        graph.status("model", "no CSI yet")
        psutil.Process(started(robot, "model")[-1]).send_signal(number)
        graph.wait(lambda count=count: len(started(robot, "model")) > count)
        graph.spin(0.2)  # for the dead node's last diagnostic
    graph.status("model", "no CSI yet")
    assert_motors_go_on(graph, robot)
    assert "takes no argument" not in robot.log
    assert robot.stop() == 0


def test_a_node_that_cannot_start_says_why_once_and_the_robot_goes_on(graph, tmp_path):
    robot = launch_robot(graph, tmp_path, "live", source="simulator", model=tmp_path, rviz=False, crop="0 0 0 1 1 1")
    graph.wait(lambda: "its last message says why" in robot.log)
    graph.wait(lambda: not any(map(psutil.pid_exists, started(robot, "csi_driver"))))
    assert_motors_go_on(graph, robot)
    assert robot.log.count("is not a trained model") == 1
    assert "takes no argument crop:=" in robot.log


def test_neither_a_finished_recorder_nor_a_wrong_argument_stops_the_robot(graph, tmp_path):
    pytest.importorskip("message_filters")
    recording = launch_robot(graph, tmp_path, "record", source="simulator", seconds=0.5, out=tmp_path / "takes")
    graph.wait(lambda: recording.log.count("process has finished cleanly") == 2)
    assert_motors_go_on(graph, recording)
    assert len(started(recording, "recorder")) == len(started(recording, "csi_driver")) == 1

    refused = launch_robot(graph, tmp_path, "live", source="a", bag="b")
    graph.wait(lambda: "not both" in refused.log)
    assert_motors_go_on(graph, refused)


def test_alone_a_node_that_cannot_start_ends_the_launch(graph, tmp_path):
    launched = launch(graph, "live", "source:=simulator", f"model:={tmp_path}", "rviz:=false")
    assert launched.popen.wait(60) == 1
    assert launched.log.count("is not a trained model") == 1


def test_the_source_and_model_of_a_parameter_file_are_not_replaced_by_the_simulator(graph, tmp_path):
    config = tmp_path / "my config.yaml"
    text = f"/**/csi_driver:\n  ros__parameters:\n    source: serial:{tmp_path}/port\n"
    text += f"/**/model:\n  ros__parameters:\n    model: {MODEL}\n    pose: [1.0, 2.0, 0.5]\n"
    config.write_text(text, encoding="utf-8-sig", newline="\r\n")
    launched = launch(graph, "live", f"config:={config}", "rviz:=false")
    graph.status("csi_driver", f"{tmp_path}/port")
    assert graph.figures("model")["model"] == str(MODEL)
    assert not started(launched, "comparison")


def test_a_node_that_keeps_dying_is_given_up(graph, tmp_path, monkeypatch):
    crash = "import os, sys\nif sys.orig_argv[1].endswith('csi_driver'): os.kill(os.getpid(), 9)"
    (tmp_path / "sitecustomize.py").write_text(crash)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    launched = launch(graph, "live", "source:=radio", "rviz:=false")
    assert launched.popen.wait(60) == 1
    assert "died 5 times in a row" in launched.log
    assert len(started(launched, "csi_driver")) == 5


@pytest.mark.parametrize(
    ("name", "argument", "advice"),
    [("train", "crop:=1", "it takes bag, "), ("live", "modle:=x", "did you mean model:="), ("record", "x:=1", "out")],
)
def test_an_argument_that_a_file_does_not_take_is_refused(graph, name, argument, advice):
    launched = launch(graph, name, argument)
    assert launched.popen.wait(60) == 1
    assert re.search(f"{name}.launch.py takes no argument {argument.partition(':=')[0]}:=; .*{advice}", launched.log)
    assert "process started" not in launched.log


@pytest.mark.parametrize("name", ["live", "record", "train"])
def test_every_launch_argument_is_described(name):
    command = ["ros2", "launch", "--show-args", "csi2pc_ros", f"{name}.launch.py"]
    shown = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "'config'" in shown
    assert "no description given" not in shown
