"""Scores the predicted clouds against a LiDAR as they come."""

import time

from geometry_msgs.msg import Point
from pydantic import Field
from rclpy.duration import Duration
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import ColorRGBA, Float64, Header
from visualization_msgs.msg import Marker

from csi2pc_model.errors import InputError
from csi2pc_model.evaluation.metrics import chamfer_m, icp
from csi2pc_model.live.arrival import MessageInfo
from csi2pc_model.live.matcher import TOLERANCE_S, Matcher
from csi2pc_model.recordings.messages import stamp_ns
from csi2pc_model.truth.scan import Points
from csi2pc_ros.lidar import LidarReader, silence
from csi2pc_ros.node import CLOUD_DEPTH, ERROR, OK, WARN, BaseNode, Status
from csi2pc_ros.parameters import CropText, Settings, crop_box
from csi2pc_ros.spinning import run

CAPTIONS = {"icp_fitness": "ICP fitness {:.2f}", "icp_rmse": "ICP RMSE {:.3f} m", "error": "Error {:.3f} m"}
FRESH_S = 2.0  # after this long, a topic is silent and figures leave RViz


class ComparisonSettings(Settings):
    rate: float = Field(2.0, ge=0.5, le=100)
    """The most comparisons a second."""
    tolerance: float = Field(TOLERANCE_S, gt=0)
    """The most seconds between a cloud and the scan that it is compared with."""
    crop: CropText = ""
    """The crop of the recordings that trained the model, "X0 Y0 Z0 X1 Y1 Z1" in its frame. Empty keeps all."""


class Comparison(BaseNode[ComparisonSettings]):
    def __init__(self) -> None:
        super().__init__("comparison", ComparisonSettings)
        self._reader = LidarReader(self)
        self._matcher = Matcher[PointCloud2](self.settings.tolerance)
        self._figures = {name: self.create_publisher(Float64, f"csi2pc/{name}", 10) for name in CAPTIONS}
        self._text = self.create_publisher(Marker, "csi2pc/figures", 1)
        self._latest = Status(WARN, "no figures yet")
        self._predicted_at = self._scanned_at = self._matched_at = -float("inf")
        self.subscribe(PointCloud2, "csi2pc/points", self._hear_prediction, CLOUD_DEPTH)
        self.subscribe(PointCloud2, "lidar", self._hear_scan, CLOUD_DEPTH)
        self.every(1 / self.settings.rate, self._compare)

    def _hear_prediction(self, cloud: PointCloud2, _info: MessageInfo) -> None:
        self._predicted_at = time.monotonic()
        self._matcher.add_prediction(cloud, stamp_ns(cloud), time.monotonic_ns())

    def _hear_scan(self, cloud: PointCloud2, _info: MessageInfo) -> None:
        self._scanned_at = time.monotonic()
        self._matcher.add_scan(cloud, stamp_ns(cloud), time.monotonic_ns())

    def _compare(self) -> None:
        pair = self._matcher.take()
        if not pair:
            return
        self._matched_at = time.monotonic()
        prediction, scan = pair
        frame = prediction.header.frame_id
        try:
            predicted = self._reader.scan(prediction, frame).points
            truth = self._reader.scan(scan, frame, crop_box(self.settings.crop)).points
        except InputError as error:
            self._latest = Status(ERROR, f"no figures: {self.advice(error)}")
            return
        if not (len(truth) and len(predicted)):
            self._latest = Status(ERROR, "no figures: a cloud is empty; check the crop")
            return
        fitness, rmse_m = icp(predicted, truth)
        figures = {"icp_fitness": fitness, "icp_rmse": rmse_m, "error": chamfer_m(predicted, truth)}
        for name, value in figures.items():
            self._figures[name].publish(Float64(data=float(value)))
        self._text.publish(_caption(prediction.header, predicted, figures))
        notice = self._matcher.clock.notice
        self._latest = Status(WARN, f"comparing; {notice}", figures) if notice else Status(OK, "comparing", figures)

    def status(self) -> Status:
        since = time.monotonic() - FRESH_S
        if self._scanned_at < since:
            return Status(ERROR, f"no figures: {silence(self, PointCloud2, 'lidar')}")
        if self._predicted_at < since:
            return Status(WARN, "no figures: no predicted clouds; see the model's diagnostics")
        if self._matched_at < since - 1 / self.settings.rate:
            apart = self._matcher.clock.notice or "raise the tolerance, or synchronise the clocks"
            return Status(ERROR, f"no figures: no scan is within {self.settings.tolerance:g} s of a cloud; {apart}")
        return self._latest


def _caption(header: Header, predicted: Points, figures: dict[str, float]) -> Marker:
    """The figures as text that floats above the cloud."""
    marker = Marker(header=header, type=Marker.TEXT_VIEW_FACING, color=ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0))
    marker.text = "\n".join(CAPTIONS[name].format(value) for name, value in figures.items())
    x, y, _ = ((predicted.min(axis=0) + predicted.max(axis=0)) / 2).round().tolist()
    marker.pose.position = Point(x=x, y=y, z=float(predicted[:, 2].min().round(1)) + 3.4)
    marker.scale.x, marker.scale.z = 0.08, 0.2  # the width of a space, and the height of a capital
    marker.lifetime = Duration(seconds=2 * FRESH_S).to_msg()
    return marker


def main() -> None:
    run(Comparison, ComparisonSettings)
