"""SIGKILL at seeded random moments: earlier results survive, and nothing half-written passes for whole."""

import random
import subprocess
import sys
import time
from pathlib import Path

import pytest
from recordings.builders import mmfi_action, plain_bag, traffic

from csi2pc_model import InputError
from csi2pc_model.dataset.pairs import load_pairs
from csi2pc_model.model.card import read_card
from csi2pc_model.recordings.read import find_recordings

RECORDER = """
import sys
from pathlib import Path
from recordings.builders import cloud, packet
from csi2pc_model.recordings.recording import Labels
from csi2pc_model.truth.scan import Scan
from csi2pc_model.live.placing import Placed
from csi2pc_model.live.synchroniser import Settled
from csi2pc_model.live.take import Take

while take := Take(Path(sys.argv[1]), Labels("hall", "S1")):
    for n in range(1, 51):
        take.add_packet(packet(10 * n))
        if n % 10 == 0:
            scan = Scan(packet(10 * n).stamp_ns, cloud(n // 10))
            take.save([Settled(Placed(scan, "lidar", 0), True)], [])
            print(take.path, n, flush=True)
    take.close()
"""


def kill(command, once, after_s, **options):
    """Kill a command some time after `once()` is true, and give its output."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(list(map(str, command)), **pipes, **options) as process:
        while process.poll() is None and not once():
            time.sleep(0.002)
        time.sleep(after_s)
        process.kill()
        output = process.communicate(timeout=60)[0]  # ends only once any workers, which share the pipe, have gone too
    assert "Traceback" not in output, output
    return output


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_training_that_is_killed_again_and_again_ends_in_the_same_model(simulated, csi2pc, tmp_path):
    arguments = ["train", simulated / "R01/S01/walk1", "--set", "steps=100", "--resume", "--out"]
    csi2pc(*arguments, tmp_path / "whole")
    whole, rng, out, said = contents(tmp_path / "whole"), random.Random(0), tmp_path / "killed", ""

    def saves():
        return [file.stat().st_mtime_ns for file in tmp_path.glob(".*.resume")]

    for _ in range(2):
        before = saves()
        said += kill(["csi2pc", *arguments, out], lambda before=before: saves() != before, rng.uniform(0, 0.2))
        assert not out.exists()
    said += kill(["csi2pc", *arguments, out], lambda: any(tmp_path.glob(".*/killed/")), rng.uniform(0, 0.2))
    if not out.exists():
        said += csi2pc(*arguments, out).stderr
    assert said.count("Resuming at step") >= 2 and contents(tmp_path / "whole") == whole
    assert read_card(out).history[-1]["step"] == 100
    assert all(contents(out)[name] == data for name, data in whole.items() if name.suffix != ".json")


@pytest.mark.parametrize("seed", range(4))
def test_a_killed_conversion_leaves_all_of_its_bags_or_none(tmp_path, csi2pc, seed):
    action, rng = mmfi_action(tmp_path / "action", range(1, 11)), random.Random(seed)
    for number in range(40):
        (link := tmp_path / f"tree/A{number:03}").mkdir(parents=True)
        (link / "wifi-csi").symlink_to(action / "wifi-csi")
    bags, begun = tmp_path / "bags", rng.randint(1, 40)
    earlier = contents(plain_bag(bags / "earlier", traffic()))
    if seed % 2:
        (bags / "new").mkdir()
    command = ["csi2pc", "convert", tmp_path / "tree", bags / "new"]
    kill(command, lambda: any(bags.glob(f"{'new/' * (seed % 2)}.*/new/A{begun - 1:03}")), rng.uniform(0, 0.01))
    if len(find_recordings([bags])) == 1:
        csi2pc(*command[1:])
    assert [len(list(bag.packets())) for bag in find_recordings([bags])] == [200] + [100] * 40
    assert contents(bags / "earlier") == earlier


@pytest.mark.parametrize("seed", range(4))
def test_a_killed_recorder_keeps_all_that_it_had_saved(tmp_path, seed):
    command, after_s = [sys.executable, "-c", RECORDER, tmp_path], random.Random(seed).uniform(0, 0.2)
    said = kill(command, lambda: len(list(tmp_path.iterdir())) > 1, after_s, cwd=Path(__file__).parents[1])
    saved = {Path(path): int(count) for path, count in (line.rsplit(" ", 1) for line in said.split("\n")[:-1])}
    assert saved
    for path in tmp_path.iterdir():
        try:
            (take,) = load_pairs(find_recordings([path]))
        except InputError:
            assert path not in saved
            continue
        assert take.labels == ("hall", "S1", "") and 10 * len(take) >= saved.get(path, 0)
        assert len(take) == 5 or "unfinished" in str(take.skipped)
