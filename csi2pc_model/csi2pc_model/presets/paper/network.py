"""The paper's network: temporal encoding, positional encoding, encoder, and a decoder with learned point queries."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from csi2pc_model.presets.paper.layers import DecoderLayer, EncoderLayer
from csi2pc_model.presets.paper.settings import PaperSettings


def _perceptron(*sizes: int) -> nn.Sequential:
    """Linear layers with a ReLU between each two."""
    layers = [layer for size in pairwise(sizes) for layer in (nn.Linear(*size), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


class FeatureTransform(nn.Module):
    """PointNet's: narrows each point to K features, and multiplies them by a K x K matrix made from the whole cloud."""

    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.narrow = nn.Linear(width, size)
        self.each_point = _perceptron(size, 2 * size, 16 * size)
        self.whole_cloud = _perceptron(16 * size, 8 * size, 4 * size)
        self.entries = nn.Linear(4 * size, size * size)
        nn.init.zeros_(self.entries.weight)
        self.entries.bias = nn.Parameter(torch.eye(size).flatten())

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        x = self.narrow(x)  # (batch, point, K)
        summary = self.whole_cloud(self.each_point(x).amax(1)).relu()  # (batch, 4 K)
        matrix = self.entries(summary).view(-1, x.shape[2], x.shape[2])  # (batch, K, K)
        return x @ matrix, matrix


def regulariser(matrix: Tensor) -> Tensor:
    """The paper's Eq. 3, |T T' - I|^2 / K^2, averaged over a batch of matrices."""
    return (matrix @ matrix.mT - torch.eye(matrix.shape[1], device=matrix.device)).square().mean()


class PaperNetwork(nn.Module):
    """(batch, chain, tone, 2, slot) -> (batch, point, xyz), in metres."""

    scale: Tensor
    offset: Tensor

    def __init__(self, settings: PaperSettings, chains: int, tones: int) -> None:
        super().__init__()
        width, size = settings.width, settings.transform_size
        self.temporal = nn.Conv1d(2, width, kernel_size=3, padding=1)
        self.antennas = nn.Parameter(torch.randn(chains, width))
        self.tones = nn.Parameter(torch.randn(tones, width))
        self.encoder = nn.ModuleList(EncoderLayer(settings) for _ in range(settings.encoder_layers))
        self.queries = nn.Parameter(torch.randn(settings.points, width))
        self.decoder = nn.ModuleList(DecoderLayer(settings) for _ in range(settings.decoder_layers))
        self.transform = FeatureTransform(width, size) if settings.head == "pointnet" else None
        hidden = {"linear": (width,), "two-layer": (width, width), "pointnet": (size, 4 * size, 2 * size)}
        self.head = _perceptron(*hidden[settings.head], 3)
        # The head works on standardised clouds, as the authors' does. These two turn them back into metres.
        self.register_buffer("scale", torch.ones(()))
        self.register_buffer("offset", torch.zeros(3))

    @torch.no_grad()
    def fold_constants(self) -> None:
        """For inference only: the first self-attention sees only the queries, so its result takes their place."""
        first, queries = self.decoder[0], self.queries[None]
        assert isinstance(first, DecoderLayer) and first.own and not self.training
        self.queries.copy_(first.own(queries, queries)[0])
        first.own = None

    def points_and_matrix(self, csi: Tensor) -> tuple[Tensor, Tensor | None]:
        """The clouds (batch, point, xyz), and the PointNet head's feature transforms (batch, K, K)."""
        positions = (self.antennas[:, None] + self.tones).flatten(0, 1)  # (chain * tone, width)
        tokens = self.temporal(csi.flatten(0, 2)).relu().mean(2)  # (batch * chain * tone, width)
        memory = tokens.view(-1, *positions.shape) + positions  # (batch, chain * tone, width)
        for layer in self.encoder:
            memory = layer(memory)
        # Without dropout, the queries are the same for every sample until they attend to its memory.
        x = self.queries.expand(csi.shape[0] if self.training else 1, -1, -1)  # (batch or 1, point, width)
        for layer in self.decoder:
            x = layer(x, memory)
        x, matrix = self.transform(x) if self.transform else (x, None)
        return self.head(x).float() * self.scale + self.offset, matrix

    def forward(self, csi: Tensor) -> Tensor:
        return self.points_and_matrix(csi)[0]
