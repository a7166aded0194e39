import pytest

from csi2pc_model.network.paper_settings import PaperSettings
from csi2pc_model.recordings.pairs import load_pairs
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.simulate import simulate
from csi2pc_model.training.train import Data


@pytest.fixture(scope="session")
def tiny():
    return PaperSettings(
        width=16, feed_forward=32, encoder_layers=2, decoder_layers=2, points=40, head="two-layer", transform_size=4
    )


@pytest.fixture(scope="session")
def data():
    """Two short simulated recordings to train on, and one to validate on."""
    first, second, third = load_pairs([simulate(Scenario(subject=n, seconds=3, radio="esp32")) for n in (1, 2, 3)])
    return Data([first, second], [third])
