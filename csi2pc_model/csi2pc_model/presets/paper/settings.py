"""The `paper` preset's settings. The defaults are the paper's, and the released code's where the paper is silent."""

from typing import Literal

from pydantic import Field

from csi2pc_model.presets.common.settings import EpochSettings, TransformerSettings

MOST_TOKENS = 16384  # one for each tone of each chain


class PaperSettings(TransformerSettings, EpochSettings):
    schedule = EpochSettings.schedule | {"halve_every"}

    preset: Literal["paper"] = "paper"
    window_s: float = Field(default=0.1, gt=0, le=3)

    width: int = Field(default=512, ge=1, le=2048)
    encoder_layers: int = Field(default=4, ge=1, le=24)
    decoder_layers: int = Field(default=4, ge=1, le=24)
    feed_forward: int = Field(default=2048, ge=1, le=8192)
    dropout: float = Field(default=0.1, ge=0, lt=1)
    head: Literal["linear", "two-layer", "pointnet"] = "linear"
    transform_size: int = Field(default=64, ge=1, le=512)  # K, of the PointNet head's K x K feature transform
    regulariser_weight: float = Field(default=0.1, ge=0)  # lambda of the paper's Eq. 4

    # The mean and deviation that standardise the input. Without them, each window's own are used.
    input_moments: tuple[float, float] | None = None

    epochs: int = Field(default=50, ge=1)
    learning_rate: float = Field(default=1e-4, gt=0)
    halve_every: int = Field(default=10, ge=1)  # epochs
