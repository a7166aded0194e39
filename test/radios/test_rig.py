"""The rig file."""

import pytest

from csi2pc_model.errors import InputError
from csi2pc_model.radios.options import Options
from csi2pc_model.radios.rig import Placement, read_rig
from csi2pc_model.recordings.placement import placement_by, placement_transforms
from csi2pc_model.simulation.room import room_for
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.simulate import simulate

RIG = """\
frame: lab
transmitter: {place: [0.3, 0.4, 1.2], address: 10:20:30:40:50:59}
receivers:
  desk: {source: /dev/ttyUSB0, place: [6.2, 0.5, 1]}
  shelf: {source: "udp://127.0.0.1:5500", place: [0, 0, 0], chip: 4339}
  no: {source: logs/a.dat, packet_rate: 1e2}
marks: {door: [3.2, 1.2], 1: [5.4, 2.7]}
"""


def rig_of(tmp_path, text, encoding="utf-8"):
    (tmp_path / "rig.yaml").write_text(text, encoding)
    return read_rig(tmp_path / "rig.yaml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_rig_file_gives_its_radios_and_marks(tmp_path, encoding):
    rig = rig_of(tmp_path, RIG, encoding)
    assert rig.placement == Placement("lab", (0.3, 0.4, 1.2), {"desk": (6.2, 0.5, 1), "shelf": (0, 0, 0)})
    assert rig.marks == {"door": (3.2, 1.2), "1": (5.4, 2.7)}
    assert rig.receivers["shelf"].options == Options(chip="4339", transmitter="10:20:30:40:50:59")
    assert rig.receivers["no"].source == str(tmp_path / "logs/a.dat")
    assert rig.receivers["no"].options.packet_rate == 100
    assert [receiver.is_file for receiver in rig.receivers.values()] == [False, False, True]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("receivers", "recievers", "line 3: .*did you mean receivers"),
        ("shelf:", "desk:", "line 5: 'desk' is given twice"),
        ("place: [6.2", "plase: [6.2", "line 4: .*did you mean place"),
        ("[6.2, 0.5, 1]", "[6,2, 0,5, 1]", "line 4: .*with a decimal point"),
        ("[6.2, 0.5, 1]", "[6.2 m, 0.5, 1]", "'6.2 m' is not a plain number"),
        ("[6.2, 0.5, 1]", "[nan, 0.5, 1]", "must lie within"),
        ("source: /dev/ttyUSB0, ", "", "desk needs a source"),
        ("127.0.0.1:5500", "127.0.0.1", "line 5: .*needs a host and a port"),
        ("udp://", "upd://", "no known link"),
        ("4339", "4340", "line 5: 4340: is no chip"),
        ("desk:", "lab:", "cannot name a receiver"),
        ("logs/a.dat, packet_rate: 1e2", "/dev/ttyUSB0", "desk and no have the same source"),
        ("  desk", "\tdesk", "is not YAML: line 4: "),
        (RIG, "", "is empty"),
        (RIG, "frame: room", "names no radio"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, old, new, said):
    with pytest.raises(InputError, match=f"rig.yaml: .*{said}"):
        rig_of(tmp_path, RIG.replace(old, new))


def test_places_survive_as_transforms(tmp_path):
    rig = rig_of(tmp_path, RIG)
    assert placement_by(placement_transforms(rig.placement), rig.receivers) == rig.placement
    assert placement_by((), ["desk"]) == Placement("room", None, {})


def test_a_recording_gives_its_radios_places_in_the_frame_of_its_truth():
    scenario = Scenario(receivers=2, seconds=1)
    recording, room = simulate(scenario), room_for(scenario)
    in_room = recording.placement(["csi", "csi2"], "room")
    assert in_room.transmitter == pytest.approx(room.transmitter)
    assert in_room.receivers["csi2"] == pytest.approx(room.receivers[1])
    by_lidar = recording.placement(["csi", "csi2"])
    assert by_lidar.frame == "lidar" and by_lidar.transmitter != pytest.approx(room.transmitter)
