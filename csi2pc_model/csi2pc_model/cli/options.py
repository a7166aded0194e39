"""The options of every command that reads recordings."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from csi2pc_model.errors import InputError
from csi2pc_model.radios.options import CHOICES, Options

if TYPE_CHECKING:
    from csi2pc_model.recordings.options import ReadOptions


def _one_of(name: str) -> str:
    return f"where the bytes leave it open: {', '.join(CHOICES[name])}."


CsiTopic = Annotated[str, typer.Option(help="Read only this CSI topic of a bag.")]
LidarTopic = Annotated[
    str,
    typer.Option(
        "--truth",
        "--lidar-topic",
        metavar="TOPIC|FILE.csv",
        help="The truth, where there is a choice: a bag's topic of scans or positions, or a CSV of time, x and y.",
    ),
]
Frame = Annotated[str, typer.Option(help="Move a bag's truth into this frame, by its /tf_static and /tf.")]
Crop = Annotated[
    tuple[float, float, float, float, float, float] | None,
    typer.Option(metavar="X0 Y0 Z0 X1 Y1 Z1", help="Keep the part of each scan between two corners, in metres."),
]
Format = Annotated[str, typer.Option(help=f"A capture's tool, {_one_of('format')}")]
Chip = Annotated[str, typer.Option(help=f"A Nexmon radio's chip, {_one_of('chip')}")]
ToneOrder = Annotated[str, typer.Option(help=f"An ESP32's or a table's order of tones, {_one_of('tone_order')}")]
TimeUnit = Annotated[str, typer.Option(help=f"The unit of a table's time column, {_one_of('time_unit')}")]
PacketRate = Annotated[float, typer.Option(help="Packets a second, for a file that has no usable times.")]
Transmitter = Annotated[str, typer.Option(help="Keep only the packets from this MAC address.")]


def read_options(
    csi_topic: CsiTopic = "", lidar_topic: LidarTopic = "", frame: Frame = "", crop: Crop = None, **radio: Any
) -> "ReadOptions":
    """`radio` takes the fields of radios.options.Options."""
    from csi2pc_model.recordings.options import ReadOptions

    if crop and not all(low < high for low, high in zip(crop[:3], crop[3:], strict=True)):
        raise InputError("--crop", "give the least x, y and z, then the greatest")
    return ReadOptions(csi_topic, lidar_topic, frame, crop, Options(**radio))
