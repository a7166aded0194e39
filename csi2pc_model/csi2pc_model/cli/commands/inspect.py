import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from csi2pc_model.cli.options import reads_recordings
from csi2pc_model.cli.terminal import show
from csi2pc_model.errors import InputError

if TYPE_CHECKING:
    from csi2pc_model.recordings.options import ReadOptions


@reads_recordings
def command(
    source: Annotated[
        str,
        typer.Argument(
            metavar="PATH", help="A capture, bag, rig file, MM-Fi tree or model; or a live source, as the driver takes."
        ),
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    check: Annotated[bool, typer.Option("--check", help="Exit non-zero if it is not fit to use.")] = False,
    seconds: Annotated[float, typer.Option(min=0.1, help="How long to listen to a live source; Ctrl-C ends it.")] = 3.0,
    *,
    reading: "ReadOptions",
) -> None:
    """Say what a capture, bag, MM-Fi tree, model or live radio holds, and whether it is fit to use."""
    from csi2pc_model.cli import inspection

    if live := inspection.open_live(source, reading.radio):
        found = inspection.inspect_live(source, live, seconds)
    elif inspection.is_model(Path(source)):
        found = inspection.inspect_model(Path(source))
    else:
        found = inspection.inspect_recordings(Path(source), reading)
    show(*(json.dumps(found.fields, indent=2).splitlines() if as_json else found.lines))
    if check and not found.fields["fit"]:
        raise InputError(source, found.fields["verdict"])
