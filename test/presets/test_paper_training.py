import numpy as np
import pytest
import torch

from csi2pc_model import InputError, load
from csi2pc_model.dataset.calibration import calibrate_sites
from csi2pc_model.presets.common.chamfer import chamfer
from csi2pc_model.presets.common.chamfer_task import frames_as_tensors
from csi2pc_model.presets.common.task import TrainingData
from csi2pc_model.presets.paper import Paper
from csi2pc_model.presets.paper import task as paper
from csi2pc_model.presets.paper.settings import PaperSettings
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.simulate import simulate
from csi2pc_model.training.stepper import Stepper
from csi2pc_model.training.train import train, train_on


@pytest.fixture
def small(tiny):
    return tiny.model_copy(update={"encoder_layers": 1, "decoder_layers": 1, "heads": 1, "batch_size": 4})


@pytest.fixture(scope="module")
def new_task(data):
    training_data = TrainingData(data.train, data.validation, calibrate_sites(data.train, 0.1))

    def make(settings):
        torch.manual_seed(0)
        return Paper(settings, data.train[0].streams).task(training_data, seed=0, earlier=None)

    return make


def gradients(task):
    Stepper(task, seed=0).step(0, 0)
    return torch.cat([parameter.grad.flatten() for parameter in task.network.parameters()])


@pytest.mark.parametrize("head", ["linear", "two-layer", "pointnet"])
def test_each_head_learns_clouds_in_metres(small, data, tmp_path, head):
    settings = small.model_copy(update={"head": head, "epochs": 4, "learning_rate": 0.01})
    errors = [entry["validation"] for entry in train_on(data, tmp_path / "m", settings).history]
    cloud = load(tmp_path / "m").predict(list(simulate(Scenario(subject=3, seconds=1, radio="esp32")).packets()))
    error = chamfer(torch.tensor(cloud)[None], torch.tensor(data.validation[0].scan(9))[None]) / 2
    assert cloud.shape == (40, 3) and max(error, min(errors)) < 0.85 * errors[0]


def test_positions_of_nobody_are_refused(small, tmp_path):
    empty = simulate(Scenario(action="empty", teacher="positions", radio="esp32", seconds=1))
    with pytest.raises(InputError, match="has nobody in it"):
        train([empty], tmp_path / "m", small)


def test_the_schedule_is_nadam_halved_every_ten_of_fifty_epochs(new_task):
    task = new_task(PaperSettings(width=4, feed_forward=4))
    rates = [task.learning_rate(step / task.steps) for step in range(task.steps)]
    assert rates == [1e-4 / 2 ** (epoch // 10) for epoch in range(50) for _ in range(3)]  # 60 frames, 24 a batch
    assert isinstance(task.optimiser(), torch.optim.NAdam)


def test_an_epoch_visits_every_frame_in_a_new_order(small, new_task):
    task, rng = new_task(small), np.random.default_rng(0)
    frames = torch.cat([task.batch(step, rng)[0] for step in range(30)])[:, 0, 0, 1, -1].tolist()
    assert len(set(frames[:60])) == 60 and set(frames[:60]) == set(frames[60:]) and frames[:60] != frames[60:]


def test_a_short_scan_is_padded_with_its_own_points(small, data):
    settings = small.model_copy(update={"points": 5000})
    features = Paper(settings, data.train[0].streams).features
    _, cloud = frames_as_tensors([(data.train[0], 0)], features, [], settings, np.random.default_rng(0))
    assert set(map(tuple, cloud[0].tolist())) == set(map(tuple, data.train[0].scan(0).tolist()))


def test_the_regulariser_counts_by_its_weight(small, new_task):
    losses = []
    for weight in (0, 2):
        task = new_task(small.model_copy(update={"head": "pointnet", "regulariser_weight": weight}))
        task.network.transform.entries.bias.data *= 2
        losses.append(task.objective.eval()(*task.batch(0, np.random.default_rng(0))).item())
    assert losses[1] - losses[0] == pytest.approx(2 * 3**2 / 4, rel=1e-2)


def test_chunks_and_bfloat16_give_the_whole_batchs_gradient(small, new_task, monkeypatch):
    whole, chunked, rounded = (new_task(small.model_copy(update={"dropout": 0})) for _ in range(3))
    monkeypatch.setattr(paper, "native_bfloat16", lambda: False)
    chunked.chunk, wanted = 3, gradients(whole)
    torch.testing.assert_close(gradients(chunked), wanted)
    monkeypatch.setattr(paper, "native_bfloat16", lambda: True)
    assert 0 < (gradients(rounded) - wanted).norm() < 0.1 * wanted.norm()
