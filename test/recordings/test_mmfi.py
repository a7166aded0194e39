import shutil
from io import BytesIO

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings.builders import MS, cloud, marks, mmfi_action
from scipy.io import loadmat, savemat

from csi2pc_model import InputError, read_csi
from csi2pc_model.dataset.pairs import load_pairs
from csi2pc_model.recordings.matfile import real_arrays
from csi2pc_model.recordings.read import find_recordings


@pytest.fixture
def action(tmp_path):
    return mmfi_action(tmp_path / "MM Fi/E01/S05/A01")


def expected_values(file):
    arrays = loadmat(file)
    return (10 ** (arrays["CSIamp"] / 20) * np.exp(1j * arrays["CSIphase"])).transpose(2, 0, 1)[:, :, None]


@pytest.mark.parametrize("options", [{}, {"do_compression": True}, {"shape": (2, 30, 5)}], ids=str)
def test_amplitude_and_phase_are_both_read(tmp_path, options):
    packets = list(read_csi(mmfi_action(tmp_path / "A01", [1], **options)))
    expected = expected_values(tmp_path / "A01/wifi-csi/frame001.mat")
    assert np.allclose([p.values for p in packets], expected, rtol=1e-5)
    assert set(np.diff([p.stamp_ns for p in packets])) == {100 * MS // len(expected)}
    assert len(packets[0].tones) == expected.shape[-1] and (np.diff(packets[0].tones) > 0).all()


def test_real_frames_are_integer_iq_and_minus_infinity_is_zero(shared):
    folder = shared / "mmfi-sample/E01/S01/A01"
    packets = list(read_csi(folder))
    values = np.array([packet.values for packet in packets])
    assert values.shape == (1200, 3, 1, 114) and packets[0].tones.tolist() == [*range(-58, -1), *range(2, 59)]
    assert np.allclose(values[1170:1180], expected_values(folder / "wifi-csi/frame118.mat"), atol=1e-3)
    assert (values[1170:1180] == 0).any()
    assert abs(abs(values) ** 2 - np.round(abs(values) ** 2)).mean() < 0.02


@pytest.mark.parametrize("level", ["../../../..", "../../..", "../..", "..", ".", "wifi-csi", "lidar"])
def test_a_tree_given_at_any_level_has_the_same_names(action, level):
    (recording,) = find_recordings([action / level])
    assert (recording.name, recording.labels) == ("E01/S05/A01", ("E01", "S05", "A01"))


def test_litter_links_and_repeated_paths_add_nothing(action, paired):
    root = action.parents[2]
    shutil.copytree(root / "E01", root / "__MACOSX/E01")
    shutil.copytree(root / "E01", root / ".unfinished-1/E01")
    for name in (".DS_Store", "wifi-csi/.DS_Store", "wifi-csi/._frame001.mat", "lidar/frame001 copy.bin"):
        (action / name).write_bytes(b"litter")
    (root / "E01/loop").symlink_to(root)
    assert len(find_recordings([root, action, root])) == 1
    assert marks(paired(root)) == [1, 2, 3, 4, 5] and not paired(root).skipped


def test_two_trees_keep_apart(action, tmp_path):
    mmfi_action(tmp_path / "other/E01/S05/A01")
    assert [r.name for r in find_recordings([tmp_path])] == ["E01/S05/A01", "E01/S05/A01-2"]


def test_frames_pair_by_number_whatever_is_missing_or_cut(tmp_path, paired):
    action = mmfi_action(tmp_path / "A01", range(1, 11))
    for name in ("wifi-csi/frame002.mat", "lidar/frame001.bin"):
        (action / name).unlink()
    for name, size in {"wifi-csi/frame004.mat": 0, "wifi-csi/frame006.mat": 30_000, "lidar/frame007.bin": 100}.items():
        (action / name).write_bytes((action / name).read_bytes()[:size])
    (action / "lidar/frame008.bin").write_bytes(b"")
    pairs = paired(action)
    assert marks(pairs) == [3, 5, 9, 10]
    for number, end_ns in zip(marks(pairs), pairs.ends, strict=True):
        (trace,) = pairs.window(end_ns, 0.1)
        assert len(trace.stamps) == 10 and 20 * np.log10(abs(trace.values)) == pytest.approx(number, abs=1e-3)
    assert [name for name, _ in pairs.moments()] == [f"frame{n:03}" for n in (1, 3, 5, 7, 8, 9, 10)]
    assert pairs.skipped["CSI frame is empty"] == pairs.skipped["CSI frame is cut short or is not a MAT file"] == 1
    assert pairs.skipped["LiDAR frame is cut short"] == pairs.skipped["LiDAR frame has no points"] == 1


def test_reading_from_python_says_what_was_skipped(tmp_path, caplog):
    (mmfi_action(tmp_path / "A01") / "wifi-csi/frame002.mat").write_bytes(b"")
    assert len(list(read_csi(tmp_path / "A01"))) == 40
    assert caplog.messages == ["A01: skipped 1 x CSI frame is empty"]


def test_frame_numbers_sort_as_numbers(tmp_path):
    action = mmfi_action(tmp_path / "A01", [1, 2])
    for old, new in (("001", "999"), ("002", "1000")):
        (action / f"wifi-csi/frame{old}.mat").rename(action / f"wifi-csi/frame{new}.mat")
    assert [name for name, _ in load_pairs(find_recordings([action]))[0].moments()] == ["frame999", "frame1000"]


def test_a_missing_phase_is_named_with_its_file(action):
    for file in action.glob("wifi-csi/*"):
        savemat(file, {"CSIamp": np.ones((3, 114, 10))})
    with pytest.raises(InputError, match=r"frame001\.mat: has no CSIphase"):
        read_csi(action)


@pytest.mark.parametrize("decibels", [np.nan, -np.inf])
def test_csi_of_only_nan_or_zeros_is_refused(action, decibels):
    for file in action.glob("wifi-csi/*"):
        savemat(file, {"CSIamp": np.full((3, 114, 10), decibels), "CSIphase": np.ones((3, 114, 10))})
    with pytest.raises(InputError, match=r"A01: has no usable CSI .*50 x packet holds only zeros or NaN"):
        load_pairs(find_recordings([action]))


@pytest.mark.parametrize(("kind", "columns"), [("<f8", 3), ("<f4", 3), ("<f4", 4)])
def test_lidar_is_read_in_the_type_that_it_has(action, paired, kind, columns):
    clouds = [np.random.default_rng(n).uniform(0.6, 3.9, (40 + n, columns)).astype(kind) for n in range(5)]
    for number, points in enumerate(clouds, 1):
        points.tofile(action / f"lidar/frame{number:03}.bin")
    pairs = paired(action)
    assert all(np.allclose(pairs.scan(index), points[:, :3]) for index, points in enumerate(clouds))


@pytest.mark.parametrize(
    ("points", "cause"),
    [(cloud(1, 48), "float32 with an unknown number"), (cloud(1).astype("<f8") * 1000, "past 1000")],
)
def test_lidar_in_doubt_is_refused_but_csi_still_reads(action, paired, points, cause):
    for file in action.glob("lidar/*"):
        points.tofile(file)
    with pytest.raises(InputError, match=f"A01: has no usable LiDAR .*{cause}"):
        paired(action)
    assert len(load_pairs(find_recordings([action]))[0].moments()) == 5


@given(st.integers(0, 400))
def test_a_cut_frame_is_never_read_as_whole(size):
    file = BytesIO()
    savemat(file, {"CSIamp": np.ones((2, 2, 2)), "CSIphase": np.ones((2, 2, 2))})
    with pytest.raises(ValueError):
        real_arrays(file.getvalue()[: min(size, file.tell() - 1)], ["CSIamp", "CSIphase"], 100)
