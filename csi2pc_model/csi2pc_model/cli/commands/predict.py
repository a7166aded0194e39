from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from csi2pc_model.choices import Precision
from csi2pc_model.cli.options import reads_recordings
from csi2pc_model.cli.terminal import show

if TYPE_CHECKING:
    from csi2pc_model.recordings.options import ReadOptions


@reads_recordings
def command(
    model: Annotated[Path, typer.Argument(help="A model folder.")],
    data: Annotated[list[Path], typer.Argument(help="Captures, bags, folders of bags and MM-Fi trees.")],
    out: Annotated[Path, typer.Option(help="The folder to make.")],
    precision: Annotated[Precision, typer.Option(help="auto is the fastest path within 1 cm of float32.")] = "auto",
    *,
    reading: "ReadOptions",
) -> None:
    """Write one PLY cloud a frame. Needs no LiDAR."""
    from csi2pc_model.files import refuse_unwritable
    from csi2pc_model.model.model import load
    from csi2pc_model.model.predictions import write_predictions
    from csi2pc_model.recordings.read import find_recordings

    refuse_unwritable(out)
    recordings = find_recordings(data, reading)
    show(f"Wrote {write_predictions(load(model, precision), recordings, out):,} clouds to {out}")
