"""`csi2pc evaluate` as a user runs it, and its page in a real browser."""

import json
from dataclasses import replace

import numpy as np
import pytest
from selenium.webdriver.support.ui import Select, WebDriverWait

from csi2pc_model.evaluation.figures import COLUMN
from csi2pc_model.recordings.bag_writer import write_bag
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.simulate import simulate

METHODS = ["model", "fixed_cloud", "shuffled_csi", "nearest_neighbour"]
MARKUP = "<img src=x onerror=alert(1)><!--<script>[bold]\x1b[31m"


@pytest.fixture(scope="module")
def bags(tmp_path_factory):
    folder = tmp_path_factory.mktemp("test bags")
    for name, subject in ((MARKUP, 5), ("plain", 6), ("third", 7)):
        write_bag(simulate(Scenario(subject=subject, seconds=3)), folder / name)
    return folder


@pytest.fixture(scope="module")
def evaluated(csi2pc, trained, bags, tmp_path_factory):
    page = tmp_path_factory.mktemp("pages") / "the report.html"
    return json.loads(csi2pc("evaluate", trained, bags, "--json", "--report", page).stdout), page


def test_json_has_every_figure_beside_every_baseline(evaluated):
    summary, _ = evaluated
    assert summary["simulated"] and summary["overall"]["frames"] == 90
    for scope in (summary["overall"], *summary["recordings"]):
        assert {key: list(each) for key, each in scope["figures"].items()} == dict.fromkeys(COLUMN, METHODS)
    for key in ("position_m", "moving_chamfer_m", "count_right", "chamfer_m", "fscore_10cm", "authors_icp_rmse"):
        methods = summary["overall"]["figures"][key]
        assert all(spread["low"] <= spread["mean"] <= spread["high"] for spread in methods.values())


def test_the_protocol_picks_the_test_subject_and_its_name_stays_text(csi2pc, trained, bags):
    printed = csi2pc("evaluate", trained, bags, "--protocol", "subject", "--every", 4).stdout
    assert printed.startswith("8 frames of 1 recording, simulated")
    assert "[bold]\\x1b[31m" in printed and "\x1b" not in printed
    assert "beat" in printed.splitlines()[-1]


def test_a_report_path_that_cannot_be_used_is_refused_before_any_work(csi2pc, tmp_path):
    (mine := tmp_path / "mine.html").write_text("mine")
    for path, cause in ((mine, "already exists"), (mine / "r.html", "cannot be written"), (tmp_path, "is a folder")):
        assert f"{path}: {cause}" in csi2pc("evaluate", "model", "data", "--report", path, fails=True).stderr
    assert mine.read_text() == "mine"


def test_data_with_no_lidar_is_refused_and_leaves_no_report(csi2pc, trained, tmp_path):
    write_bag(replace(simulate(Scenario(seconds=1)), read_observations=list), tmp_path / "csi only")
    message = csi2pc("evaluate", trained, tmp_path / "csi only", "--report", tmp_path / "r.html", fails=True).stderr
    assert "csi only" in message and "LiDAR" in message
    assert [path.name for path in tmp_path.iterdir()] == ["csi only"]


def test_the_report_works_offline_and_keeps_names_as_text(page, evaluated):
    summary, file = evaluated
    page.open(file)
    WebDriverWait(page.browser, 60).until(lambda _: page["#seek"].get_property("value") != "0")
    page.pause()
    assert page["#label"].text.startswith("<img src=x onerror=alert(1)><!--<script>")
    assert page["#verdict"].text == summary["sentence"]
    assert page["header .badge"].text == "Simulated data"
    assert f"{summary['overall']['figures']['chamfer_m']['model']['mean']:.3f} m" in page["#overall"].text
    assert page.pixels("#truth", "true") > 50

    Select(page["#figure"]).select_by_value("fscore_5cm")
    assert f"{summary['recordings'][1]['figures']['fscore_5cm']['model']:.1%}" in page["#recordings"].text
    Select(page["#recording"]).select_by_index(2)
    plotted = [error for error in page.value("byId('timeline').data[0].y") if error is not None]
    assert np.mean(plotted) == pytest.approx(summary["recordings"][2]["figures"]["position_m"]["model"], abs=1e-3)
    assert page.value("document.querySelectorAll('img').length") == 0
