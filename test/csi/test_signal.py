"""Alignment, resampling and tokens, on channels that the tests build."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from csi2pc_model.csi.alignment import align, mean_channel, mismatch, unit
from csi2pc_model.csi.resampling import slot_means

LAYOUTS = {
    "atheros": (3, (*range(-58, -1), *range(2, 59))),
    "esp32": (1, (*range(-26, 0), *range(1, 27))),
    "intel": (6, (*range(-28, -1, 2), -1, *range(1, 28, 2), 28)),
}
seeds = st.integers(0, 2**32 - 1)


def complex_noise(rng, *shape):
    return (rng.normal(size=shape) + 1j * rng.normal(size=shape)).astype(np.complex64)


def multipath(rng, chains, tones):
    return (complex_noise(rng, chains, 5) @ np.exp(-1j * np.outer(rng.uniform(0, 0.3, 5), tones))).astype(np.complex64)


def received(rng, channel, tones, count):
    gains = 10 ** rng.uniform(-2, 3, (count, len(channel), 1))
    phases = rng.uniform(-np.pi, np.pi, gains.shape) + rng.uniform(-1, 1, (count, 1, 1)) * np.array(tones)
    return (channel * gains * np.exp(1j * phases)).astype(np.complex64)


@pytest.mark.parametrize("layout", LAYOUTS)
@given(seeds)
def test_faults_leave_no_trace_in_an_aligned_packet(layout, seed):
    rng, (chains, tones) = np.random.default_rng(seed), LAYOUTS[layout]
    room = multipath(rng, chains, tones)
    with_person = room + 0.05 * multipath(rng, chains, tones)
    aligned = align(received(rng, with_person, tones, 8), unit(room), tones)
    assert np.abs(aligned - aligned[0]).max() < 1e-4
    assert np.linalg.norm(aligned[0] - unit(room)) > 1e-3  # the person is still in it


@given(seeds)
def test_the_mean_channel_is_found_under_faults_and_tells_rooms_apart(seed):
    rng, (chains, tones) = np.random.default_rng(seed), LAYOUTS["atheros"]
    room, other = multipath(rng, chains, tones), multipath(rng, chains, tones)
    found = mean_channel(received(rng, room, tones, 20), tones)
    assert mismatch(found, unit(room), tones) < 1e-6
    assert mismatch(found, unit(other), tones) > 0.1


def test_a_dead_chain_stays_zero():
    rng, (chains, tones) = np.random.default_rng(0), LAYOUTS["atheros"]
    packets = received(rng, multipath(rng, chains, tones), tones, 9)
    packets[:, 1] = 0
    aligned = align(packets, mean_channel(packets, tones), tones)
    assert np.isfinite(aligned).all()
    assert not aligned[:, 1].any()


@pytest.mark.parametrize("rate_hz", [70, 100, 333, 1000])
def test_slots_follow_the_signal_at_any_rate(rate_hz):
    stamps = np.rint(np.arange(3 * rate_hz + 1) * 1e9 / rate_hz).astype(np.int64)
    slots = slot_means(stamps, stamps / 1e9, int(stamps[-1]), 100, 200)
    assert np.abs(slots - np.linspace(1.01, 3, 200)).max() <= 0.0101


def test_slots_average_and_pad():
    stamps = np.array([100, 104, 110, 130]) * 10**6
    assert slot_means(stamps, np.array([1.0, 3, 5, 7]), int(stamps[-1]), 100, 6).tolist() == [1, 1, 2, 5, 5, 7]
