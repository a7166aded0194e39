"""Fingerprints, on made-up echoes: each place along a line has a delay and an angle of its own at each receiver."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from csi2pc_model.csi.alignment import unit
from csi2pc_model.csi.packet import Stream
from csi2pc_model.dataset.sites import Site, SiteChannel
from csi2pc_model.presets.fast.dataset import Stretch
from csi2pc_model.presets.fast.echo import ReceiverEcho
from csi2pc_model.presets.fast.features import flat
from csi2pc_model.presets.fast.fingerprints import BLIND_SIZE, CHANGE, SHADOW, Covariances, ignoring, unflat
from csi2pc_model.presets.fast.history import EchoHistory, with_history
from csi2pc_model.presets.fast.labels import LABEL
from csi2pc_model.presets.fast.realignment import Realignment
from csi2pc_model.presets.fast.settings import FastSettings
from csi2pc_model.presets.fast.survey import Survey

SETTINGS = FastSettings(people=2, directions=6, places=60)
LEARNED = {"noise": np.ones((2, 6), np.float32)}


def complex_noise(rng, *shape):
    return (rng.normal(0, 0.5**0.5, (*shape, 2)) @ (1, 1j)).astype(np.complex64)


def echo_from(xs, rng):
    """(receiver, direction, slot), for a walker at one x in each token."""
    phases = np.array([[[0.5]], [[-0.7]]]) * np.arange(6)[:, None] * np.repeat(xs, 10)
    return (10 * np.exp(1j * phases) * complex_noise(rng, 2, 1, 10 * len(xs))).astype(np.complex64)


def walk(start, end, tokens=600):
    rng, xs = np.random.default_rng(0), np.linspace(start, end, tokens)
    people = np.zeros((tokens, 1), LABEL)
    people["present"], people["place"][:, 0, 0], people["velocity"][..., 0] = True, xs, 0.4
    echo = echo_from(xs, rng) + complex_noise(rng, 2, 6, 10 * tokens)
    return Stretch(0, echo, np.zeros((tokens, 2), np.float32), np.ones(tokens, bool), people)


def best_xs(survey, fingerprints, *xs):
    """For each view, the best place for people who move about at these."""
    rng = np.random.default_rng(1)
    echo = sum(echo_from(np.full(20, x), rng) for x in xs) + complex_noise(rng, 2, 6, 200)
    covariances = Covariances.of(EchoHistory.of(with_history(echo, 10), 10))
    fits = fingerprints.fits(covariances, np.zeros((20, 2), np.float32))
    return survey.places[fits[-1].argmax(1), 0]


@pytest.fixture(scope="module")
def survey():
    return Survey([walk(0, 5)], LEARNED, SETTINGS)


@pytest.fixture(scope="module")
def fingerprints(survey):
    return survey.fingerprints()


@given(st.floats(0.3, 4.7))
def test_an_echo_fits_its_own_place_best(survey, fingerprints, x):
    assert best_xs(survey, fingerprints, x)[[CHANGE, SHADOW]] == pytest.approx([x, x], abs=0.15)


@given(st.floats(0.3, 1.8), st.floats(3.2, 4.7))
def test_two_people_are_each_found_in_a_view_of_their_own(survey, fingerprints, left, right):
    assert best_xs(survey, fingerprints, left, right)[-2:] == pytest.approx([left, right], abs=0.25)


def test_a_fold_that_is_left_out_teaches_nothing():
    stretch = walk(0, 5)
    altered = stretch._replace(echo=stretch.echo.copy())
    altered.echo[..., 1600:2000] *= np.exp(1j * np.arange(6))[:, None]  # well inside the third fold
    surveys = [Survey([each], LEARNED, SETTINGS) for each in (stretch, altered)]
    np.testing.assert_array_equal(*(each.fingerprints(without_fold=2).change for each in surveys))
    assert not np.allclose(*(each.fingerprints(without_fold=3).change for each in surveys))


def test_adapting_keeps_the_places_that_the_new_data_lacks(survey, fingerprints):
    learned = LEARNED | fingerprints._asdict() | {"places": survey.places}
    adapted = Survey([walk(0, 1, tokens=100)], learned, SETTINGS)
    assert best_xs(adapted, adapted.fingerprints(), 4.0)[CHANGE] == pytest.approx(4.0, abs=0.15)


def test_ignoring_directions_is_the_same_as_adding_them_to_the_covariances(fingerprints):
    blind = complex_noise(np.random.default_rng(2), 2, 6) / 10
    covariance = np.linalg.inv(unflat(fingerprints.change[0].T)) + BLIND_SIZE**2 * blind.T @ blind.conj()
    wanted = np.linalg.inv(covariance) * np.linalg.det(covariance).real[:, None, None] ** (1 / 6)
    np.testing.assert_allclose(ignoring(fingerprints.change[0], blind).T, flat(wanted), atol=1e-3 * abs(wanted).max())


@pytest.mark.parametrize("seed", range(8))
def test_realignment_undoes_any_antenna_phases_and_a_delay(seed):
    rng, tones = np.random.default_rng(seed), np.arange(-8, 8)
    stream = Stream("csi", "", 3, 1, tuple(tones.tolist()))

    def paths(place):
        """(path, chain * tone)"""
        angles, delays = np.random.default_rng(place).uniform((-2, 0), (2, 0.4), (2, 2)).T[..., None, None]
        return np.exp(1j * (angles * np.arange(3)[:, None] - delays * tones)).reshape(2, -1)

    projection = np.linalg.svd(np.concatenate([paths(place) for place in range(20)]))[2][:10].conj().T
    echoes = np.stack([paths(place) @ projection for place in range(20)])
    inverses = flat(np.linalg.inv(echoes.mT @ echoes.conj() + 0.1 * np.eye(10))).T.astype(np.float32)
    fault = np.exp(1j * (rng.uniform(-3, 3, (3, 1)) + 0.1 * tones)).ravel()

    room = unit(complex_noise(rng, 3, 16))
    learned = {"0.projection": projection.astype(np.complex64), "shared_gain": [True]}
    receiver = ReceiverEcho(Site([SiteChannel(room, *[None] * 4)], None, learned=learned), 0, stream, SETTINGS)
    receiver.channel.follow(unit(complex_noise(rng, 3, 16))[None])  # the room has changed altogether
    realignment, turns = Realignment(receiver, stream, inverses), []
    receiver.turn_by = turns.append
    for place in range(20):
        receiver.departures = (complex_noise(rng, 10, 2) @ paths(place) * fault).astype(np.complex64)
        realignment.add(place)
        realignment.search()
    assert realignment.settled and abs(np.mean(turns[-1] * fault)) > 0.98
