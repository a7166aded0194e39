"""Training of the `fast` preset."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d
from torch import Tensor, nn

from csi2pc_model.presets.common.task import TrainingData
from csi2pc_model.presets.fast.augmentation import CLIP_TOKENS, Clip, Sampler
from csi2pc_model.presets.fast.dataset import Stretch, read_stretches
from csi2pc_model.presets.fast.disk import Disk
from csi2pc_model.presets.fast.echo import site_distances
from csi2pc_model.presets.fast.features import LASTING, feature_count, token_features
from csi2pc_model.presets.fast.fingerprints import SHADOW, Covariances, Fingerprints
from csi2pc_model.presets.fast.history import EchoHistory
from csi2pc_model.presets.fast.labels import LABEL
from csi2pc_model.presets.fast.loss import SHAPE_EVERY, Batch, FastObjective
from csi2pc_model.presets.fast.network import FastNetwork
from csi2pc_model.presets.fast.settings import MOST_PEOPLE, WALKING_M_S, FastSettings
from csi2pc_model.presets.fast.site_arrays import learn_directions, learn_from_stretches
from csi2pc_model.presets.fast.survey import FOLDS, Survey
from csi2pc_model.presets.fast.validation import Validation
from csi2pc_model.reporting import warn
from csi2pc_model.runtime.runner import Array

STEPS_A_TOKEN, STEPS_RANGE = 0.3, (600, 2000)  # the most that two cores take in under ten minutes
WEIGHT_DECAY = 0.1
WARM_UP, COOL_DOWN = 0.05, 0.6  # shares of the run
MOVING_M_S = 0.15
JUST_STOPPED_TOKENS = 11  # how someone came to rest shows their posture for this long; an odd number
SETTLING_TOKENS = 16  # a clip's first tokens count less, since the network has yet to find the people
DROPPED, BLUR = 0.2, 0.5  # the share of covariances, and the noise on each value
SHADOWLESS, SHADOWLESS_ON_ANOTHER_DAY = 0.1, 0.7  # shares of clips; a running model drops it when the room changes
SITE_TENSORS = ("site_weights", "site_biases", "centres", "places")


def _completed(settings: FastSettings, stretches: Sequence[Stretch]) -> FastSettings:
    """With what was left to the data filled in. A count of people seen only now and then is the teacher's fault."""
    counts = np.concatenate([stretch.people["present"][stretch.known].sum(1) for stretch in stretches])
    usual = [count for count in range(2, MOST_PEOPLE + 1) if np.mean(counts >= count) >= 0.01]
    people = settings.people or max(usual, default=1)
    steps = settings.steps or int(np.clip(STEPS_A_TOKEN * len(counts), *STEPS_RANGE))
    body_points = min(settings.body_points, settings.points // (people + 1))
    return settings.model_copy(update={"people": people, "steps": steps, "body_points": body_points})


def _carry_over(earlier: nn.Module, network: FastNetwork, same_sites: Sequence[int | None]) -> None:
    """Take an earlier model's weights: all that sites share, and their own for those that it knew."""
    weights = network.state_dict()
    for name, tensor in earlier.state_dict().items():
        if name not in SITE_TENSORS:
            weights[name].copy_(tensor)
            continue
        for site, same in enumerate(same_sites):
            if same is not None:
                weights[name][site] = tensor[same]


def _disturb(covariances: Array, rng: np.random.Generator) -> None:
    """Drop and blur them (clip, token, receiver, value), in place, or the network would learn each by heart."""
    covariances *= rng.random((*covariances.shape[:3], 1)) > DROPPED
    covariances += BLUR * rng.standard_normal(covariances.shape, np.float32)


class FastTask:
    max_gradient = 1.0
    keeps_last = True  # one false track in a short held-out take would outweigh all that the last steps gain

    def __init__(self, settings: FastSettings, data: TrainingData, earlier: nn.Module | None) -> None:
        calibration, streams = data.calibration, data.train[0].streams
        sites = calibration.sites
        learn_directions(calibration, settings, adapting=earlier is not None)
        stretches = read_stretches(calibration.recordings, sites, settings)
        self.settings = settings = _completed(settings, stretches)
        centres = learn_from_stretches(sites, stretches, streams, settings)
        if not any(stretch.people["present"].any() for stretch in stretches):
            warn("Nobody is in the training data, so the model can draw only the room; check the teacher and the crop")

        self.network = FastNetwork(settings, len(streams) * feature_count(settings), len(sites))
        self.network.centres.copy_(torch.from_numpy(centres))
        if earlier:
            _carry_over(earlier, self.network, calibration.same_as)
        self.objective, self.steps = FastObjective(self.network, settings.state_shapes), settings.steps

        stretches.sort(key=lambda stretch: stretch.site)
        folds, disk = [], Disk()
        self._fingerprints: list[list[Fingerprints]] = []  # by site, without each fold
        for number, site in enumerate(sites):
            survey = Survey([stretch for stretch in stretches if stretch.site == number], site.learned, settings)
            site.learned |= survey.fingerprints()._asdict() | {"places": survey.places}
            self.network.places[number] = torch.from_numpy(survey.places) - self.network.centres[number, :2]
            by_fold = (survey.fingerprints(without_fold=fold) for fold in range(FOLDS))
            self._fingerprints.append([Fingerprints._make(disk.keep(np.asarray(a)) for a in each) for each in by_fold])
            folds += survey.folds
        self._sampler = Sampler(stretches, folds, sites, streams, settings)
        held_out = [(pairs, int(site_distances(sites, pairs.window_at(-1, 3)).argmin())) for pairs in data.validation]
        self._validation = Validation(read_stretches(held_out, sites, settings), sites, settings)

    def optimiser(self) -> torch.optim.Optimizer:
        decayed = {name: p for name, p in self.network.named_parameters() if "weight" in name and p.ndim > 1}
        others = [p for name, p in self.network.named_parameters() if name not in decayed]
        groups: list[dict] = [{"params": list(decayed.values()), "weight_decay": WEIGHT_DECAY}, {"params": others}]
        return torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0, fused=True)

    def learning_rate(self, progress: float) -> float:
        return self.settings.learning_rate * min(0.02 + progress / WARM_UP, 1, (1 - progress) / COOL_DOWN)

    def batch(self, step: int, rng: np.random.Generator) -> tuple[Tensor, ...]:
        clips = [self._sampler.draw(rng) for _ in range(self.settings.batch_size)]
        features, fits = map(np.stack, zip(*(self._inputs(clip, rng) for clip in clips), strict=True))
        _disturb(features[..., LASTING:], rng)
        people, known, crowded = map(np.stack, zip(*map(self._targets, clips), strict=True))
        moved = np.linalg.norm(people["velocity"], axis=3) > MOVING_M_S
        lately_moved = maximum_filter1d(moved, JUST_STOPPED_TOKENS, axis=1, origin=JUST_STOPPED_TOKENS // 2)
        settling = np.minimum(0.2 + np.arange(CLIP_TOKENS) / SETTLING_TOKENS, 1)

        def floats(values: NDArray) -> Tensor:
            return torch.from_numpy(np.ascontiguousarray(values, np.float32))

        return Batch(
            features=floats(features),
            fits=floats(fits),
            site=torch.tensor([clip.site for clip in clips]),
            weight=floats(known * settling),
            crowded=floats(crowded),
            posture=torch.from_numpy(people["posture"].astype(np.int64)),
            body=floats(people["body"][:, SHAPE_EVERY - 1 :: SHAPE_EVERY]),
            present=floats(people["present"]),
            moving=floats(lately_moved & people["present"]),
            place=floats(people["place"][..., :2]),
            velocity=floats(people["velocity"][..., :2]),
            axis=floats(people["axis"]),
            seen=floats(people["seen"]),
        )

    def _inputs(self, clip: Clip, rng: np.random.Generator) -> tuple[Array, Array]:
        """The features and the fits. Views are left out now and then, so that the network can do without each."""
        history = EchoHistory.of(clip.echo, self.settings.token_slots)
        views, parts = Covariances.of(history), []
        for start, end in pairwise([0, *np.flatnonzero(np.diff(clip.folds)) + 1, CLIP_TOKENS]):
            fingerprints = self._fingerprints[clip.site][clip.folds[start]]
            parts.append(fingerprints.fits(views.part(start, end), clip.mismatch[start:end]))
        fits = np.concatenate(parts)
        if rng.random() < self._sampler.hardening.without_fits:
            fits[:] = 0
        if rng.random() < (SHADOWLESS_ON_ANOTHER_DAY if clip.another_day else SHADOWLESS):
            fits[:, SHADOW] = 0
        return token_features(history, clip.mismatch, self.settings), fits

    def _targets(self, clip: Clip) -> tuple[NDArray[np.void], NDArray[np.bool_], NDArray[np.integer]]:
        """The people in as many lanes as the network has, where they can be learnt, and whether they are too many."""
        most, lanes = self.settings.people, clip.people.shape[1]
        people = np.zeros((CLIP_TOKENS, most), LABEL)
        people[:, :lanes] = clip.people[:, :most]
        walkers = (np.linalg.norm(clip.people["velocity"], axis=2) > WALKING_M_S).sum(1)
        few = clip.people["present"].sum(1) <= most
        crowded = np.select([~clip.known, few, walkers > most], [-1, 0, 1], -1)
        return people, clip.known & (lanes <= most), crowded

    def validate(self) -> float | None:
        return self._validation.error_m(self.objective)
