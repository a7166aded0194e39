"""CSI to clouds, shown in RViz, and scored against a LiDAR where there is one."""

import json
import os
from pathlib import Path

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction
from launch_ros.actions import Node

from csi2pc_ros.launching import SHARE, SWITCH, arguments, node

SIMULATOR = "simulator"


def switch(name: str, default: bool, description: str) -> DeclareLaunchArgument:
    return DeclareLaunchArgument(name, default_value=str(default).lower(), choices=SWITCH, description=description)


def model_frame(model: str) -> str:
    """RViz draws nothing that has no transform to its fixed frame. The model node reports an unreadable model."""
    try:
        return str(json.loads((Path(model).expanduser() / "model.json").read_bytes())["frame_id"])
    except (OSError, ValueError, LookupError, TypeError):
        return "lidar"


def nodes(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations
    on = {name: given[name].lower() == "true" for name in ("loop", "publish_unfamiliar", "rviz", "use_sim_time")}
    if given["bag"] and given["source"]:
        raise ValueError("give source:= or bag:=, not both")
    source = given["bag"] or given["source"] or SIMULATOR
    model = given["model"] or (SIMULATOR if source == SIMULATOR else "")
    topics = {"lidar": given["lidar_topic"]}

    actions = []
    if source != "none":
        playing = {
            "loop": on["loop"],
            "bag_lidar_topic": given["lidar_topic"],
            "wait_for_subscribers": int(bool(model)),
        }
        actions.append(node(context, "csi_driver", topics, source=source, **playing))
    if model:
        actions.append(node(context, "model", {}, model=model, publish_unfamiliar=on["publish_unfamiliar"]))
    else:
        actions.append(LogInfo(msg="No model:= was given, so there are no clouds: only CSI and its signal check."))
    if model and (given["lidar_topic"] or given["bag"] or source == SIMULATOR):
        actions.append(node(context, "comparison", topics))
    if on["rviz"]:
        rviz = Node(
            package="rviz2",
            executable="rviz2",
            namespace=given["namespace"],
            arguments=["-d", str(SHARE / "rviz" / "live.rviz"), "-f", model_frame(model)],
            parameters=[{"use_sim_time": on["use_sim_time"]}],
            remappings=[("lidar", given["lidar_topic"] or "lidar")],
        )
        actions.append(rviz)
    return actions


def generate_launch_description() -> LaunchDescription:
    has_display = bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
    return LaunchDescription(
        [
            *arguments(
                source="A radio's port or address, a recording, or none for CSI from elsewhere. Empty is the simulator",
                bag="A recording to replay, with its LiDAR, in place of a source",
                model="A trained model's folder. The simulator has one of its own, which is trained on first use",
                lidar_topic="A PointCloud2 topic, live or in the bag, to compare the clouds with",
            ),
            switch("loop", True, "Play a recording again and again"),
            switch("publish_unfamiliar", False, "Publish even from CSI that is unlike what the model was trained on"),
            switch("rviz", has_display, "Open RViz. It is on where there is a display"),
            OpaqueFunction(function=nodes),
        ]
    )
