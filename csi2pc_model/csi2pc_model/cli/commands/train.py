from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from csi2pc_model.choices import SplitProtocol
from csi2pc_model.cli.options import reads_recordings
from csi2pc_model.cli.terminal import show
from csi2pc_model.errors import InputError

if TYPE_CHECKING:
    from csi2pc_model.recordings.options import ReadOptions


@reads_recordings
def command(
    data: Annotated[list[Path], typer.Argument(help="Bags, folders of bags, rig files and MM-Fi trees.")],
    out: Annotated[Path, typer.Option(help="The model folder to make.")],
    preset: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="fast, paper, geometry, or one that you have installed.  [default: fast]"),
    ] = None,
    protocol: Annotated[
        SplitProtocol | None,
        typer.Option(help="Leave out the paper's test subjects or rooms."),
    ] = None,
    minutes: Annotated[float | None, typer.Option(min=0.001, help="Fit the schedule into this time.")] = None,
    start_from: Annotated[Path | None, typer.Option("--from", help="Adapt this model to the data.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with an interrupted run.")] = False,
    seed: Annotated[int, typer.Option(min=0, max=2**32, help="The same seed gives the same model.")] = 0,
    settings: Annotated[Path | None, typer.Option(help="A YAML file of the preset's settings.")] = None,
    set_: Annotated[list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="One such setting.")] = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Train a model on CSI with its truth, or set one up from the radios' places."""
    from csi2pc_model.files import refuse_unwritable
    from csi2pc_model.model.folder import read_folder
    from csi2pc_model.recordings.read import find_recordings
    from csi2pc_model.training.setting_up import needs_no_training, set_up
    from csi2pc_model.training.settings import choose_settings, read_settings_file

    # All that can be refused is checked before the data is read, so that a typo costs no wait.
    refuse_unwritable(out)
    overrides = read_settings_file(settings) if settings else {}
    overrides.update(map(_assignment, set_ or []))
    earlier = read_folder(start_from) if start_from else None
    origin = f"{settings} or --set" if settings and set_ else settings or "--set"
    chosen = choose_settings(preset, overrides, earlier, origin)
    recordings = find_recordings(data, reading)
    if needs_no_training(chosen):
        card = set_up(recordings, out, chosen)
        show(f"Wrote {out}", *card.lines())
        return

    from csi2pc_model.training.stepper import is_leader
    from csi2pc_model.training.train import divide, train_on

    divided = divide(recordings, protocol, earlier)
    card = train_on(divided, out, chosen, earlier=earlier, minutes=minutes, resume=resume, seed=seed)
    if not is_leader():
        return
    show(f"Wrote {out}", *card.lines())
    if earlier and divided.validation:
        from csi2pc_model.evaluation.held_out import held_out_figures
        from csi2pc_model.model.model import Model, load

        show(f"held out, before: {held_out_figures(Model(earlier), divided.validation)}")
        show(f"held out, after: {held_out_figures(load(out), divided.validation)}")


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise InputError("--set", f"takes NAME=VALUE, not {text!r}")
    return name, value
