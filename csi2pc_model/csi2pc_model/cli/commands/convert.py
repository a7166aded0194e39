from pathlib import Path
from typing import Annotated

import typer

from csi2pc_model.cli import options
from csi2pc_model.cli.terminal import show


def command(
    source: Annotated[Path, typer.Argument(help="A capture, an MM-Fi tree, or a bag to make whole.")],
    out: Annotated[Path, typer.Argument(help="The new bag; for several recordings, a new folder of bags.")],
    csi_topic: options.CsiTopic = "",
    lidar_topic: options.LidarTopic = "",
    frame: options.Frame = "",
    crop: options.Crop = None,
    format: options.Format = "",
    chip: options.Chip = "",
    tone_order: options.ToneOrder = "",
    transmitter: options.Transmitter = "",
    time_unit: options.TimeUnit = "",
    packet_rate: options.PacketRate = 0.0,
) -> None:
    """Turn a capture or an MM-Fi tree into a ROS 2 bag, or make a cut bag whole."""
    from csi2pc_model.recordings.convert import write_bags
    from csi2pc_model.recordings.read import find_recordings

    radio = {"format": format, "chip": chip, "tone_order": tone_order, "transmitter": transmitter}
    write_bags(
        find_recordings(
            [source],
            options.read_options(
                csi_topic, lidar_topic, frame, crop, time_unit=time_unit, packet_rate=packet_rate, **radio
            ),
        ),
        out,
    )
    show(out)
