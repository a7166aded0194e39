"""The paths that `predict` found, seen from above, as one offline page. It needs no truth."""

import csv
import html
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from plotly.graph_objects import Figure

from csi2pc_model.evaluation import charts
from csi2pc_model.evaluation.evaluate import SIGHTING
from csi2pc_model.files import staged
from csi2pc_model.model.card import Card
from csi2pc_model.model.predictions import PEOPLE_FILE
from csi2pc_model.radios.rig import TRANSMITTER_FRAME
from csi2pc_model.recordings.recording import Recording

PLOTTED_SIGHTINGS = 20_000  # of each recording; beyond that, some are left out


def write_picture(out: Path, card: Card, recordings: Sequence[Recording], predicted: Path) -> None:
    """`predicted` is the folder that `predict` wrote. The legend shows and hides each recording."""
    drawn = [recording for recording in recordings if (predicted / recording.name / PEOPLE_FILE).exists()]
    figure = Figure()
    for recording in drawn:
        sightings = _sightings(predicted / recording.name / PEOPLE_FILE)
        figure.add_scatter(
            **charts.paths(sightings, len(sightings) // PLOTTED_SIGHTINGS + 1),
            name=html.escape(recording.name if len(sightings) else f"{recording.name} (nobody was placed)"),
            mode="lines+markers",
            marker={"size": 4},
            visible=True if recording is drawn[0] else "legendonly",
        )
    placement = drawn[0].placement([stream.receiver for stream in card.streams], card.frame_id)
    places = {TRANSMITTER_FRAME: placement.transmitter, **placement.receivers}
    radios = {html.escape(name): place for name, place in places.items() if place}
    figure.add_scatter(
        x=[place[0] for place in radios.values()],
        y=[place[1] for place in radios.values()],
        text=list(radios),
        name="Radios",
        mode="markers+text",
        textposition=["bottom center" if name == TRANSMITTER_FRAME else "top center" for name in radios],
        marker={"color": "black", "symbol": "triangle-up", "size": 12},
    )
    simulated = " (simulated)" if card.simulated or any(recording.simulated for recording in drawn) else ""
    figure.update_layout(
        title=html.escape(f"Paths from WiFi, in the frame {card.frame_id}{simulated}"),
        xaxis={"title": "x (m)"},
        yaxis={"title": "y (m)", "scaleanchor": "x"},
        template="plotly_white",
        showlegend=True,
    )
    with staged(out, replace=True) as draft:
        figure.write_html(draft, config={"displaylogo": False})


def _sightings(table: Path) -> NDArray[np.void]:
    frames: dict[str, int] = {}  # by stamp
    sightings = []
    with table.open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            frame = frames.setdefault(row["stamp_ns"], len(frames))
            if row["id"]:
                sightings.append((frame, int(row["id"]), float(row["x"]), float(row["y"]), np.nan))
    return np.array(sightings, SIGHTING)
