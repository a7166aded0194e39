"""A summary as text, for the terminal and for the cells of the report."""

from csi2pc_model.evaluation.figures import COLUMN, FIGURES
from csi2pc_model.evaluation.summary import Summary

CROWD_FIGURES = [FIGURES[COLUMN[key]] for key in ("count_right", "position_m", "moving_chamfer_m")]


def number(value: float | None, decimals: int = 3) -> str:
    return "-" if value is None else f"{value:.{decimals}f}"


def span(spread: Summary, decimals: int = 3) -> str:
    return "" if spread["low"] is None else f"{number(spread['low'], decimals)} to {number(spread['high'], decimals)}"


def scope(summary: Summary) -> str:
    overall = summary["overall"]
    recordings = "1 recording" if overall["recordings"] == 1 else f"{overall['recordings']} recordings"
    text = f"{overall['frames']:,} frames of {recordings}"
    return f"{text} that the model was trained on" if overall["trained_on"] else text


def pose_sentence(summary: Summary) -> str:
    pose = summary["pose"]
    if pose["model"]["mean"] is None:
        return ""
    return (
        f"Skill at pose is {'shown' if pose['shown'] else 'not shown'}: the moving-part error is "
        f"{number(pose['model']['mean'])} m, against {number(pose['mean_body']['mean'])} m for a mean body "
        "put where the model says."
    )
