"""CSI to clouds, shown in RViz, and scored against a teacher where there is one."""

import json
import os
from pathlib import Path

import yaml
from launch import LaunchDescription
from launch.logging import get_logger
from launch_ros.actions import Node

from csi2pc_ros.frames import output_frame
from csi2pc_ros.launching import SHARE, Launch, launch_description, switch, texts

SIMULATOR = "simulator"


def model_frame(model: str) -> str:
    """RViz draws nothing that has no transform to its fixed frame. The model node reports an unreadable model."""
    try:
        return str(json.loads((Path(model).expanduser() / "model.json").read_bytes())["frame_id"])
    except (OSError, ValueError, LookupError, TypeError):
        return "lidar"


def rig_frame(rig: str) -> str:
    """The driver reports an unreadable rig file."""
    try:
        return str(yaml.load(Path(rig).expanduser().read_bytes(), yaml.BaseLoader)["frame"])
    except (OSError, yaml.YAMLError, LookupError, TypeError):
        return "room"


def add_nodes(launch: Launch) -> None:
    given = launch.given
    launch.refuse_several("source", "bag", "rig")
    if given["source"] or given["bag"]:
        source, rig = given["source"] or given["bag"], ""
    else:
        rig = launch.parameter("csi_driver", "rig")
        source = "" if rig else launch.parameter("csi_driver", "source") or SIMULATOR
    model = launch.parameter("model", "model")
    if not model and source == SIMULATOR:
        model = SIMULATOR
    topics = {"lidar": given["lidar_topic"]}
    has_truth = bool(given["lidar_topic"] or given["bag"] or source == SIMULATOR)

    if source != "none":
        driver = {
            "source": source,
            "rig": rig,
            "receiver": given["receiver"],
            "loop": launch.is_on("loop"),
            "bag_lidar_topic": given["lidar_topic"],
            "wait_for_subscribers": 1 if model else 0,
        }
        launch.add_node("csi_driver", topics, driver)
    if model:
        trained = model_frame(model)
        # The frame that the model was trained in is still there if it is the teacher's or the rig's.
        keep_frame = has_truth or bool(rig and rig_frame(rig) == trained)
        keep_frame |= launch.parameter("model", "keep_frame").lower() == "true"
        frame_id, pose = launch.parameter("model", "frame_id"), launch.parameter("model", "pose")
        fixed_frame = output_frame(trained, frame_id, bool(pose), keep_frame)
        parameters = {
            "model": model,
            "publish_unfamiliar": launch.is_on("publish_unfamiliar"),
            "frame_id": given["frame_id"],
            "pose": given["pose"],
            "keep_frame": has_truth,
            "rig": rig,
        }
        launch.add_node("model", {}, parameters)
    else:
        fixed_frame = rig_frame(rig) if rig else "lidar"
        get_logger("csi2pc").info("No model:= was given, so there are no clouds: only CSI, its check and motion.")
    if model and has_truth:
        launch.add_node("comparison", topics, {})
    if launch.is_on("rviz"):
        rviz = Node(
            package="rviz2",
            executable="rviz2",
            namespace=given["namespace"],
            arguments=["-d", str(SHARE / "rviz" / "live.rviz"), "-f", fixed_frame],
            parameters=[{"use_sim_time": launch.is_on("use_sim_time")}],
            remappings=[("lidar", given["lidar_topic"] or "lidar")],
        )
        launch.add_viewer(rviz)


def generate_launch_description() -> LaunchDescription:
    has_display = bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
    arguments = [
        *texts(
            source="A radio's port or address, a recording, or none for CSI from elsewhere. Empty is the simulator",
            receiver="The name of that radio",
            rig="A rig file, in place of a source. All its radios are started, and their places are published",
            bag="A recording to replay, with its LiDAR, in place of a source",
            model="A trained model's folder. The simulator has one of its own, which is trained on first use",
            lidar_topic="A teacher's topic, live or in the bag, to compare with: a cloud, a laser scan or positions",
            pose='Where the training frame lies on the floor of frame_id: "X Y YAW", in metres and radians',
            frame_id="The frame to publish in; else map if there is a pose",
        ),
        switch("loop", True, "Play a recording again and again"),
        switch("publish_unfamiliar", False, "Publish even from CSI that is unlike what the model was trained on"),
        switch("rviz", has_display, "Open RViz. It is on where there is a display"),
    ]
    return launch_description(__file__, arguments, add_nodes)
