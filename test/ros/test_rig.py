"""Several radios from one rig file, with a model that is made from their places."""

import numpy as np
import pytest
import yaml
from sensor_msgs.msg import PointCloud2

from csi2pc_model import load
from csi2pc_model.live.radio_places import RadioPlaces
from csi2pc_model.model.card import read_card
from csi2pc_model.recordings.bag_writer import write_bag
from csi2pc_model.recordings.messages import csi_packet, stamp_ns
from csi2pc_model.recordings.read import find_recordings
from csi2pc_model.recordings.recording import MemoryRecording
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.simulate import simulate
from csi2pc_model.training.setting_up import set_up
from csi2pc_model.training.settings import choose_settings
from csi2pc_model.truth.transforms import Transform
from csi2pc_msgs.msg import Csi, Tracks
from csi2pc_ros.node import LATCHED

NAMES = {"csi": "desk", "csi2": "shelf", "csi3": "stool"}
LAUNCH = ("ros2", "launch", "csi2pc_ros")


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    """A rig of three files, which hold a simulated walk."""
    folder, walk = tmp_path_factory.mktemp("a rig"), simulate(Scenario(subject=5, seconds=10, receivers=3))
    packets, placement, receivers = list(walk.packets()), walk.placement(NAMES, "room"), {}
    for own_name, name in NAMES.items():
        heard = [packet for packet in packets if packet.receiver == own_name]
        write_bag(MemoryRecording(name=name, read_packets=heard.copy), folder / name)
        receivers[name] = {"source": name, "place": list(placement.receivers[own_name])}
    fields = {"frame": "hall", "transmitter": {"place": list(placement.transmitter)}, "receivers": receivers}
    (folder / "rig.yaml").write_text(yaml.dump(fields))
    return folder / "rig.yaml"


@pytest.fixture(scope="module")
def model(rig, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "geometry"
    set_up(find_recordings([rig]), folder, choose_settings("geometry", {}))
    return folder


def test_a_geometry_model_tracks_as_it_does_offline_and_refuses_a_moved_radio(graph, rig, model, tmp_path):
    fields = yaml.safe_load(rig.read_text())
    fields["receivers"]["shelf"]["place"][0] += 1
    (tmp_path / "moved.yaml").write_text(yaml.dump(fields))
    refusing = graph.start("model", "-r", "__node:=other", model=model, rig=tmp_path / "moved.yaml")
    csi, tracks = graph.collect(Csi, "csi"), graph.collect(Tracks, "csi2pc/tracks")
    obstacles = graph.collect(PointCloud2, "csi2pc/people_points")
    graph.start("model", model=model, rig=rig)
    graph.start("csi_driver", rig=rig, wait_for_subscribers=2)

    message = graph.wait(lambda: next((each for each in tracks if each.tracks), None))
    graph.wait(lambda: any(cloud.width for cloud in obstacles) and stamp_ns(csi[-1]) > stamp_ns(message))
    assert (message.valid, message.header.frame_id) == (True, "hall")
    packets = [csi_packet(each) for each in csi if stamp_ns(each) <= stamp_ns(message)]
    (track,), (expected,) = message.tracks, load(model).estimate(packets).tracks
    np.testing.assert_allclose([track.position.x, track.position.y], expected.place[:2], atol=1e-3)
    assert refusing.popen.wait(60) == 1
    assert "shelf stands 1.0 m from where the model has it" in refusing.log


def with_shelf_moved(transforms, metres):
    (shelf,) = (link for link in transforms if link.child == "shelf")
    x, y, z = shelf.translation
    return tuple(link._replace(translation=(x + metres, y, z)) if link is shelf else link for link in transforms)


def test_another_rooms_transmitter_is_not_taken_for_a_moved_one(rig, model):
    transforms, card, places = find_recordings([rig])[0].transforms, read_card(model), RadioPlaces()
    places.add(transforms)
    places.add([Transform("hall", "transmitter", (30, 0, 1)), Transform("hall", "sink", (33, 0, 1))])
    assert not places.fault(card)
    places.add(with_shelf_moved(transforms, 1))
    assert "shelf stands 1.0 m from where the model has it" in places.fault(card)


@pytest.mark.needs("tf2_msgs")
def test_of_a_folder_of_takes_the_one_whose_radio_has_moved_is_withheld(graph, rig, model, tmp_path):
    (walk,) = find_recordings([rig])
    packets = list(walk.packets())[:900]
    for name, metres in (("1 as measured", 0), ("2 moved", 1)):
        transforms = with_shelf_moved(walk.transforms, metres)
        write_bag(MemoryRecording(name, packets.copy, transforms=transforms), tmp_path / name)
    tracks = graph.collect(Tracks, "csi2pc/tracks")
    graph.start("model", model=model, publish_unfamiliar=True)
    graph.start("csi_driver", source=tmp_path, loop=True, wait_for_subscribers=1)
    graph.wait(lambda: tracks)
    graph.status("model", "shelf stands 1.0 m from where the model has it")
    graph.status("model", "publishing")


@pytest.mark.needs("ros2", "launch_ros", "tf2_ros", "message_filters")
def test_the_launch_files_record_a_rig_make_its_model_and_run_it(graph, rig, tmp_path):
    from tf2_msgs.msg import TFMessage

    namespace, takes, model = f"namespace:={graph.namespace}", tmp_path / "takes", tmp_path / "model"
    recording = graph.run(*LAUNCH, "record.launch.py", namespace, f"rig:={rig}", f"out:={takes}", "seconds:=9")
    assert recording.popen.wait(60) == 0, recording.log
    (take,) = takes.iterdir()
    training = graph.run(*LAUNCH, "train.launch.py", namespace, f"bag:={take}", f"model:={model}", "preset:=geometry")
    assert training.popen.wait(60) == 0, training.log
    card = read_card(model)
    assert (card.frame_id, [stream.receiver for stream in card.streams]) == ("hall", list(NAMES.values()))

    tracks, static = graph.collect(Tracks, "csi2pc/tracks"), graph.collect(TFMessage, "/tf_static", LATCHED)
    graph.run(*LAUNCH, "live.launch.py", namespace, f"rig:={rig}", f"model:={model}", "pose:=1 2 0", "rviz:=false")
    graph.wait(lambda: static and any(message.tracks for message in tracks))
    assert tracks[-1].header.frame_id == "map"
    places = {link.child_frame_id: link.header.frame_id for link in static[-1].transforms}
    assert places == dict.fromkeys(["transmitter", *NAMES.values()], "hall")
