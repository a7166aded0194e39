"""Training of the `fast` preset: who is there, where, and in what shape, each with its own loss."""

import math
from collections.abc import Sequence
from itertools import permutations

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from csi2pc_model.dataset.sites import Site, nearest_site
from csi2pc_model.presets.common.chamfer import nearest
from csi2pc_model.presets.common.task import TrainingData
from csi2pc_model.presets.fast.augmentation import Sampler, Samples, play
from csi2pc_model.presets.fast.dataset import EchoDataset
from csi2pc_model.presets.fast.features import fast_input
from csi2pc_model.presets.fast.network import FastNetwork
from csi2pc_model.presets.fast.settings import MOST_PEOPLE, FastSettings
from csi2pc_model.reporting import warn
from csi2pc_model.truth.fitting import spread_out

STEPS_A_FRAME, STEPS_RANGE = 1.0, (2000, 12000)
PRESENCE_WEIGHT = 0.3
WEIGHT_DECAY = 0.1
WARM_UP = 0.05
VALIDATION_FRAMES = 600
FEWEST_VALIDATION_FRAMES = 10  # with someone in view
MISCOUNT_PENALTY_M = 1.0  # what a missed or invented person adds to the validation error


def match(places: Tensor, present: Tensor, centres: Tensor) -> tuple[Tensor, Tensor]:
    """The loss of (..., person, 3) places under the best assignment, and each place's true person under it."""
    people = places.shape[-2]
    logits, present = torch.broadcast_tensors(places[..., :, None, 0], present[..., None, :])  # (..., place, true)
    distances = torch.linalg.vector_norm(places[..., :, None, 1:] - centres[..., None, :, :], dim=-1)
    costs = present * distances + PRESENCE_WEIGHT * F.binary_cross_entropy_with_logits(
        logits, present, reduction="none"
    )
    orders = torch.tensor(list(permutations(range(people))), device=places.device)
    loss, best = costs[..., torch.arange(people), orders].sum(-1).min(-1)
    return loss, orders[best]


class FastObjective(nn.Module):
    def __init__(self, network: FastNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, tokens: Tensor, present: Tensor, centres: Tensor, truth: Tensor) -> Tensor:
        places, bodies, trails = self.network.people(tokens)
        # Every token learns where the people were at its moment, which is many lessons from one window.
        recency = torch.linspace(0, 1, tokens.shape[1], device=tokens.device) ** 2 + 0.2
        trail_loss = (match(trails, present, centres)[0] * recency).sum(1) / recency.sum()
        place_loss, order = match(places, present[:, -1], centres[:, -1])
        # Shape is learnt about the true centre, so that an error of place does not blur it.
        sample, place = present[:, -1].gather(1, order).nonzero(as_tuple=True)
        shape_loss = 0 * bodies.sum()
        if len(sample):
            there, back = nearest(bodies[sample, place], truth[sample, order[sample, place]])
            shape_loss = (there.mean(1) + back.mean(1)).sum() / len(tokens)
        return trail_loss.mean() + 0.3 * place_loss.mean() + shape_loss


def new_network(settings: FastSettings, sites: Sequence[Site], dataset: EchoDataset) -> FastNetwork:
    """Untrained, but for the rooms, and a usual body in the middle of where people go."""
    network = FastNetwork(settings, len(sites))
    rng = np.random.default_rng(0)
    for index, site in enumerate(sites):
        network.rooms[index] = torch.from_numpy(np.resize(spread_out(site.room, settings.points), (settings.points, 3)))
        frames = np.flatnonzero((dataset.site == index) & (dataset.count > 0))
        if len(frames):
            points = dataset.bodies[0, rng.choice(frames, settings.body_points), 0].astype(np.float32)
            network.centres[index] = torch.tensor([*dataset.centres[frames, 0].mean(0), points[:, 2].mean()])
            network.mean_body.data = torch.from_numpy(points) - F.pad(network.centres[index, 2:], (2, 0))
    return network


def carry_over(old: dict[str, Tensor], network: FastNetwork, same_sites: Sequence[int | None]) -> None:
    """Take an earlier model's weights: all that sites share, and their own for those that it knew."""
    own = ("site_weights", "site_biases", "centres")
    weights = network.state_dict()
    for name, tensor in old.items():
        if name not in (*own, "rooms"):
            weights[name].copy_(tensor)
    for index, same in enumerate(same_sites):
        for name in own if same is not None else ():
            weights[name][index] = old[name][same]


def _completed(settings: FastSettings, dataset: EchoDataset) -> FastSettings:
    """With what was left to the data filled in. A count of people seen only now and then is a fault of the scans."""
    seen = [count for count in range(2, MOST_PEOPLE + 1) if np.mean(dataset.count >= count) >= 0.01]
    people = settings.people or max(seen, default=1)
    steps = settings.steps or int(np.clip(STEPS_A_FRAME * len(dataset), *STEPS_RANGE))
    body_points = min(settings.body_points, settings.points // (people + 1))
    return settings.model_copy(update={"people": people, "steps": steps, "body_points": body_points})


class FastTask:
    """Give `earlier`, the network of another model, to go on from its weights."""

    def __init__(self, settings: FastSettings, data: TrainingData, earlier: nn.Module | None) -> None:
        train, validation = data.calibration, data.validation
        sites = train.sites
        dataset = EchoDataset(train.recordings, sites, settings)
        self.settings = settings = _completed(settings, dataset)
        self.network = new_network(settings, sites, dataset)
        if earlier:
            carry_over(earlier.state_dict(), self.network, train.same_as)
        self.objective, self.steps = FastObjective(self.network), settings.steps
        self._sampler = Sampler(dataset, sites, settings)

        placed = [(pairs, nearest_site(sites, pairs.window_at(-1, 3))) for pairs in validation]
        held_out = EchoDataset(placed, sites, settings)
        frames = np.unique(np.linspace(0, len(held_out) - 1, VALIDATION_FRAMES).astype(np.int64))
        self._validation = self._tensors(play(held_out, frames, settings))
        # On frames of an empty room, the best weights would be those that have learnt to draw nobody.
        self._validates = np.count_nonzero(held_out.count[frames]) >= FEWEST_VALIDATION_FRAMES
        if not dataset.count.any():
            warn(
                "Nobody moves in the training scans, so the model can draw only the room; check the LiDAR and the crop"
            )
        elif not self._validates:
            warn("Hardly anyone is in the held-out scans, so there is no validation and the last weights are kept")

    def _tensors(self, samples: Samples) -> tuple[Tensor, ...]:
        tokens = fast_input(samples.echo, samples.site, self.settings)
        return tuple(
            map(torch.from_numpy, (tokens, samples.present.astype(np.float32), samples.centres, samples.bodies))
        )

    def optimiser(self) -> torch.optim.Optimizer:
        decayed = {name: p for name, p in self.network.named_parameters() if "weight" in name and p.ndim > 1}
        others = [p for name, p in self.network.named_parameters() if name not in decayed]
        groups: list[dict] = [{"params": list(decayed.values()), "weight_decay": WEIGHT_DECAY}, {"params": others}]
        return torch.optim.AdamW(groups, weight_decay=0, fused=True)

    def learning_rate(self, progress: float) -> float:
        return self.settings.learning_rate * min(0.02 + progress / WARM_UP, math.cos(progress * math.pi / 2) ** 2)

    def batch(self, step: int, rng: np.random.Generator) -> tuple[Tensor, ...]:
        return self._tensors(self._sampler.draw(self.settings.batch_size, rng))

    def validate(self) -> float | None:
        """The error of position in metres, for each person who is there or is said to be."""
        if not self._validates:
            return None
        tokens, present, centres, _ = (tensor.to(self.network.rooms.device) for tensor in self._validation)
        places = self.network.people(tokens).places
        order = match(places, present[:, -1], centres[:, -1])[1]
        there, said = present[:, -1].gather(1, order) > 0, places[..., 0] > 0
        errors = (places[..., 1:] - centres[:, -1].gather(1, order[..., None].expand(-1, -1, 2))).norm(dim=2)
        return float(
            torch.where(there & said, errors, MISCOUNT_PENALTY_M * (there | said)).sum() / (there | said).sum().clamp(1)
        )
