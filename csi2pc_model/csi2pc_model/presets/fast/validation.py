"""Runs the network through held-out recordings as it trains, and sizes its error ellipses by what it finds."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from csi2pc_model.dataset.sites import Site
from csi2pc_model.presets.common.prediction import CHI_SQUARE_95
from csi2pc_model.presets.fast.dataset import Stretch
from csi2pc_model.presets.fast.features import token_features
from csi2pc_model.presets.fast.fingerprints import Covariances, Fingerprints
from csi2pc_model.presets.fast.history import EchoHistory, with_history
from csi2pc_model.presets.fast.loss import FastObjective, squared_deviations
from csi2pc_model.presets.fast.settings import WALKING_M_S, FastSettings
from csi2pc_model.reporting import warn

MOST_TOKENS = 2400
PIECE_TOKENS = 600  # a longer stretch is run in pieces, since attention's memory grows with the square
FEWEST_TOKENS = 10  # with someone there
MISCOUNT_PENALTY_M = 1.0  # what a missed or invented person adds to the error
LEAST_RESIDUAL_M = 0.15  # as in free walking; a route that is learnt by heart gives less, and would magnify any change
LEAST_FIT = 3.0  # fingerprints that fit worse than this cannot show that a changed room is still known


class Validation:
    def __init__(self, stretches: Sequence[Stretch], sites: Sequence[Site], settings: FastSettings) -> None:
        pieces = [(stretch, start) for stretch in stretches for start in range(0, len(stretch.known), PIECE_TOKENS)]
        tokens = sum(len(stretch.known) for stretch in stretches)
        self._pieces = []
        for stretch, start in pieces[:: tokens // (MOST_TOKENS + 1) + 1]:
            part, slots = slice(start, start + PIECE_TOKENS), settings.token_slots
            echo = with_history(stretch.echo[..., part.start * slots : part.stop * slots], slots)
            history, mismatch = EchoHistory.of(echo, slots), stretch.mismatch[part]
            features = torch.from_numpy(token_features(history, mismatch, settings))
            fits = torch.from_numpy(Fingerprints.of(sites[stretch.site]).fits(Covariances.of(history), mismatch))
            self._pieces.append((features, fits, torch.tensor(stretch.site), stretch.known[part], stretch.people[part]))
        # On an empty room, the best weights would be those that have learnt to draw nobody.
        if sum(people["present"].any(1).sum() for *_, people in self._pieces) < FEWEST_TOKENS:
            self._pieces = []
            warn("Hardly anyone is in the held-out data, so there is no validation and the error ellipses are a guess")

    def error_m(self, objective: FastObjective) -> float | None:
        """The error of position for each person who is there or is said to be. Sets the network's scales."""
        error_scale = objective.network.error_scale
        errors, offsets, scatters, residuals, fits_there = [], [], [], [], []
        for *inputs, known, truth in self._pieces:
            features, fits, site = (part[None].to(error_scale.device) for part in inputs)
            _, people = objective.from_the_start(features, fits, site)
            presence, places, scatter = (
                part[0].cpu().numpy() for part in (people.presence, people.place, people.scatter)
            )
            walking = (people.velocity.norm(dim=3) > WALKING_M_S) & (people.presence[..., 0] > 0)
            residuals += people.residual[walking].square().sum(1).tolist()
            fits_there += objective.network.fit_at(people.place, fits, site)[walking].tolist()
            for token in np.flatnonzero(known):
                said = np.flatnonzero(presence[token, :, 0] > 0)
                true = truth["place"][token, truth["present"][token], :2]
                distances = cdist(places[token, said, :2], true)
                rows, columns = linear_sum_assignment(distances)
                errors += [*distances[rows, columns], *[MISCOUNT_PENALTY_M] * abs(len(said) - len(true))]
                offsets += list(places[token, said[rows], :2] - true[columns])
                scatters += list(scatter[token, said[rows]])
        if len(residuals) >= FEWEST_TOKENS:
            objective.network.usual_residual.fill_(max(float(np.sqrt(np.mean(residuals))), LEAST_RESIDUAL_M))
            objective.network.usual_fit.fill_(max(float(np.mean(fits_there)), LEAST_FIT))
        if offsets:
            deviations = squared_deviations(torch.from_numpy(np.stack(offsets)), torch.from_numpy(np.stack(scatters)))
            error_scale.fill_(float(deviations.quantile(0.95) / CHI_SQUARE_95) ** 0.5)
        return float(np.mean(errors)) if errors else None
