from pathlib import Path
from typing import Annotated

import typer

from csi2pc_model.cli.options import Crop, CsiTopic, Frame, LidarTopic, read_options
from csi2pc_model.cli.terminal import show


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE.pth", help="A checkpoint of the authors' released code.")],
    out: Annotated[Path, typer.Option(help="The model folder to make.")],
    data: Annotated[
        list[Path] | None, typer.Argument(help="Recordings with LiDAR, from which to fit the scale in metres.")
    ] = None,
    csi_topic: CsiTopic = "",
    lidar_topic: LidarTopic = "",
    frame: Frame = "",
    crop: Crop = None,
) -> None:
    """Make a model of the authors' checkpoint."""
    from csi2pc_model.files import refuse_unwritable
    from csi2pc_model.recordings.read import find_recordings

    refuse_unwritable(out)
    recordings = find_recordings(data, read_options(csi_topic, lidar_topic, frame, crop)) if data else []

    from csi2pc_model.training.checkpoint_import import import_checkpoint

    show(f"Wrote {out}", *import_checkpoint(file, out, recordings).lines())
