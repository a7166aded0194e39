import json
import time

import pytest

from csi2pc_model.cli.bench import Row, race


def test_a_race_gives_each_runner_its_own_median_without_the_warm_up(monkeypatch):
    now_s = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: now_s[0])

    def runner(*costs_s):
        def run(turn):
            now_s[0] += costs_s[turn]
            return costs_s[turn]

        return run

    times_ms, results = race(range(4), runner(9, 0.1, 0.8, 0.2), runner(5, 0.01, 0.05, 0.06))
    assert times_ms == pytest.approx([200, 50])
    assert results[1] == [5, 0.01, 0.05, 0.06]
    assert Row("row", *times_ms, {}).as_dict()["speedup"] == pytest.approx(4)


def test_both_sides_of_each_row_do_the_same_work(csi2pc):
    figures = json.loads(csi2pc("bench", "--quick", "--json").stdout)["figures"]
    assert list(figures) == ["paper_float32", "paper_auto", "fast", "paper_training", "fast_training", "chamfer"]
    assert figures["paper_float32"]["largest_difference_m"] < 1e-4
    assert figures["paper_auto"]["mean_shift_m"] < 0.01
    # A runner that ignored its input, or gave another frame's cloud, would be off by this much.
    assert figures["paper_auto"]["input_effect_m"] > 10 * figures["paper_float32"]["largest_difference_m"]
    assert figures["chamfer"]["largest_difference_m"] < 1e-3
    assert figures["fast"]["packets"] == 10
    assert figures["fast"]["baseline_ms"] == figures["paper_float32"]["baseline_ms"]
    assert figures["fast_training"]["baseline_ms"] == figures["paper_training"]["baseline_ms"]
