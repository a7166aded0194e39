"""The network of those models. It stands apart so that running a tuned one does not import torch."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

PATCHES = 4  # point queries for each person; each draws a part of the body
PLACE = 3  # presence as a logit, x and y


class Layer(nn.Module):
    """Pre-norm attention from x to a source, then a feed-forward block."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        self.query, self.key_value = nn.Linear(width, width), nn.Linear(width, 2 * width)
        self.out = nn.Linear(width, width)
        self.feed = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )

    def forward(self, x: Tensor, bias: Tensor, source: Tensor | None = None) -> Tensor:
        normed = self.norm(x)
        key, value = self.key_value(normed if source is None else source).chunk(2, dim=2)
        query, key, value = (t.unflatten(2, (self.heads, -1)).transpose(1, 2) for t in (self.query(normed), key, value))
        x = x + self.out(F.scaled_dot_product_attention(query, key, value, bias).transpose(1, 2).flatten(2))
        return x + self.feed(x)


class LegacyNetwork(nn.Module):
    """(batch, token, feature) -> (batch, point, 4): x, y and z in metres, and `moving`."""

    rooms: Tensor
    centres: Tensor
    nearness: Tensor

    def __init__(self, settings: Any, input_shape: tuple[int, ...], sites: int) -> None:
        super().__init__()
        width, self.count, self.body_points = settings.width, settings.people, settings.body_points
        features = input_shape[1] - 1  # the last column is the site's number
        # Temporal encoding. An echo means something else at each site, so each has its own first layer.
        self.site_weights = nn.Parameter(torch.zeros(sites, features, 2 * width))
        self.site_biases = nn.Parameter(torch.zeros(sites, 1, 2 * width))
        self.temporal = nn.Linear(2 * width, width)
        # Positional encoding: a learned code for each token's age, and heads that attend over spans of their own.
        self.ages = nn.Parameter(torch.zeros(settings.tokens, width))
        moments, slopes = torch.arange(settings.tokens), torch.logspace(-0.2, -1.7, settings.heads)
        self.register_buffer("nearness", -(moments[:, None] - moments).abs() * slopes[None, :, None, None], False)
        self.encoder = nn.ModuleList(Layer(width, settings.heads) for _ in range(settings.encoder_layers))
        self.memory_norm = nn.LayerNorm(width)
        self.trail = nn.Linear(width, self.count * PLACE)
        # Decoder: one query for each person's place, and PATCHES for their points.
        self.queries = nn.Parameter(torch.zeros(self.count * (1 + PATCHES), width))
        self.decoder = Layer(width, settings.heads)
        self.query_norm = nn.LayerNorm(width)
        self.place = nn.Linear(width, PLACE)
        self.patch = nn.Linear(width, 3 * -(-self.body_points // PATCHES))
        self.mean_body = nn.Parameter(torch.zeros(self.body_points, 3))
        # Each site's fixed points, the most needed first, and where its people usually are.
        self.register_buffer("rooms", torch.zeros(sites, settings.points, 3))
        self.register_buffer("centres", torch.zeros(sites, 3))

    def forward(self, tokens: Tensor) -> Tensor:
        """The last points are the people's, body after body. An absent person's go to the room."""
        site = tokens[:, 0, -1].long()
        x = torch.baddbmm(self.site_biases[site], tokens[..., :-1], self.site_weights.index_select(0, site))
        x = self.temporal(F.gelu(x)) + self.ages
        for layer in self.encoder:
            x = layer(x, self.nearness)
        memory = self.memory_norm(x)
        asked = self.decoder(self.queries + memory[:, -1:], self.nearness[:, :, -1:], memory)
        asked = self.query_norm(asked).unflatten(1, (self.count, 1 + PATCHES))

        centre = self.centres[site][:, None]
        trails = self.trail(memory).float().unflatten(2, (self.count, PLACE)) + F.pad(centre[..., :2], (1, 0))[:, None]
        places = trails[:, -1] + 0.3 * self.place(asked[:, :, 0]).float()
        offsets = self.patch(asked[:, :, 1:]).float().flatten(2).unflatten(2, (-1, 3))[:, :, : self.body_points]
        bodies = self.mean_body + 0.1 * offsets + F.pad(centre[..., 2:], (2, 0))[:, None]

        presence = places[:, :, None, :1].sigmoid().expand(-1, -1, self.body_points, -1)
        drawn = torch.cat([bodies + F.pad(places[:, :, None, 1:], (0, 1)), presence], 3).flatten(1, 2)
        room = F.pad(self.rooms[site], (0, 1))
        fixed, spare = room.split([room.shape[1] - drawn.shape[1], drawn.shape[1]], dim=1)
        return torch.cat([fixed, torch.where(drawn[..., 3:] > 0.5, drawn, spare)], 1)
