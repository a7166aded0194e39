import numpy as np
import pytest

from csi2pc_model.recordings.read import find_recordings
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.simulate import simulate


def test_bags_hold_what_was_simulated_and_say_so(csi2pc, tmp_path):
    out = tmp_path / "my data"
    csi2pc("simulate", out, "--subjects", 1, "--first-subject", 5, "--room", 2, "--action", "pair", "--seconds", 1)
    (written,) = find_recordings([out])
    made = simulate(Scenario(room=2, subject=5, action="pair", seconds=1))
    assert written.path == out / "R02/S05/pair1"
    assert written.simulated and written.labels == ("R02", "S05", "pair")
    assert set(written.transforms) == set(made.transforms)
    for read, packet in zip(written.packets(), made.packets(), strict=True):
        assert read.simulated and read.stamp_ns == packet.stamp_ns
        np.testing.assert_allclose(read.values, packet.values, atol=1.5)
    for read, scan in zip(written.scans(), made.scans(), strict=True):
        np.testing.assert_allclose(read.points, scan.points, atol=1e-4)


def test_every_field_of_a_scenario_has_its_option(csi2pc, tmp_path):
    values = {"action": "sit", "teacher": "robot-laser", "height_m": 1.3, "lost_share": 0.1, "diffuse": 1, "rate_hz": 5}
    options = ["--subjects", 1, "--on-sofa", "--open-door", "--moved-furniture", "--no-transforms"]
    for name, value in values.items():
        options += ["--" + name.replace("_", "-"), value]
    csi2pc("simulate", tmp_path / "out", *options)
    (written,) = find_recordings([tmp_path / "out"])
    made = simulate(Scenario(**values, on_sofa=True, open_door=True, moved_furniture=True, transforms=False))
    assert written.path.name == "sit1-robot-laser-on_sofa-open_door-moved_furniture"
    assert (written.teacher, written.frame_id) == ("laser", "laser")
    for read, packet in zip(written.packets(), made.packets(), strict=True):
        np.testing.assert_allclose(read.values, packet.values, atol=1.5)


@pytest.mark.parametrize(
    "option",
    [
        ("--teacher", "sonar"),
        ("--seconds", "5", "--action", "sit"),
        ("--action", "dance"),
        ("--seconds", "nan"),
        ("--rate-hz", "0"),
        ("--room", "0"),
    ],
)
def test_a_bad_option_is_named_and_nothing_is_written(csi2pc, tmp_path, option):
    assert option[0] in csi2pc("simulate", tmp_path / "out", *option, fails=True).stderr
    assert not list(tmp_path.iterdir())


def test_an_existing_folder_is_left_alone(csi2pc, tmp_path):
    (tmp_path / "mine").write_text("kept")
    assert "already exists" in csi2pc("simulate", tmp_path, fails=True).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["mine"]
