"""Writes a model folder, whole or not at all."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from torch import nn

from csi2pc_model.files import staged
from csi2pc_model.network.card import Card
from csi2pc_model.network.features import extract
from csi2pc_model.network.folder import write_folder
from csi2pc_model.network.sites import Site
from csi2pc_model.recordings.pairs import Pairs
from csi2pc_model.training.examples import save_examples, spread_frames

PROBE_WINDOWS = 12


def save_model(
    out: Path, card: Card, network: nn.Module, sites: Sequence[Site], train: list[Pairs], earlier: Path | None = None
) -> None:
    settings = card.network
    windows = [pairs.window(int(pairs.ends[i]), settings.window_s) for pairs, i in spread_frames(train, PROBE_WINDOWS)]
    probe = np.stack([extract(window, sites, settings).values for window in windows])
    with staged(out) as draft:
        write_folder(draft, card, network, sites, probe)
        save_examples(train, draft, settings.window_s, settings.points, earlier)
