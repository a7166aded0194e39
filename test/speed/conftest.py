import pytest

from csi2pc_model.network.paper_settings import PaperSettings


@pytest.fixture(scope="session")
def tiny():
    return PaperSettings(
        width=16, feed_forward=32, encoder_layers=2, decoder_layers=2, points=40, head="two-layer", transform_size=4
    )
