"""What a running preset gives for each moment."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from csi2pc_model.csi.streams import Trace
from csi2pc_model.runtime.runner import Array, Arrays
from csi2pc_model.truth.posture import Posture
from csi2pc_model.truth.scan import Points

CHI_SQUARE_95 = 5.991  # the squared Mahalanobis distance that holds 95% of a normal distribution in two dimensions
UNKNOWN_COVARIANCE = np.full((3, 3), np.nan, np.float32)


class Track(NamedTuple):
    """One person, followed through time."""

    id: int  # lasts while the person is in the room, and is not used again
    place: Array  # (xyz): the middle of the body, in metres
    velocity: Array  # (xyz), in metres a second
    covariance: Array  # (xyz, xyz) of the place, in square metres; NaN from a preset that does not estimate it
    confidence: float  # the probability that the person is there
    posture: Posture


class Prediction(NamedTuple):
    """In the site's levelled coordinates, where z is up."""

    points: Points
    moving: Array  # for each point, how likely it is to be on a person
    tracks: list[Track]
    site_number: int
    novelty: float  # above 1, the CSI is too unlike what the model was trained on
    doubt: str = ""  # any other reason not to trust it


class Predictor(Protocol):
    """A preset as it runs. It is replaced by a new one when time jumps."""

    def add(self, traces: Sequence[Trace], end_ns: int) -> None:
        """Take each receiver's new packets, if it has any. Time has now reached `end_ns`."""

    def predict(self) -> Prediction:
        """For the time that `add` reached. The first receiver has a packet at that time."""

    def inputs(self) -> Arrays:
        """What the network takes for that time."""
