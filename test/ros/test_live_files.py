"""The launch files, the parameter file and the RViz file agree with the nodes."""

import ast
import sys
from importlib import import_module
from pathlib import Path

import pytest
import yaml
from rclpy.qos import ReliabilityPolicy

from csi2pc_ros.parameters import Settings

ROOT = Path(__file__).resolve().parents[2]
CONFIG = ROOT / "csi2pc_ros" / "config" / "csi2pc.yaml"
DISPLAYS = yaml.safe_load((ROOT / "rviz" / "live.rviz").read_text())["Visualization Manager"]["Displays"]
FULL = pytest.mark.needs("tf2_ros", "message_filters")


@pytest.mark.parametrize(
    "node", ["csi_driver", "model", *(pytest.param(node, marks=FULL) for node in ("comparison", "recorder", "trainer"))]
)
def test_the_parameter_file_holds_every_default(node):
    module = import_module(f"csi2pc_ros.{node}_node")
    [settings] = [kind for kind in Settings.__subclasses__() if kind.__module__ == module.__name__]
    defaults = {name: field.default for name, field in settings.model_fields.items()}
    assert yaml.safe_load(CONFIG.read_text())[f"/**/{node}"]["ros__parameters"] == defaults
    assert all(field.description for field in settings.model_fields.values())


def test_launch_files_import_only_what_the_systems_python_has():
    ours = ["frames", "launching", "supervisor"]
    known = {*sys.stdlib_module_names, "ament_index_python", "launch", "launch_ros", "yaml"}
    known |= {f"csi2pc_ros.{name}" for name in ours}
    for file in [*ROOT.glob("launch/*.py"), *(ROOT / f"csi2pc_ros/csi2pc_ros/{name}.py" for name in ours)]:
        for line in ast.walk(ast.parse(file.read_text())):
            if isinstance(line, ast.Import | ast.ImportFrom):
                for module in [line.module] if isinstance(line, ast.ImportFrom) else [name.name for name in line.names]:
                    assert known & {module, module.partition(".")[0]}, file


def test_a_parameter_file_saved_on_windows_is_read(graph, tmp_path):
    text = CONFIG.read_text().replace("source: simulator", "source: mislaid")
    (copy := tmp_path / "my config.yaml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    driver = graph.start("csi_driver", "--params-file", copy)
    assert driver.popen.wait(60) == 1
    assert "mislaid: does not exist" in driver.log


@FULL
def test_rviz_can_hear_every_topic_that_it_shows(graph, trained):
    for node, parameters in {"csi_driver": {}, "model": {"model": trained}, "comparison": {}}.items():
        graph.start(node, **parameters)
    for display in DISPLAYS:
        topic = graph.node.resolve_topic_name(display["Topic"]["Value"])
        [publisher] = graph.wait(lambda topic=topic: graph.node.get_publishers_info_by_topic(topic))
        assert publisher.topic_type.split("/")[-1] == display["Class"].split("/")[-1]
        assert publisher.qos_profile.reliability == ReliabilityPolicy.RELIABLE
        assert display["Topic"]["Durability Policy"] == "Volatile"


def test_rviz_takes_a_best_effort_lidar():
    [lidar] = [display for display in DISPLAYS if display["Topic"]["Value"] == "lidar"]
    assert lidar["Topic"]["Reliability Policy"] == "Best Effort"
