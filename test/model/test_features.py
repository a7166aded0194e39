"""Faults of a radio that must not reach a model's output."""

import numpy as np
import pytest

from csi2pc_model import load
from csi2pc_model.recordings.read import find_recordings


@pytest.fixture(scope="module")
def model(trained):
    return load(trained, precision="float32")


@pytest.fixture(scope="module")
def packets(simulated):
    return list(find_recordings([simulated])[0].packets())[:300]


def test_a_random_gain_on_each_packet_changes_nothing(model, packets):
    gains = np.random.default_rng(0).uniform(0.1, 10, len(packets)).astype(np.float32)
    gained = [packet._replace(values=packet.values * gain) for packet, gain in zip(packets, gains, strict=True)]
    assert model.predict(gained) == pytest.approx(model.predict(packets), abs=1e-3)


def test_a_zero_chain_gives_finite_output(model, packets):
    alive = np.array([1, 0, 1], np.float32)[:, None, None]
    assert np.isfinite(model.predict([packet._replace(values=packet.values * alive) for packet in packets])).all()
