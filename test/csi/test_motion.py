"""The motion detector."""

import subprocess
import sys
import tracemalloc
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from csi2pc_model import read_csi
from csi2pc_model.csi.motion import MotionDetector
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.simulate import packets

SECOND = 10**9


@cache
def simulated(action, rate_hz=100):
    return list(packets(Scenario(action=action, radio="esp32", seconds=5, rate_hz=rate_hz, diffuse=0.5)))


def share(of_packets):
    detector = MotionDetector()
    detector.push(of_packets)
    return detector.share


@pytest.mark.parametrize("rate_hz", [50, 100, 400])
def test_a_walk_is_motion_and_an_empty_room_is_not(rate_hz):
    assert share(simulated("walk", rate_hz)) > 0.9
    assert share(simulated("empty", rate_hz)) == 0


def test_a_radios_faults_are_not_motion():
    rng, empty = np.random.default_rng(0), simulated("empty")
    tilt = np.linspace(0.7, 1.3, 52, dtype=np.float32)

    def tilted(which):
        return [p._replace(values=p.values * tilt) if yes else p for p, yes in zip(empty, which, strict=True)]

    assert share(tilted(np.arange(500) > 250)) == 0  # one step
    assert share(tilted(rng.random(500) < 0.5)) == 0  # two states, at random
    damaged = [p._replace(values=rng.permutation(p.values, -1) * 9) if i % 20 == 0 else p for i, p in enumerate(empty)]
    damaged[300] = damaged[300]._replace(values=empty[0].values * np.nan)
    assert share(damaged) == 0
    assert share([p._replace(values=empty[i - i % 2].values) for i, p in enumerate(empty)]) == 0  # each comes twice


def test_what_cannot_be_judged_is_not_called_quiet():
    walk = simulated("walk")
    assert share(walk[::10]) is None
    assert share([packet._replace(values=walk[0].values) for packet in walk]) is None
    detector = MotionDetector()
    verdicts = detector.push(walk[:200] + walk[300:])
    after_gap = [verdict.state for verdict in verdicts if verdict.stamp_ns >= walk[300].stamp_ns]
    assert set(after_gap[:14]) == {"cannot judge"} and after_gap[-1] == "moving"
    assert detector.at(walk[-1].stamp_ns).moving and detector.at(walk[-1].stamp_ns + SECOND).moving is None


def test_it_reacts_both_ways_and_outlives_a_jump_back():
    start_ns = simulated("empty")[0].stamp_ns
    takes = [simulated(action) for action in ("empty", "walk", "empty")]
    joined = [p._replace(stamp_ns=p.stamp_ns + 5 * i * SECOND) for i, take in enumerate(takes) for p in take]
    detector = MotionDetector()
    moving_s = [(verdict.stamp_ns - start_ns) / SECOND for verdict in detector.push(joined) if verdict.moving]
    assert 5 < moving_s[0] < 6.5 and 10 < moving_s[-1] < 11.5
    assert detector.push(takes[1])[-1].moving


def test_any_receiver_may_show_motion_but_not_a_lesser_transmitter():
    def beside_empty(others):
        return sorted([*simulated("empty"), *others], key=lambda packet: packet.stamp_ns)

    assert share(beside_empty(p._replace(receiver="hall") for p in simulated("walk"))) > 0.9
    assert share(beside_empty(p._replace(transmitter="phone") for p in simulated("walk")[::2])) == 0


@settings(max_examples=10)
@given(st.integers(1, 500))
def test_verdicts_do_not_depend_on_batches(size):
    walk, detector = simulated("walk"), MotionDetector()
    in_batches = [verdict for start in range(0, 500, size) for verdict in detector.push(walk[start : start + size])]
    assert in_batches == MotionDetector().push(walk)


def test_dead_antennas_do_not_hide_a_walk():
    dead = np.zeros((2, 1, 52), np.complex64)
    assert share(p._replace(values=np.concatenate([p.values, dead])) for p in simulated("walk")) > 0.9


def test_memory_is_bounded_where_stamps_stand_still():
    detector, still = MotionDetector(), [packet._replace(stamp_ns=SECOND) for packet in simulated("walk")]
    tracemalloc.start()
    detector.push(still * 80)
    kept_bytes, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept_bytes < 4e6  # the amplitudes of all 40,000 packets would take 8 MB


def test_real_takes_of_six_chips(shared, tmp_path):
    packs = sorted((shared / "real/motion").glob("*.npz"))
    subprocess.run([sys.executable, shared / "real/unpack.py", tmp_path, *packs], check=True)
    for pack in packs:
        is_quiet = "baseline" in pack.stem or "_0p" in pack.stem
        assert share(read_csi(tmp_path / pack.stem)) == pytest.approx(0 if is_quiet else 1, abs=0.02), pack.stem
