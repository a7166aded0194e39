"""Training from the real `ros2 bag play`."""

import sys

import numpy as np
import psutil
import pytest
from recordings.rig import training_pairs

from csi2pc_model.dataset.pairs import load_pairs
from csi2pc_model.model.card import read_card
from csi2pc_model.recordings.bag_writer import write_bag
from csi2pc_model.recordings.options import ReadOptions
from csi2pc_model.recordings.read import find_recordings
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.simulate import simulate

pytestmark = pytest.mark.needs("launch_ros", "ros2bag", "tf2_ros")

LAUNCH = ("ros2", "launch", "csi2pc_ros", "train.launch.py")
PLAY = ("ros2", "bag", "play", "--disable-keyboard-controls")


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    path = tmp_path_factory.mktemp("replay") / "a walk"
    write_bag(simulate(Scenario(seconds=4, radio="esp32")), path)
    return path


def ended(graph, process):
    graph.wait(lambda: process.popen.poll() is not None, 240)
    return process.popen.returncode


def digest(bag, *options):
    return load_pairs(find_recordings([bag], *options))[0].digest


def into(graph, **topics):
    """The player's arguments that move a bag's topics into the test's namespace."""
    return "--remap", *(f"/{old}:={graph.namespace}/{new}" for old, new in topics.items())


def listen_only(graph, folder, *ros_arguments):
    """A trainer that leaves what it heard in `folder`, and does not train."""
    program = (
        "import pathlib, sys; from csi2pc_ros.trainer_node import *; "
        "run(lambda: Trainer(pathlib.Path(sys.argv[1])), TrainerSettings)"
    )
    namespace = f"__ns:={graph.namespace}"
    return graph.run(sys.executable, "-c", program, folder, "--ros-args", "-r", namespace, *ros_arguments)


def test_a_looping_player_in_another_terminal_gives_the_bags_own_pairs(graph, bag, tmp_path):
    graph.run(*PLAY, bag, "--loop", "--clock", "--rate", 4, *into(graph, csi="csi", lidar="lidar", clock="clock"))
    trainer = listen_only(graph, tmp_path, "-r", "/clock:=clock", "-p", "use_sim_time:=true")
    assert ended(graph, trainer) == 0, trainer.log
    assert "no message was dropped" in trainer.log
    assert len(training_pairs(bag)) >= 39
    assert training_pairs(tmp_path / "replay") == training_pairs(bag)


def test_a_plain_split_compressed_bag_of_two_lidars_trains(graph, bag, tmp_path):
    from rosbag2_interfaces.srv import Resume

    plain, front, back = tmp_path / "plain", f"{graph.namespace}/front", f"{graph.namespace}/back"
    options = ["--max-bag-duration", 1, "--compression-mode", "message", "--compression-format", "zstd"]
    options += ["--compression-queue-size", 0, "--storage", "sqlite3", "--disable-keyboard-controls"]
    recorder = graph.run("ros2", "bag", "record", "-o", plain, *options, "--regex", f"{graph.namespace}/")
    graph.wait(lambda: "Listening for topics" in recorder.log)
    play = [*PLAY, bag, "--start-paused"]
    players = [
        graph.run(*play, *into(graph, csi="wifi", lidar="front", tf_static="tf_static"), "__node:=first"),
        graph.run(*play, "--topics", "/lidar", *into(graph, lidar="back"), "__node:=second"),
    ]
    graph.wait(lambda: recorder.log.count("Subscribed to topic") == 4)
    for name in ("first", "second"):
        graph.call(Resume, f"/{name}/resume")
    assert [ended(graph, player) for player in players] == [0, 0]
    assert recorder.stop() == 0
    assert len(list(plain.glob("*.db3"))) > 1

    arguments = [f"bag:={plain}", f"model:={tmp_path / 'model'}", "minutes:=0.02"]
    unsure = graph.run(*LAUNCH, *arguments)
    assert ended(graph, unsure) == 1
    assert f"{back}, {front}; choose one with lidar_topic:=" in unsure.log

    (link,) = find_recordings([bag])[0].transforms[:1]
    other_frame = link.child if link.parent == find_recordings([bag])[0].frame_id else link.parent
    launch = graph.run(*LAUNCH, *arguments, f"lidar_topic:={front}", f"frame_id:={other_frame}")
    assert ended(graph, launch) == 0, launch.log
    assert "no message was dropped" in launch.log
    card = read_card(tmp_path / "model")
    assert card.frame_id == other_frame
    assert {source.digest for source in card.trained_on} == {digest(plain, ReadOptions(lidar_topic=front))}


def test_a_player_in_another_terminal_ends_in_a_model(graph, bag, tmp_path):
    launch = graph.run(*LAUNCH, f"namespace:={graph.namespace}", f"model:={tmp_path / 'model'}", "minutes:=0.02")
    graph.status("trainer", "waiting for a player")
    graph.run(*PLAY, bag, "--delay", 5, "--rate", 2, *into(graph, csi="csi", lidar="lidar"))
    assert ended(graph, launch) == 0, launch.log
    assert {source.digest for source in read_card(tmp_path / "model").trained_on} == {digest(bag)}


def test_a_folder_of_bags_trains_on_them_all(graph, tmp_path):
    bags = [tmp_path / "takes" / f"take {subject}" for subject in (1, 2)]
    for subject, path in enumerate(bags, 1):
        write_bag(simulate(Scenario(subject=subject, seconds=4, radio="esp32")), path)
    arguments = f"bag:={tmp_path / 'takes'}", f"model:={tmp_path / 'model'}", "minutes:=0.02"
    launch = graph.run(*LAUNCH, f"namespace:={graph.namespace}", *arguments)
    assert ended(graph, launch) == 0, launch.log
    assert {source.digest for source in read_card(tmp_path / "model").trained_on} == set(map(digest, bags))


def test_a_player_that_fails_ends_the_trainer_and_one_that_plays_ends_with_it(graph, bag, tmp_path):
    for failing in (True, False):
        trainer = graph.start("trainer", bag=bag, rate=0.1, model=tmp_path / "model")
        graph.status("trainer", "of the bag")
        topic = f"{graph.namespace}/replay_{trainer.popen.pid}/csi"
        graph.wait(lambda topic=topic: graph.node.count_publishers(topic))
        (player,) = graph.wait(psutil.Process(trainer.popen.pid).children)
        player.kill() if failing else trainer.stop()
        assert ended(graph, trainer) == failing and ("ros2 bag play stopped" in trainer.log) == failing
        assert not player.is_running() and not (tmp_path / "model").exists()


def test_truth_on_another_topic_than_the_named_one_is_listed(graph, bag, tmp_path):
    launch = graph.run(*LAUNCH, f"namespace:={graph.namespace}", f"model:={tmp_path / 'model'}", "lidar_topic:=os")
    graph.status("trainer", "waiting for a player")
    graph.run(*PLAY, bag, "--delay", 1, "--rate", 2, *into(graph, csi="csi", lidar="points"))
    assert ended(graph, launch) == 1
    (error,) = (line for line in launch.log.splitlines() if "csi2pc: replay" in line)
    assert f"{graph.namespace}/points (PointCloud2)" in error and "lidar_topic:=" in error


@pytest.mark.parametrize("own_player", [False, True], ids=["the user's player", "the trainer's player"])
@pytest.mark.parametrize("teacher", ["positions", "robot-laser"])
def test_other_teachers_are_found_by_their_type_and_give_the_bags_own_truth(graph, tmp_path, teacher, own_player):
    bag, heard = tmp_path / "bag", tmp_path / "heard"
    write_bag(simulate(Scenario(seconds=4, radio="esp32", teacher=teacher)), bag)
    heard.mkdir()
    if own_player:
        trainer = listen_only(graph, heard, "-p", f"bag:={bag}")
    else:
        trainer = listen_only(graph, heard)
        graph.status("trainer", "waiting for a player")
        graph.run(*PLAY, bag, "--delay", 5, "--rate", 2, *into(graph, csi="csi", scan="base_scan", people="tracks"))
    assert ended(graph, trainer) == 0, trainer.log
    assert "no message was dropped" in trainer.log
    (played,), (replayed,) = find_recordings([bag]), find_recordings([heard / "replay"])
    assert (replayed.teacher, replayed.frame_id) == (played.teacher, played.frame_id)
    for expected, found in zip(played.observations(), replayed.observations(), strict=True):
        assert found.stamp_ns == expected.stamp_ns
        np.testing.assert_array_equal(found[1], expected[1])


def test_an_existing_model_is_refused_before_listening(graph, bag):
    trainer = graph.start("trainer", model=bag)
    assert ended(graph, trainer) == 1
    assert "already exists" in trainer.log
