"""The 3D views that both pages share, in a real browser."""

import numpy as np
import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin

from csi2pc_model.evaluation.playback import PlaybackFrame, write_playback
from csi2pc_model.truth.standard_body import standard_body
from csi2pc_model.truth.truth import NO_POINTS

FAR_FROM_THE_ORIGIN = np.float32([500, -300, 0])
ROOM = np.random.default_rng(0).uniform(0, (9, 4, 2.5), (1500, 3)).astype(np.float32) + FAR_FROM_THE_ORIGIN
BODY = standard_body((3, 2, np.nan)) + FAR_FROM_THE_ORIGIN

INK_ON_THE_EDGE = """
const canvas = byId("truth"), context = canvas.getContext("2d"), { width, height } = canvas;
const edges = [[0, 0, width, 1], [0, height - 1, width, 1], [0, 0, 1, height], [width - 1, 0, 1, height]];
return edges.some((edge) => context.getImageData(...edge).data.some((byte) => byte));
"""


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    """In the first frame both views show the same room and nobody, so they must be the same picture."""
    frames = [PlaybackFrame("nobody", ROOM, NO_POINTS, ROOM, NO_POINTS), PlaybackFrame("right", ROOM, BODY, ROOM, BODY)]
    scores, blind = {"position_m": 0.2, "moving_chamfer_m": 0.1}, {"position_m": 1.5, "moving_chamfer_m": 1.2}
    out = tmp_path_factory.mktemp("pages") / "demo.html"
    write_playback(out, frames, "Demo", scores, blind, simulated=True)
    return out


@pytest.fixture
def opened(page, file):
    page.open(file)
    page.pause()
    return page


def picture(page):
    truth, drawn = (page.value(f"byId('{view}').toDataURL()") for view in ("truth", "drawn"))
    assert truth == drawn, "the two views differ"
    return truth


def touch(page, kind, *points):
    box = page.value("byId('drawn').getBoundingClientRect().toJSON()")
    fingers = [{"x": box["x"] + x, "y": box["y"] + y, "id": finger} for finger, (x, y) in enumerate(points)]
    page.browser.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    page.browser.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")


def test_figures_are_explained_where_they_stand(opened):
    assert "0.200 m\nBlind (shuffled CSI): 1.500 m" in opened["#headlines"].text
    assert "moving part, which is" in opened["#headlines"].text
    assert "Blind (shuffled CSI): The model's own estimates" in opened["body"].text


def test_both_views_turn_during_a_drag_which_ends_on_a_release_outside(opened):
    before = picture(opened)
    ActionChains(opened.browser).click_and_hold(opened["#truth"]).move_by_offset(60, 10).perform()
    assert picture(opened) != before
    ActionChains(opened.browser).release().perform()
    yaw = opened.value("camera.yaw")
    ActionChains(opened.browser).click_and_hold(opened["#truth"]).move_to_element(opened["h1"]).release().perform()
    released = picture(opened)
    assert opened.value("camera.yaw") < yaw
    ActionChains(opened.browser).move_to_element(opened["#truth"]).move_by_offset(40, 0).perform()
    assert picture(opened) == released


def test_a_finger_turns_both_views_and_two_zoom_them(opened):
    before = picture(opened)
    touch(opened, "touchStart", (100, 100))
    touch(opened, "touchMove", (180, 100))
    assert picture(opened) != before and opened.value("camera.zoom") == 1
    touch(opened, "touchStart", (180, 100), (280, 100))
    touch(opened, "touchMove", (130, 100), (330, 100))
    touch(opened, "touchEnd")
    assert opened.value("camera.zoom") == pytest.approx(2, rel=0.05) and picture(opened)


def test_keys_wheel_and_buttons_turn_zoom_and_reset(opened):
    first = picture(opened)
    pictures = {first}
    for key in (Keys.LEFT, Keys.DOWN, "+"):
        opened["#drawn"].send_keys(key)
        pictures.add(picture(opened))
    ActionChains(opened.browser).scroll_from_origin(ScrollOrigin.from_element(opened["#drawn"]), 0, -100).perform()
    pictures.add(picture(opened))
    for button in ("#zoom-in", "#from-above"):
        opened[button].click()
        pictures.add(picture(opened))
    assert len(pictures) == 7
    opened["#reset"].click()
    assert picture(opened) == first


def test_a_narrow_window_shows_the_whole_room(opened):
    opened.browser.set_window_size(360, 800)
    for _ in range(4):
        opened["#truth"].send_keys(Keys.LEFT * 3)
        assert opened.pixels("#truth", "room") > 200 and not opened.browser.execute_script(INK_ON_THE_EDGE)
    assert opened.value("document.documentElement.scrollWidth <= innerWidth")


def test_the_true_person_does_not_hide_the_one_from_wifi(opened):
    opened["#seek"].send_keys(Keys.END)
    with_overlay = opened.pixels("#drawn", "drawn")
    opened["#overlay"].click()
    assert opened.pixels("#drawn", "faint") == 0
    assert with_overlay > 0.6 * opened.pixels("#drawn", "drawn") > 200  # the rims of points blend with the overlay


def test_closing_tags_stay_text_and_empty_clouds_play(page, tmp_path):
    frames = [PlaybackFrame("</script><b>", NO_POINTS, NO_POINTS, NO_POINTS, NO_POINTS)]
    write_playback(tmp_path / "page.html", frames, "</title><b>", {}, {}, simulated=False)
    page.open(tmp_path / "page.html")
    assert (page["header"].text, page["#label"].text) == ("</title><b>", "</script><b>")
