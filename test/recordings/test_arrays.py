"""Arrays in and out. In each built array, tone k of packet n is k + (60 + n)i."""

import zipfile

import numpy as np
import pytest
from recordings.builders import MS, NOW, cloud, packet, recording
from scipy.io import loadmat, savemat

from csi2pc_model import CsiArrays, InputError, read_arrays, read_csi, write_recording
from csi2pc_model.recordings.bag_writer import write_bag
from csi2pc_model.recordings.read import find_recordings
from csi2pc_model.recordings.recording import Labels

TONES = np.r_[-26:0, 1:27]
VALUES = TONES + 1j * (60 + np.arange(30))[:, None]
CENTRED = np.zeros((30, 64), complex)
CENTRED[:, TONES + 32] = VALUES
FFT = np.fft.ifftshift(CENTRED, axes=1)
ESP32 = np.stack([FFT.imag, FFT.real], axis=-1).reshape(30, 128).astype(np.int8)


def saved(folder, suffix, **variables):
    path = folder / f"data{suffix}"
    if suffix == ".mat":
        savemat(path, variables)
    elif suffix == ".npz":
        np.savez(path, **variables)
    else:
        np.save(path, *variables.values())
    return path


@pytest.mark.parametrize(
    ("suffix", "variables", "options"),
    [
        (".npz", {"csi_data": ESP32, "duration_ms": 300.0}, {}),
        (".npz", {"data": np.hstack([ESP32, ESP32]), "fs": 100}, {"axes": "packet,tone,qi"}),
        (".mat", {"H": CENTRED[:, :, None], "timestamps": 5e6 + 1e4 * np.arange(30)}, {}),
        (".mat", {"CSI": FFT.T, "time": 1.7e9 + np.arange(30) / 100, "label": "walk"}, {}),
        (".npz", {"csi": VALUES[:, ::-1], "tones": TONES[::-1], "rate_hz": 100}, {"axes": "packet tone"}),
        (".npy", {"csi": np.stack([FFT.real, FFT.imag], -1).astype(np.int16)}, {"packet_rate": 100}),
        (".npy", {"csi": np.stack([FFT.real, FFT.imag])}, {"packet_rate": 100, "axes": "iq,packet,tone"}),
    ],
    ids=["ESP32", "two fields", "centred", "tones first", "own tones", "pairs", "planes"],
)
def test_other_peoples_arrays_give_the_right_values_and_times(tmp_path, suffix, variables, options):
    (arrays,) = read_arrays(saved(tmp_path, suffix, **variables), **options)
    assert np.array_equal(arrays.tones, TONES) and np.array_equal(arrays.values[:, 0, 0], VALUES)
    assert np.diff(arrays.stamps_ns) == pytest.approx(10 * MS, abs=1000)


def test_antennas_are_told_from_tones_and_packets(tmp_path):
    values = np.random.default_rng(0).normal(size=(3, 2, 30, 500, 2)) @ (1, 1j)
    (arrays,) = read_arrays(saved(tmp_path, ".npy", csi=values), packet_rate=1000)
    assert np.allclose(arrays.values, values.transpose(3, 0, 1, 2)) and arrays.tones[[0, -1]].tolist() == [-28, 28]


@pytest.mark.parametrize(
    ("variables", "cause", "option"),
    [
        ({"csi": CENTRED, "t": np.arange(30)}, "unit is not clear", "time_unit"),
        ({"csi": VALUES, "fs": 100}, "which axis is which", "axes"),
        ({"csi": np.ones((100, 64), complex), "fs": 100}, "guard band", "tone_order"),
        ({"csi": abs(CENTRED), "fs": 100}, "amplitudes only", ""),
        ({"csi": np.angle(CENTRED) - 1, "fs": 100}, "real numbers", "axes"),
        ({"a": CENTRED, "b": FFT}, "several arrays", ""),
        ({"csi": np.array([{"pickled": 1}])}, "no plain array", ""),
        ({"csi": CENTRED, "stamps_ns": np.arange(30)[::-1]}, "must ascend", ""),
    ],
)
def test_what_is_ambiguous_is_refused_with_the_option_that_settles_it(tmp_path, variables, cause, option):
    with pytest.raises(InputError, match=f"data.npz: .*{cause}") as refusal:
        read_csi(saved(tmp_path, ".npz", **variables))
    assert refusal.value.option == option


def test_an_array_with_no_times_can_be_read_and_is_not_fit_to_use(tmp_path, csi2pc):
    path = saved(tmp_path, ".npy", csi=CENTRED)
    assert len(list(read_csi(path))) == 30
    assert "with --packet-rate" in csi2pc("inspect", path, "--check", fails=True).stderr
    assert "with --packet-rate" in csi2pc("convert", path, tmp_path / "bag").stderr


def test_a_cut_file_and_one_that_would_unpack_past_the_limit_are_refused(tmp_path):
    path = saved(tmp_path, ".npz", csi=CENTRED)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(InputError, match="cut short"):
        read_csi(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("csi.npy", b"")
        archive.getinfo("csi.npy").file_size = 50 << 30
    with pytest.raises(InputError, match="over the limit"):
        read_csi(path)


@pytest.mark.parametrize("suffix", [".npz", ".mat"])
def test_convert_writes_plain_arrays_that_read_back_the_same(tmp_path, csi2pc, suffix):
    fields = {"transmitter": "aa:bb", "centre_hz": 5.18e9, "rssi_dbm": -41.5, "device_time_ns": 2**60 + 1}
    packets = [
        packet(0, receiver="attic", **fields),
        packet(5, (1, 1), rssi_dbm=-9),
        packet(10, receiver="attic", **fields),
    ]
    write_bag(recording(packets, [5], labels=Labels("hall", "", "walk")), tmp_path / "bag")
    out = tmp_path / f"out{suffix}"
    assert "and not its truth" in csi2pc("convert", tmp_path / "bag", out).stderr
    plain = loadmat(out) if suffix == ".mat" else np.load(out)
    assert plain["csi"].shape == (2, 2, 1, 8) and plain["stamps_ns"].ravel().tolist() == [NOW, NOW + 10 * MS]
    assert find_recordings([out])[0].labels == ("hall", "", "walk")
    for read, written in zip(read_csi(out), packets, strict=True):
        assert all(np.array_equal(a, b) for a, b in zip(read, written, strict=True))


def test_a_recording_is_made_from_arrays_and_either_truth(tmp_path, paired):
    csi = CsiArrays(VALUES[:, None, None], np.arange(30) * 10 * MS, TONES)
    stamps = [200 * MS, 100 * MS]
    write_recording(tmp_path / "tracked", csi, truth_stamps_ns=stamps, positions=[[(1, 2), (3, 4)], []], room="hall")
    pairs = paired(tmp_path / "tracked")
    assert (pairs.teacher, pairs.labels.room, len(pairs.places(0))) == ("positions", "hall", 0)
    assert pairs.places(1)[:, :2].tolist() == [[1, 2], [3, 4]] and np.array_equal(pairs.traces[0].values[:, 0], VALUES)
    write_recording(
        tmp_path / "scanned", [csi, csi._replace(receiver="far")], truth_stamps_ns=stamps, scans=[cloud(1), cloud(2)]
    )
    assert [scan.points[0, 2] for scan in find_recordings([tmp_path / "scanned"])[0].scans()] == [2, 1]
    assert [arrays.receiver for arrays in read_arrays(tmp_path / "scanned")] == ["csi", "far"]
    for wrong, cause in (
        (csi._replace(values=abs(csi.values)), "complex"),
        (csi._replace(stamps_ns=np.arange(30.0)), "whole"),
    ):
        with pytest.raises(InputError, match=cause):
            write_recording(tmp_path / "wrong", wrong)


def test_the_strangers_arrays(shared):
    (arrays,) = read_arrays(shared / "strangers/esp32_array.npz")
    assert np.array_equal(arrays.values[:, 0, 0], VALUES) and arrays.stamps_ns[-1] == 290 * MS
    (arrays,) = read_arrays(shared / "strangers/complex_array.mat", packet_rate=100)
    assert np.array_equal(arrays.values[:, 0, 0], 10 * (arrays.tones + 1j * (60 + np.arange(30))[:, None]))
    assert set(arrays.tones.tolist()) >= {*range(-28, 0), *range(1, 28)}
