import math
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from csi2pc_model.errors import InputError

GUIDED_S = 600.0


def command(
    rig_file: Annotated[Path, Argument(metavar="RIG.yaml", help="A rig file of live radios.")],
    out: Annotated[Path, Option(help="The folder in which the take becomes a new bag.")],
    seconds: Annotated[
        float | None,
        Option(min=0.1, help=f"End the take after this long.  [default: {GUIDED_S:g} if guided, else at Ctrl-C]"),
    ] = None,
    guide: Annotated[bool, Option(help="Whether to guide a walk over the rig's marks, if it has any.")] = True,
    empty_seconds: Annotated[
        float, Option(min=0, max=3600, help="How long the walker stays out of the room; 0 never sends them out.")
    ] = 30.0,
    room: Annotated[str, Option(help="Names the room and the placement of its radios.")] = "",
    subject: Annotated[str, Option(help="Names the person.")] = "",
    action: Annotated[str, Option(help="Names what the person does.")] = "",
) -> None:
    """Record a rig's radios with no ROS. If it has marks, guide a walk whose key presses become the truth."""
    from csi2pc_model.cli.recording import Plan, record
    from csi2pc_model.files import refuse_unwritable
    from csi2pc_model.live.guide import check_marks
    from csi2pc_model.radios.rig import read_rig
    from csi2pc_model.recordings.recording import Labels

    rig = read_rig(rig_file)
    guided = guide and bool(rig.marks)
    if guided:
        check_marks(rig)
        if any(receiver.source in ("-", "/dev/stdin") for receiver in rig.receivers.values()):
            raise InputError(rig.path, "a guided walk reads keys from standard input, so no radio can send there")
    if seconds is None:
        seconds = GUIDED_S if guided else math.inf
    if math.isnan(seconds) or (guided and math.isinf(seconds)):
        raise InputError("--seconds", "needs a number")
    if math.isnan(empty_seconds):
        raise InputError("--empty-seconds", "needs a number")
    if out.is_file():
        raise InputError(out, "is a file; --out takes the folder in which to make the take")
    refuse_unwritable(out / "take")
    record(rig, out, Labels(room, subject, action), Plan(seconds, guided, empty_seconds))
