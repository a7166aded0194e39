"""Prints an evaluation's summary as tables."""

from itertools import groupby

from rich import box
from rich.console import Console
from rich.table import Table

from csi2pc_model.evaluation import wording
from csi2pc_model.evaluation.figures import FIGURE, METHODS, Figure
from csi2pc_model.evaluation.summary import Summary
from csi2pc_model.reporting import printable

PIPED_WIDTH = 140

Row = list[str]


def print_summary(summary: Summary) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = PIPED_WIDTH

    scope = wording.scope(summary)
    console.print(f"{scope}, simulated\n" if summary["simulated"] else f"{scope}\n")
    for group, figures in groupby(wording.measured_figures(summary), lambda figure: figure.group):
        _print_table(console, group, [_overall_row(summary, figure) for figure in figures], "Model's 95% interval")
    _print_table(console, "By the number of people in view", _head_count_rows(summary), "Frames")
    heading = "Position error of each recording (--json and --report have every figure)"
    _print_table(console, heading, [_recording_row(recording) for recording in summary["recordings"]], "")
    for line in (*summary["notes"], wording.pose_sentence(summary)):
        if line:
            console.print(printable(line), soft_wrap=True)
    console.print(f"\n{summary['sentence']}", style="bold", soft_wrap=True)


def _print_table(console: Console, heading: str, rows: list[Row], last_column: str) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column(overflow="fold", min_width=20)
    for method in METHODS:
        table.add_column(method.title, justify="right")
    table.add_column(last_column)
    for row in rows:
        table.add_row(*map(printable, row))
    console.print(heading, style="bold", soft_wrap=True)
    console.print(table, "")


def _overall_row(summary: Summary, figure: Figure) -> Row:
    by_method = summary["overall"]["figures"][figure.key]
    means = [wording.amount(estimate["mean"], figure) for estimate in by_method.values()]
    return [figure.title, *means, wording.interval_text(by_method["model"], figure)]


def _head_count_rows(summary: Summary) -> list[Row]:
    rows = []
    for name, group in summary["people"].items():
        for figure in wording.HEAD_COUNT_FIGURES:
            if group["figures"][figure.key]["model"] is not None:
                title = f"{wording.HEAD_COUNT_TITLES[name]}: {figure.title.lower()}"
                rows.append([title, *_amounts(group, figure), str(group["frames"])])
    return rows


def _recording_row(recording: Summary) -> Row:
    return [recording["name"], *_amounts(recording, FIGURE["position_m"]), ", ".join(wording.cautions(recording))]


def _amounts(frames: Summary, figure: Figure) -> Row:
    return [wording.amount(mean, figure) for mean in frames["figures"][figure.key].values()]
