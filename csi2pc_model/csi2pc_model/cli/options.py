"""The options of every command that reads recordings."""

import functools
import inspect
from collections.abc import Callable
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
ToneOrder = Annotated[str, typer.Option(help=f"The tones' order in a log, table or array, {_one_of('tone_order')}")]
TimeUnit = Annotated[str, typer.Option(help=f"The unit of a table's or an array's times, {_one_of('time_unit')}")]
PacketRate = Annotated[float, typer.Option(help="Packets a second, for a file that has no usable times.")]
Channel = Annotated[int, typer.Option(help="The WiFi channel, for CSI that does not say, as an Intel 5300's.")]
RigFile = Annotated[str, typer.Option(metavar="RIG.yaml", help="Take the radios' places and channel from here.")]
Axes = Annotated[str, typer.Option(help="An array's axes in order, from packet, receive, transmit, tone, iq and qi.")]
Transmitter = Annotated[str, typer.Option(help="Keep only the packets from this MAC address.")]


def read_options(
    csi_topic: CsiTopic = "",
    lidar_topic: LidarTopic = "",
    frame: Frame = "",
    crop: Crop = None,
    format: Format = "",
    chip: Chip = "",
    tone_order: ToneOrder = "",
    transmitter: Transmitter = "",
    time_unit: TimeUnit = "",
    packet_rate: PacketRate = 0.0,
    channel: Channel = 0,
    axes: Axes = "",
    rig: RigFile = "",
) -> "ReadOptions":
    from csi2pc_model.recordings.options import ReadOptions

    if crop and not all(low < high for low, high in zip(crop[:3], crop[3:], strict=True)):
        raise InputError("--crop", "give the least x, y and z, then the greatest")
    radio = Options(
        format, chip, tone_order, transmitter, time_unit=time_unit, packet_rate=packet_rate, channel=channel
    )
    return ReadOptions(csi_topic, lidar_topic, frame, crop, radio, axes, rig)


def reads_recordings(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command all the options of `read_options`. It receives them together, as its parameter `reading`."""
    shared = inspect.signature(read_options).parameters
    own = [parameter for name, parameter in inspect.signature(command).parameters.items() if name != "reading"]

    @functools.wraps(command, assigned=("__name__", "__doc__", "__module__"))
    def with_options(**arguments: Any) -> None:
        reading = read_options(**{name: arguments.pop(name) for name in shared})
        command(**arguments, reading=reading)

    # Typer makes its options from the signature.
    with_options.__signature__ = inspect.Signature([*own, *shared.values()])  # type: ignore[attr-defined]
    with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in [*own, *shared.values()]}
    return with_options
