"""The `fast` network: the paper's four stages over moments of the echo, made causal, and followed by a tracker.

The fixed room is stored, not predicted, so all of the network's weights go to the people.
"""

from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from csi2pc_model.presets.fast.body import BodyDecoder
from csi2pc_model.presets.fast.fingerprints import CHANGE, SHADOW
from csi2pc_model.presets.fast.places import QUERY_SIZE, SUMMARY_SIZE, PlaceSummary, attend, best_fits
from csi2pc_model.presets.fast.posture import PostureReader
from csi2pc_model.presets.fast.settings import DESCRIPTION, FastSettings
from csi2pc_model.presets.fast.tracker import DETECTION_SIZES, Detections, Tracker
from csi2pc_model.truth.posture import POSTURES

DROPOUT = 0.1


class People(NamedTuple):
    """Each is (batch, token, person, ...). DESCRIPTION says what they hold."""

    presence: Tensor
    place: Tensor
    scatter: Tensor
    posture: Tensor
    axis: Tensor
    code: Tensor
    velocity: Tensor
    residual: Tensor  # from the track to this token's detection


def _at(site: Tensor, of_sites: Tensor) -> Tensor:
    """(site, ...) -> (batch, ...). A lone site's is left to broadcast, which makes it a constant of the graph."""
    return of_sites if len(of_sites) == 1 else of_sites[site]


class Layer(nn.Module):
    """Pre-norm attention from x to recent tokens, then a feed-forward block."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm, self.source_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.query, self.key_value = nn.Linear(width, width), nn.Linear(width, 2 * width)
        self.out = nn.Linear(width, width)
        self.feed = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )

    def forward(self, x: Tensor, source: Tensor, bias: Tensor) -> Tensor:
        """x (batch, query, width), source (batch, token, width), bias (1, head, query, token)."""
        key, value = self.key_value(self.source_norm(source)).chunk(2, dim=2)
        query = self.query(self.norm(x))
        query, key, value = (part.unflatten(2, (self.heads, -1)).transpose(1, 2) for part in (query, key, value))
        x = x + self.out(F.scaled_dot_product_attention(query, key, value, bias).transpose(1, 2).flatten(2))
        return x + self.feed(x)


class FastNetwork(nn.Module):
    centres: Tensor
    places: Tensor
    slopes: Tensor
    is_low: Tensor
    error_scale: Tensor
    usual_residual: Tensor
    usual_fit: Tensor

    def __init__(self, settings: FastSettings, features: int, sites: int) -> None:
        super().__init__()
        width, self.count, self.window = settings.width, settings.people, settings.window_tokens
        features += settings.views * (1 + SUMMARY_SIZE)
        # Temporal encoding. An echo means something else at each site, so each has its own first layer.
        self.summary = PlaceSummary()
        self.site_weights = nn.Parameter(torch.empty(sites, features, 2 * width).normal_(std=(3 * features) ** -0.5))
        self.site_biases = nn.Parameter(torch.zeros(sites, 1, 2 * width))
        self.temporal = nn.Sequential(nn.GELU(), nn.Dropout(DROPOUT), nn.Linear(2 * width, width))
        # Positional encoding: each head's attention falls with a token's age, at a slope of its own.
        slopes = np.geomspace(1, 0.04, settings.heads, dtype=np.float32)
        self.register_buffer("slopes", torch.tensor(slopes[:, None, None]), persistent=False)
        self.encoder = nn.ModuleList(Layer(width, settings.heads) for _ in range(settings.encoder_layers))
        # Decoder: a learned query for each person attends to the tokens, and then to the places.
        self.queries = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, self.count * width))
        self.decoder = Layer(width, settings.heads)
        self.head = nn.Linear(width, sum(DETECTION_SIZES))
        self.place_query = nn.Linear(width, QUERY_SIZE + settings.views)
        self.posture = PostureReader(self.window)
        self.register_buffer("is_low", torch.tensor([float(name == "low") for name in POSTURES]), persistent=False)
        self.tracker = Tracker(self.count, settings.token_s)
        self.body = BodyDecoder(settings.body_points)
        self.register_buffer("centres", torch.zeros(sites, 3))  # where each site's people usually are, on its floor
        self.register_buffer("places", torch.zeros(sites, settings.places, 2))  # with a fingerprint, about the centre
        # Validation sets these: how much larger errors are on held-out data, and a walker's residual and fit there.
        self.register_buffer("error_scale", torch.tensor(2.0))
        self.register_buffer("usual_residual", torch.tensor(0.4))
        self.register_buffer("usual_fit", torch.tensor(5.0))

    def detect(
        self, features: Tensor, fits: Tensor, site: Tensor, past: Tensor, rhythm: Tensor
    ) -> tuple[Detections, Tensor, Tensor]:
        """features (batch, token, receiver, feature), fits (batch, token, view, place), site (batch,), and past
        (batch, layer, token, width).

        Gives the detections, whose places are about the site's centre, and the next `past` and `rhythm`.
        """
        weights, places = _at(site, self.site_weights), _at(site, self.places)
        best = best_fits(fits)
        with torch.autocast(fits.device.type, enabled=False):  # half precision would blur places by centimetres
            tokens = torch.cat([features.flatten(2), best, self.summary(fits, places)], 2)
        x = self.temporal(tokens @ weights + self.site_biases[site])  # (batch, token, width)
        bias, sources = self._bias(x.shape[1]), []
        for number, layer in enumerate(self.encoder):
            sources.append(torch.cat([past[:, number], x], 1))
            x = layer(x, sources[-1], bias)
        sources.append(torch.cat([past[:, -1], x], 1))
        queries = self.queries(x).unflatten(2, (self.count, -1)).flatten(1, 2)  # (batch, token * person, width)
        answers = self.decoder(queries, sources[-1], bias.repeat_interleave(self.count, 2))
        detections = Detections(*self.head(answers).float().unflatten(1, (-1, self.count)).split(DETECTION_SIZES, 3))

        # Where someone is tells whether they sit, as on the sofa. Only the rhythm may tell that they lie.
        logits, rhythm = self.posture(features, best[:, :, CHANGE : SHADOW + 1], rhythm)
        presence, place, scatter, posture, *shape = detections.description.split(list(DESCRIPTION.values()), 3)
        with torch.autocast(fits.device.type, enabled=False):
            place = attend(place, self.place_query(answers.float()).unflatten(1, (-1, self.count)), fits, places)
        posture = logits[:, :, None] + posture * self.is_low
        detections = detections._replace(description=torch.cat([presence, place, scatter, posture, *shape], 3))
        return detections, torch.stack([source[:, 1 - self.window :] for source in sources], 1), rhythm

    def follow(self, detections: Detections, site: Tensor, tracks: Tensor) -> tuple[People, Tensor]:
        """The people, each in their own place along the person axis, and the next `tracks`."""
        descriptions, velocity, residual, tracks = self.tracker(detections, tracks)
        presence, place, scatter, posture, axis, code = descriptions.split(list(DESCRIPTION.values()), 3)
        place = place + _at(site, self.centres)[:, None, None, :2]
        return People(presence, place, scatter, posture, axis, code, velocity, residual), tracks

    def fit_at(self, place: Tensor, fits: Tensor, site: Tensor) -> Tensor:
        """place (batch, token, person, xy) -> (batch, token, person): how well the echo's change fits there."""
        places = _at(site, self.places) + _at(site, self.centres)[:, None, :2]
        # The squared distance, less the part that is the same for every place.
        nearest = (places.square().sum(2)[:, None, None] - place @ (2 * places.transpose(1, 2))[:, None]).argmin(3)
        return fits[:, :, CHANGE].gather(2, nearest)

    def _bias(self, tokens: int) -> Tensor:
        """(1, head, token, past and new token). No token sees a later one."""
        times = torch.arange(1 - self.window, tokens, device=self.slopes.device)
        ages = times[self.window - 1 :, None] - times
        return torch.where((ages >= 0) & (ages < self.window), -ages * self.slopes, -1e4)[None]

    def forward(
        self, features: Tensor, fits: Tensor, site: Tensor, past: Tensor, rhythm: Tensor, tracks: Tensor
    ) -> tuple[Tensor, ...]:
        """One token, with features (batch, receiver, feature) and fits (batch, view, place).

        Gives points (batch, person * point, xyz and confidence), people (batch, person, column) in the columns that
        people.py names, and the next `past`, `rhythm` and `tracks`.
        """
        detections, past, rhythm = self.detect(features[:, None], fits[:, None], site, past, rhythm)
        over_time, tracks = self.follow(detections, site, tracks)
        people = People(*(part[:, 0] for part in over_time))
        confidence = people.presence.sigmoid()
        feet = torch.cat([people.place, _at(site, self.centres)[:, None, 2:].expand_as(confidence)], 2)
        bodies = self.body(people.posture.argmax(2), people.axis, people.code) + feet[:, :, None]
        points = torch.cat([bodies, confidence[:, :, None].expand(-1, -1, bodies.shape[2], -1)], 3).flatten(1, 2)

        x, y = (people.scatter[..., :2].exp() * self.error_scale).split(1, dim=2)
        y_by_x = people.scatter[..., 2:] * self.error_scale
        covariance = [x * x, x * y_by_x, x * y_by_x, y * y + y_by_x * y_by_x]
        surprise = torch.linalg.vector_norm(people.residual, dim=2, keepdim=True) / self.usual_residual
        crowded = detections.crowded[:, 0].mean(1, keepdim=True).sigmoid().expand_as(confidence)
        fit = self.fit_at(over_time.place, fits[:, None], site)[:, 0, :, None] / self.usual_fit
        columns = [
            confidence,
            people.place,
            people.velocity,
            *covariance,
            surprise,
            crowded,
            people.posture.softmax(2),
            fit,
        ]
        return points, torch.cat(columns, 2), past, rhythm, tracks
