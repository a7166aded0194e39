from pathlib import Path
from typing import Annotated

import typer

from csi2pc_model.choices import Precision
from csi2pc_model.cli.options import (
    Chip,
    CsiTopic,
    Format,
    LidarTopic,
    PacketRate,
    TimeUnit,
    ToneOrder,
    Transmitter,
    read_options,
)
from csi2pc_model.cli.terminal import show


def command(
    model: Annotated[Path, typer.Argument(help="A model folder.")],
    data: Annotated[list[Path], typer.Argument(help="Captures, bags, folders of bags and MM-Fi trees.")],
    out: Annotated[Path, typer.Option(help="The folder to make.")],
    precision: Annotated[Precision, typer.Option(help="auto is the fastest path within 1 cm of float32.")] = "auto",
    csi_topic: CsiTopic = "",
    lidar_topic: LidarTopic = "",
    format: Format = "",
    chip: Chip = "",
    tone_order: ToneOrder = "",
    transmitter: Transmitter = "",
    time_unit: TimeUnit = "",
    packet_rate: PacketRate = 0.0,
) -> None:
    """Write one PLY cloud a frame. Needs no LiDAR."""
    from csi2pc_model.files import refuse_unwritable
    from csi2pc_model.model.model import load
    from csi2pc_model.model.predictions import write_predictions
    from csi2pc_model.recordings.read import find_recordings

    refuse_unwritable(out)
    options = read_options(
        csi_topic,
        lidar_topic,
        format=format,
        chip=chip,
        tone_order=tone_order,
        transmitter=transmitter,
        time_unit=time_unit,
        packet_rate=packet_rate,
    )
    recordings = find_recordings(data, options)
    show(f"Wrote {write_predictions(load(model, precision), recordings, out):,} clouds to {out}")
