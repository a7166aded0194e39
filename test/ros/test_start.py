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
