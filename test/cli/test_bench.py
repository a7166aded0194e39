import json


def test_bench_times_every_row_and_both_sides_agree(csi2pc):
    figures = json.loads(csi2pc("bench", "--quick", "--json").stdout)["figures"]
    assert list(figures) == ["paper_float32", "paper_auto", "fast", "paper_training", "fast_training", "chamfer"]
    assert all(row["speedup"] == row["baseline_ms"] / row["product_ms"] > 0 for row in figures.values())
    assert figures["paper_float32"]["largest_difference_m"] < 1e-4
    assert figures["paper_auto"]["mean_shift_m"] < 0.01
    assert figures["chamfer"]["largest_difference_m"] < 1e-3
