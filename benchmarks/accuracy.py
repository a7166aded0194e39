"""How well the default model does in the simulator: on new people, on a later day, and with one antenna.

    ./run python benchmarks/accuracy.py [atheros] [esp32] [adapt]

Every model is trained with default settings on subjects 1 to 5, and scored by `evaluate` on subjects 11 to 14.
Prints Markdown tables. It takes about half an hour on two cores.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

from csi2pc_model import load
from csi2pc_model.evaluation.evaluate import evaluate
from csi2pc_model.evaluation.summary import summarise
from csi2pc_model.model.folder import read_folder
from csi2pc_model.simulation.scenario import Scenario, default_scenarios
from csi2pc_model.simulation.simulate import simulate
from csi2pc_model.training.train import train

CONDITIONS = {
    "One person walks": {},
    "Nobody": {"action": "empty"},
    "Two people walk": {"action": "pair"},
    "One comes, stands still and leaves": {"action": "visit"},
    "One exercises": {"action": "exercise"},
    "Walks, at 70 packets a second": {"rate_hz": 70},
    "Walks, at 1,000 packets a second": {"rate_hz": 1000},
    "Walks, after drift": {"drift": 1},
    "Walks, after a restart": {"restart": 1},
    "Walks, chair moved": {"moved_chair": True},
    "Walks, next day (all three)": {"drift": 1, "restart": 1, "moved_chair": True},
    "Walks, router moved 0.5 m": {"moved_router": True},
    "Walks, in another room": {"room": 2},
}
COLUMNS = (
    "Position (m)",
    "Fixed cloud",
    "Shuffled CSI",
    "Nearest neighbour",
    "Right count",
    "Withheld",
    "Verdict",
    "Pose",
)


def row(title: str, model: Path, **condition: object) -> None:
    loaded = load(model)
    results = evaluate(loaded, [simulate(Scenario(subject=subject, **condition)) for subject in range(11, 15)], every=2)
    summary = summarise(loaded, results)
    figures = summary["overall"]["figures"]
    positions = ["" if p["mean"] is None else f"{p['mean']:.2f}" for p in figures["position_m"].values()]
    shares = figures["count_right"]["model"]["mean"], figures["withheld"]["model"]["mean"]
    cells = [title, *positions, *(f"{share:.1%}" for share in shares), summary["verdict"]]
    print("|", " | ".join([*cells, "shown" if summary["pose"]["shown"] else "no"]), "|", flush=True)


def trained(out: Path, scenarios: list[Scenario], **how: object) -> Path:
    recordings, started = [simulate(scenario) for scenario in scenarios], time.perf_counter()
    train(recordings, out, **how)
    print(f"{out.name}: simulated and trained in {time.perf_counter() - started:.0f} s", file=sys.stderr)
    return out


def main(parts: list[str]) -> None:
    print("| Simulated |", " | ".join(COLUMNS), "|\n" + "|---" * (1 + len(COLUMNS)) + "|")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = folder
        if "atheros" in parts or "adapt" in parts:
            model = trained(Path(folder, "atheros"), default_scenarios(range(1, 6)))
        if "atheros" in parts:
            for title, condition in CONDITIONS.items():
                row(title, model, **condition)
        if "adapt" in parts:
            for title, change in {"Router moved": {"moved_router": True}, "Another room": {"room": 2}}.items():
                adapted = trained(Path(folder, title), [Scenario(seconds=120, **change)], earlier=read_folder(model))
                row(f"{title}, adapted with 2 minutes", adapted, **change)
        if "esp32" in parts:
            model = trained(Path(folder, "esp32"), default_scenarios(range(1, 6), radio="esp32"))
            row("One person walks, with one ESP32", model, radio="esp32")
            walks = default_scenarios(range(1, 6), actions=("walk",) * 3, radio="esp32")
            row("The same, trained only on walks", trained(Path(folder, "walks"), walks), radio="esp32")


if __name__ == "__main__":
    main(sys.argv[1:] or ["atheros", "adapt", "esp32"])
