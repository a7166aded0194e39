"""Lost packets, diffuse multipath and moved furniture."""

import numpy as np
import pytest

from csi2pc_model.csi.alignment import mean_channel, mismatch
from csi2pc_model.simulation.receiver import Receiver
from csi2pc_model.simulation.room import make_room
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.scene import Movers, make_scene
from csi2pc_model.simulation.simulate import simulate


def test_each_receiver_loses_its_own_packets_in_bursts_and_the_rest_are_unchanged():
    def heard(lost_share):
        scenario = Scenario(action="empty", radio="esp32", receivers=2, lost_share=lost_share)
        return {(packet.receiver, packet.stamp_ns): packet.values for packet in simulate(scenario).packets()}

    sent, kept = heard(0), heard(0.2)
    assert all(np.array_equal(values, sent[key]) for key, values in kept.items())
    first, second = np.reshape([key not in kept for key in sent], (-1, 2)).T
    assert (first.mean(), second.mean()) == pytest.approx((0.2, 0.2), abs=0.04)
    assert first[1:][first[:-1]].mean() > 0.5
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.1


def test_diffuse_multipath_has_its_power_and_its_coherence_bandwidth():
    powers, correlations = [], []
    for room in range(1, 31):
        channel = Receiver(Scenario(room=room, diffuse=0.5), make_room(room), 0).channel
        diffuse = channel.response(Movers([]), 1)[0] - channel.responses.sum(axis=1)
        diffuse /= np.sqrt((channel.paths.amplitudes**2).sum(axis=1).mean())
        powers.append(np.mean(np.abs(diffuse) ** 2))
        correlations.append(np.mean(diffuse[:, 34:57] * diffuse[:, :23].conj()))
    assert np.mean(powers) == pytest.approx(0.5, rel=0.2)
    # Delays that decay over 15 ns leave a correlation of 1 / sqrt(2) at 1 / (2 pi 15 ns), which is 34 tones apart.
    assert abs(np.mean(correlations)) / np.mean(powers) == pytest.approx(0.71, abs=0.15)


def test_a_diffuse_echo_spreads_over_the_doppler_shifts_that_the_speed_allows():
    scenario = Scenario(diffuse=1)
    scene = make_scene(scenario)
    channel, parts = Receiver(scenario, scene.room, 0).channel, scene.people[0].parts(np.zeros(200))
    parts.centres[..., 0] += np.arange(200)[:, None] / 200  # 1 m/s
    echo = channel.reverberation.echoes(parts, np.ones((200, 13)))
    spectrum = (np.abs(np.fft.fft(echo * np.hanning(200)[:, None, None], axis=0)) ** 2).sum(axis=(1, 2))
    shifts = np.abs(np.fft.fftfreq(200, 1 / 200)) * channel.wavelength  # in m/s, and at most twice the speed
    assert spectrum[shifts > 2.1].sum() < 0.001 * spectrum.sum()
    assert 0.2 < spectrum[shifts > 0.6].sum() / spectrum.sum() < 0.8


def test_moved_furniture_changes_the_channel_about_as_much_as_in_a_real_room():
    def channel(room, moved):
        scenario = Scenario(room=room, action="empty", seconds=1, diffuse=1, moved_furniture=moved)
        packets = list(simulate(scenario).packets())
        tones = tuple(packets[0].tones.tolist())
        return mean_channel(np.array([packet.values[:, 0] for packet in packets]), tones), tones

    changes = [mismatch(channel(room, False)[0], *channel(room, True)) for room in range(11, 26)]
    assert 0.025 < np.median(changes) < 0.1  # 0.05 was measured on real CSI


@pytest.mark.parametrize("number", range(1, 11))
def test_moved_furniture_stays_in_the_room_and_apart(number):
    before, after = make_room(number, moved_chair=True), make_room(number, moved_chair=True, moved_furniture=True)
    moves = [np.abs(new - old).max() for old, new in zip(before.furniture, after.furniture, strict=True)]
    assert moves[:4] == pytest.approx([0, 0.15, 0, 0.15])
    low = np.array([piece[:, 0].min(axis=0) for piece in after.furniture])
    high = np.array([piece[:, 1].max(axis=0) for piece in after.furniture])
    assert (low >= 0).all() and (high <= after.size).all()
    overlaps = ((low[:, None] < high) & (high[:, None] > low)).all(axis=-1)
    assert np.array_equal(overlaps, np.eye(len(low)))
