from pathlib import Path
from typing import Annotated

import typer

from csi2pc_model.cli.terminal import show


def command(
    model: Annotated[Path, typer.Argument(help="A model folder.")],
    out: Annotated[Path, typer.Option(metavar="FILE.onnx", help="The new file.")],
) -> None:
    """Write a model's network as ONNX, for other runtimes."""
    from csi2pc_model.model.export import export_model

    export_model(model, out)
    show(out)
