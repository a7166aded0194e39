import json
import os
import shutil
import subprocess

import pytest
from radios.builders import FFT_64, MAC, STREAMS, esp32, esp_bins, nexmon, noise, pcap, span
from recordings.builders import mmfi_action

from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.simulate import write_simulated


def inspect(csi2pc, *arguments):
    return json.loads(csi2pc("inspect", *arguments, "--json").stdout)


def test_a_capture_and_its_bag_are_described_alike(csi2pc, tmp_path):
    lines = [esp32(esp_bins(FFT_64, span(1, 26), index)[0], 10_000 * index) for index in range(100)]
    (path := tmp_path / "serial log").write_bytes(b"".join(lines)[:-50])
    found = inspect(csi2pc, path, "--check")
    assert [found[name] for name in ("format", "packets", "skipped", "scans", "fit")] == ["esp32", 99, 1, 0, True]
    assert (found["rate_hz"], found["transmitters"]) == (100, {MAC: 99})
    csi2pc("convert", path, tmp_path / "bag")
    assert inspect(csi2pc, tmp_path / "bag")["streams"] == found["streams"]


def test_an_unfit_file_fails_only_with_check(csi2pc, tmp_path):
    (path := tmp_path / "short.dat").write_bytes(STREAMS["atheros"])
    assert "verdict: not fit to use: too few packets" in csi2pc("inspect", path).stdout
    assert "short.dat: not fit to use" in csi2pc("inspect", path, "--check", fails=True).stderr


def test_what_is_not_csi_gets_one_message(csi2pc, tmp_path):
    (path := tmp_path / "notes.csv").write_text("a,b\n1,2\n")
    done = csi2pc("inspect", path, fails=True)
    assert not done.stdout and done.stderr.count("\n") == 1 and "notes.csv: is not CSI" in done.stderr


def test_a_pcap_on_standard_input():
    data = pcap([nexmon(noise(64, seed=seed)) for seed in range(200)], step_s=1 / 64)
    done = subprocess.run(
        ["csi2pc", "inspect", "-", "--json", "--seconds=60"], input=data, capture_output=True, check=True
    )
    found = json.loads(done.stdout)
    assert (found["format"], found["packets"], found["rate_hz"]) == ("nexmon", 200, 64)


def test_motion_is_given_for_each_recording_and_for_all(csi2pc, tmp_path):
    settings = {"radio": "esp32", "seconds": 5, "diffuse": 0.5, "teacher": "positions"}
    takes = [Scenario(action=action, **settings) for action in ("empty", "walk")]
    write_simulated(tmp_path / "takes", takes)
    found = inspect(csi2pc, tmp_path / "takes")
    empty, walk = (each["motion_share"] for each in found["recordings"])
    assert empty == 0 and walk > 0.9 and found["motion_share"] == pytest.approx(walk / 2, abs=0.02)
    assert "simulated: 2 recordings" in csi2pc("inspect", tmp_path / "takes").stdout


def test_a_silent_live_source_fails_with_advice(csi2pc, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    assert "gave no CSI: open but silent" in csi2pc("inspect", pipe, "--seconds=0.1", fails=True).stderr


def test_a_folder_of_bags(csi2pc, simulated):
    found = inspect(csi2pc, simulated, "--check")
    assert found["format"] == "rosbag2" and len(found["recordings"]) > 1
    assert found["scans"] == sum(each["scans"] for each in found["recordings"]) > 0
    assert found["paired_scans"] > 0.9 * found["scans"]


def test_recordings_that_cannot_be_read_are_counted_and_spoil_no_other(csi2pc, tmp_path):
    (mmfi_action(tmp_path / "A01") / "wifi-csi/frame002.mat").unlink()
    (mmfi_action(tmp_path / "A02", [1]) / "wifi-csi/frame001.mat").write_bytes(b"")
    (tmp_path / "old.bag").write_bytes(b"#ROSBAG V2.0\n")
    found = inspect(csi2pc, tmp_path)
    assert (found["packets"], found["scans"], found["paired_scans"], found["fit"]) == (40, 5, 4, False)
    assert found["verdict"].startswith("2 of 3 recordings")
    assert "old.bag: is a ROS 1 bag" in found["unreadable"][0] and "frame001.mat: is empty" in found["unreadable"][1]


def test_a_folder_that_may_not_be_read_is_passed_over(tmp_path):
    mmfi_action(tmp_path / "A01")
    (tmp_path / "lost+found").mkdir(0)
    unprivileged = ["unshare", "--user"] * (os.geteuid() == 0)
    if subprocess.run([*unprivileged, "true"]).returncode:
        pytest.skip("needs a user other than root, or user namespaces")
    done = subprocess.run([*unprivileged, "csi2pc", "inspect", tmp_path], capture_output=True, text=True, check=True)
    assert "packets: 50" in done.stdout and "lost+found: cannot be read: Permission denied" in done.stdout


def test_real_mm_fi_and_a_bag_with_no_csi(csi2pc, shared):
    found = inspect(csi2pc, shared / "mmfi-sample")
    assert (found["format"], found["packets"], found["scans"], found["fit"]) == ("mm-fi", 1200, 0, True)
    found = inspect(csi2pc, shared / "lidar/ouster_os1")
    assert (found["packets"], found["scans"], found["fit"]) == (0, 2, False)


def test_a_model_and_a_cut_one(csi2pc, trained, tmp_path):
    found = inspect(csi2pc, trained, "--check")
    assert (found["format"], found["network"]["preset"], found["simulated"]) == ("model", "fast", True)
    for name in ("weights.safetensors", "examples.safetensors"):
        file = shutil.copytree(trained, tmp_path / name[0]) / name
        file.write_bytes(file.read_bytes()[:-100])
        assert f"{name}: is cut" in csi2pc("inspect", file.parent, fails=True).stderr
