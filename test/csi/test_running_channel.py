import numpy as np
import pytest

from csi2pc_model.csi.alignment import unit
from csi2pc_model.csi.running_channel import RunningChannel

TONES = np.r_[-28:0, 1:29]


def paths(rng, *sizes):
    """A channel (chain, tone) of that many paths."""
    phases = rng.uniform(0, 7, (len(sizes), 3, 1)) + rng.uniform(-0.1, 0.1, (len(sizes), 1, 1)) * TONES
    return np.tensordot(sizes, np.exp(1j * phases), 1)


def wrong_sign_share(shared_gain, changed):
    """Of the Doppler power of one echo, heard with a receiver's faults, the share that comes out mirrored."""
    rng = np.random.default_rng(0)
    room, echo, other = paths(rng, 1, 0.4, 0.3), paths(rng, 0.05), paths(rng, 0.4)
    reference = unit(room.astype(np.complex64))
    if changed:
        room = (room + other) * np.exp(1j * np.array([[0], [2], [-1]]))  # moved furniture, and a restart
    packets = room + echo * np.exp(2j * np.pi * 0.2 * np.arange(400))[:, None, None]
    faults = rng.uniform(0.3, 3, (400, 1, 1)) * np.exp(
        1j * (rng.uniform(0, 7, (400, 1, 1)) + rng.normal(0, 0.05, (400, 1, 1)) * TONES)
    )
    channel = RunningChannel(reference, tuple(TONES.tolist()), shared_gain, blocks=50)
    heard = np.concatenate([channel.follow(block) for block in np.split((packets * faults).astype(np.complex64), 40)])
    assert (channel.mismatch > 0.02) == changed
    power = np.square(np.abs(np.fft.fft(heard[100:], axis=0))).sum((1, 2))
    assert power[[60, -60]].sum() > 0.95 * power[1:].sum()  # the faults are gone
    return power[-60] / power[[60, -60]].sum()


@pytest.mark.parametrize("changed", [False, True])
def test_an_echo_outlasts_the_faults_and_a_changed_room(changed):
    assert wrong_sign_share(True, changed) < 0.05 and wrong_sign_share(False, changed) < 0.05


def test_a_dead_chain_gives_finite_values():
    room = paths(np.random.default_rng(0), 1, 0.4).astype(np.complex64)
    channel = RunningChannel(unit(room), tuple(TONES.tolist()), True, blocks=50)
    for alive in ([1, 0, 1], [0, 1, 0], [1, 1, 1]):
        assert np.isfinite(channel.follow(np.stack([room * np.float32(alive)[:, None]] * 5))).all()
