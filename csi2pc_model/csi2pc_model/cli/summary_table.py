"""Prints an evaluation's summary as tables."""

from itertools import groupby

from rich import box
from rich.console import Console
from rich.table import Table

from csi2pc_model.evaluation.figures import FIGURES, METHODS
from csi2pc_model.evaluation.summary import Summary, flags
from csi2pc_model.evaluation.table import CROWD_FIGURES, number, pose_sentence, scope, span
from csi2pc_model.reporting import printable


def print_summary(summary: Summary) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 120

    def show(heading: str, rows: list[list[str]], last: str) -> None:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        table.add_column(overflow="fold", min_width=20)
        for title in METHODS.values():
            table.add_column(title, justify="right")
        table.add_column(last)
        for row in rows:
            table.add_row(*map(printable, row))
        console.print(heading, style="bold", soft_wrap=True)
        console.print(table, "")

    console.print(f"{scope(summary)}, simulated\n" if summary["simulated"] else f"{scope(summary)}\n")
    for group, figures in groupby(FIGURES, lambda figure: figure.group):
        rows = []
        for figure in figures:
            spreads = summary["overall"]["figures"][figure.key]
            means = [number(spread["mean"], figure.decimals) for spread in spreads.values()]
            rows.append([figure.title, *means, span(spreads["model"], figure.decimals)])
        show(group, rows, "Model's 95% interval")
    rows = [
        [f"{name}: {figure.title.lower()}", *map(number, crowd["figures"][figure.key].values()), str(crowd["frames"])]
        for name, crowd in summary["people"].items()
        for figure in CROWD_FIGURES[: 1 if name == "none" else 2]
    ]
    show("By the number of people in view", rows, "Frames")
    rows = [
        [each["name"], *map(number, each["figures"]["moving_chamfer_m"].values()), ", ".join(flags(each))]
        for each in summary["recordings"]
    ]
    show("Moving-part error of each recording (--json and --report have every figure)", rows, "")
    for line in filter(None, (*summary["notes"], pose_sentence(summary))):
        console.print(printable(line), soft_wrap=True)
    console.print(f"\n{summary['sentence']}", style="bold", soft_wrap=True)
