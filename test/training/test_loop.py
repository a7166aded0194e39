import subprocess
import sys
import time

import pytest
import torch
from training import toy
from training.toy import Toy, gradients

from csi2pc_model.errors import InputError
from csi2pc_model.training.loop import fit


def train(task, folder, seed=1, minutes=None, resume=False):
    history = fit(task, seed=seed, minutes=minutes, state=folder / "state", resume=resume)
    return [(entry["step"], entry["training"], entry["validation"]) for entry in history]


def weights(task):
    return torch.nn.utils.parameters_to_vector(task.network.parameters())


def test_it_learns_and_a_seed_repeats(tmp_path):
    first, again, other = (train(Toy(), tmp_path, seed) for seed in (1, 1, 2))
    assert first == again != other
    assert first[-1][0] == 60 and first[-1][2] < Toy().validate() / 3


def test_the_best_weights_are_kept_when_training_goes_bad(tmp_path):
    task = Toy()
    task.learning_rate = lambda progress: 0.03 if progress < 0.7 else 5.0
    errors = [entry[2] for entry in train(task, tmp_path)]
    assert task.validate() == min(errors) < errors[-1]


@pytest.mark.parametrize("error", [None, 1.0])
def test_the_last_weights_are_kept_where_validation_cannot_choose(tmp_path, error):
    task, seen = Toy(), []
    task.validate = lambda: seen.append(weights(task)) or error
    fit(task, seed=1, minutes=None, state=tmp_path / "state", resume=False)
    assert torch.equal(weights(task), seen[-1]) and not torch.equal(seen[0], seen[-1])


def test_a_killed_run_resumes_to_the_same_result(tmp_path):
    assert subprocess.run([sys.executable, toy.__file__, "killed", tmp_path]).returncode == -9
    resumed, whole = Toy(), Toy()
    steps, batch = [], resumed.batch
    resumed.batch = lambda step, rng: steps.append(step) or batch(step, rng)
    assert train(resumed, tmp_path, resume=True) == train(whole, tmp_path)
    assert steps[0] == 30 and torch.equal(weights(resumed), weights(whole))


def test_resuming_refuses_another_run_and_a_damaged_file(tmp_path):
    train(Toy(), tmp_path)
    with pytest.raises(InputError, match="another run"):
        train(Toy(), tmp_path, seed=2, resume=True)
    (tmp_path / "state").write_bytes((tmp_path / "state").read_bytes()[:500])
    with pytest.raises(InputError, match="damaged"):
        train(Toy(), tmp_path, resume=True)


def test_minutes_squeeze_the_whole_schedule_into_the_time(tmp_path, monkeypatch):
    task, seen = Toy(steps=10**9), []
    task.learning_rate = lambda progress: seen.append(progress) or 0.01
    monkeypatch.setattr(time, "monotonic", lambda: len(seen) * 0.5)  # each step takes half a second
    assert train(task, tmp_path, minutes=1)[-1][0] == 120
    assert seen == sorted(seen) and seen[0] == 0 and seen[-1] > 0.98


def test_no_step_is_begun_that_would_pass_the_time_limit(tmp_path, monkeypatch):
    task, seen = Toy(), []
    task.learning_rate = lambda progress: seen.append(progress) or 0.01
    monkeypatch.setattr(time, "monotonic", lambda: len(seen) * 25.0)
    assert train(task, tmp_path, minutes=1)[-1][0] == 2


def test_a_loss_that_is_not_finite_is_an_error(tmp_path):
    task = Toy()
    task.learning_rate = lambda progress: 1e30
    with pytest.raises(InputError, match="not finite"):
        train(task, tmp_path)


def test_two_processes_have_the_gradients_of_one(tmp_path):
    """33 samples split unevenly between them, and again into chunks."""
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"]
    rendezvous = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
    subprocess.run([*torchrun, *rendezvous, toy.__file__, "shared", tmp_path], check=True, timeout=300)
    alone = Toy(steps=3, dropout=0)
    train(alone, tmp_path)
    for rank in (0, 1):
        leads, shared = torch.load(tmp_path / f"rank{rank}")
        assert leads == (rank == 0)
        torch.testing.assert_close(shared, gradients(alone))
