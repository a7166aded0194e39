"""The post-norm transformer layers of torch.nn, arranged so that no work is done twice."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from csi2pc_model.presets.paper.settings import PaperSettings


def _kept(shape: tuple[int, ...], rate: float) -> Tensor:
    """1 where dropout keeps a value, else 0. On a CPU, 16 random bits each are ten times as fast as torch's mask."""
    count = math.prod(shape)
    generator = np.random.SFC64(int(torch.randint(2**62, ())))  # seeded by torch, so that a run repeats
    bits = generator.random_raw(math.ceil(count / 4)).view(np.uint16)  # four values from each 64-bit word
    kept = bits[:count] >= round(rate * 2**16)
    return torch.from_numpy(kept.view(np.uint8)).view(shape)


def dropout(x: Tensor, rate: float) -> Tensor:
    if x.is_cuda or not rate:
        return F.dropout(x, rate, training=rate > 0)
    return (x * _kept(x.shape, rate)).div_(1 - rate)


def attend(query: Tensor, key: Tensor, value: Tensor, rate: float) -> Tensor:
    """Attention with dropout on its weights. Each argument is (batch, head, token, width / heads)."""
    if query.is_cuda or not rate:
        return F.scaled_dot_product_attention(query, key, value, dropout_p=rate)
    # torch has no fused kernel for this on a CPU. One head at a time stays in the cache.
    heads = []
    for q, k, v in zip((query * query.shape[3] ** -0.5).unbind(1), key.unbind(1), value.unbind(1), strict=True):
        weights = (q @ k.mT).softmax(2)
        heads.append((weights * _kept(weights.shape, rate)) @ v)
    return torch.stack(heads, 1).div_(1 - rate)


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
        """x (batch, token, width) attends to source (batch, other token, width), and keeps its shape."""
        query, key, value = map(self._by_head, (self.query(x), self.key(source), self.value(source)))
        rate = self.dropout if self.training else 0.0
        mixed = attend(query.expand(key.shape[0], -1, -1, -1), key, value, rate)
        return self.norm(x + dropout(self.out(mixed.transpose(1, 2).flatten(2)), rate))


class FeedForward(nn.Module):
    """Two linear layers with their residual and norm."""

    def __init__(self, settings: PaperSettings) -> None:
        super().__init__()
        self.dropout = settings.dropout
        self.up = nn.Linear(settings.width, settings.feed_forward)
        self.down = nn.Linear(settings.feed_forward, settings.width)
        self.norm = nn.LayerNorm(settings.width)

    def forward(self, x: Tensor) -> Tensor:
        rate = self.dropout if self.training else 0.0
        return self.norm(x + dropout(self.down(dropout(self.up(x).relu(), rate)), rate))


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
