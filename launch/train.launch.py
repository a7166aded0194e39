"""Trains from `ros2 bag play`: started by the trainer for bag:=, or else by you in another terminal."""

from launch import LaunchDescription

from csi2pc_ros.launching import Launch, launch_description, texts

# Each is a parameter of the trainer, and if left empty has its value from the parameter file.
TRAINER = {
    "bag": "The bag to play, or a folder of bags to read; else run ros2 bag play yourself",
    "rate": "How many times faster to play it; else 4",
    "model": "The new folder for the trained model; else ./model",
    "preset": "fast, paper, or geometry for a bag with the radios' places",
    "minutes": "Fit training into this long",
    "seed": "Seeds the training",
    "start_from": "A model to go on training from",
    "frame_id": "The frame to move the truth into; else its own, or a fixed one if that moves",
}


def add_nodes(launch: Launch) -> None:
    given = launch.given
    topics = {"csi": given["csi_topic"], "lidar": given["lidar_topic"]}
    parameters = {name: given[name] for name in TRAINER}
    parameters |= {"bag_csi_topic": given["csi_topic"], "bag_lidar_topic": given["lidar_topic"]}
    # A trainer that was killed has lost what it heard, so there is nothing to go on with.
    launch.add_node("trainer", topics, parameters, finishes=True, restarts=False)


def generate_launch_description() -> LaunchDescription:
    arguments = texts(
        **TRAINER,
        lidar_topic="The teacher's topic: a cloud, a laser scan or positions; else it is found by its type",
        csi_topic="The CSI topic; else all of a bag's, or csi",
    )
    return launch_description(__file__, arguments, add_nodes)
