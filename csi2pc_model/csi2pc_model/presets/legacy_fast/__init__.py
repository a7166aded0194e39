"""Runs the `fast` models of format versions 1 and 2, which see three seconds of the echo's covariance.

Nothing here may change what it computes: stored models must keep giving the same clouds. It cannot be trained.
"""

from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from csi2pc_model.csi.resampling import slot_means
from csi2pc_model.dataset.sites import Site
from csi2pc_model.dataset.window import Window
from csi2pc_model.presets.common.settings import TransformerSettings
from csi2pc_model.presets.preset import Preset
from csi2pc_model.runtime.runner import Array
from csi2pc_model.truth.scan import Points

if TYPE_CHECKING:
    from torch import nn

Echo = NDArray[np.complex64]  # (..., direction)

MOST_ATTENTION = 2**28  # heads x tokens x tokens, which the network holds though its file does not
FADE = 8  # how strongly walking hides the slow and the still part of the echo


class LegacySettings(TransformerSettings):
    replaced_by = "fast"

    token_slots: int = Field(ge=2, le=200)
    directions: int = Field(ge=1, le=32)
    people: int = Field(ge=1, le=4)
    body_points: int = Field(ge=8, le=4096)
    width: int = Field(ge=4, le=512)
    encoder_layers: int = Field(ge=1, le=12)
    steps: int
    batch_size: int
    learning_rate: float

    @model_validator(mode="after")
    def _attention_fits(self) -> Self:
        if self.heads * self.tokens**2 > MOST_ATTENTION:
            raise ValueError(f"{self.heads} heads on {self.tokens:,} tokens are over the limit")
        return self

    @property
    def tokens(self) -> int:
        return max(1, round(self.window_s * self.rate_hz / self.token_slots))

    @property
    def slots(self) -> int:
        return self.tokens * self.token_slots


def _shape_and_power(covariance: Echo, floor: float | Array) -> tuple[Array, Array]:
    """Real plus imaginary loses nothing of a Hermitian matrix. The floor keeps noise from passing for a shape."""
    power = np.einsum("...ii->...", covariance.real)[..., None] + floor
    return (covariance.real + covariance.imag).reshape(*power.shape[:-1], -1) / power, power


def _outer(echo: Echo) -> Echo:
    return echo[..., :, None] * echo.conj()[..., None, :]


def _tokens(echo: Echo, site: int, settings: LegacySettings) -> Array:
    """(slot, direction) -> (token, feature). The last column is the site's number."""
    directions = settings.directions
    echo = echo.reshape(settings.tokens, settings.token_slots, directions)
    mean = echo.mean(-2)
    change = echo - mean[..., None, :]
    conjugate = change.conj() * np.float32(1 / settings.token_slots)
    quick, quick_power = _shape_and_power(change.mT @ conjugate, 0.03)
    lagged = (change[..., 1:, :].mT @ conjugate[..., :-1, :]).view(np.float32).reshape(*quick.shape[:-1], -1)
    slow, slow_power = _shape_and_power(_outer(mean - mean.mean(-2, keepdims=True)), 0.3 + FADE * quick_power)
    still, still_power = _shape_and_power(_outer(mean), 1 + FADE * quick_power)
    columns = [
        quick * directions,
        lagged * (directions / quick_power),
        slow * (directions / 2),
        still * (directions / 2),
        np.arcsinh(mean.view(np.float32)),
        np.log(quick_power) - 2,
        np.log(slow_power) / 2,
        np.log(still_power) / 2,
        np.full_like(quick_power, site),
    ]
    return np.concatenate(columns, axis=-1)


class LegacyFast(Preset):
    settings_type = LegacySettings

    settings: LegacySettings

    def features(self, window: Window) -> Array:
        assert window.site
        settings, echoes = self.settings, []
        for number, trace, aligned in window.heard:
            projection = window.site.learned[f"{number}.projection"]  # (chain * tone, direction)
            reference = window.site.channels[number].reference
            echo = aligned.reshape(len(aligned), -1) @ projection - reference.ravel() @ projection
            echoes.append(slot_means(trace.stamps, echo, window.end_ns, settings.rate_hz, settings.slots))
        return _tokens(np.sum(echoes, axis=0), window.site_number, settings)

    def network(self, input_shape: tuple[int, ...], site_count: int) -> "nn.Module":
        from csi2pc_model.presets.legacy_fast.network import LegacyNetwork

        return LegacyNetwork(self.settings, input_shape, site_count)

    def people(self, output: Array, site: Site | None) -> tuple[Array, list[Points]]:
        """The network draws the bodies last, one after another, with each one's probability in a fourth column."""
        people, body_points = self.settings.people, self.settings.body_points
        bodies = output[-people * body_points :].reshape(people, body_points, 4)
        return output[:, 3], list(bodies[bodies[:, 0, 3] > 0, :, :3])

    def check_trained(self, site_count: int) -> None:
        if not site_count:
            raise ValueError("a trained fast model has sites")


PRESET = LegacyFast
