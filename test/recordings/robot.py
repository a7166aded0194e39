"""A robot that drives and turns for two seconds in front of the wall x = WALL of the frame `map`."""

import numpy as np
from recordings.builders import MS, NOW, STORE, cloud_message, header, tf_message

WALL = 5.0
ANGLES = np.arange(-25, 26) * 0.02


def laser_message(ranges, stamp_ns, angle_min=ANGLES[0], step=0.02):
    angles = (angle_min, angle_min + step * (len(ranges) - 1), step)
    fields = (*angles, 0.0, 0.1, 0.1, 30.0, np.array(ranges, np.float32), np.empty(0, np.float32))
    return STORE.types["sensor_msgs/msg/LaserScan"](header(stamp_ns, "laser"), *fields)


def robot_traffic(planar=True):
    """Odometry comes at 20 Hz and 25 ms late, so each scan arrives before the transform that follows it."""
    messages = [("/tf_static", NOW, tf_message("base_link", "laser", (0, 0, 0.3)))]
    for ms in range(0, 2001, 50):
        stamp_ns, yaw = NOW + ms * MS, 0.3 * ms / 1000
        turn = (0, 0, np.sin(yaw / 2), np.cos(yaw / 2))
        messages.append(("/tf", stamp_ns + 25 * MS, tf_message("odom", "base_link", (ms / 2000, 0, 0), turn, stamp_ns)))
        messages.append(("/tf", stamp_ns + 25 * MS, tf_message("map", "odom", (1, 0, 0), stamp_ns=stamp_ns)))
    for ms in range(113, 2000, 100):
        stamp_ns = NOW + ms * MS
        ranges = (WALL - 1 - ms / 2000) / np.cos(ANGLES + 0.3 * ms / 1000)
        points = np.column_stack([ranges * np.cos(ANGLES), ranges * np.sin(ANGLES), ANGLES]).astype(np.float32)
        message = laser_message(ranges, stamp_ns) if planar else cloud_message(points, stamp_ns)
        messages.append(("/sensor", stamp_ns + 5 * MS, message))
    return messages
