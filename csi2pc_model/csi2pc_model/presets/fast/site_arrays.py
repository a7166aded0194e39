"""What `fast` learns of each site beside the network's weights, and keeps in `Site.learned`."""

from collections.abc import Sequence

import numpy as np

from csi2pc_model.csi.alignment import mismatch, unit
from csi2pc_model.csi.packet import Stream
from csi2pc_model.dataset.calibration import Calibration
from csi2pc_model.dataset.sites import Site
from csi2pc_model.presets.fast.dataset import Stretch
from csi2pc_model.presets.fast.directions import find_directions
from csi2pc_model.presets.fast.features import MOTION_TOKENS, motion
from csi2pc_model.presets.fast.settings import WALKING_M_S, FastSettings
from csi2pc_model.runtime.runner import Array
from csi2pc_model.truth.fitting import spread_out

FEWEST_WALKING = 10  # pieces of MOTION_TOKENS; with fewer, whatever people did has to stand for walking
MOST_ENTRANCES = 32
CHANGED_SHARE, MISMATCH_MARGIN, LEAST_MISMATCH = 0.1, 2.0, 0.001
USUAL_SHARE = 0.75  # of the stretches, whose mismatch a limit must allow for
WEAK_WALKING = 0.25  # the quantile that stands for a walker far from the radios


def learn_directions(calibration: Calibration, settings: FastSettings, *, adapting: bool) -> None:
    """A site that the adapted model knew keeps its directions, since the first layer was trained on them."""
    for number, (site, same) in enumerate(zip(calibration.sites, calibration.same_as, strict=True)):
        if adapting and same is not None:
            site.learned = dict(calibration.earlier[same].learned)
        else:
            recordings = [pairs for pairs, at in calibration.recordings if at == number]
            site.learned = find_directions(site, recordings, settings)


def _walking_motion(stretches: Sequence[Stretch], settings: FastSettings) -> Array:
    """How much a faint walker moves the echo, over all receivers."""
    levels, speeds = [], []
    for stretch in stretches:
        count = len(stretch.known) // MOTION_TOKENS
        pieces = stretch.echo[..., : count * MOTION_TOKENS * settings.token_slots]
        pieces = pieces.reshape(*pieces.shape[:2], count, MOTION_TOKENS * settings.token_slots)
        people = stretch.people[MOTION_TOKENS // 2 :: MOTION_TOKENS][:count]
        occupied = people["present"].any(1)
        levels += list(motion(np.moveaxis(pieces, 2, 0))[occupied])
        speeds += list(np.linalg.norm(people["velocity"], axis=2).max(1)[occupied])
    walking = np.array(levels)[np.array(speeds) > WALKING_M_S]
    chosen = walking if len(walking) >= FEWEST_WALKING else levels
    return np.array([np.quantile(chosen, WEAK_WALKING) if len(chosen) else np.inf], np.float32)


def mismatch_limits(site: Site, stretches: Sequence[Stretch], streams: Sequence[Stream]) -> Array:
    """For each receiver, the mismatch from which its channel counts as changed.

    Only reflections tell one room from another, so it is a share of them, unless training usually showed more.
    A take in which someone stays on the direct path differs as much as another room does, so a few must not set it.
    """
    limits = []
    for receiver, (channel, stream) in enumerate(zip(site.channels, streams, strict=True)):
        one_path = unit(np.ones_like(channel.reference))
        reflections = mismatch(channel.reference, one_path, stream.tones)
        lasting = [float(np.quantile(stretch.mismatch[:, receiver], 0.25)) for stretch in stretches]
        seen = np.quantile(lasting or [0.0], USUAL_SHARE, method="lower")
        limits.append(max(CHANGED_SHARE * reflections, MISMATCH_MARGIN * seen, LEAST_MISMATCH))
    return np.array(limits, np.float32)


def _entrances(stretches: Sequence[Stretch]) -> Array:
    """(place, xy): where people came in and went out."""
    places = [np.empty((0, 3), np.float32)]
    for stretch in stretches:
        people = stretch.people[stretch.known]
        before, after = people["present"][:-1], people["present"][1:]
        places += [people["place"][1:][after & ~before], people["place"][:-1][before & ~after]]
    return spread_out(np.concatenate(places)[:, :2], MOST_ENTRANCES)


def learn_from_stretches(
    sites: Sequence[Site], stretches: Sequence[Stretch], streams: Sequence[Stream], settings: FastSettings
) -> Array:
    """Gives (site, xyz): where each site's people usually are, on its floor."""
    centres = np.zeros((len(sites), 3), np.float32)
    for number, site in enumerate(sites):
        own = [stretch for stretch in stretches if stretch.site == number]
        site.learned["walking_motion"] = _walking_motion(own, settings)
        site.learned["mismatch_limits"] = mismatch_limits(site, own, streams)
        site.learned["entrances"] = _entrances(own)
        # The most needed points come first, since the last make way for people.
        site.learned["drawn_room"] = np.resize(
            spread_out(site.room, settings.points), (settings.points if len(site.room) else 0, 3)
        )
        places = [stretch.people["place"][stretch.people["present"]] for stretch in own]
        if sum(map(len, places)):
            centres[number] = *np.concatenate(places).mean(0)[:2], site.floor
    return centres
