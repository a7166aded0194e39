"""The page of `predict --picture`, in a real browser."""

import csv
from types import SimpleNamespace

import numpy as np
import pytest
from selenium.webdriver.support.ui import Select

from csi2pc_model.dataset.sites import Site
from csi2pc_model.evaluation.picture import write_picture
from csi2pc_model.model.predictions import PEOPLE_COLUMNS, PEOPLE_FILE
from csi2pc_model.recordings.recording import MemoryRecording
from csi2pc_model.truth.transforms import Transform

# A depth camera's optical frame has x to the right, y down and z forward.
TO_LEVEL = np.array([(0, 0, 1, 0), (-1, 0, 0, 0), (0, -1, 0, 0), (0, 0, 0, 1.0)])
ROOM = np.float32([(5, 1, 0), (5, 1, 1)])
RECEIVER = "<b>desk"


def predicted(folder, name, rows):
    """A recording, and its table of people with one of `rows` each second."""
    (folder / name).mkdir()
    with (folder / name / PEOPLE_FILE).open("w", newline="") as file:
        table = csv.DictWriter(file, PEOPLE_COLUMNS)
        table.writeheader()
        table.writerows({"stamp_ns": i * 10**9, "frame_id": "camera"} | row for i, row in enumerate(rows))
    return MemoryRecording(name, list, transforms=(Transform("camera", RECEIVER, (-2.0, 0.5, 4.0)),))


@pytest.fixture
def opened(page, tmp_path):
    def ahead(track_id, metres):
        return {"id": track_id, "x": -1, "y": 0.5, "z": metres}

    recordings = [
        predicted(tmp_path, "<i>walk", [ahead(1, 2), ahead(1, 3), {"withheld": "silent"}, ahead(1, 4), ahead(2, 1)]),
        predicted(tmp_path, "empty", [{}, {}]),
    ]
    streams = [SimpleNamespace(receiver=RECEIVER)]
    card = SimpleNamespace(frame_id="camera", frames=["camera"], other_frames={}, streams=streams, simulated=True)
    model = SimpleNamespace(card=card, sites=[Site([], ROOM, TO_LEVEL)])
    write_picture(tmp_path / "paths.html", model, recordings, tmp_path)
    page.open(tmp_path / "paths.html")
    return page


def test_each_track_is_seen_from_above_with_the_room_and_the_radios(opened):
    traces = {trace.get("name"): trace for trace in opened.value("byId('paths').data")}
    first, second = traces["Track 1"], traces["Track 2"]
    assert (first["x"], first["y"][0], first["customdata"]) == ([2, 3, None, 4, None], 1, [0, 1, None, 3, None])
    assert second["x"] == [1, None] and second["line"]["color"] != first["line"]["color"]
    assert (traces["Room"]["x"], traces["Radios"]["x"], traces["Radios"]["y"]) == ([5], [4], [2])
    assert "placed in 80% of the frames, and 20% are withheld" in opened["#summary"].text
    assert opened["header .badge"].text == "Simulated data" and not opened.texts(".modebar-btn")


def test_names_stay_text_and_an_empty_recording_says_so(opened):
    assert opened.texts("#recording option") == ["<i>walk", "empty"] and RECEIVER in opened["#paths"].text
    Select(opened["#recording"]).select_by_index(1)
    assert "Nobody was placed" in opened["#paths"].text
