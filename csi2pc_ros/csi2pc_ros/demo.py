"""The whole job with no hardware: simulate, train, run the real nodes on a new person, and score what they publish."""

from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import typer
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseArray
from sensor_msgs.msg import PointCloud2

from csi2pc_model.cli.terminal import on_terminal, say, show
from csi2pc_model.dataset.pairing import nearest_packets
from csi2pc_model.errors import InputError
from csi2pc_model.evaluation.metrics import chamfer_m, icp, position_m
from csi2pc_model.evaluation.playback import Frame, write_playback
from csi2pc_model.files import staged
from csi2pc_model.live.matcher import TOLERANCE_S
from csi2pc_model.model.model import load
from csi2pc_model.recordings.messages import stamp_ns
from csi2pc_model.reporting import progress
from csi2pc_model.truth.background import Background, find_people
from csi2pc_model.truth.scan import Points
from csi2pc_ros.convert import cloud_rows
from csi2pc_ros.graph import Graph
from csi2pc_ros.simulated_room import SIMULATOR, simulated_room_model

FIGURES = ("Position error (m)", "Error on the person (m)", "Chamfer distance (m)", "ICP fitness", "ICP RMSE (m)")


class Published(NamedTuple):
    """A cloud and its people, with the scan of the same moment."""

    frame: Frame
    people: Points


def play(model: Path, room: Background, seconds: int) -> list[Published]:
    with Graph() as graph:
        clouds, scans = graph.collect(PointCloud2, "csi2pc/points"), graph.collect(PointCloud2, "lidar")
        poses = graph.collect(PoseArray, "csi2pc/people")
        reports, quiet = graph.collect(DiagnosticArray, "/diagnostics"), ("--log-level", "error")
        nodes = [
            graph.start("model", *quiet, model=model),
            graph.start("csi_driver", *quiet, source=SIMULATOR, wait_for_subscribers=1),
        ]
        graph.wait(lambda: scans or any(node.poll() for node in nodes))
        for _ in progress(range(seconds), "Playing", seconds):
            if any(node.poll() for node in nodes):
                raise InputError("demo", "a node stopped; its last message says why")
            graph.spin(1)
    people = {stamp_ns(m): np.array([(p.position.x, p.position.y, p.position.z) for p in m.poses]) for m in poses}
    stamps = [stamp_ns(cloud) for cloud in clouds]
    published = []
    for cloud, stamp, scan in zip(
        clouds, stamps, nearest_packets([stamp_ns(scan) for scan in scans], stamps, TOLERANCE_S), strict=True
    ):
        if scan >= 0 and stamp in people:
            truth, rows = cloud_rows(scans[scan]), cloud_rows(cloud)
            frame = Frame(
                f"{(stamp - stamps[0]) / 1e9:.1f} s", truth, rows[:, :3], room.moving(truth), rows[:, 3] > 0.5
            )
            published.append(Published(frame, people[stamp].reshape(-1, 3)))
    if not published:
        said = {entry.name: entry.message for report in reports for entry in report.status}
        raise InputError("demo", f"no cloud came; the nodes say: {' | '.join(said.values())}")
    return published


def score(published: list[Published], truths: list[Frame]) -> list[float]:
    """The mean of each of FIGURES."""
    rows = []
    for (frame, people), true in zip(published, truths, strict=True):
        person = true.truth[true.truth_moving]
        on_person = position_m(people, find_people(person)), chamfer_m(frame.predicted[frame.predicted_moving], person)
        rows.append((*on_person, chamfer_m(frame.predicted, true.truth), *icp(frame.predicted, true.truth)))
    return np.nanmean(rows, axis=0).tolist()


def demo(
    out: Annotated[Path, typer.Option(help="The folder for demo.html.")] = Path("demo"),
    seconds: Annotated[int, typer.Option(min=2, max=120, help="How long the person walks.")] = 20,
) -> None:
    """Simulate a room, train its model, and score the real nodes on a person whom the model has not seen."""
    page = out / "demo.html"
    with staged(page, replace=True) as draft:  # entered first, so that a bad path costs no training
        model = simulated_room_model()
        say(f"Starting the nodes with the model in {model}")
        published = play(model, Background(load(model).rooms[0]), seconds)
        frames = [frame for frame, _ in published]
        half = len(frames) // 2
        scores, blind = score(published, frames), score(published, frames[half:] + frames[:half])
        rows = list(zip(FIGURES, scores, blind, strict=True))
        figures = {name: f"{value:.3f} (blind\N{NO-BREAK SPACE}{control:.3f})" for name, value, control in rows}
        write_playback(draft, frames, "WiFi against LiDAR, on a person not trained on", figures, simulated=True)
    print(f"Simulated data: {len(frames)} clouds from the model node, of a person not trained on.")
    print(f"{'':26}{'model':>7}{'blind':>7}")
    for name, value, control in rows:
        print(f"{name:26}{value:7.3f}{control:7.3f}")
    print("Blind scores the same clouds against the scans of other moments, which is what knowing the room earns.")
    show(f"Open {page}")


if __name__ == "__main__":
    with on_terminal():
        typer.run(demo)
