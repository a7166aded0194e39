"""Runs a node until it is stopped, and ends it cleanly."""

import signal
from collections.abc import Callable
from contextlib import suppress

import rclpy
from rclpy.exceptions import InvalidTopicNameException
from rclpy.experimental import EventsExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.signals import SignalHandlerOptions
from threadpoolctl import threadpool_limits

from csi2pc_model.cli.terminal import on_terminal
from csi2pc_ros.node import BaseNode
from csi2pc_ros.start import on_stop_signal


def run(make_node: Callable[[], BaseNode]) -> None:
    """Spin a node until Ctrl-C, SIGTERM or its own `stop()`, then close it."""
    threadpool_limits(1, "blas")  # the matrices are small, and idle BLAS threads spin on cores that other nodes need
    try:
        with on_terminal(InvalidTopicNameException, rclpy_implementation.RCLError), suppress(KeyboardInterrupt):
            on_stop_signal(interrupt_once)
            rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
            _spin(make_node())
    finally:
        rclpy.try_shutdown()


def interrupt_once(*_: object) -> None:
    """Ctrl-C comes twice, from the terminal and from launch."""
    on_stop_signal(signal.SIG_IGN)
    raise KeyboardInterrupt


def _spin(node: BaseNode) -> None:
    executor = EventsExecutor()  # a quarter of the default executor's work for each message
    executor.add_node(node)
    on_stop_signal(lambda *_: node.stop())  # from here no signal cuts a callback short, nor `close`
    try:
        while node.running:
            executor.spin_once(0.2)
    finally:
        node.stop()
        node.aside.shutdown()
        node.close()
        executor.shutdown()
        node.destroy_node()
        on_stop_signal(signal.SIG_IGN)  # Python drops its own handlers as it exits
