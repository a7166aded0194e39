"""Nodes and Python programs show the core's messages as they are, so those must not be the command line's."""

import ast
import re
from pathlib import Path

import typer

import csi2pc_model
from csi2pc_model.cli.main import app

PACKAGE = Path(csi2pc_model.__file__).parent
CORE = [file for file in PACKAGE.rglob("*.py") if file.relative_to(PACKAGE).parts[0] != "cli"]


def nodes_of_the_core(kind):
    return [(file, node) for file in CORE for node in ast.walk(ast.parse(file.read_text())) if isinstance(node, kind)]


def test_the_core_never_prints():
    names = nodes_of_the_core(ast.Name)
    assert names and not [file for file, node in names if node.id == "print"]


def test_the_core_names_none_of_our_flags():
    commands = typer.main.get_command(app).commands.values()
    flags = {flag for command in commands for parameter in command.params for flag in parameter.opts}
    assert "--lidar-topic" in flags
    texts = [(file.name, node.value) for file, node in nodes_of_the_core(ast.Constant) if isinstance(node.value, str)]
    assert not [(name, text) for name, text in texts if flags.intersection(re.findall(r"--[a-z-]+", text))]
