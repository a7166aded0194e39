"""What a guided walk teaches, in the simulator: four ESP32s, sixteen marks, ten minutes, and presses up to 0.3 s off.

    ./run python benchmarks/tape.py [--truth-only] [--keep FOLDER]

A simulated walker follows the guide of `csi2pc record`, and its take is written as that command writes it, but faster
than real time. The default model is trained on the take, and scored on four other people who walk freely.
`--truth-only` stops before training, once it has compared the truth with where the walker really was.
"""

import argparse
import os
import tempfile
from collections import deque
from itertools import product
from pathlib import Path

import numpy as np

from csi2pc_model.csi.motion import MotionDetector
from csi2pc_model.live.guide import Guide
from csi2pc_model.live.rig_take import RigTake
from csi2pc_model.radios.rig import Rig, RigReceiver
from csi2pc_model.recordings.read import find_recordings
from csi2pc_model.recordings.recording import Labels
from csi2pc_model.simulation.body import make_build
from csi2pc_model.simulation.receiver import receiver_frame
from csi2pc_model.simulation.room import room_for
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.scene import make_scene
from csi2pc_model.simulation.simulate import packets, simulate
from csi2pc_model.simulation.timing import START_NS, time_of

SECONDS, EMPTY_S = 600, 30
PRESS_ERROR_S = 0.3
OFF_THE_MARK_M = 0.08  # as a standard deviation
SETTINGS = {"radio": "esp32", "receivers": 4, "teacher": "positions"}
ROOM = room_for(Scenario())


def make_rig() -> Rig:
    (x0, y0), (x1, y1) = ROOM.free
    grid = product(np.linspace(x0, x1, 4).tolist(), np.linspace(y0, y1, 4).tolist())
    receivers = {receiver_frame(i): RigReceiver("", tuple(place.tolist())) for i, place in enumerate(ROOM.receivers)}
    marks = {str(number): place for number, place in enumerate(grid, 1)}
    return Rig(Path("rig.yaml"), "room", tuple(ROOM.transmitter.tolist()), receivers, marks)


def make_guide(rig: Rig) -> Guide:
    return Guide(rig, START_NS, SECONDS, EMPTY_S, seed=0)


def stamp(seconds: float) -> int:
    return START_NS + round(seconds * 1e9)


class Walker:
    """Obeys the guide as a person might: at an uneven pace, often stopping to read, and never quite on the mark."""

    def __init__(self, rig: Rig) -> None:
        self.stops = [(0.0, *ROOM.entrance[-1])]
        self.presses: list[float] = []
        self._rng = np.random.default_rng(0)
        self._pace_m_s = make_build(1).pace_m_s
        guide, was_waiting = make_guide(rig), True
        while self.now < SECONDS:
            cue = guide.cue
            if cue.action == "walk":
                self._wait(self._hesitation_s(was_waiting))
                self._walk(self._rng.normal(rig.marks[cue.mark], OFF_THE_MARK_M))
                self.presses.append(self.now + self._rng.uniform(-PRESS_ERROR_S, PRESS_ERROR_S))
                guide.press(stamp(self.presses[-1]))
            elif cue.action == "stand":
                self._wait(time_of(cue.until_ns) - self.now)
            else:
                self._wait(1.0)
                self._walk(*ROOM.entrance[::-1])
                self._wait(time_of(cue.until_ns) + EMPTY_S + 2 - self.now)
                self._walk(*ROOM.entrance[1:])
            if was_waiting := cue.action != "walk":
                guide.advance(stamp(self.now + 0.001))

    @property
    def now(self) -> float:
        return self.stops[-1][0]

    def _hesitation_s(self, was_waiting: bool) -> float:
        chance = self._rng.random()
        if chance < 0.05:  # looks for the mark
            return self._rng.uniform(1.5, 3.0)
        if was_waiting or chance < 0.5:
            return self._rng.uniform(0.3, 1.2)
        return 0.001

    def _wait(self, seconds: float) -> None:
        self.stops.append((self.now + seconds, *self.stops[-1][1:]))

    def _walk(self, *places: np.ndarray) -> None:
        for place in places:
            metres = np.linalg.norm(place - self.stops[-1][1:])
            self.stops.append((self.now + metres / (self._pace_m_s * self._rng.uniform(0.8, 1.2)), *place))


def record(rig: Rig, scenario: Scenario, presses: list[float], folder: Path) -> Path:
    take, guide, motion = RigTake(rig, folder, Labels()), make_guide(rig), MotionDetector()
    waiting = deque(map(stamp, presses))
    for packet in packets(scenario):
        take.add([packet])
        if waiting and waiting[0] <= packet.stamp_ns:
            guide.press(waiting.popleft())
        guide.advance(packet.stamp_ns)
        guide.add_motion(motion.push([packet]))
    take.save_truth(guide.truth())
    take.close()
    print(f"{len(guide.presses)} presses in {SECONDS} s")
    return take.path


def compare_truth(take: Path, scenario: Scenario) -> None:
    (recording,), (walker,) = find_recordings([take]), make_scene(scenario).people
    moments = list(recording.observations())
    route = walker.route.at(np.array([time_of(moment.stamp_ns) for moment in moments]))
    real = np.column_stack([route.x, route.y])
    is_seen = np.array([len(moment.places) > 0 for moment in moments])
    errors = np.linalg.norm([moment.places[0, :2] for moment in moments if len(moment.places)] - real[is_seen], axis=1)
    inside = sum(map(ROOM.holds, real[~is_seen]))
    print(f"truth of a person for {is_seen.sum() / 10:.0f} s, off by {errors.mean():.2f} m on average,", end=" ")
    print(f"and by under {np.quantile(errors, 0.95):.2f} m for 95% of it")
    print(f"truth of nobody for {(~is_seen).sum() / 10:.0f} s, of which the walker was in the room for {inside / 10} s")


def train_and_score(take: Path, out: Path) -> None:
    from csi2pc_model import load
    from csi2pc_model.evaluation.evaluate import evaluate
    from csi2pc_model.evaluation.summary import summarise
    from csi2pc_model.training.train import train

    train(find_recordings([take]), out)
    model = load(out)
    for action, what in (("walk", "position_m"), ("empty", "count_right")):
        takes = [simulate(Scenario(subject=subject, action=action, **SETTINGS)) for subject in range(11, 15)]
        figures = summarise(model, evaluate(model, takes, every=2))["overall"]["figures"]
        shown = {name: round(figures[name]["model"]["mean"], 3) for name in (what, "count_right", "withheld")}
        print(f"{action}, simulated: {shown}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--truth-only", action="store_true")
    parser.add_argument("--keep", type=Path, help="a new folder for the take and the model")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        os.environ["XDG_CACHE_HOME"] = temporary
        folder, rig = options.keep or Path(temporary), make_rig()
        walker = Walker(rig)
        scenario = Scenario(seconds=SECONDS, stops=tuple(walker.stops), **SETTINGS)
        take = record(rig, scenario, walker.presses, folder)
        compare_truth(take, scenario)
        if not options.truth_only:
            train_and_score(take, folder / "model")


if __name__ == "__main__":
    main()
