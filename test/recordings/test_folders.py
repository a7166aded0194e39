"""Folders of captures, and of one capture's parts."""

import numpy as np
from radios.builders import FFT_64, esp32, esp_bins, span
from recordings.builders import MS, plain_bag, traffic

from csi2pc_model import read_csi
from csi2pc_model.recordings.read import find_recordings


def log(numbers):
    """An ESP32's lines, 10 ms apart by its own counter."""
    return b"".join(esp32(esp_bins(FFT_64, span(1, 26), n % 30)[0], 5_000_000 + 10_000 * n) for n in numbers)


def test_parts_read_as_one_capture_in_the_order_of_their_numbers(tmp_path):
    (folder := tmp_path / "parts").mkdir()
    for part in range(11):
        (folder / f"log.txt{part or ''}").write_bytes(log(range(10 * part, 10 * part + 10)))
    (tmp_path / "whole.txt").write_bytes(log(range(110)))
    assert [each.name for each in find_recordings([folder])] == ["parts"]
    for joined, whole in zip(read_csi(folder), read_csi(tmp_path / "whole.txt"), strict=True):
        assert joined.stamp_ns == whole.stamp_ns and np.array_equal(joined.values, whole.values)


def test_takes_with_a_pause_or_a_restart_between_them_stay_apart(tmp_path):
    for name, start in (("take1", 0), ("take2", 500), ("take3", 0), ("take4", 20)):
        (tmp_path / f"{name}.csv").write_bytes(log(range(start, start + 20)))
    counts = {each.name: len(list(each.packets())) for each in find_recordings([tmp_path])}
    assert counts == {"take1": 20, "take2": 20, "take3": 40}


def test_convert_takes_the_captures_beside_a_bag_and_names_what_it_does_not(tmp_path, csi2pc):
    data = plain_bag(tmp_path / "data/bag", traffic()).parent
    for name in ("hall.csv", "kitchen.log", "attic"):
        (data / name).write_bytes(log(range(20)))
    (data / "notes.txt").write_text("Recorded on Monday.\n")
    (data / "broken.pcap").write_bytes(b"no capture")
    said = csi2pc("convert", data, tmp_path / "out").stderr
    assert [each.name for each in find_recordings([tmp_path / "out"])] == ["attic", "bag", "hall", "kitchen"]
    assert f"passing over {data}/notes.txt" in said and f"leaving out {data}/broken.pcap" in said


def test_the_strangers_parts(shared):
    stamps = [packet.stamp_ns for packet in read_csi(shared / "strangers/nexmon_parts")]
    assert len(stamps) == 30 and round((stamps[-1] - stamps[0]) / MS) == 290
