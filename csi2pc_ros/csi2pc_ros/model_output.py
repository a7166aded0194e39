"""All that the model node publishes, and how it takes that back when it can no longer tell."""

import time

import numpy as np
from geometry_msgs.msg import PoseArray
from rclpy.duration import Duration
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Bool, Header
from visualization_msgs.msg import MarkerArray

from csi2pc_model.live.floor_shapes import Trails, clearing_ring
from csi2pc_model.model.stream import Estimate
from csi2pc_model.truth.scan import Matrix
from csi2pc_msgs.msg import Tracks
from csi2pc_ros import convert
from csi2pc_ros.markers import people_markers
from csi2pc_ros.node import CLOUD_DEPTH, LAST_WORDS_S, LATCHED, BaseNode

CLEARING_S = 0.5


class ModelOutput:
    def __init__(self, node: BaseNode) -> None:
        self._node = node
        self._points = node.create_publisher(PointCloud2, "csi2pc/points", CLOUD_DEPTH)
        self._people = node.create_publisher(PoseArray, "csi2pc/people", CLOUD_DEPTH)
        self._tracks = node.create_publisher(Tracks, "csi2pc/tracks", CLOUD_DEPTH)
        self._people_points = node.create_publisher(PointCloud2, "csi2pc/people_points", CLOUD_DEPTH)
        self._markers = node.create_publisher(MarkerArray, "csi2pc/markers", CLOUD_DEPTH)
        self._clearing = node.create_publisher(PointCloud2, "csi2pc/clearing_points", 1)
        self._valid = node.create_publisher(Bool, "csi2pc/valid", LATCHED)
        self._is_valid = False
        self._valid.publish(Bool(data=False))
        self._trails = Trails()
        self.is_showing = False  # whether consumers hold an estimate
        # Of the last estimate:
        self.shown_at = 0.0  # by time.monotonic()
        self._frame_id = ""
        self._to_floor = np.eye(4)
        self._lag_ns = 0  # of its stamp behind the node's clock, which is large for a replay
        node.every(CLEARING_S, self._publish_clearing)

    def show(self, estimate: Estimate, to_floor: Matrix, lifetime_s: float) -> None:
        """RViz drops the markers after `lifetime_s`, should this node be killed."""
        self._publish(estimate, to_floor, lifetime_s)
        self.is_showing, self.shown_at = True, time.monotonic()
        self._frame_id, self._to_floor = estimate.frame_id, to_floor
        self._lag_ns = self._node.now_ns() - estimate.stamp_ns

    def retract(self) -> None:
        """Empty every topic, once, so that no consumer keeps a person who may have gone."""
        if not self.is_showing:
            return
        self.is_showing = False
        no_points = np.zeros((0, 3), np.float32)
        nothing = Estimate(no_points, no_points[:, 0], [], 0.0, self._now_ns(), self._frame_id, withheld="retracted")
        self._publish(nothing, self._to_floor, 0.0)

    def close(self) -> None:
        self.retract()
        for publisher in (self._valid, self._points, self._people, self._tracks, self._people_points, self._markers):
            publisher.wait_for_all_acked(Duration(seconds=LAST_WORDS_S))

    def _publish(self, estimate: Estimate, to_floor: Matrix, lifetime_s: float) -> None:
        if estimate.familiar != self._is_valid:
            self._is_valid = estimate.familiar
            self._valid.publish(Bool(data=self._is_valid))
        header = convert.header(estimate.stamp_ns, estimate.frame_id)
        self._points.publish(convert.cloud_message(header, estimate.points, estimate.moving))
        self._tracks.publish(convert.tracks_message(header, estimate.tracks, estimate.familiar))
        self._people.publish(convert.people_message(header, estimate.people))
        self._publish_people_points(header, estimate)
        self._trails.add(estimate.tracks, estimate.stamp_ns)
        if self._markers.get_subscription_count():
            self._markers.publish(people_markers(header, estimate.tracks, self._trails, to_floor, lifetime_s))

    def _publish_people_points(self, header: Header, estimate: Estimate) -> None:
        """With nobody there, any points off the room are strays."""
        points = estimate.people_points if estimate.tracks else estimate.points[:0]
        self._people_points.publish(convert.cloud_message(header, points))

    def _publish_clearing(self) -> None:
        """It goes on while the rest is withheld, so that a costmap can clear what was retracted."""
        if self._frame_id and self._clearing.get_subscription_count():
            header = convert.header(self._now_ns(), self._frame_id)
            self._clearing.publish(convert.cloud_message(header, clearing_ring(self._to_floor)))

    def _now_ns(self) -> int:
        """The present, on the clock of the estimates' stamps."""
        return max(self._node.now_ns() - self._lag_ns, 0)
