"""Scores the model's clouds and people against a teacher as they come."""

import threading
import time
from collections import deque
from typing import ClassVar, TypeVar

import numpy as np
from geometry_msgs.msg import Point
from pydantic import Field
from rclpy.duration import Duration
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import ColorRGBA, Float64, Header
from visualization_msgs.msg import Marker

from csi2pc_model.errors import InputError
from csi2pc_model.live.arrival import MessageInfo
from csi2pc_model.live.comparer import Comparer
from csi2pc_model.live.matcher import KEPT, TOLERANCE_S
from csi2pc_model.live.placing import Placer
from csi2pc_model.recordings.choosing import level_by_transforms
from csi2pc_model.recordings.messages import stamp_ns
from csi2pc_model.truth.clouds import cloud_points, real_returns
from csi2pc_model.truth.scan import Matrix, Observation, Points
from csi2pc_model.truth.teachers import PARSERS
from csi2pc_msgs.msg import Tracks
from csi2pc_ros.frames import OWN_PREFIX
from csi2pc_ros.markers import SPACE_M, TEXT_M
from csi2pc_ros.node import CLOUD_DEPTH, ERROR, OK, WARN, BaseNode, Status
from csi2pc_ros.parameters import CropText, Settings, crop_box
from csi2pc_ros.spinning import run
from csi2pc_ros.truth_input import TruthInput

CAPTIONS = {
    "position_error": "Position error {:.2f} m",
    "icp_fitness": "ICP fitness {:.2f}",
    "icp_rmse": "ICP RMSE {:.3f} m",
    "error": "Cloud error {:.3f} m",
}
CAPTION_HEIGHT_M = 4.1  # clear of the ceiling in RViz's first view
FRESH_S = 2.0  # after this long, a topic is silent and figures leave RViz
HAND_OVER_S = 0.05
TRUTH_DEPTH = 30

Item = TypeVar("Item")


class ComparisonSettings(Settings):
    spellings: ClassVar = {"frame": "--frame when the model is trained"}

    rate: float = Field(2.0, ge=0.5, le=100)
    """The most comparisons a second."""
    tolerance: float = Field(TOLERANCE_S, gt=0)
    """The most seconds between a prediction and the truth that it is compared with."""
    crop: CropText = ""
    """The crop of the recordings that trained the model, "X0 Y0 Z0 X1 Y1 Z1" in its frame. Empty keeps all."""


class Comparison(BaseNode[ComparisonSettings]):
    """The node's own thread only listens. The second one compares, since mapping the room can take seconds."""

    def __init__(self) -> None:
        super().__init__("comparison", ComparisonSettings)
        self._placer = Placer(crop=crop_box(self.settings.crop))
        self._truth = TruthInput(self, self._placer, TRUTH_DEPTH)
        self._comparer = Comparer(self.settings.tolerance)
        self._figures = {name: self.create_publisher(Float64, f"csi2pc/{name}", 10) for name in CAPTIONS}
        self._text = self.create_publisher(Marker, "csi2pc/figures", 1)
        # For the second thread, which skips the oldest if it falls behind.
        self._clouds: deque[tuple[Header, Points, int]] = deque(maxlen=KEPT)
        self._people: deque[tuple[Points, int]] = deque(maxlen=KEPT)
        self._observations: deque[tuple[Observation, Matrix | None]] = deque(maxlen=KEPT)
        self._new_frame = threading.Event()
        self._latest: dict[str, float] | None = None
        self._predicted_at = -float("inf")
        self._unmatched_s = 0.0  # for how long comparisons have found no truth of a prediction's time
        self.subscribe(PointCloud2, "csi2pc/points", self._hear_cloud, CLOUD_DEPTH)
        self.subscribe(Tracks, "csi2pc/tracks", self._hear_tracks, CLOUD_DEPTH)
        self.every(HAND_OVER_S, self._hand_over)

    def _hear_cloud(self, cloud: PointCloud2, info: MessageInfo) -> None:
        try:
            points = real_returns(cloud_points(cloud))
        except InputError as error:
            self.get_logger().warning(f"dropping a predicted {error}", throttle_duration_sec=10)
            return
        self._predicted_at = time.monotonic()
        frame_id = cloud.header.frame_id
        if frame_id not in self._placer.history.frames:  # unless tf places it, the teacher stands as it did in training
            frame_id = frame_id.removeprefix(OWN_PREFIX)
        if frame_id != self._placer.frame_id:  # the first cloud, or that of another model
            self._placer.frame_id = frame_id
            self._new_frame.set()
        self._placer.add_csi_stamp(stamp_ns(cloud), info.received_ns)
        self._clouds.append((cloud.header, points, stamp_ns(cloud)))

    def _hear_tracks(self, message: Tracks, _info: MessageInfo) -> None:
        if not (message.valid or message.tracks):  # the model cannot tell, which is not a claim that nobody is there
            return
        places = [(track.position.x, track.position.y, track.position.z) for track in message.tracks]
        self._people.append((np.array(places, np.float32).reshape(-1, 3), stamp_ns(message)))

    def _hand_over(self) -> None:
        for observation, frame_id, _ in self._placer.ready():
            assert self._truth.topic.chosen
            teacher = PARSERS[self._truth.topic.chosen.type].teacher
            self._observations.append((observation, level_by_transforms(self._placer.history, frame_id, teacher)))

    def background(self) -> None:
        period_s = 1 / self.settings.rate
        due_at = 0.0
        last_cloud = None
        while self.running:
            time.sleep(min(HAND_OVER_S, period_s))
            if self._new_frame.is_set():
                self._new_frame.clear()
                self._observations.clear()
                self._comparer = Comparer(self.settings.tolerance)
            for header, points, at_ns in _drain(self._clouds):
                self._comparer.add_cloud(points, at_ns)
                last_cloud = (header, points)
            for places, at_ns in _drain(self._people):
                self._comparer.add_people(places, at_ns)
            for observation, to_level in _drain(self._observations):
                self._comparer.add_observation(observation, to_level)
            if last_cloud and time.monotonic() >= due_at:
                due_at = time.monotonic() + period_s
                self._compare(*last_cloud)

    def _compare(self, header: Header, predicted: Points) -> None:
        figures = self._comparer.compare()
        if figures is None:
            self._unmatched_s += 1 / self.settings.rate
            return
        self._unmatched_s = 0.0
        self._latest = figures
        for name, value in figures.items():
            self._figures[name].publish(Float64(data=float(value)))
        if figures and len(predicted):
            self._text.publish(_caption(header, predicted, figures))

    def status(self) -> Status:
        silence = self._truth.silence()
        if silence:
            return Status(ERROR, f"no figures: {silence}")
        if time.monotonic() - self._predicted_at > FRESH_S:
            return Status(WARN, "no figures: no predicted clouds; see the model's diagnostics")
        if self._placer.drops.newest:
            return Status(ERROR, f"no figures: the truth is dropped: {self._placer.drops.newest}")
        fault = self._comparer.fault
        if fault:
            return Status(ERROR, f"no position error: {self.advice(fault)}", self._latest or {})
        if self._unmatched_s > FRESH_S and self._comparer.knows_people:
            advice = self._placer.clock.notice or "raise the tolerance, or synchronise the clocks"
            return Status(ERROR, f"no figures: no truth is within {self.settings.tolerance:g} s of a cloud; {advice}")
        if self._latest is None:
            return Status(WARN, "no figures yet")
        notice = self._placer.clock.notice or self._truth.topic.doubt()
        if notice:
            return Status(WARN, f"comparing; {notice}", self._latest)
        return Status(OK, "comparing", self._latest)


def _drain(queue: deque[Item]) -> list[Item]:
    """Take what is in a queue that another thread adds to."""
    return [queue.popleft() for _ in range(len(queue))]


def _caption(header: Header, predicted: Points, figures: dict[str, float]) -> Marker:
    """The figures as text that floats above the cloud."""
    marker = Marker(header=header, type=Marker.TEXT_VIEW_FACING, color=ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0))
    marker.text = "\n".join(CAPTIONS[name].format(value) for name, value in figures.items())
    # The place is rounded, so that the text does not shake with the cloud.
    x, y, _ = ((predicted.min(axis=0) + predicted.max(axis=0)) / 2).round().tolist()
    floor = float(predicted[:, 2].min().round(1))
    marker.pose.position = Point(x=x, y=y, z=floor + CAPTION_HEIGHT_M)
    marker.scale.x = SPACE_M
    marker.scale.z = TEXT_M
    marker.lifetime = Duration(seconds=2 * FRESH_S).to_msg()
    return marker


def main() -> None:
    run(Comparison, ComparisonSettings)
