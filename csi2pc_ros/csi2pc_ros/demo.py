"""The whole job with no hardware: simulate, train, run the real nodes on a new person, and score what they publish."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, NamedTuple

import numpy as np
import typer
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseArray
from sensor_msgs.msg import PointCloud2

from csi2pc_model.cli.terminal import on_terminal, say, show
from csi2pc_model.dataset.pairing import nearest_packets
from csi2pc_model.dataset.sites import Site
from csi2pc_model.errors import InputError
from csi2pc_model.evaluation.comparison import compare
from csi2pc_model.evaluation.frames import DrawnFrame, TrueFrame, TrueRoom, track_at, true_frame
from csi2pc_model.evaluation.playback import PlaybackFrame, write_playback
from csi2pc_model.files import staged
from csi2pc_model.live.matcher import TOLERANCE_S
from csi2pc_model.model.model import load
from csi2pc_model.recordings.messages import stamp_ns
from csi2pc_model.reporting import progress
from csi2pc_model.truth.background import Background
from csi2pc_model.truth.clouds import cloud_points
from csi2pc_model.truth.scan import Points
from csi2pc_model.truth.separation import find_truth
from csi2pc_model.truth.teachers import CLOUD_TYPE, observe
from csi2pc_ros.graph import Graph
from csi2pc_ros.simulated_room import TAKE_S, simulated_room_model, write_rest

SHOWN = {
    "position_m": "Position error (m)",
    "moving_chamfer_m": "Error on the person (m)",
    "chamfer_m": "Chamfer distance (m)",
    "icp_fitness": "ICP fitness",
    "icp_rmse_m": "ICP RMSE (m)",
}


class Published(NamedTuple):
    """A cloud and its people, with the scan of the same moment."""

    predicted: DrawnFrame
    truth: TrueFrame
    shown: PlaybackFrame


def play(model: Path, site: Site, seconds: int) -> list[Published]:
    with TemporaryDirectory() as folder, Graph() as graph:
        write_rest(Path(folder, "take"))
        clouds = graph.collect(PointCloud2, "csi2pc/points")
        people = graph.collect(PoseArray, "csi2pc/people")
        scans = graph.collect(PointCloud2, "lidar")
        reports = graph.collect(DiagnosticArray, "/diagnostics")
        quiet = ("--log-level", "error")
        nodes = [
            graph.start("model", *quiet, model=model),
            graph.start("csi_driver", *quiet, source=Path(folder, "take"), loop=True, wait_for_subscribers=1),
        ]
        graph.wait(lambda: scans or any(node.poll() for node in nodes))
        for _ in progress(range(seconds), "Playing", seconds):
            if any(node.poll() for node in nodes):
                raise InputError("demo", "a node stopped; its last message says why")
            graph.spin(1)
    published = with_their_scans([cloud for cloud in clouds if cloud.width], people, scans, site)
    if not published:
        said = {entry.name: entry.message for report in reports for entry in report.status}
        raise InputError("demo", f"no cloud came; the nodes say: {' | '.join(said.values())}")
    return published


def with_their_scans(
    clouds: list[PointCloud2], people: list[PoseArray], scans: list[PointCloud2], site: Site
) -> list[Published]:
    poses_at = {stamp_ns(message): message.poses for message in people}
    stamps = [stamp_ns(cloud) for cloud in clouds]
    observations = [observe(CLOUD_TYPE, scan, stamp_ns(scan)) for scan in scans]
    moments = list(find_truth(lambda: observations).moments)
    nearest_scans = nearest_packets([moment.stamp_ns for moment in moments], stamps, TOLERANCE_S)
    room, published = TrueRoom(site.room), []
    for cloud, stamp, nearest in zip(clouds, stamps, nearest_scans, strict=True):
        if nearest >= 0 and stamp in poses_at:
            places = np.array([(pose.position.x, pose.position.y, pose.position.z) for pose in poses_at[stamp]])
            points, scan = cloud_points(cloud), moments[nearest].cloud
            predicted = room.drawn_frame(points, [track_at(place) for place in places])
            truth = true_frame(moments[nearest].people, site.floor, [], scan)
            shown = shown_frame((stamp - stamps[0]) / 1e9, scan, points, site.background)
            published.append(Published(predicted, truth, shown))
    return published


def score(predictions: list[DrawnFrame], truths: list[TrueFrame]) -> dict[str, float]:
    """The mean of each figure that is shown, as `csi2pc evaluate` measures it."""
    frames = [compare(*views, with_icp=True) for views in zip(predictions, truths, strict=True)]
    return {key: float(np.mean([frame[key] for frame in frames if key in frame])) for key in SHOWN}


def shown_frame(seconds: float, scan: Points, drawn: Points, room: Background) -> PlaybackFrame:
    in_scan, in_drawn = room.moving(scan), room.moving(drawn)
    return PlaybackFrame(f"{seconds:.1f} s", scan[~in_scan], scan[in_scan], drawn[~in_drawn], drawn[in_drawn])


def demo(
    out: Annotated[Path, typer.Option(help="The folder for demo.html.")] = Path("demo"),
    seconds: Annotated[int, typer.Option(min=10, max=120, help="How long to play the take.")] = round(TAKE_S),
) -> None:
    """Simulate a room, train its model, and score the real nodes on a new person who walks, sits and lies."""
    page = out / "demo.html"
    with staged(page, replace=True) as draft:  # entered first, so that a bad path costs no training
        model = simulated_room_model()
        say(f"Starting the nodes with the model in {model}")
        published = play(model, load(model).sites[0], seconds)
        predictions, truths = [moment.predicted for moment in published], [moment.truth for moment in published]
        half = len(truths) // 2
        scores, blind = score(predictions, truths), score(predictions, truths[half:] + truths[:half])
        rows = [(title, scores[key], blind[key]) for key, title in SHOWN.items()]
        frames = [moment.shown for moment in published]
        write_playback(draft, frames, "WiFi against LiDAR, on a person not trained on", scores, blind, simulated=True)
    print(f"Simulated data: {len(frames)} clouds from the model node, of a person not trained on.")
    print(f"{'':26}{'model':>7}{'blind':>7}")
    for name, value, control in rows:
        print(f"{name:26}{value:7.3f}{control:7.3f}")
    print("Blind scores the same clouds against the scans of other moments, which is what knowing the room earns.")
    show(f"Open {page}")


if __name__ == "__main__":
    with on_terminal():
        typer.run(demo)
