"""Gathers the commands, and turns what the user can mend into one message."""

import pkgutil
from importlib import import_module
from typing import Annotated

import typer

from csi2pc_model.cli import commands
from csi2pc_model.cli.terminal import on_terminal

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for module in pkgutil.iter_modules(commands.__path__):
    app.command(module.name.replace("_", "-"))(import_module(f"{commands.__name__}.{module.name}").command)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"csi2pc {version('csi2pc_model')}")
        raise typer.Exit


@app.callback()
def _csi2pc(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """3D point clouds from WiFi channel state information."""


def main() -> None:
    with on_terminal():
        app()
