"""Simulated takes, and models that look at the truth and then change it."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from csi2pc_model.dataset.pairs import load_pairs
from csi2pc_model.evaluation.evaluate import evaluate
from csi2pc_model.evaluation.frames import track_at
from csi2pc_model.evaluation.summary import summarise
from csi2pc_model.model.card import read_card
from csi2pc_model.model.stream import Estimate
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.simulate import simulate
from csi2pc_model.training.examples import save_examples
from csi2pc_model.training.sketches import sketch_of
from csi2pc_model.truth.posture import floor_of
from csi2pc_model.truth.scan import Positions
from csi2pc_model.truth.voxels import near


def take(seconds=3, subject=5, **scenario):
    return simulate(Scenario(subject=subject, seconds=seconds, **scenario))


def taught_by_positions(recording, place_at):
    """The same CSI, with one person at `place_at(seconds)`, or nobody where that is None."""
    stamps = [scan.stamp_ns for scan in recording.scans()]
    places = [place_at((stamp - stamps[0]) / 1e9) for stamp in stamps]
    positions = [
        Positions(stamp, np.float32([(*place, np.nan)] if place else []).reshape(-1, 3))
        for stamp, place in zip(stamps, places, strict=True)
    ]
    return replace(recording, read_observations=lambda: positions, teacher="positions")


def with_baselines_from(recording, model, folder):
    """The folder, with that model's card and the examples of this recording."""
    shutil.copy(model / "model.json", folder)
    save_examples([load_pairs([recording])], folder, 0.5)
    return folder


def peeking_model(folder, change=lambda estimate, frame: estimate):
    """It gives the truth itself, after `change`. Its baselines are those of the model in `folder`."""

    def estimates(pairs, ends_ns):
        floor = floor_of(pairs.room)
        for end_ns in ends_ns:
            frame = int(pairs.ends.searchsorted(end_ns))
            scan, tracks = pairs.scan(frame), []
            for person in pairs.people(frame):
                sketch = sketch_of(person, floor)
                tracks.append(track_at(sketch.place, sketch.posture)._replace(id=person.id))
            places = np.float32([track.place for track in tracks]).reshape(-1, 3)
            moving = near(scan, places, 0.9).astype(np.float32)
            yield change(Estimate(scan, moving, tracks, 0.0, end_ns, pairs.frame_id), frame)

    taught = {"untaught": False, "refuse_moved_radios": lambda recordings: None}
    return SimpleNamespace(folder=folder, card=read_card(folder), estimates=estimates, **taught)


def with_tracks(estimate, **fields):
    return estimate._replace(tracks=[track._replace(**fields) for track in estimate.tracks])


def shifted(estimate, metres):
    """With its tracks moved along x."""
    shift = np.float32([metres, 0, 0])
    return estimate._replace(tracks=[track._replace(place=track.place + shift) for track in estimate.tracks])


def scored(model, *recordings, every=1):
    return summarise(model, evaluate(model, recordings, every))


def means(summary, key):
    return SimpleNamespace(**{name: each["mean"] for name, each in summary["overall"]["figures"][key].items()})
