"""The geometry preset, on simulated radios whose places are all that it is told."""

import csv
import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from csi2pc_model import load
from csi2pc_model.errors import InputError
from csi2pc_model.presets.common.prediction import CHI_SQUARE_95
from csi2pc_model.presets.geometry.coverage import Coverage
from csi2pc_model.presets.geometry.layout import Area, Radios
from csi2pc_model.presets.geometry.predictor import LOST
from csi2pc_model.presets.geometry.settings import GeometrySettings
from csi2pc_model.recordings.bag_writer import write_bag
from csi2pc_model.recordings.options import ReadOptions
from csi2pc_model.simulation.answers import true_people
from csi2pc_model.simulation.room import room_for
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.simulate import simulate
from csi2pc_model.training.setting_up import set_up
from csi2pc_model.truth.transforms import Transform

WALK = Scenario(room=4, subject=4, seconds=14, receivers=4, teacher="positions")
CROP = (0, 0, 0, *room_for(WALK).size.tolist())


@pytest.fixture(scope="module")
def packets():
    return list(simulate(WALK).packets())


@pytest.fixture(scope="module")
def walk(packets):
    return replace(simulate(WALK), read_packets=lambda: packets, options=ReadOptions(crop=CROP))


@pytest.fixture(scope="module")
def model(walk, tmp_path_factory):
    folder = tmp_path_factory.mktemp("geometry") / "model"
    set_up([walk], folder, GeometrySettings())
    return load(folder)


def run(model, packets, each=40):
    stream = model.stream()
    estimates = [stream.push(packets[start : start + each]) for start in range(0, len(packets), each)]
    return [estimate for estimate in estimates if estimate]


def placed(*places):
    names = ("transmitter", "csi", "csi2", "csi3", "csi4")
    return tuple(Transform("room", name, place) for name, place in zip(names, places, strict=False))


def test_a_walker_is_found_with_no_start_and_lies_in_the_ellipse(model, packets):
    estimates = run(model, packets)
    assert LOST in [estimate.withheld for estimate in estimates[:30]]
    errors, inside = [], []
    for estimate in estimates[60:]:
        [track], [person] = estimate.tracks, true_people(WALK, estimate.stamp_ns)
        assert not estimate.withheld
        np.testing.assert_allclose(estimate.points[estimate.moving > 0.5].mean(0), track.place, atol=0.02)
        error = (track.place - person.room_place)[:2]
        errors.append(np.linalg.norm(error))
        inside.append(error @ np.linalg.solve(track.covariance[:2, :2], error) < CHI_SQUARE_95)
    assert np.median(errors) < 0.5
    assert np.mean(inside) > 0.9


def test_csi_with_i_and_q_swapped_gives_the_same_path(model, packets):
    swapped = model.estimate([packet._replace(values=1j * packet.values.conj()) for packet in packets])
    assert np.linalg.norm(swapped.people - model.estimate(packets).people) < 0.5


def test_it_does_not_matter_how_packets_are_pushed(model, packets):
    whole = model.estimate(packets[:1600])
    assert whole.tracks
    for each in (1, 333):
        np.testing.assert_array_equal(run(model, packets[:1600], each)[-1].points, whole.points)


def test_nobody_is_drawn_in_an_empty_room_or_long_after_the_last_movement(model, packets):
    empty = list(simulate(Scenario(room=4, action="empty", seconds=5, receivers=4)).packets())
    assert not any(len(estimate.points) or estimate.tracks or estimate.withheld for estimate in run(model, empty))
    later_ns = packets[1600].stamp_ns - empty[0].stamp_ns
    estimates = run(model, packets[:1600] + [packet._replace(stamp_ns=packet.stamp_ns + later_ns) for packet in empty])
    assert estimates[39].tracks
    assert not estimates[-1].tracks


def test_too_few_packets_or_another_band_is_withheld_with_its_cause(model, packets):
    assert "too few for a Doppler shift" in model.estimate(packets[:1600:5]).withheld
    assert "is on 2437 MHz" in model.estimate([each._replace(centre_hz=2.437e9) for each in packets[:400]]).withheld


def test_damaged_packets_and_a_dead_antenna_leave_the_track_finite(model, packets):
    rng, damaged = np.random.default_rng(0), []
    for packet in packets[:1600]:
        values = packet.values * np.array([0, 1, 1], np.float32)[:, None, None]
        if rng.random() < 0.02:
            values = values * rng.choice([1e6, np.nan, 0, 1], values.shape).astype(np.float32)
        damaged.append(packet._replace(values=values))
    [track] = model.estimate(damaged).tracks
    assert np.isfinite(track.covariance).all()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"transforms": ()}, "does not say where these radios stand: the transmitter, csi, csi2"),
        ({"transforms": placed((0, 0, 1), (4, 0, 1), (0, 4, 1), (4, 4, 1))}, "stand: csi4;"),
        ({"transforms": placed((0, 0, 1), *[(4, 4, 1)] * 4)}, "within 1 m of each other"),
        ({"transforms": placed(*[(x, x, 1) for x in range(5)])}, "in one line"),
        ({"transforms": placed(*[(x, x * x, 120) for x in range(5)])}, "give metres"),
        ({"options": ReadOptions(crop=(0, 0, 0, 500, 400, 250))}, "not 1 to 30 m across"),
    ],
)
def test_a_placement_that_cannot_work_is_refused(walk, packets, tmp_path, change, cause):
    with pytest.raises(InputError, match=cause):
        set_up([replace(walk, read_packets=lambda: packets[:800], **change)], tmp_path / "model", GeometrySettings())
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda packets: packets[::4], "has one receiver"),
        (lambda packets: packets[::5], "under 48 packets a second"),
        (lambda packets: packets[:200], "under a second"),
        (lambda packets: [packet._replace(centre_hz=0.0) for packet in packets], "which WiFi channel"),
    ],
)
def test_csi_that_cannot_work_is_refused(walk, packets, tmp_path, change, cause):
    with pytest.raises(InputError, match=cause):
        set_up([replace(walk, read_packets=lambda: change(packets[:800]))], tmp_path / "model", GeometrySettings())


def test_data_from_radios_that_stand_elsewhere_is_refused(model, walk):
    model.refuse_moved_radios([walk, replace(walk, transforms=())])
    with pytest.raises(InputError, match=r"the transmitter stands .* from where the model has it"):
        model.refuse_moved_radios([replace(walk, transforms=placed((0, 0, 1)))])


def test_the_default_area_turns_with_the_frame():
    places = np.array([0, 4, 4j, 1 + 1j])
    turns = (1, np.exp(0.7j))
    areas = [Area(Radios([(each.real, each.imag, 1) for each in places * turn], 0), None) for turn in turns]
    assert areas[1].middle == pytest.approx(areas[0].middle * turns[1], abs=1e-5)
    assert areas[1].size == pytest.approx(areas[0].size, abs=1e-5)


def test_coverage_is_better_with_more_receivers_and_near_them():
    corners = [(0, 0, 1), (4, 0, 1), (0, 4, 1), (4, 4, 1), (2, 0, 1)]
    coverage = Coverage(Area(Radios(corners, 0), (0, 0, 12, 4)))
    few, many = (coverage.errors_m(Radios(corners[:count], 0)) for count in (3, 5))
    assert (many < few).all()
    assert many[:, :5].mean() < many[:, -5:].mean() / 1.5


def test_the_commands_take_it_as_any_model(csi2pc, walk, tmp_path):
    bag, model, out, picture = (tmp_path / name for name in ("<b>walk", "model", "out", "paths.html"))
    write_bag(walk, bag)
    said = csi2pc("train", bag, "--preset", "geometry", "--crop", *CROP, "--out", model).stdout
    assert "expect errors under 0.5 m" in said
    assert "# #" in csi2pc("inspect", model).stdout
    assert "no network" in csi2pc("export", model, "--out", tmp_path / "model.onnx", fails=True).stderr

    csi2pc("predict", model, bag, "--out", out, "--picture", picture)
    *_, last = csv.DictReader((out / bag.name / "people.csv").read_text().splitlines())
    assert f"{round(float(last['x']), 2)},null]" in picture.read_text()
    assert "lt;b" in picture.read_text()

    summary = json.loads(csi2pc("evaluate", model, bag, "--json", "--report", tmp_path / "report.html").stdout)
    errors = {method: each["mean"] for method, each in summary["overall"]["figures"]["walking_m"].items()}
    assert errors["model"] < errors["fixed_cloud"]
    assert errors["nearest_neighbour"] is None


def test_it_needs_no_torch(model):
    program = "import sys, csi2pc_model; csi2pc_model.load(sys.argv[1]).stream(); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-Pc", program, model.folder], check=True)


def test_real_walks_are_followed(shared, csi2pc, tmp_path):
    packs = [shared / f"real/walks/{shape}_ccw_t1.npz" for shape in ("circle", "diamond")]

    def script(name, *arguments):
        command = [sys.executable, "-E", shared / "real" / name, *arguments, *packs, "--turn", "130"]
        return subprocess.run(command, check=True, capture_output=True).stdout

    script("unpack.py", tmp_path / "walks")
    csi2pc("train", tmp_path / "walks", "--preset", "geometry", "--out", tmp_path / "model")
    csi2pc("predict", tmp_path / "model", tmp_path / "walks", "--out", tmp_path / "out")
    assert json.loads(script("score.py", tmp_path / "out"))["settled_median_m"] <= 0.42
