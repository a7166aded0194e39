"""Input past a limit is refused under a cap on memory and processor time."""

import resource
import struct
import subprocess

import numpy as np
import pytest
from recordings.builders import mmfi_action, plain_bag, session
from scipy.io import savemat


def huge_frame(folder):
    with (mmfi_action(folder, [1]) / "wifi-csi/frame001.mat").open("r+b") as file:
        file.truncate(50 << 30)


def frame_that_inflates(folder):
    zeros = np.zeros((64, 4096, 20), np.uint8)
    savemat(mmfi_action(folder, [1]) / "wifi-csi/frame001.mat", {"CSIamp": zeros}, do_compression=True)


def too_many_antennas(folder):
    mmfi_action(folder, [1], (65, 2, 2))


def huge_chunk(folder):
    file = plain_bag(folder, session()) / "data.mcap"
    data = bytearray(file.read_bytes()[:-100])
    chunk = 17 + struct.unpack_from("<Q", data, 9)[0]
    struct.pack_into("<Q", data, chunk + 25, 50 << 30)
    file.write_bytes(data)


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


@pytest.mark.parametrize("build", [huge_frame, frame_that_inflates, too_many_antennas, huge_chunk])
def test_input_past_a_limit_is_refused(tmp_path, monkeypatch, build):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # each thread reserves memory
    build(tmp_path / "data")
    command = ["csi2pc", "convert", tmp_path / "data", tmp_path / "out"]
    done = subprocess.run(command, preexec_fn=cap, capture_output=True, text=True)
    assert done.returncode == 1 and "over the limit of" in done.stderr and "Traceback" not in done.stderr
