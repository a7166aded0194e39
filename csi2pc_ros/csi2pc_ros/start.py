"""The nodes' executables. They import nothing heavy until a stop or a missing package can end them cleanly."""

import os
import signal
from collections.abc import Callable
from functools import partial
from importlib import import_module

from csi2pc_model.cli.terminal import on_terminal
from csi2pc_model.errors import InputError


def on_stop_signal(handler: Callable[..., None] | signal.Handlers) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handler)


def _start(node: str) -> None:
    on_stop_signal(lambda *_: os._exit(0))  # exit at once, since an interrupted import may raise anything
    with on_terminal():
        try:
            module = import_module(f"csi2pc_ros.{node}_node")
        except ModuleNotFoundError as error:
            cause = f"needs the package {error.name}; see docs/install.md for a full ROS 2 and the Python libraries"
            raise InputError(node, cause) from error
    module.main()


csi_driver = partial(_start, "csi_driver")
model = partial(_start, "model")
comparison = partial(_start, "comparison")
recorder = partial(_start, "recorder")
trainer = partial(_start, "trainer")
