"""Trains from `ros2 bag play`: started by the trainer for bag:=, or else by you in another terminal."""

from launch import LaunchContext, LaunchDescription
from launch.actions import OpaqueFunction
from launch_ros.actions import Node

from csi2pc_ros.launching import arguments, node

# Each is a parameter of the trainer, and if left empty has its value from the parameter file.
TRAINER = {
    "bag": "The bag to play; else run ros2 bag play yourself",
    "rate": "How many times faster to play it; else 4",
    "model": "The new folder for the trained model; else ./model",
    "preset": "fast or paper",
    "minutes": "Fit training into this long",
    "seed": "Seeds the training",
    "start_from": "A model to go on training from",
    "frame_id": "The frame to move the scans into, by /tf_static; else their own",
}


def nodes(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    topics = {"csi": given["csi_topic"], "lidar": given["lidar_topic"]}
    parameters = {name: given[name] for name in TRAINER} | {f"bag_{name}_topic": topics[name] for name in topics}
    return [node(context, "trainer", topics, last=True, **parameters)]


def generate_launch_description() -> LaunchDescription:
    declared = arguments(
        **TRAINER,
        lidar_topic="The ground truth's PointCloud2 topic; else a bag's only one, or lidar",
        csi_topic="The CSI topic; else all of a bag's, or csi",
    )
    return LaunchDescription([*declared, OpaqueFunction(function=nodes)])
