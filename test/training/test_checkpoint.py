import datetime

import numpy as np
import pytest
import torch
from scipy.io import loadmat

from csi2pc_model import InputError, load, read_csi
from csi2pc_model.cli.bench_baseline import StockNetwork
from csi2pc_model.presets.common.chamfer_task import frames_as_tensors
from csi2pc_model.presets.paper import Paper
from csi2pc_model.presets.paper.checkpoint import read_checkpoint
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.simulate import simulate, write_simulated
from csi2pc_model.training.checkpoint_import import fit_scale, import_checkpoint


@pytest.fixture
def checkpoint(tiny):
    torch.manual_seed(0)
    return {"model_state_dict": StockNetwork(tiny, 3, 114).state_dict(), "head_num": 4, "loss": np.float64(0.5)}


def saved(checkpoint, folder):
    torch.save(checkpoint, folder / "theirs.pth")
    return folder / "theirs.pth"


def test_the_authors_checkpoint_gives_their_output(shared, tmp_path):
    assert not import_checkpoint(shared / "authors-checkpoint/checkpoint.pth", tmp_path / "model", []).metric
    model, expected = load(tmp_path / "model", "float32"), np.load(shared / "authors-checkpoint/expected.npz")
    np.testing.assert_allclose(model.runner(expected["input"][0])[0], expected["output"][0], atol=1e-5)


def test_real_frames_get_the_authors_preprocessing(shared, checkpoint, tiny, tmp_path):
    """Frame 118 holds a zero sample, whose amplitude is minus infinity."""
    (file,) = (shared / "mmfi-sample").rglob("frame118.mat")
    amplitude, phase = (loadmat(file)[name] for name in ("CSIamp", "CSIphase"))
    amplitude[np.isinf(amplitude)] = np.nan
    amplitude = np.where(np.isnan(amplitude), np.nanmean(amplitude, (0, 1)), amplitude)
    frame = torch.tensor(np.stack([(amplitude - amplitude.min()) / np.ptp(amplitude), phase], 2)).float()
    stock = StockNetwork(tiny, 3, 114).eval()
    stock.load_state_dict(checkpoint["model_state_dict"])
    import_checkpoint(saved(checkpoint, tmp_path), tmp_path / "model", [])
    model, packets = load(tmp_path / "model", "float32"), list(read_csi(file.parents[1]))[:1180]
    wanted = stock(((frame - frame.mean()) / frame.std())[None])[0].detach()
    np.testing.assert_allclose(model.predict(packets), wanted, atol=1e-5)


def test_the_command_fits_a_scale_from_recordings(csi2pc, checkpoint, tmp_path):
    write_simulated(tmp_path / "bags", [Scenario(seconds=2)])
    done = csi2pc("import-checkpoint", saved(checkpoint, tmp_path), tmp_path / "bags", "--out", tmp_path / "model")
    model = load(tmp_path / "model")
    assert "Scale" in done.stderr and model.card.metric and model.card.simulated and model.card.network.input_moments
    assert np.isfinite(model.predict(list(simulate(Scenario(seconds=0.2)).packets()))).all()


def test_the_scale_of_a_network_that_knows_the_room_is_recovered(checkpoint, data, tmp_path):
    """Its clouds were standardised by numbers that are not the scans' own."""
    settings, network = read_checkpoint(saved(checkpoint, tmp_path))
    frames = [(data.train[0], 0)]
    scan = frames_as_tensors(frames, Paper(settings, []).features, [], settings, np.random.default_rng(0))[1]
    deviation, mean = 1.1 * scan.std().item(), scan.mean().item() + 0.1
    network.forward = lambda csi: (scan - mean) / deviation
    assert fit_scale(network, settings, frames) < 0.002
    assert (network.scale.item(), network.offset[2].item()) == pytest.approx((deviation, mean), abs=0.002)


def test_recordings_of_another_radio_are_refused(checkpoint, tmp_path):
    with pytest.raises(InputError, match="takes 3 antennas x 114 tones"):
        import_checkpoint(saved(checkpoint, tmp_path), tmp_path / "m", [simulate(Scenario(radio="esp32", seconds=1))])
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda c: c.update(made=datetime.date(2024, 1, 1)), "only tensors and numbers"),
        (lambda c: c.pop("head_num"), "layout"),
        (lambda c: c.update(head_num=5), "not a multiple of heads"),
        (lambda c: c["model_state_dict"].pop("output_proj.mlp.2.bias"), "layout"),
        (lambda c: c["model_state_dict"]["output_proj.mlp.2.bias"].fill_(np.nan), "not finite"),
    ],
)
def test_other_checkpoints_are_refused(checkpoint, tmp_path, change, cause):
    change(checkpoint)
    with pytest.raises(InputError, match=rf"theirs\.pth: .*{cause}"):
        read_checkpoint(saved(checkpoint, tmp_path))


@pytest.mark.parametrize("kept", [0, 3, 5000])
def test_a_cut_file_is_refused(checkpoint, tmp_path, kept):
    path = saved(checkpoint, tmp_path)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match="not a whole"):
        read_checkpoint(path)
