"""A summary as text, for the terminal and for the pages."""

from csi2pc_model.evaluation.figures import FIGURE, FIGURES, Figure
from csi2pc_model.evaluation.notes import NOTED_SHARE
from csi2pc_model.evaluation.summary import Summary

HEAD_COUNT_TITLES = {"none": "Nobody", "one": "One person", "two": "Two people", "more": "Three or more"}
HEAD_COUNT_FIGURES = [FIGURE[key] for key in ("count_right", "position_m", "moving_chamfer_m")]


def amount(value: float | None, figure: Figure) -> str:
    """With its unit."""
    if value is None:
        return "-"
    if figure.unit == "share":
        return f"{value:.1%}"
    number = f"{value:.{figure.decimals}f}"
    return number if figure.unit == "standardised" else f"{number} {figure.unit}"


def interval_text(estimate: Summary, figure: Figure) -> str:
    if estimate["low"] is None:
        return ""
    low = amount(estimate["low"], figure).removesuffix(f" {figure.unit}")
    return f"{low} to {amount(estimate['high'], figure)}"


def measured_figures(summary: Summary) -> list[Figure]:
    """Those that the data gives, overall or in some recording."""
    recordings = summary["recordings"]
    return [f for f in FIGURES if any(recording["figures"][f.key]["model"] is not None for recording in recordings)]


def scope(summary: Summary) -> str:
    overall = summary["overall"]
    recordings = "1 recording" if overall["recordings"] == 1 else f"{overall['recordings']} recordings"
    text = f"{overall['frames']:,} frames of {recordings}"
    return f"{text} that the model was trained on" if overall["trained_on"] else text


def cautions(recording: Summary) -> list[str]:
    """A few words on each thing that sets one recording's figures apart."""
    withheld = recording["figures"]["withheld"]["model"]
    applies = {
        "trained on": recording["used_in"] == "training",
        "used in validation": recording["used_in"] == "validation",
        "new room": not recording["known_room"],
        "unfamiliar CSI": recording["unfamiliar_share"] >= NOTED_SHARE,
        f"{withheld:.0%} withheld": withheld >= NOTED_SHARE,
    }
    return [caution for caution in applies if applies[caution]]


def pose_sentence(summary: Summary) -> str:
    pose = summary["pose"]
    if pose["model"]["mean"] is None:
        return ""
    return (
        f"Skill at pose is {'shown' if pose['shown'] else 'not shown'}: the error on the person is "
        f"{pose['model']['mean']:.3f} m, against {pose['mean_body']['mean']:.3f} m for a mean body "
        "put where the model says."
    )
