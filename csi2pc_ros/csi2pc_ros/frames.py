"""Names the frame that the model node publishes in. The launch files import this, so it needs nothing from pip."""

MAP = "map"
FIXED_FRAMES = (MAP, "earth", "world", "room")  # which stand still on any robot
OWN_PREFIX = "csi2pc_"


def output_frame(trained: str, frame_id: str, has_pose: bool, keep_frame: bool) -> str:
    """`trained` is the model's frame, and the rest are the node's parameters.

    A model is mostly trained in the frame of a sensor that is then taken away. If a robot has a sensor of that name,
    tf would carry the people around with the robot, so the frame gets a name of our own.
    """
    if frame_id:
        return frame_id
    if has_pose:
        return MAP
    if keep_frame or trained in FIXED_FRAMES:
        return trained
    return OWN_PREFIX + trained.lstrip("/")
