"""Tiny models of each format version. They are never made again: every release must predict the same with them."""

from pathlib import Path

import numpy as np
import pytest

from csi2pc_model import load, read_csi
from csi2pc_model.model.card import VERSION
from csi2pc_model.simulation.answers import true_people
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.simulate import simulate
from csi2pc_model.training.examples import load_examples

STORED = Path(__file__).parents[1] / "stored"


@pytest.mark.parametrize("preset", ["fast", "paper"])
@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_stored_model_opens_whole_and_predicts_the_same(version, preset):
    model = load(STORED / f"model_v{version}_{preset}", precision="float32")
    packets = list(read_csi(STORED / "bag_v1"))
    clouds = np.load(STORED / f"model_v{version}_clouds.npz")[model.folder.name]
    for count, cloud in zip((30, 100), clouds, strict=True):
        estimate = model.estimate(packets[:count])
        np.testing.assert_allclose(np.column_stack([estimate.points, estimate.moving]), cloud, atol=1e-4)
        assert estimate.familiar
    assert (model.card.sites, model.card.simulated, model.card.trained_on[0].name) == (["R01"], True, "bag_v1")
    assert model.card.history and estimate.frame_id == "lidar"
    assert len(load_examples(model.folder).rooms) == 1


def test_the_stored_geometry_model_opens_whole_and_follows_a_walker():
    """A particle filter magnifies rounding, so its clouds are not stored."""
    model, walk = load(STORED / "model_v3_geometry"), Scenario(room=4, subject=4, seconds=7, receivers=4)
    settings = model.card.network
    assert (len(settings.radios), len(model.card.streams), model.card.frame_id) == (5, 4, "room")
    assert settings.radios[1] == pytest.approx((0.4, 1.5267932, 0.9212201))
    assert settings.crop == pytest.approx((0, 0, 5.4475190, 4.9099368))
    estimate = model.estimate(list(simulate(walk).packets()))
    [track], [person] = estimate.tracks, true_people(walk, estimate.stamp_ns)
    assert not estimate.withheld and np.linalg.norm((track.place - person.room_place)[:2]) < 1
