"""Several captures that a rig file names are one recording."""

import json

import numpy as np
import pytest
from radios.builders import intel, nexmon, noise, pcap

from csi2pc_model import InputError, read_csi
from csi2pc_model.recordings.convert import convert
from csi2pc_model.recordings.options import ReadOptions
from csi2pc_model.recordings.read import find_recordings

RIG = """\
frame: lab
transmitter: {place: [0, 0, 1], channel: 48}
receivers:
  east: {source: "logs/NAME-1", place: [4, 0, 1]}
  north: {source: "logs/NAME-2", place: [0, 4, 1]}
"""


def intel_log(start_us, count=30):
    values = np.random.default_rng(start_us).integers(-50, 50, (count, 3, 1, 30, 2)) @ (1, 1j)
    return b"".join(intel(each, start_us + 10_000 * index) for index, each in enumerate(values))


def rig_of(folder, name, *takes):
    (folder / "logs").mkdir()
    for take in takes:
        (folder / f"logs/{take}-1").write_bytes(intel_log(5_000_000))
        (folder / f"logs/{take}-2").write_bytes(intel_log(900_000_000))
    (folder / "rig.yaml").write_text(RIG.replace("NAME", name))
    return folder / "rig.yaml"


def stamps(path):
    packets = list(read_csi(path))
    assert [packet.stamp_ns for packet in packets] == sorted(packet.stamp_ns for packet in packets)
    return [[packet.stamp_ns for packet in packets if packet.receiver == name] for name in ("east", "north")]


def test_logs_with_no_time_of_day_start_together_and_keep_their_places(csi2pc, tmp_path):
    rig = rig_of(tmp_path, "walk", "walk")
    assert stamps(rig) == [list(range(0, 300_000_000, 10_000_000))] * 2
    assert {packet.centre_hz for packet in read_csi(rig)} == {5.24e9}
    found = json.loads(csi2pc("inspect", rig, "--json").stdout)
    assert (found["format"], found["packets"], found["motion_share"]) == ("intel5300", 60, None)
    csi2pc("convert", rig, tmp_path / "bag")
    (bag,) = find_recordings([tmp_path / "bag"])
    assert bag.placement(["east", "north"]) == ("lab", (0, 0, 1), {"east": (4, 0, 1), "north": (0, 4, 1)})
    assert stamps(tmp_path / "bag") == stamps(rig)


@pytest.mark.parametrize(("late_s", "aligned_s", "notices"), [(1, 1, 0), (5000, 0, 1)])
def test_times_of_day_are_kept_where_they_overlap(tmp_path, late_s, aligned_s, notices):
    rig = rig_of(tmp_path, "walk")
    frames = [nexmon(noise(64, seed=seed)) for seed in range(20)]
    (tmp_path / "logs/walk-1").write_bytes(pcap(frames, step_s=1 / 8, start_s=1_700_000_000))
    (tmp_path / "logs/walk-2").write_bytes(pcap(frames, step_s=1 / 8, start_s=1_700_000_000 + late_s))
    east, north = stamps(rig)
    assert (east[0], north[0] - east[0]) == (1_700_000_000 * 10**9, aligned_s * 10**9)
    (recording,) = find_recordings([rig])
    list(recording.packets())
    assert len(recording.notices) == notices


def test_a_star_names_each_take_and_each_finds_its_own_truth(tmp_path, caplog):
    rig = rig_of(tmp_path, "*", "t1", "t10", "[x]", "cut")
    (tmp_path / "logs/cut-2").unlink()
    (tmp_path / "logs/t1.truth.csv").write_text("time,x,y\n0,1,1\n1,1,2\n")
    recordings = find_recordings([rig])
    assert [(each.name, each.teacher, each.frame_id) for each in recordings] == [
        ("[x]", "", "lab"),
        ("t1", "positions", "lab"),
        ("t10", "", "lab"),
    ]


def test_in_a_folder_the_named_files_count_only_once(tmp_path):
    rig_of(tmp_path, "walk", "walk")
    (tmp_path / "live.yaml").write_text("receivers: {desk: {source: 'pipe:touch ran'}}")
    (tmp_path / "settings.yaml").write_text("width: 64")
    (tmp_path / "truth.csv").write_text("time,x,y\n0,1,1\n1,1,2\n")
    (recording,) = find_recordings([tmp_path])
    assert (recording.name, len(list(recording.packets()))) == ("rig", 60)
    with pytest.raises(InputError, match="desk is a live radio"):
        find_recordings([tmp_path / "live.yaml"])


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"rig\.yaml: the source of east, .*walk-1, does not exist"):
        read_csi(rig_of(tmp_path, "walk"))


@pytest.mark.parametrize("name", ["bag", "arrays.npz"])
def test_a_recording_with_no_frequency_takes_the_channel_that_is_given(tmp_path, name):
    rig = rig_of(tmp_path, "walk", "walk")
    convert(find_recordings([tmp_path / "logs/walk-1"]), tmp_path / name)
    assert next(read_csi(tmp_path / name)).centre_hz == 0
    assert next(read_csi(tmp_path / name, channel=6)).centre_hz == 2.437e9
    assert next(read_csi(tmp_path / name, ReadOptions(rig=str(rig)))).centre_hz == 5.24e9


def test_a_rig_file_can_place_the_radios_of_any_recording(tmp_path):
    rig = rig_of(tmp_path, "walk", "walk")
    (recording,) = find_recordings([tmp_path / "logs/walk-1"], ReadOptions(rig=str(rig)))
    assert recording.placement(["east"]) == ("lab", (0, 0, 1), {"east": (4, 0, 1)})
