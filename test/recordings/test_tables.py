"""A CSV of positions as the truth of a bag or a capture."""

import numpy as np
import pytest
from radios.builders import FFT_64, esp32, esp_bins, span
from recordings.builders import MS, NOW, plain_bag, traffic

from csi2pc_model import InputError
from csi2pc_model.recordings.options import ReadOptions
from csi2pc_model.recordings.read import find_recordings

WALK = "time,x,y\n0,1,2\n1,2,2\n1.5,2,2.5\n"
NAN = np.nan


@pytest.fixture
def bag(tmp_path):
    """Ten seconds of CSI, and no truth."""
    return plain_bag(tmp_path / "walk", traffic(range(0, 10_000, 50), scan_ms=()))


def truth(path, **options):
    """The places by milliseconds from the start."""
    (recording,) = find_recordings([path], ReadOptions(**options))
    return {(seen.stamp_ns - NOW) // MS: seen.places for seen in recording.observations()}


def with_table(bag, text):
    bag.with_suffix(".csv").write_text(text)
    return truth(bag)


@pytest.mark.parametrize(
    "text",
    [
        WALK,
        "\ufeffMy walk\r\n\r\nY (m);X (m);Time (s);note\r\n2;1;0;\r\n;;;\r\n2,5;2;1,5;door\r\n2;2;1;\r\n",
        "time_ms\tx_cm\ty_cm\n0\t100\t200\n1000\t200\t200\n1500\t200\t250\n",
        "timestamp, x, y\n1700000000, 1, 2\n1700000001, 2, 2\n1700000001.5, 2, 2.5\n",
        "stamp,x,y,z\n1700000000000,1,2,0\n1700000001000,2,2,0\n1700000001500,2,2.5,0\n",
        "time,x,y\n2023-11-14T22:13:20Z,1,2\n2023-11-14 23:13:21+01:00,2,2\n2023-11-14T22:13:21.5Z,2,2.5\n",
        "t,x,y\n0:00,1,2\n0:01,2,2\n0:00:01.5,2,2.5\n",
    ],
    ids=["plain", "spreadsheet", "units", "Unix seconds", "Unix ms", "dates", "elapsed"],
)
def test_waypoints_are_joined_by_straight_lines_and_nothing_is_known_beyond_them(bag, text):
    places = with_table(bag, text)
    assert list(places) == list(range(0, 1600, 100))
    assert np.allclose([places[300], places[1200]], [[(1.3, 2, NAN)], [(2, 2.2, NAN)]], equal_nan=True)


def test_people_come_and_go(bag):
    rows = ["0,,,,ann", "1,0,0,1,ann", "3,2,0,1,Ann", "3.1,,,,ann", "5,,,,ann", "2,5,5,0.5,bo", "2.5,5,5,0.5,bo"]
    places = with_table(bag, "\n".join(["time,x,y,z,person", *rows]))
    assert [len(places[ms]) for ms in (500, 1500, 2200, 2800, 4000)] == [0, 1, 2, 1, 0]
    assert places[2200] == pytest.approx(np.array([(1.2, 0, 1), (5, 5, 0.5)]))


def test_a_trackers_gap_is_not_bridged(bag):
    places = with_table(bag, "time,x,y\n" + "".join(f"{n / 10},1,1\n" for n in [*range(11), *range(60, 71)]))
    assert list(places) == [*range(0, 1100, 100), *range(6000, 7100, 100)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,x,y\n0,1,2\n1,one,2\n", "line 3: 'one' is not a plain number"),
        ("time,x,y\n01/02/2024 10:00,1,2\n", "line 2: the time '01/02/2024 10:00' is not"),
        ("time,x,y\n0,1,2\n0,3,4\n", "column named person"),
        ("time,x,y\n0,100,200\n2,300,200\n", "100 m/s; name the units"),
        ("time,x,y\n0,1,2\n9000,3,2\n", "name their unit"),
        ("time,x,y\n14:05:00,1,2\n14:05:09,3,2\n", "do not overlap"),
        ("time,x,y,z\n0,0,1,0.1\n9,1,1,5\n", "y seems to be up"),
        ("time,x,y\n", "no rows"),
        ("time,x,y\n#REF!,1,2\n1,1,2\n2,1,2\n", "line 2"),
        ("time,x,y,person\n0,1,2,ann.\n1,1,2,ann\n2,1,2,ann\n", "one row for the person 'ann.'"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_refused(bag, text, cause):
    with pytest.raises(InputError, match=f"walk.csv: .*{cause}"):
        with_table(bag, text)


def test_each_capture_takes_the_table_that_is_named_after_it(tmp_path):
    log = b"".join(esp32(esp_bins(FFT_64, span(1, 26), n % 30)[0], 10_000 * n) for n in range(200))
    for name in ("walk.csv", "walk_2.csv", "other.csv"):
        (tmp_path / name).write_bytes(log)
    (tmp_path / "walk.truth.csv").write_text(WALK)
    (tmp_path / "walk_2_positions.csv").write_text("time,x,y\n0,7,7\n1,7,7\n")
    first = {each.name: next(each.observations(), None) for each in find_recordings([tmp_path])}
    assert first.keys() == {"walk", "walk_2", "other"} and first["other"] is None
    assert (first["walk"].places[0, 0], first["walk_2"].places[0, 0]) == (1, 7)


def test_a_table_for_a_whole_folder_needs_dates_and_the_option_names_any(bag, paired, caplog):
    (table := bag.with_name("positions.csv")).write_text(WALK)
    assert len(paired(bag)) == 16
    plain_bag(bag.with_name("second"), traffic(scan_ms=()))
    with pytest.raises(InputError):
        paired(bag)
    assert "name it after its recording, as walk.truth.csv" in caplog.text
    assert len(paired(bag, lidar_topic=str(table))) == 16
    table.write_text("time,x,y\n1700000001,1,2\n1700009000,2,2\n")
    assert len(paired(bag)) == 90


def test_a_conversion_puts_the_table_into_the_bag(bag, csi2pc, tmp_path):
    (bag / "where.csv").write_text(WALK)
    csi2pc("convert", bag, tmp_path / "new/bag")
    assert np.array_equal([*truth(tmp_path / "new/bag").values()], [*truth(bag).values()], equal_nan=True)
    said = csi2pc("inspect", bag).stdout
    assert "positions from where.csv" in said and "scans: 16, 16 paired with CSI, in frame room" in said
