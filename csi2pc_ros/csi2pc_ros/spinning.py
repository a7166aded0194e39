"""Runs a node until it is stopped, and ends it cleanly."""

import os
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import rclpy
from rclpy.exceptions import NameValidationException
from rclpy.executors import Executor
from rclpy.signals import SignalHandlerOptions
from threadpoolctl import threadpool_limits

from csi2pc_model.cli.terminal import on_terminal
from csi2pc_model.errors import InputError
from csi2pc_ros.executor import events_executor
from csi2pc_ros.node import SPIN_S, BaseNode
from csi2pc_ros.parameters import Settings
from csi2pc_ros.start import on_stop_signal

AnyNode = TypeVar("AnyNode", bound=BaseNode)


def run(make_node: Callable[[], AnyNode], settings_type: type[Settings]) -> AnyNode | None:
    """Spin a node until Ctrl-C, SIGTERM or its own `stop()`, close it, and give it back if it was ever made."""
    threadpool_limits(1, "blas")  # the matrices are small, and idle BLAS threads spin on cores that other nodes need
    node = None
    try:
        with on_terminal(NameValidationException, spell=settings_type.spell), suppress(KeyboardInterrupt):
            on_stop_signal(interrupt_once)
            _start_ros()
            executor = events_executor()
            node = make_node()
            _spin(node, executor)
    except Exception:
        if node is None:
            raise
        traceback.print_exc()
        sys.exit(os.EX_SOFTWARE)  # a launch file starts the node again after any exit status but 1
    finally:
        rclpy.try_shutdown()
    return node


def interrupt_once(*_: object) -> None:
    """A signal handler that ignores later signals: Ctrl-C comes twice, from the terminal and from launch."""
    on_stop_signal(signal.SIG_IGN)
    raise KeyboardInterrupt


def _start_ros() -> None:
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # such as for a parameter file that cannot be parsed
        raise InputError("ROS", str(error)) from error


def _spin(node: BaseNode, executor: Executor) -> None:
    executor.add_node(node)
    on_stop_signal(lambda *_: node.stop())  # from here no signal cuts a callback short, nor `close`
    try:
        node.start_background()
        while node.running:
            executor.spin_once(SPIN_S)
    finally:
        node.stop()
        node.join_background()
        node.close()
        executor.shutdown()
        node.destroy_node()
        on_stop_signal(signal.SIG_IGN)  # Python drops its own handlers as it exits
    if node.error:
        raise node.error
