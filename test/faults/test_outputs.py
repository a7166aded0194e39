"""Where results go: into odd folders, onto a full disk, and past labels and names that are not plain."""

import os
import resource
import subprocess
from pathlib import Path

import pytest

from csi2pc_model.errors import InputError
from csi2pc_model.files import KEEP_UNUSED_S, prune, staged
from csi2pc_model.recordings.bag_writer import write_bag
from csi2pc_model.recordings.read import find_recordings
from csi2pc_model.recordings.recording import Labels, MemoryRecording

STORED = Path(__file__).parents[1] / "stored"
BAG, MODEL = STORED / "bag_v1", STORED / "model_v2_fast"
ODD = "../..\nverdict: forged\x1b[2J"


def test_the_current_folder_stays_and_gets_the_result(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_bag(find_recordings([BAG])[0], Path())
    assert sorted(os.listdir()) == ["metadata.yaml", f"{tmp_path.name}.mcap"]


def test_a_file_does_not_take_a_folders_place(tmp_path):
    with pytest.raises(InputError, match="is a folder"), staged(tmp_path) as draft:
        draft.touch()
    assert not os.listdir(tmp_path)


def test_all_of_a_model_is_as_readable_as_any_new_file(trained, tmp_path):
    (tmp_path / "new").touch()
    assert {file.stat().st_mode for file in trained.iterdir()} == {(tmp_path / "new").stat().st_mode}


@pytest.mark.parametrize(
    ("arguments", "most_bytes"),
    [
        (["simulate", "--subjects", 2, "--action", "walk", "--seconds", 1], 10**5),
        (["convert", BAG], 10**4),
        (["train", BAG, "--set", "steps=1", "--set", "places=8", "--out"], 5 * 10**5),
    ],
    ids=["simulate", "convert", "train"],
)
def test_a_full_disk_is_one_message_and_leaves_nothing(tmp_path, arguments, most_bytes):
    done = subprocess.run(
        ["csi2pc", *map(str, arguments), tmp_path / "out"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes)),
        capture_output=True,
        text=True,
    )
    message = done.stderr.splitlines()[-1]
    assert done.returncode == 1 and message.startswith(f"csi2pc: {tmp_path}/") and message.endswith("File too large")
    assert not os.listdir(tmp_path)


def test_labels_and_names_forge_no_line_and_steer_no_path(tmp_path, csi2pc):
    (bag,) = find_recordings([BAG])
    odd = MemoryRecording("odd", bag.packets, bag.scans, labels=Labels(ODD, ODD, ODD), frame_id=ODD)
    for name in ("..\nverdict: \x1b[2J", "plain"):
        write_bag(odd, tmp_path / "data" / f"a{name}")
    out = tmp_path / "results" / "\x1b[2J"
    for arguments in (
        ["inspect", tmp_path / "data"],
        ["inspect", tmp_path / "data/aplain"],
        ["convert", tmp_path / "data", out / "bags"],
        ["predict", MODEL, tmp_path / "data", "--out", out / "clouds"],
    ):
        done = csi2pc(*arguments)
        assert "\x1b" not in done.stdout + done.stderr
        assert done.stdout.count("\nverdict: ") == (arguments[0] == "inspect")
    assert sorted(os.listdir(tmp_path)) == ["data", "results"]
    assert {*os.listdir(out / "bags")} == {*os.listdir(out / "clouds")} == {*os.listdir(tmp_path / "data")}


def test_a_cache_keeps_only_what_is_recent_or_in_use(tmp_path):
    for name in ("old file", "in use", "recent"):
        (tmp_path / name).touch()
    (tmp_path / "old folder/inside").mkdir(parents=True)
    for entry in tmp_path.iterdir():
        age_s = KEEP_UNUSED_S + (-60 if entry.name == "recent" else 60)
        os.utime(entry, (entry.stat().st_mtime - age_s,) * 2)
    prune(tmp_path, tmp_path / "in use", tmp_path / "not made yet")
    assert sorted(os.listdir(tmp_path)) == ["in use", "recent"]
