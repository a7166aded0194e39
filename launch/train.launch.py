"""Trains from `ros2 bag play`: started here for bag:=, or else by you in another terminal."""

import os
from pathlib import Path
from tempfile import NamedTemporaryFile

import yaml
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, RegisterEventHandler
from launch.event_handlers import OnShutdown

from csi2pc_model.errors import InputError
from csi2pc_model.recordings.bag_format import CSI_TOPIC, LABELS_TOPIC, LIDAR_TOPIC, TF_TOPIC
from csi2pc_model.recordings.read import ReadOptions
from csi2pc_model.recordings.replay import playlist
from csi2pc_ros.launching import arguments, end_on_failure, node

# Each is a parameter of the trainer, and if left empty has its value from the parameter file.
TRAINER = {
    "model": "The new folder for the trained model; else ./model",
    "preset": "fast or paper",
    "minutes": "Fit training into this long",
    "seed": "Seeds the training",
    "start_from": "A model to go on training from",
    "frame_id": "The frame to move the scans into, by /tf_static; else their own",
}


def actions(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations
    parameters = {name: given[name] for name in TRAINER}
    if not given["bag"]:
        topics = {"csi": given["csi_topic"], "lidar": given["lidar_topic"]}
        return [node(context, "trainer", topics, last=True, **parameters)]

    bag = Path(given["bag"]).expanduser().absolute()
    try:
        chosen = playlist(bag, ReadOptions(given["csi_topic"], given["lidar_topic"], given["frame_id"]))
    except InputError as error:
        for option, argument in (
            ("--lidar-topic", "lidar_topic"),
            ("--csi-topic", "csi_topic"),
            ("--frame", "frame_id"),
        ):
            error.cause = error.cause.replace(option, f"{argument}:=")
        raise

    # Whatever QoS was recorded, the player must wait for the trainer rather than drop messages.
    lossless = {"history": "keep_all", "reliability": "reliable"}
    durability = {TF_TOPIC: "transient_local", LABELS_TOPIC: "transient_local"}
    with NamedTemporaryFile("w", suffix=".yaml", delete=False) as qos:
        yaml.dump({t: lossless | {"durability": durability.get(r, "volatile")} for t, r in chosen.topics.items()}, qos)

    # Topics of their own keep a live radio out of the training data, and the bag out of a live model.
    private = "/" + f"{given['namespace']}/replay_{os.getpid()}".strip("/")
    play = ["ros2", "bag", "play", str(bag), "--rate", given["rate"], "--start-paused", "--disable-keyboard-controls"]
    play += ["--wait-for-all-acked", "30000", "--qos-profile-overrides-path", qos.name, "--topics", *chosen.topics]
    play += ["--remap", f"__ns:={private}", *(f"{topic}:={private}{role}" for topic, role in chosen.topics.items())]
    heard_as = {"csi": CSI_TOPIC, "lidar": LIDAR_TOPIC, TF_TOPIC: TF_TOPIC, LABELS_TOPIC: LABELS_TOPIC}
    topics = {name: private + role for name, role in heard_as.items()}
    parameters |= {
        "player": f"{private}/rosbag2_player",
        "expected_packets": chosen.packets,
        "expected_scans": chosen.scans,
    }
    return [
        RegisterEventHandler(OnShutdown(on_shutdown=lambda *_: Path(qos.name).unlink(missing_ok=True))),
        node(context, "trainer", topics, last=True, **parameters),
        ExecuteProcess(cmd=play, name="player", output="screen", on_exit=end_on_failure),
    ]


def generate_launch_description() -> LaunchDescription:
    rate = DeclareLaunchArgument("rate", default_value="4", description="How many times faster to play bag:=")
    declared = arguments(
        bag="The bag to play; else run ros2 bag play yourself",
        lidar_topic="The ground truth's PointCloud2 topic; else a bag's only one, or lidar",
        csi_topic="The CSI topic; else all of a bag's, or csi",
        **TRAINER,
    )
    return LaunchDescription([rate, *declared, OpaqueFunction(function=actions)])
