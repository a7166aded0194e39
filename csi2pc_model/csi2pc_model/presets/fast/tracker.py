"""The network's memory: it matches each token's detections to the people that it knows, and averages them over time.

Someone who keeps still is nearly silent, so what shows where they are, and that they lie, is how they got there. The
network says how much each detection weighs and how fast older ones fade. A detection with no weight changes nothing
at all, so a person stays as they were for as long as they keep still.
"""

from itertools import permutations
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from csi2pc_model.presets.fast.settings import DESCRIPTION, DESCRIPTION_SIZE

START = {"presence": [-4.0], "posture": [3.0, 0.0, -3.0]}  # a track starts absent, and upright
START_WEIGHT = 0.3
OUTLIER_M = 0.3  # a detection this far from its track counts half for the place, since people do not jump
CREEP_M_S = 0.05
NEWCOMER_M = 2.0  # a detection further than this from everyone is taken for someone new
LEAST_WEIGHT = 0.05  # a gate under this is shut
LEAST_TOTAL = 0.01  # of the weights, so that one faint detection cannot overwrite a track
GROUPS = {"presence": 0, "place": 1, "scatter": 1, "posture": 2, "axis": 2, "code": 2}  # each has its own weight


class Detections(NamedTuple):
    """Each is (batch, token, person, ...), with the people in no fixed order."""

    description: Tensor  # as DESCRIPTION names its columns
    velocity: Tensor  # xy
    moving: Tensor  # a logit: whether this is someone who moves, or has just stopped
    weight: Tensor  # a logit for each group
    lasting: Tensor  # a logit for each group: the share of its earlier weight that a track keeps
    crowded: Tensor  # a logit: more people move than the network can count


DETECTION_SIZES = (DESCRIPTION_SIZE, 2, 1, 3, 3, 1)


def _gate(logit: Tensor) -> Tensor:
    return (logit.sigmoid() - LEAST_WEIGHT).relu()


class Tracker(nn.Module):
    """Its state is (batch, person, 2, DESCRIPTION_SIZE): each track's description and weight, all zero at the start."""

    groups: Tensor
    doubts: Tensor
    orders: Tensor
    start: Tensor

    def __init__(self, people: int, token_s: float) -> None:
        super().__init__()
        self.token_s = token_s
        groups = [GROUPS[name] for name, size in DESCRIPTION.items() for _ in range(size)]
        self.register_buffer("groups", torch.tensor(groups), persistent=False)
        self.register_buffer("orders", torch.tensor(list(permutations(range(people)))), persistent=False)
        self.register_buffer("doubts", (self.groups == GROUPS["place"]) / OUTLIER_M**2, persistent=False)
        values, weights = [], []
        for name, size in DESCRIPTION.items():
            values += START.get(name, [0.0] * size)
            weights += [START_WEIGHT if name in START else 0.0] * size
        self.register_buffer("start", torch.tensor([values, weights]), persistent=False)

    def forward(self, detections: Detections, state: Tensor) -> tuple[Tensor, ...]:
        """Each track's description, velocity and residual (batch, token, person, ...), and the next state."""
        moving = _gate(detections.moving)
        weights = _gate(detections.weight) * F.pad(moving.expand(-1, -1, -1, 2), (1, 0), value=1.0)
        lasting = (detections.lasting + 2).sigmoid()
        velocity = detections.velocity * moving
        if not self.training:  # a creep that no clip is long enough to show would add up to metres in a long stay
            velocity = velocity * (torch.linalg.vector_norm(velocity, dim=3, keepdim=True) > CREEP_M_S)
        steps = F.pad(velocity * self.token_s, (1, DESCRIPTION_SIZE - 3))  # under the place
        parts = [detections.description, weights[..., self.groups], lasting[..., self.groups], steps]
        tokens = torch.stack(parts, 3)  # (batch, token, person, part, column)

        known, total = (state + self.start).unbind(2)
        history, matched = [], []
        for token, token_moving in zip(tokens.unbind(1), moving.unbind(1), strict=True):
            if len(self.orders) > 1:
                token = token.gather(
                    1, self._order(known, token[:, :, 0], token_moving)[..., None, None].expand_as(token)
                )
            detected, weight, kept, step = token.unbind(2)
            known = known + step
            squared_gap = (detected - known)[..., 1:3].detach().square().sum(2, keepdim=True)
            weight = weight / (1 + self.doubts * squared_gap)
            total = torch.addcmul(weight, kept, total)
            known = torch.lerp(known, detected, weight / (total + LEAST_TOTAL))
            history.append(known)
            matched.append(token)
        descriptions = torch.stack(history, 1)
        places, _, _, moves = torch.stack(matched, 1)[..., 1:3].unbind(3)
        return (
            descriptions,
            moves / self.token_s,
            places - descriptions[..., 1:3],
            torch.stack([known, total], 2) - self.start,
        )

    @torch.no_grad()
    def _order(self, known: Tensor, detected: Tensor, moving: Tensor) -> Tensor:
        """(batch, person): each track's detection, so that those who move are nearest to where they were."""
        there = (2 * known[..., :1]).sigmoid()
        distances = torch.linalg.vector_norm(known[:, :, None, 1:3] - detected[:, None, :, 1:3], dim=3)
        costs = moving.transpose(1, 2) * (NEWCOMER_M + there * (distances - NEWCOMER_M))  # (batch, track, detection)
        choices = F.one_hot(self.orders, self.orders.shape[1]).flatten(1).to(costs.dtype)
        return self.orders[(costs.flatten(1) @ choices.T).argmin(1)]
