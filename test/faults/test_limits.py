"""Input past a limit is refused under a cap on memory and processor time."""

import json
import os
import resource
import shutil
import struct
import subprocess
import tracemalloc
from pathlib import Path

import lz4.frame
import numpy as np
import pytest
from radios.builders import STREAMS
from recordings.builders import (
    NOW,
    cloud,
    cloud_message,
    csi_message,
    mmfi_action,
    packet,
    plain_bag,
    text_message,
    traffic,
)
from scipy.io import savemat

from csi2pc_model import read_csi
from csi2pc_model.recordings.mcap_reader import zstd

STORED = Path(__file__).parents[1] / "stored"
HUGE = 50 << 30


def capped(*arguments, gigabytes=1):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (gigabytes << 30,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (10 * gigabytes,) * 2)

    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}  # each reserves memory
    command = ["csi2pc", *map(str, arguments)]
    done = subprocess.run(command, preexec_fn=cap, env=one_thread, capture_output=True, text=True)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def refusal(*arguments, **cap):
    done = capped(*arguments, **cap)
    assert done.returncode == 1, done.stderr
    return done.stderr.splitlines()[-1]


def huge_frame(folder):
    os.truncate(mmfi_action(folder, [1]) / "wifi-csi/frame001.mat", HUGE)


def frame_that_inflates(folder):
    zeros = np.zeros((64, 4096, 20), np.uint8)
    savemat(mmfi_action(folder, [1]) / "wifi-csi/frame001.mat", {"CSIamp": zeros}, do_compression=True)


def too_many_antennas(folder):
    mmfi_action(folder, [1], (65, 2, 2))


def huge_chunk(folder):
    file = plain_bag(folder, traffic()) / "data.mcap"
    data = bytearray(file.read_bytes()[:-100])
    chunk = 17 + struct.unpack_from("<Q", data, 9)[0]
    struct.pack_into("<Q", data, chunk + 25, HUGE)
    file.write_bytes(data)


def long_labels(folder):
    plain_bag(folder, [*traffic(), ("/csi2pc/labels", NOW, text_message("x" * 10**6))])


@pytest.mark.parametrize("build", [huge_frame, frame_that_inflates, too_many_antennas, huge_chunk, long_labels])
def test_a_recording_past_a_limit_is_refused(tmp_path, build):
    build(tmp_path / "data")
    message = refusal("convert", tmp_path / "data", tmp_path / "out")
    assert f"{tmp_path}/data" in message and "over the limit of" in message


def test_packets_and_clouds_past_a_limit_are_skipped_and_counted(tmp_path):
    wide, many = csi_message(packet(0, shape=(9, 8))), cloud_message(cloud(0))
    many.width = many.height = 2**31
    bag = plain_bag(tmp_path / "bag", [*traffic(), ("/csi", NOW, wide), ("/points", NOW, many)])
    os.truncate(bag / "metadata.yaml", HUGE)
    found = json.loads(capped("inspect", bag, "--json").stdout)
    assert (found["packets"], found["scans"], found["skipped"]) == (200, 19, 2)
    assert all(limit in str(found["skipped_by_reason"]) for limit in ("1 to 64 chains", "10,000,000 points"))


@pytest.mark.parametrize("codec", [zstd, lz4.frame], ids=["zstd", "lz4"])
def test_a_chunk_that_holds_more_than_it_states_is_not_unpacked(tmp_path, codec):
    file = plain_bag(tmp_path / "bag", traffic()) / "bag.mcap"
    data, name = file.read_bytes(), b"zstd" if codec is zstd else b"lz4"
    first = 17 + struct.unpack_from("<Q", data, 9)[0]
    after_first = first + 9 + struct.unpack_from("<Q", data, first + 1)[0]
    packed = codec.compress(bytes(1 << 26)) * 4
    chunk = struct.pack(f"<3QII{len(name)}sQ", NOW, NOW, 1000, 0, len(name), name, len(packed)) + packed
    file.write_bytes(data[:after_first] + struct.pack("<BQ", 6, len(chunk)) + chunk)
    tracemalloc.start()  # under a cap, running out of memory would pass for damage too
    try:
        assert len(list(read_csi(file))) == 200 and tracemalloc.get_traced_memory()[1] < 1 << 26
    finally:
        tracemalloc.stop()


def test_a_line_that_never_ends_and_a_huge_file_of_no_format(tmp_path):
    with (log := tmp_path / "log.csv").open("wb") as file:
        file.write(STREAMS["esp32"])
        file.writelines([b"1," * (1 << 20)] * 50)
    assert "line of over 65536 characters" in capped("inspect", log).stdout
    (blank := tmp_path / "disk.img").touch()
    os.truncate(blank, HUGE)
    assert "disk.img: is not CSI" in refusal("inspect", blank)


@pytest.mark.parametrize("name", ["model.json", "weights.safetensors", "sites.safetensors", "examples.safetensors"])
def test_a_huge_file_of_a_model_is_refused(tmp_path, name):
    model = shutil.copytree(STORED / "model_v2_fast", tmp_path / "model")
    os.truncate(model / name, HUGE)
    assert f"{name}: is over the limit of" in refusal("inspect", model)


@pytest.mark.parametrize(
    ("preset", "settings", "stream", "cause"),
    [
        ("fast", {"window_s": 3, "rate_hz": 2000, "token_slots": 2, "width": 64, "heads": 64}, {}, "over the limit"),
        ("paper", {}, {2: 10**6}, "1 to 64 chains"),
        ("paper", {}, {2: 64, 4: list(range(4096))}, "over the limit of 16,384"),
        ("paper", {"width": 2048, "encoder_layers": 24, "decoder_layers": 24}, {}, "does not hold the weights"),
    ],
)
def test_a_card_that_claims_a_huge_network_is_refused(tmp_path, preset, settings, stream, cause):
    file = shutil.copytree(STORED / f"model_v2_{preset}", tmp_path / "model") / "model.json"
    card = json.loads(file.read_text())
    card["network"] |= settings
    card["streams"] = [[stream.get(index, field) for index, field in enumerate(card["streams"][0])]]
    file.write_text(json.dumps(card))
    message = refusal("predict", file.parent, STORED / "bag_v1", "--out", tmp_path / "out", gigabytes=2)
    assert str(file.parent) in message and cause in message


def test_a_model_that_would_be_too_large_to_load_is_not_trained(tmp_path):
    huge = ["--set", "width=2048", "--set", "encoder_layers=24", "--set", "decoder_layers=24"]
    message = refusal("train", STORED / "bag_v1", "--out", tmp_path / "out", "--preset", "paper", *huge, gigabytes=2)
    assert "the weights would take" in message and not list(tmp_path.iterdir())


def test_huge_settings_and_checkpoints_are_refused(tmp_path):
    (file := tmp_path / "huge").touch()
    os.truncate(file, HUGE)
    for arguments in (["train", STORED / "bag_v1", "--settings", file], ["import-checkpoint", file]):
        assert "huge: is over the limit of" in refusal(*arguments, "--out", tmp_path / "out", gigabytes=2)
