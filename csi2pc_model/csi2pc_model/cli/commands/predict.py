from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from csi2pc_model.choices import Precision
from csi2pc_model.cli.options import reads_recordings
from csi2pc_model.cli.terminal import show
from csi2pc_model.errors import InputError

if TYPE_CHECKING:
    from csi2pc_model.recordings.options import ReadOptions


@reads_recordings
def command(
    model: Annotated[Path, typer.Argument(help="A model folder.")],
    data: Annotated[list[Path], typer.Argument(help="Captures, rig files, bags, folders of bags and MM-Fi trees.")],
    out: Annotated[Path, typer.Option(help="The folder to make.")],
    picture: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also draw the paths from above, on an offline page.")
    ] = None,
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
    if picture:
        if picture.is_dir():
            raise InputError(picture, "is a folder; --picture takes a new file, such as paths.html")
        refuse_unwritable(picture)
    recordings = find_recordings(data, reading)
    loaded = load(model, precision)
    show(f"Wrote {write_predictions(loaded, recordings, out):,} clouds to {out}")
    if picture:
        from csi2pc_model.evaluation.picture import write_picture

        write_picture(picture, loaded, recordings, out)
        show(f"Wrote {picture}")
