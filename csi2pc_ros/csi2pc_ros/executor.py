"""The executor that every node runs on."""

import rclpy
from rclpy.executors import Executor

from csi2pc_model.errors import InputError


def events_executor(context: rclpy.Context | None = None) -> Executor:
    """rclpy's EventsExecutor, which does a quarter of the default executor's work for each message."""
    try:
        from rclpy.experimental import EventsExecutor
    except ImportError:
        raise InputError("rclpy", "is too old: the nodes need 7.1.4 or newer; upgrade your ROS 2 packages") from None
    return EventsExecutor(context=context)
