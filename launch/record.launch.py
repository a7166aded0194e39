"""Records CSI with a teacher's truth. The teacher's own driver runs separately."""

from launch import LaunchDescription

from csi2pc_ros.launching import Launch, launch_description, texts

# Each is a parameter of the recorder, and if left empty has its value from the parameter file.
RECORDER = {
    "out": "The folder in which each take becomes a new bag; else ./recordings",
    "room": "Label: the room and the placement of its radios",
    "subject": "Label: the person",
    "action": "Label: what the person does",
    "seconds": "End each take after this long; else record until stopped",
    "autostart": "false waits for the service recorder/start",
    "frame_id": "The frame of the truth; else the teacher's own, or a fixed one once that moves",
    "crop": 'Keep the points between two corners: "X0 Y0 Z0 X1 Y1 Z1", in metres',
}


def add_nodes(launch: Launch) -> None:
    given = launch.given
    launch.refuse_several("source", "rig")
    topics = {"csi": given["csi_topic"], "lidar": given["lidar_topic"]}
    launch.add_node("recorder", topics, {name: given[name] for name in RECORDER}, finishes=True)
    if given["rig"] or given["source"] not in ("", "none"):
        driver = {name: given[name] for name in ("source", "rig", "receiver")} | {"wait_for_subscribers": 1}
        launch.add_node("csi_driver", topics, driver)


def generate_launch_description() -> LaunchDescription:
    arguments = texts(
        source="A radio's port or address, or simulator; else something must already publish the CSI",
        receiver="The name of that radio",
        rig="A rig file, in place of a source. All its radios are started, and their places are recorded",
        lidar_topic="The teacher's topic: a cloud, a laser scan or positions; else lidar, or found by its type",
        csi_topic="The CSI topic; else csi",
        **RECORDER,
    )
    return launch_description(__file__, arguments, add_nodes)
