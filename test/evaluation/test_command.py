"""`csi2pc evaluate` as a user runs it, and its page in a real browser."""

import json
from dataclasses import replace

import numpy as np
import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import Select, WebDriverWait

from csi2pc_model.evaluation.figures import COLUMN, METHODS
from csi2pc_model.evaluation.playback import Frame, write_playback
from csi2pc_model.recordings.bag_writer import write_bag
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.simulate import simulate

MARKUP = "<img src=x onerror=alert(1)><!--<script>[bold]\x1b[31m"


@pytest.fixture(scope="module")
def bags(tmp_path_factory):
    folder = tmp_path_factory.mktemp("test bags")
    for name, subject in ((MARKUP, 5), ("plain", 6), ("third", 7)):
        write_bag(simulate(Scenario(subject=subject, seconds=2)), folder / name)
    return folder


@pytest.fixture(scope="module")
def evaluated(csi2pc, trained, bags, tmp_path_factory):
    page = tmp_path_factory.mktemp("pages") / "the report.html"
    return json.loads(csi2pc("evaluate", trained, bags, "--json", "--report", page).stdout), page


def test_json_has_every_figure_beside_every_baseline(evaluated):
    summary, _ = evaluated
    assert summary["simulated"] and summary["overall"]["frames"] == 60
    for scope in (summary["overall"], *summary["recordings"]):
        assert {key: list(each) for key, each in scope["figures"].items()} == {key: [*METHODS] for key in COLUMN}
    for methods in summary["overall"]["figures"].values():
        assert all(spread["low"] <= spread["mean"] <= spread["high"] for spread in methods.values())


def test_the_protocol_picks_the_test_subject_and_its_name_stays_text(csi2pc, trained, bags):
    printed = csi2pc("evaluate", trained, bags, "--protocol", "subject", "--every", 4).stdout
    assert printed.startswith("5 frames of 1 recording, simulated")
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


def test_the_report_works_offline_in_a_browser(browser, evaluated):
    def element(selector):
        return browser.find_element("css selector", selector)

    def value(expression):
        return browser.execute_script(f"return {expression}")

    summary, page = evaluated
    browser.get(page.as_uri())
    WebDriverWait(browser, 120).until(lambda _: element("#seek").get_property("value") != "0")
    element("#play").click()
    element("#seek").send_keys(Keys.HOME)
    assert element("#label").text.startswith("<img src=x onerror=alert(1)><!--<script>")
    assert element("#verdict").text == summary["sentence"]
    assert element("header .badge").text == "Simulated data"
    assert f"{summary['overall']['figures']['chamfer_m']['model']['mean']:.3f}" in element("#overall").text
    assert value("byId('truth').data[1].x.length") > 50 and value("document.querySelectorAll('.no-webgl').length") == 0

    before = value("camera.eye")
    ActionChains(browser).drag_and_drop_by_offset(element("#truth canvas"), 80, 0).perform()
    WebDriverWait(browser, 120).until(lambda _: value("byId('predicted').layout.scene.camera.eye") != before)

    Select(element("#figure")).select_by_value("fscore_5cm")
    assert f"{summary['recordings'][1]['figures']['fscore_5cm']['model']:.3f}" in element("#recordings").text
    Select(element("#timed-recording")).select_by_index(2)
    plotted = np.mean(value("byId('timeline').data[0].y"))
    assert plotted == pytest.approx(summary["recordings"][2]["figures"]["moving_chamfer_m"]["model"], abs=1e-3)
    element(".worst button").click()
    assert element("#label").text == element(".worst small").text
    assert value("byId('training').data[1].y.length") > 1
    assert value("document.querySelectorAll('img').length") == 0
    assert browser.get_log("browser") == []


def test_playback_keeps_closing_tags_as_text_and_takes_empty_clouds(tmp_path):
    nothing, mask = np.empty((0, 3), np.float32), np.empty(0, bool)
    frames = [Frame("</script><b>", nothing, nothing, mask, mask)]
    write_playback(tmp_path / "page.html", frames, "</title><b>", {"<b>name": "<b>value"}, simulated=False)
    page = (tmp_path / "page.html").read_text()
    assert "&lt;/title&gt;&lt;b&gt;" in page and "&lt;b&gt;value" in page
    assert "</script><b>" not in page and "Simulated data" not in page
