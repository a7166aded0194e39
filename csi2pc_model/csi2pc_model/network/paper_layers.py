"""The post-norm transformer layers of torch.nn, arranged so that no work is done twice."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from csi2pc_model.network.paper_settings import PaperSettings


class Attention(nn.Module):
    """Attention with its residual and norm."""

    def __init__(self, settings: PaperSettings) -> None:
        super().__init__()
        width = settings.width
        self.heads, self.dropout = settings.heads, settings.dropout
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))
        self.norm = nn.LayerNorm(width)
        for linear in (self.query, self.key, self.value):
            nn.init.xavier_uniform_(linear.weight, gain=0.5**0.5)  # as torch.nn's one matrix of all three
        for linear in (self.query, self.key, self.value, self.out):
            nn.init.zeros_(linear.bias)

    def _by_head(self, x: Tensor) -> Tensor:
        return x.unflatten(2, (self.heads, -1)).transpose(1, 2)  # (batch, head, token, width / heads)

    def forward(self, x: Tensor, source: Tensor) -> Tensor:
        query, key, value = map(self._by_head, (self.query(x), self.key(source), self.value(source)))
        query = query.expand(key.shape[0], -1, -1, -1)
        mixed = F.scaled_dot_product_attention(query, key, value, dropout_p=self.dropout * self.training)
        return self.norm(x + F.dropout(self.out(mixed.transpose(1, 2).flatten(2)), self.dropout, self.training))


class FeedForward(nn.Module):
    """Two linear layers with their residual and norm."""

    def __init__(self, settings: PaperSettings) -> None:
        super().__init__()
        self.dropout = settings.dropout
        self.up = nn.Linear(settings.width, settings.feed_forward)
        self.down = nn.Linear(settings.feed_forward, settings.width)
        self.norm = nn.LayerNorm(settings.width)

    def forward(self, x: Tensor) -> Tensor:
        hidden = F.dropout(torch.relu(self.up(x)), self.dropout, self.training)
        return self.norm(x + F.dropout(self.down(hidden), self.dropout, self.training))


class EncoderLayer(nn.Module):
    def __init__(self, settings: PaperSettings) -> None:
        super().__init__()
        self.own = Attention(settings)
        self.feed = FeedForward(settings)

    def forward(self, x: Tensor) -> Tensor:
        return self.feed(self.own(x, x))


class DecoderLayer(nn.Module):
    def __init__(self, settings: PaperSettings) -> None:
        super().__init__()
        self.own: Attention | None = Attention(settings)
        self.cross = Attention(settings)
        self.feed = FeedForward(settings)

    def forward(self, x: Tensor, memory: Tensor) -> Tensor:
        return self.feed(self.cross(self.own(x, x) if self.own else x, memory))
