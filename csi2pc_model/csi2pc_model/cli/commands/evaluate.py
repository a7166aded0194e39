import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from csi2pc_model.choices import SplitProtocol
from csi2pc_model.cli.options import reads_recordings
from csi2pc_model.cli.terminal import say
from csi2pc_model.errors import InputError
from csi2pc_model.files import refuse_unwritable

if TYPE_CHECKING:
    from csi2pc_model.recordings.options import ReadOptions


@reads_recordings
def command(
    model: Annotated[Path, typer.Argument(help="A model folder.")],
    data: Annotated[list[Path], typer.Argument(help="Bags, folders of bags and MM-Fi trees, with their truth.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print every figure as JSON.")] = False,
    report: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Also write an offline page.")] = None,
    protocol: Annotated[
        SplitProtocol | None,
        typer.Option(help="Score only the paper's test subjects or rooms."),
    ] = None,
    every: Annotated[int, typer.Option(min=1, metavar="N", help="Score one frame in N, to save time.")] = 1,
    *,
    reading: "ReadOptions",
) -> None:
    """Score a model against the truth, and say whether it beats the baselines."""
    if report:
        if report.is_dir():
            raise InputError(report, "is a folder; --report takes a new file, such as report.html")
        refuse_unwritable(report)

    from csi2pc_model.cli.summary_table import print_summary
    from csi2pc_model.dataset.split import split
    from csi2pc_model.evaluation.drawn_clouds import keeping_clouds
    from csi2pc_model.evaluation.evaluate import evaluate
    from csi2pc_model.evaluation.report import write_report
    from csi2pc_model.evaluation.summary import summarise
    from csi2pc_model.model.model import load
    from csi2pc_model.recordings.read import find_recordings

    loaded = load(model)
    if loaded.untaught and not reading.frame:  # it has never met a teacher's frame
        reading = reading._replace(frame=loaded.card.frame_id)
    recordings = find_recordings(data, reading)
    if protocol:
        _, _, recordings = split(recordings, protocol)
    with keeping_clouds() as clouds:
        results = evaluate(loaded, recordings, every, clouds if report else None)
        summary = summarise(loaded, results)
        if as_json:
            print(json.dumps(summary, indent=1, allow_nan=False))
            for note in summary["notes"]:
                say(note)
        else:
            print_summary(summary)
        if report:
            write_report(report, loaded, recordings, results, summary, clouds)
            say(f"wrote {report}")
