"""Gathers the commands, and turns what the user can mend into one message."""

import pkgutil
import sys
from importlib import import_module

import typer

from csi2pc_model.cli import commands
from csi2pc_model.errors import InputError
from csi2pc_model.terminal import say

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.callback(help="3D point clouds from WiFi channel state information.")(lambda: None)
for module in pkgutil.iter_modules(commands.__path__):
    app.command(module.name.replace("_", "-"))(import_module(f"{commands.__name__}.{module.name}").command)


def main() -> None:
    try:
        app()
    except InputError as error:
        say(f"csi2pc: {error}")
        sys.exit(1)
    except OSError as error:
        say(f"csi2pc: {error.filename}: {error.strerror}" if error.filename else f"csi2pc: {error}")
        sys.exit(1)
