from pathlib import Path
from typing import Annotated

import typer

from csi2pc_model.choices import Preset, SplitProtocol
from csi2pc_model.cli.options import Crop, CsiTopic, Frame, LidarTopic, Transmitter, read_options
from csi2pc_model.cli.terminal import show


def command(
    data: Annotated[list[Path], typer.Argument(help="Bags, folders of bags and MM-Fi trees.")],
    out: Annotated[Path, typer.Option(help="The model folder to make.")],
    preset: Annotated[Preset | None, typer.Option(help="The network.  [default: fast]")] = None,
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
    csi_topic: CsiTopic = "",
    lidar_topic: LidarTopic = "",
    frame: Frame = "",
    crop: Crop = None,
    transmitter: Transmitter = "",
) -> None:
    """Train a model on CSI with LiDAR."""
    from csi2pc_model.files import refuse_unwritable
    from csi2pc_model.recordings.read import find_recordings
    from csi2pc_model.training.settings import choose_settings, read_overrides

    refuse_unwritable(out)
    overrides = read_overrides(settings, set_ or [])
    choose_settings(preset, overrides, start_from, settings or "--set")  # so that a typo costs no wait
    recordings = find_recordings(data, read_options(csi_topic, lidar_topic, frame, crop, transmitter=transmitter))

    from csi2pc_model.training.stepper import is_leader
    from csi2pc_model.training.train import divide, train_on

    divided = divide(recordings, protocol, start_from)
    card = train_on(
        divided,
        out,
        preset=preset,
        minutes=minutes,
        start_from=start_from,
        resume=resume,
        seed=seed,
        overrides=overrides,
    )
    if not is_leader():
        return
    show(f"Wrote {out}", *card.lines())
    if start_from:
        from csi2pc_model.evaluation.held_out import held_out_figures
        from csi2pc_model.training.examples import load_examples

        for when, folder in (("before", start_from), ("after", out)):
            print(f"held out, {when}: {held_out_figures(folder, divided.validation, load_examples(out))}")
