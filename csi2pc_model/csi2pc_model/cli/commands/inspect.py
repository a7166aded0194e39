import json
from pathlib import Path
from typing import Annotated

import typer

from csi2pc_model.cli import options
from csi2pc_model.cli.terminal import show
from csi2pc_model.errors import InputError


def command(
    source: Annotated[
        str,
        typer.Argument(
            metavar="PATH", help="A capture, bag, MM-Fi tree or model; or a live source, as the driver takes."
        ),
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    check: Annotated[bool, typer.Option("--check", help="Exit non-zero if it is not fit to use.")] = False,
    seconds: Annotated[float, typer.Option(min=0.1, help="How long to listen to a live source.")] = 3.0,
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
    """Say what a capture, bag, MM-Fi tree, model or live radio holds, and whether it is fit to use."""
    from csi2pc_model.cli import inspection
    from csi2pc_model.radios.links import is_live

    radio = {"format": format, "chip": chip, "tone_order": tone_order, "transmitter": transmitter}
    read_options = options.read_options(
        csi_topic, lidar_topic, frame, crop, time_unit=time_unit, packet_rate=packet_rate, **radio
    )
    if is_live(source):
        found = inspection.inspect_live(source, read_options.radio, seconds)
    elif inspection.is_model(Path(source)):
        found = inspection.inspect_model(Path(source))
    else:
        found = inspection.inspect_recordings(Path(source), read_options)
    show(*(json.dumps(found.fields, indent=2).splitlines() if as_json else found.lines))
    if check and not found.fields["fit"]:
        raise InputError(source, found.fields["verdict"])
