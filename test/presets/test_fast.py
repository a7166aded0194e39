"""The parts of the default preset that hold whatever its weights are."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from csi2pc_model.csi.packet import Stream
from csi2pc_model.csi.streams import Trace
from csi2pc_model.presets.fast.arrivals import Arrivals
from csi2pc_model.presets.fast.echo import Tokeniser
from csi2pc_model.presets.fast.features import BINS, feature_count, motion, token_features
from csi2pc_model.presets.fast.history import HISTORY, EchoHistory
from csi2pc_model.presets.fast.network import FastNetwork
from csi2pc_model.presets.fast.people import APART_M, Person, parted
from csi2pc_model.presets.fast.settings import DESCRIPTION_SIZE, FastSettings
from csi2pc_model.presets.fast.tracker import Detections, Tracker
from csi2pc_model.truth.posture import POSTURES

SETTINGS = FastSettings(people=2, directions=2, width=16, body_points=12)
MS = 1_000_000
NOBODY = Person(*[0.0] * len(Person._fields))


def features_of(echo):
    tokens = echo.shape[-1] // 10 - HISTORY + 1
    return token_features(EchoHistory.of(echo.astype(np.complex64), 10), np.zeros((tokens, 1), np.float32), SETTINGS)


@pytest.mark.parametrize("shift_hz", [-25, 12.5])
def test_the_spectrum_peaks_at_the_signed_doppler_shift_whatever_the_room_adds(shift_hz):
    echo = np.outer([5, 3j], np.exp(2j * np.pi * shift_hz * np.arange(200) / 100))[None]
    [[features]] = features_of(echo)
    assert np.fft.fftfreq(BINS, 0.01)[features[:BINS].argmax()] == shift_hz
    np.testing.assert_allclose(features_of(echo * np.exp(1j) + 40)[0, 0], features, atol=1e-3)


def test_noise_is_no_motion_however_strong():
    noise = np.random.default_rng(0).normal(0, 10, (1, 8, 5000, 2)) @ (1, 1j)
    walker = 2 * np.exp(2j * np.pi * 0.2 * np.arange(5000))
    assert motion(noise) < motion(noise + 3 * walker) / 10


@given(st.lists(st.integers(1, 299), max_size=6, unique=True))
def test_tokens_do_not_depend_on_how_packets_are_handed_over(cuts):
    stamps = np.arange(300) * 10 * MS + np.random.default_rng(0).integers(MS, size=300)
    trace = Trace(Stream("csi", "", 1, 1, (1,)), stamps, np.ones((300, 1, 1), np.complex64))
    tokeniser, tokens = Tokeniser(SETTINGS), []
    for start, stop in zip([0, *sorted(cuts)], [*sorted(cuts), 300], strict=True):
        tokens += tokeniser.tokens([trace.part(slice(start, stop))], stamps[stop - 1])
    assert [token.stamp_ns for token in tokens] == list(stamps[0] + (70 + 100 * np.arange(30)) * MS)
    assert [len(token.traces[0].stamps) for token in tokens] == [8] + [10] * 29


def test_token_by_token_the_network_gives_what_it_does_in_training():
    """So it is causal, too."""
    torch.manual_seed(0)
    network = FastNetwork(SETTINGS, feature_count(SETTINGS), sites=2).eval().requires_grad_(False)
    network.places.normal_()
    fits = torch.randn(1, 40, SETTINGS.views, SETTINGS.places)
    features, site = torch.randn(1, 40, 1, feature_count(SETTINGS)), torch.tensor([1])
    state = [torch.zeros(1, *shape) for shape in SETTINGS.state_shapes]
    whole, _ = network.follow(network.detect(features, fits, site, *state[:2])[0], site, state[2])
    for token in range(40):
        _, people, *state = network(features[:, token], fits[:, token], site, *state)
        torch.testing.assert_close(people[..., 1:3], whole.place[:, token], atol=1e-4, rtol=0)


def detections(*tokens):
    """Each token is, for each of two detections, the x of someone who moves, or None."""
    description, moving = torch.zeros(1, len(tokens), 2, DESCRIPTION_SIZE), torch.full((1, len(tokens), 2, 1), -4.0)
    for token, places in enumerate(tokens):
        for number, x in enumerate(places):
            if x is not None:
                description[0, token, number, :2], moving[0, token, number] = torch.tensor([6.0, x]), 4
    gates = moving.expand(-1, -1, -1, 3)
    return Detections(description, torch.zeros(1, len(tokens), 2, 2), moving, gates, gates * 0, moving)


def test_a_track_keeps_its_person_in_any_order_and_through_ten_minutes_of_silence():
    tokens = [(1.0, None)] * 10 + [(None, 1.0)] * 5 + [(5.0, 1.0)] * 10 + [(None, 5.0)] * 10 + [(None, None)] * 6000
    [descriptions], *_ = Tracker(2, 0.1)(detections(*tokens), torch.zeros(1, 2, 2, DESCRIPTION_SIZE))
    assert (descriptions[14, :, 0] > 0).tolist() == [True, False]
    assert (descriptions[-1, :, 0] > 0).all()
    assert descriptions[-1, :, 1].tolist() == pytest.approx([1, 5], abs=0.02)
    assert torch.equal(descriptions[-1], descriptions[35])


def test_a_track_does_not_creep_through_a_long_stay():
    arrival, stay = detections(*[(1.0, None)] * 10), detections(*[(None, None)] * 600)
    stay = stay._replace(moving=stay.moving * 0 - 2.5, velocity=stay.velocity + 0.2)  # the gate is just ajar
    both = Detections(*(torch.cat(parts, 1) for parts in zip(arrival, stay, strict=True)))
    [descriptions], *_ = Tracker(2, 0.1).eval()(both, torch.zeros(1, 2, 2, DESCRIPTION_SIZE))
    assert torch.equal(descriptions[-1, :, 1:3], descriptions[9, :, 1:3])


def believed(second_x, seconds, confidence=0.99, speed=1.0, motion=1.0):
    """Which of two tracks are believed and forgotten. The first is at 3 m from the door."""
    arrivals = Arrivals(np.zeros((1, 2), np.float32), SETTINGS)
    people = [
        NOBODY._replace(confidence=0.999, x=3, vx=1),
        NOBODY._replace(confidence=confidence, x=second_x, vy=speed),
    ]
    for _ in range(round(10 * seconds)):
        forgotten = arrivals.update(people, motion)
    return [track in arrivals.believed for track in (0, 1)], [track in forgotten for track in (0, 1)]


def test_a_second_person_must_come_through_the_door_or_be_sure_for_a_while():
    assert believed(0.5, 0.1, confidence=0.6)[0] == [True, True]
    assert believed(6, 1)[0] == believed(6, 5, confidence=0.6)[0] == believed(3.5, 5)[0] == [True, False]
    assert believed(6, 2)[0] == [True, True]
    assert believed(3.5, 2, speed=0) == ([True, False], [False, True])


def test_nobody_is_believed_in_until_something_moves():
    assert believed(6, 5, motion=0.2)[0] == [False, False]


@pytest.mark.parametrize(("confidence", "x", "kept"), [(0.99, 0.5, True), (0.7, 3.0, True), (0.7, 0.5, False)])
def test_someone_who_stops_at_the_door_while_in_doubt_has_left(confidence, x, kept):
    arrivals = Arrivals(np.zeros((1, 2)), FastSettings(people=1))
    arrivals.update([NOBODY._replace(confidence=0.99, x=x, vx=1)], motion=1.0)
    forgotten = [arrivals.update([NOBODY._replace(confidence=confidence, x=x)], motion=0.0) for _ in range(20)]
    assert (0 in arrivals.believed, any(forgotten)) == (kept, not kept)


@given(st.floats(0.05, 3))
def test_people_who_seem_to_touch_are_parted_and_the_less_certain_gives_way(gap):
    sure, unsure = parted([NOBODY._replace(cov_xx=0.01), NOBODY._replace(y=gap, cov_yy=0.09)])
    assert unsure.y - sure.y == pytest.approx(max(gap, APART_M), abs=1e-4)
    assert unsure.y - gap == pytest.approx(-9 * sure.y)


def test_a_persons_columns_name_the_postures_in_their_order():
    assert [NOBODY._replace(**{name: 1.0}).posture for name in POSTURES] == list(POSTURES)
