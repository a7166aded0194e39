"""The report in a real browser, for models whose faults are known."""

from dataclasses import replace

import numpy as np
import pytest
from evaluation.fakes import peeking_model, shifted, take, taught_by_positions, with_baselines_from
from selenium.webdriver import Keys
from selenium.webdriver.support.ui import Select, WebDriverWait

from csi2pc_model.evaluation.clips import context_of, samples
from csi2pc_model.evaluation.drawn_clouds import keeping_clouds
from csi2pc_model.evaluation.evaluate import evaluate
from csi2pc_model.evaluation.figures import FIGURE
from csi2pc_model.evaluation.frames import track_at
from csi2pc_model.evaluation.report import write_report
from csi2pc_model.evaluation.summary import summarise
from csi2pc_model.evaluation.worst_frames import WorstFrame
from csi2pc_model.truth.scan import Positions
from csi2pc_model.truth.transforms import Transform

HISTORY = [{"step": step, "training": 1 / step, "validation": error} for step, error in ((1, 0.9), (2, 0.4), (3, 0.5))]
RADIOS = (Transform("lidar", "transmitter", (0.5, -1.0, 1.0)), Transform("lidar", "csi", (6.0, 2.0, 1.0)))


def report_on(model, recordings, out):
    with keeping_clouds() as clouds:
        results = evaluate(model, recordings, clouds=clouds)
        summary = summarise(model, results)
        write_report(out, model, recordings, results, summary, clouds)
    return summary


def faulty(estimate, frame):
    """It misses the person from 1 s to 6 s, withholds at 10 s, is 1 m off from 14 s to 15 s, and ends on a phantom."""
    if 10 <= frame <= 60:
        return estimate._replace(tracks=[], moving=estimate.moving * 0)
    if 100 <= frame < 105:
        return estimate._replace(withheld="receiver desk is silent")
    if frame >= 195:
        return estimate._replace(tracks=[track_at(np.float32([1, 3, 1]))])
    return shifted(estimate, 1.0 if 140 <= frame <= 150 else 0.1)


@pytest.fixture(scope="module")
def from_positions(trained, tmp_path_factory):
    """Taught by positions alone. Someone walks along y = 0.2 at 0.4 m/s for 18 s, and then nobody is there."""
    other_walk = taught_by_positions(take(2, subject=6), lambda seconds: (2, seconds))
    folder = with_baselines_from(other_walk, trained, tmp_path_factory.mktemp("model"))
    model = peeking_model(folder, faulty)
    model.card = model.card.model_copy(update={"history": HISTORY})
    walk = taught_by_positions(take(20), lambda seconds: (0.4 * seconds, 0.2) if seconds < 17.95 else None)
    return report_on(model, [replace(walk, transforms=RADIOS)], folder / "report.html"), folder / "report.html"


@pytest.fixture(scope="module")
def many_and_no(trained, tmp_path_factory):
    """Twenty recordings, on which the model is 3 m off. The first is empty, and training had no validation."""
    out = tmp_path_factory.mktemp("pages") / "report.html"
    recordings = [taught_by_positions(take(0.3, subject), lambda seconds: (2, seconds)) for subject in range(11, 30)]
    recordings.append(taught_by_positions(take(0.3, 10), lambda seconds: None))
    model = peeking_model(trained, lambda estimate, _: shifted(estimate, 3))
    model.card = model.card.model_copy(update={"history": [{"step": 1, "training": 2}, {"step": 2, "training": 1}]})
    return report_on(model, recordings, out), out


def test_the_first_screen_has_the_error_beside_the_best_baseline_with_misses_and_phantoms(page, from_positions):
    summary, file = from_positions
    page.open(file)
    model, *baselines = (each["mean"] for each in summary["overall"]["figures"]["position_m"].values())
    position, missed, phantoms, withheld = page.texts("#headlines div")
    assert (
        position.startswith(f"Position error\n{model:.3f} m\nBest baseline") and f"{min(baselines):.3f} m" in position
    )
    assert missed.startswith("People missed\n31.1%") and phantoms.startswith("Phantoms\n25.0%")
    assert withheld.startswith("Withheld\n2.5%")
    explained = [line.split(":")[0] for line in page.texts("#baselines li")]
    assert explained == page.texts("#overall thead th")[1:] and len(explained) == 3
    assert page.value("byId('baselines').getBoundingClientRect().bottom") < 500


def test_every_number_in_a_table_has_its_unit_and_the_chosen_figure_is_explained(page, from_positions):
    page.open(from_positions[1])
    cells = page.value("[...document.querySelectorAll('tbody td')].map((cell) => cell.firstChild.data.trim())")
    assert len(cells) > 50 and all(cell.endswith(("-", " m", "%", " a minute")) for cell in cells)
    Select(page["#figure"]).select_by_value("phantoms")
    assert page["#figure-meaning"].text == FIGURE["phantoms"].meaning


def test_truth_from_positions_shows_standard_bodies_and_no_figure_of_a_scan(page, from_positions):
    page.open(from_positions[1])
    assert "standard bodies" in page["#player figcaption"].text and page.pixels("#truth", "true") > 50
    assert "Staying" not in page["#overall"].text and "Walking: missed" in page["#overall"].text
    assert "Chamfer" not in page["body"].text and "ICP" not in page["body"].text


def test_each_mistake_is_listed_once_says_what_it_was_and_plays_in_its_context(page, from_positions):
    page.open(from_positions[1])
    titles = ["The person was missed", "Withheld, with someone there", "A phantom: someone who is not there"]
    listed = page.texts(".worst b")
    assert listed[0] == titles[0] and sorted(listed[:3]) == sorted(titles) and listed[3] == "1.00 m off"
    assert len(set(listed)) == len(listed) and "at 1.0 s; it lasts 5.0 s" in page[".worst small"].text
    assert "Cause: receiver desk is silent" in page[".worst"].text

    page[f".worst figure:nth-child({listed.index(titles[1]) + 1}) button"].click()
    assert page["#play"].text == "Pause"
    page.pause()
    assert page["#label"].text.endswith("at 8.0 s") and not page["#withheld"].is_displayed()
    page["#seek"].send_keys(Keys.RIGHT * 20)
    assert page["#withheld"].text == "Withheld: receiver desk is silent" and page.pixels("#drawn", "drawn") == 0


def test_the_view_from_above_has_tracks_radios_and_where_the_errors_lie(page, from_positions):
    page.open(from_positions[1])
    traces = {trace["name"]: trace for trace in page.value("byId('tracks').data")}
    radios = traces["Radios"]
    assert (radios["text"], radios["x"], radios["y"]) == (["transmitter", "csi"], [0.5, 6], [-1, 2])
    assert set(traces["True people"]["y"]) == {0.2, None} and traces["From WiFi"]["x"].count(None) > 3
    squares = page.value("byId('errors').data[0]")
    errors = dict(zip(squares["x"], squares["z"][squares["y"].index(0.25)], strict=True))
    assert (errors[1.25], errors[3.25]) == pytest.approx((2, 0.1))


def test_the_training_curve_has_units_and_marks_the_kept_weights(page, from_positions):
    page.open(from_positions[1])
    assert "validation error (m)" in page["#training"].text and "weights were kept" in page["#training"].text
    assert page.value("byId('training').layout.annotations[0].x") == 2


def test_a_no_over_many_recordings_says_worse_and_keeps_its_table_short(page, many_and_no):
    page.open(many_and_no[1])
    assert page["#verdict.no"].text.startswith("No, the model does not beat the baselines: it is worse than")
    assert len(page.texts("#recordings tbody:not([hidden]) tr")) == len(page.texts("#recording option")) == 20
    assert page[".scroll.tall"].size["height"] < 500
    page.browser.set_window_size(360, 800)
    WebDriverWait(page.browser, 60).until(lambda _: page.value("document.documentElement.scrollWidth <= innerWidth"))


def test_it_opens_on_a_recording_with_someone_in_it_and_plots_no_validation_that_there_was_not(page, many_and_no):
    page.open(many_and_no[1])
    assert "S11" in page["#label"].text and "S11" in page["#recording"].get_property("value")
    assert "weights were kept" in page["#training"].text and "validation" not in page["#training"].text.lower()
    Select(page["#recording"]).select_by_index(0)
    assert "Nobody is in view" in page["#timeline"].text


def test_a_quicker_teacher_plays_at_its_true_speed(trained):
    recording = take(5)
    stamps = [packet.stamp_ns for packet in recording.packets()][::5]
    positions = [Positions(stamp, np.float32([(2, 1, np.nan)])) for stamp in stamps]
    at_20_hz = replace(recording, read_observations=lambda: positions, teacher="positions")
    (result,) = evaluate(peeking_model(trained), [at_20_hz])
    assert context_of(WorstFrame(result, 51, "missed", 2, 0)).frames == range(11, 92, 2)
    assert samples([result])[0].frames == range(0, 100, 2)


def test_after_back_the_menus_and_the_numbers_agree(page, many_and_no):
    page.open(many_and_no[1])
    Select(page["#figure"]).select_by_value("count_right")
    Select(page["#recording"]).select_by_index(7)
    page.browser.get("about:blank")
    page.browser.back()
    chosen = page["#figure"].get_property("value")
    assert page["#recordings tbody:not([hidden])"].get_attribute("data-figure") == chosen
    assert page["#recording"].get_property("value") in page["#timed-recording"].text
