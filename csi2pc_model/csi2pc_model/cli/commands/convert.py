from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from csi2pc_model.cli.options import reads_recordings
from csi2pc_model.cli.terminal import show

if TYPE_CHECKING:
    from csi2pc_model.recordings.options import ReadOptions


@reads_recordings
def command(
    source: Annotated[Path, typer.Argument(help="A capture, arrays, an MM-Fi tree, a bag, a rig file, or a folder.")],
    out: Annotated[Path, typer.Argument(help="The new bag, folder of bags, or .npz or .mat file of plain arrays.")],
    *,
    reading: "ReadOptions",
) -> None:
    """Turn captures, arrays or an MM-Fi tree into ROS 2 bags, make a cut bag whole, or write plain arrays."""
    from csi2pc_model.recordings.convert import convert
    from csi2pc_model.recordings.read import find_recordings

    convert(find_recordings([source], reading), out)
    show(out)
