"""The `fast` network's loss: who is there, where, how surely, and in what shape."""

from itertools import permutations
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from csi2pc_model.presets.common.chamfer import nearest
from csi2pc_model.presets.fast.network import FastNetwork, People
from csi2pc_model.presets.fast.settings import DESCRIPTION
from csi2pc_model.presets.fast.tracker import Detections

SHAPE_EVERY = 24  # tokens: one in so many has its points compared, since that costs the most
UNFOUND = 0.1  # how much someone counts who has not yet moved in the clip, and could be known only by heart
FINDING_TOKENS = 5

# Weights, against the error of place in metres.
PRESENCE = 1.0
VELOCITY = 0.5
SCATTER = 0.05
POSTURES = (0.3, 0.35, 0.6)  # lying is rare, and matters most
AXIS = 0.1
SHAPE = 1.0
DETECTION = 0.7
MOVING = 0.6
CROWD = 0.1


class Batch(NamedTuple):
    features: Tensor  # (clip, token, receiver, feature)
    fits: Tensor  # (clip, token, view, place)
    site: Tensor  # (clip,)
    weight: Tensor  # (clip, token): 0 where the people are not known, or are too many
    crowded: Tensor  # (clip, token): 1 or 0, or -1 where that is not known
    present: Tensor  # (clip, token, person), as are the rest
    moving: Tensor  # or has just stopped
    place: Tensor
    velocity: Tensor
    axis: Tensor
    seen: Tensor
    posture: Tensor
    body: Tensor  # only of every SHAPE_EVERY-th token


def squared_deviations(error: Tensor, scatter: Tensor) -> Tensor:
    """The squared Mahalanobis distance of a horizontal error."""
    x = error[..., 0] * torch.exp(-scatter[..., 0])
    y = (error[..., 1] - scatter[..., 2] * x) * torch.exp(-scatter[..., 1])
    return x * x + y * y


def _distance(a: Tensor, b: Tensor) -> Tensor:
    return torch.linalg.vector_norm(a - b, dim=-1)


def _cross_entropy(logit: Tensor, truth: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(logit[..., 0], truth, reduction="none")


def _posture_loss(logits: Tensor, batch: Batch) -> Tensor:
    log_probability = logits.log_softmax(3).gather(3, batch.posture[..., None])[..., 0]
    return -log_probability * logits.new_tensor(POSTURES)[batch.posture] * batch.seen


def _orders(batch: Batch) -> list[list[int]]:
    return [list(order) for order in permutations(range(batch.present.shape[2]))]


@torch.no_grad()
def best_order(people: People, batch: Batch) -> Tensor:
    """(clip, person): which track stands for each true person. It holds for a whole clip, so that each keeps theirs."""
    losses = []
    for order in _orders(batch):
        presence = PRESENCE * _cross_entropy(people.presence[:, :, order], batch.present)
        each = presence + batch.present * _distance(people.place[:, :, order], batch.place)
        losses.append((each.sum(2) * batch.weight).sum(1))
    return batch.site.new_tensor(_orders(batch))[torch.stack(losses).argmin(0)]


class FastObjective(nn.Module):
    def __init__(self, network: FastNetwork, state_shapes: list[tuple[int, ...]]) -> None:
        super().__init__()
        self.network, self._state_shapes = network, state_shapes

    def from_the_start(self, features: Tensor, fits: Tensor, site: Tensor) -> tuple[Detections, People]:
        past, rhythm, tracks = (features.new_zeros(len(site), *shape) for shape in self._state_shapes)
        detections, *_ = self.network.detect(features, fits, site, past, rhythm)
        return detections, self.network.follow(detections, site, tracks)[0]

    def forward(self, *tensors: Tensor) -> Tensor:
        batch = Batch(*tensors)
        detections, people = self.from_the_start(batch.features, batch.fits, batch.site)
        order = best_order(people, batch)[:, None, :, None]
        people = People(*(part.take_along_dim(order, dim=2) for part in people))
        crowded = detections.crowded.mean(2)
        crowd = (_cross_entropy(crowded, batch.crowded.clamp(min=0)) * (batch.crowded >= 0)).mean()
        detected = self._detection_loss(detections, batch)
        return self._track_loss(people, batch) + DETECTION * detected + CROWD * crowd + self._shape(people, batch)

    def _detection_loss(self, detections: Detections, batch: Batch) -> Tensor:
        """Each token on its own must find those who move, in whichever order suits it."""
        _, place, _, posture, _, _ = detections.description.split(list(DESCRIPTION.values()), 3)
        place = place + self.network.centres[batch.site][:, None, None, :2]
        # Someone who stays on one spot may move their limbs or not, so there the network is left to choose.
        told = 1 - batch.present + batch.moving
        losses = []
        for order in _orders(batch):
            motion = _distance(place[:, :, order], batch.place) + VELOCITY * _distance(
                detections.velocity[:, :, order], batch.velocity
            )
            each = batch.moving * (motion + _posture_loss(posture[:, :, order], batch))
            losses.append((each + MOVING * told * _cross_entropy(detections.moving[:, :, order], batch.moving)).sum(2))
        return (torch.stack(losses).amin(0) * batch.weight).mean()

    def _track_loss(self, people: People, batch: Batch) -> Tensor:
        error = people.place - batch.place
        # Student's t, so that a few lost moments do not widen every ellipse. It does not move the place.
        scatter = 3 * torch.log1p(squared_deviations(error.detach(), people.scatter) / 4) + people.scatter[..., :2].sum(
            3
        )
        described = (
            torch.linalg.vector_norm(error, dim=3)
            + VELOCITY * _distance(people.velocity, batch.velocity)
            + SCATTER * scatter
            + _posture_loss(people.posture, batch)
            + AXIS * (people.axis - batch.axis).square().sum(3)
        )
        found = UNFOUND + (1 - UNFOUND) * (batch.moving.cumsum(1) / FINDING_TOKENS).clamp(max=1)
        counted = torch.where(batch.present > 0, found, 1.0)
        each = counted * (PRESENCE * _cross_entropy(people.presence, batch.present) + batch.present * described)
        return (each.sum(2) * batch.weight).mean()

    def _shape(self, people: People, batch: Batch) -> Tensor:
        """Learnt about the true place and for the true posture, so that errors in those do not blur it."""
        some = (slice(None), slice(SHAPE_EVERY - 1, None, SHAPE_EVERY))
        chosen = (batch.seen[some] * batch.weight[some][..., None]) > 0
        axis, code = people.axis[some][chosen].detach(), people.code[some][chosen]
        bodies = self.network.body(batch.posture[some][chosen], axis, code)
        if not len(bodies):
            return bodies.sum()
        there, back = nearest(bodies, batch.body[chosen])
        return SHAPE * (there.mean(1) + back.mean(1)).sum() / chosen[..., 0].numel()
