"""What speed is measured against: the paper's network in stock torch.nn layers, eager float32, with a cdist loss."""

import torch
from torch import Tensor, nn

from csi2pc_model.presets.paper.checkpoint import our_names
from csi2pc_model.presets.paper.settings import PaperSettings


class StockNetwork(nn.Module):
    """Its parameters have the names that they have in the authors' checkpoints."""

    def __init__(self, settings: PaperSettings, chains: int, tones: int) -> None:
        super().__init__()
        width = settings.width
        shape = (width, settings.heads, settings.feed_forward, settings.dropout)
        encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(*shape, batch_first=True), settings.encoder_layers)
        decoder = nn.TransformerDecoder(nn.TransformerDecoderLayer(*shape, batch_first=True), settings.decoder_layers)
        # torch.nn starts every layer as a copy of the first, and an exporter would store equal weights only once.
        encoder.layers = nn.ModuleList(nn.TransformerEncoderLayer(*shape, batch_first=True) for _ in encoder.layers)
        decoder.layers = nn.ModuleList(nn.TransformerDecoderLayer(*shape, batch_first=True) for _ in decoder.layers)
        head = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 3))
        self.temporal_encoder = nn.ModuleDict({"conv": nn.Conv1d(2, width, 3, padding=1)})
        self.antenna_embeddings = nn.Embedding(chains, width)
        self.subcarrier_embeddings = nn.Embedding(tones, width)
        self.encoder = nn.ModuleDict({"transformer_encoder": encoder})
        self.decoder = nn.ModuleDict({"transformer_decoder": decoder})
        self.decoder.query_embeddings = nn.Parameter(torch.randn(settings.points, width))
        self.output_proj = nn.ModuleDict({"mlp": head})

    @torch.no_grad()
    def take_weights(self, ours: dict[str, Tensor]) -> None:
        """Those of a `paper` model. Its scale and offset go into the last layer, so the clouds are in metres."""
        self.load_state_dict({name: torch.cat([ours[part] for part in our_names(name)]) for name in self.state_dict()})
        self.get_parameter("output_proj.mlp.2.weight").mul_(ours["scale"])
        self.get_parameter("output_proj.mlp.2.bias").mul_(ours["scale"]).add_(ours["offset"])

    def forward(self, csi: Tensor) -> Tensor:
        tokens = self.temporal_encoder["conv"](csi.flatten(0, 2)).relu().mean(2).view(*csi.shape[:3], -1)
        tokens = tokens + self.antenna_embeddings.weight[:, None] + self.subcarrier_embeddings.weight
        memory = self.encoder["transformer_encoder"](tokens.flatten(1, 2))
        queries = self.decoder.get_parameter("query_embeddings").expand(len(csi), -1, -1)
        return self.output_proj["mlp"](self.decoder["transformer_decoder"](queries, memory))


def stock_chamfer(a: Tensor, b: Tensor) -> Tensor:
    distances = torch.cdist(a, b)
    return distances.min(2).values.mean() + distances.min(1).values.mean()
