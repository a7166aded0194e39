"""A node that cannot get as far as running."""

import signal
import subprocess
from pathlib import Path

import pytest

from csi2pc_ros.processes import node_command


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_during_the_imports_is_clean(graph, number):
    driver = graph.start("csi_driver")
    while driver.popen.poll() is None and "multiarray" not in Path(f"/proc/{driver.popen.pid}/maps").read_text():
        pass
    assert driver.stop(number) == 0


def test_a_model_runs_where_the_home_cannot_be_written(graph, tmp_path, monkeypatch):
    (home := tmp_path / "home").write_text("a file, so that no folder can be made under it")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("ROS_HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CACHE_HOME")
    stored = Path(__file__).resolve().parents[1] / "stored" / "model_v3_fast"
    node = graph.start("model", model=stored, precision="float32")
    graph.status("model", "no CSI yet")
    assert node.stop() == 0


def test_a_missing_package_is_one_message(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['onnxruntime'] = None")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    done = subprocess.run(node_command("model", {}), capture_output=True, text=True, timeout=60)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1 and "model: needs the package onnxruntime" in line


def test_an_rclpy_with_no_events_executor_is_told_the_least_version(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['rclpy.experimental'] = None")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    done = subprocess.run(node_command("csi_driver", {}), capture_output=True, text=True, timeout=60)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1 and "rclpy: is too old" in line and "7.1.4" in line
