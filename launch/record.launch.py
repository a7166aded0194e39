"""Records CSI with LiDAR ground truth. The LiDAR's own driver runs separately."""

from launch import LaunchContext, LaunchDescription
from launch.actions import OpaqueFunction
from launch_ros.actions import Node

from csi2pc_ros.launching import arguments, node

# Each is a parameter of the recorder, and if left empty has its value from the parameter file.
RECORDER = {
    "out": "The folder in which each take becomes a new bag; else ./recordings",
    "room": "Label: the room and the placement of its radios",
    "subject": "Label: the person",
    "action": "Label: what the person does",
    "seconds": "End each take after this long; else record until stopped",
    "autostart": "false waits for the service recorder/start",
    "frame_id": "The frame of the ground truth, with z up; else the LiDAR's own",
    "crop": 'Keep the points between two corners: "X0 Y0 Z0 X1 Y1 Z1", in metres',
}


def nodes(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    topics = {"csi": given["csi_topic"], "lidar": given["lidar_topic"]}
    actions = [node(context, "recorder", topics, last=True, **{name: given[name] for name in RECORDER})]
    if given["source"] not in ("", "none"):
        actions.append(node(context, "csi_driver", topics, source=given["source"], wait_for_subscribers=1))
    return actions


def generate_launch_description() -> LaunchDescription:
    declared = arguments(
        source="A radio's port or address, or simulator; else something must already publish the CSI",
        lidar_topic="The LiDAR's or depth camera's PointCloud2 topic; else lidar",
        csi_topic="The CSI topic; else csi",
        **RECORDER,
    )
    return LaunchDescription([*declared, OpaqueFunction(function=nodes)])
