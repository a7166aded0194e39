"""What a sample of a take's scans shows: which way is up, what is room, and where people can leave it."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import ConvexHull, KDTree

from csi2pc_model.errors import InputError
from csi2pc_model.truth.free_space import FreeSpace
from csi2pc_model.truth.levelling import Plane, find_floor, rotation_to_level
from csi2pc_model.truth.occupancy import Occupancy, surface_points
from csi2pc_model.truth.sampling import DETAIL_M, Sample
from csi2pc_model.truth.scan import Matrix, Points, Scan
from csi2pc_model.truth.spots import find_spots, on_spots
from csi2pc_model.truth.transforms import moved
from csi2pc_model.truth.voxels import Mask, clusters, from_above, one_per_voxel, voxel_keys

REACH_M = 25.0  # from the middle of the returns; WiFi senses nobody farther off
FLOOR_M, HEADROOM_M = 0.06, 2.5  # people are looked for between these heights
ROBOT_RADIUS_M = 0.3  # a moving sensor sees the robot that carries it
EXIT_M = 0.7
CLEAR_M = 0.15
STIRRING_M = 0.1
COLUMN_M = 0.25
ALONG_WALL_M, ON_WALL_M = 0.4, 0.25


class Survey:
    """All that it takes and gives is in levelled coordinates, but for the scans."""

    def __init__(self, sample: Sample, to_level: Matrix | None) -> None:
        """`to_level` is what the transforms say. The floor has the last word, since they often leave out a tilt."""
        scans = sample.scans()
        self.planar = scans[0].planar
        self.moving = _poses_differ(scans)
        self.to_level = np.eye(4) if to_level is None else to_level
        self.floor: Plane | None = None
        self.tilt = 0.0  # in radians, that the floor showed
        self.spots: Points = np.empty((0, 3), np.float32)
        clouds = self._map(scans, sample)
        if not self.planar:
            bodies = [body for cloud in clouds for body in clusters(self._off(cloud), 0.3) if len(body) >= 20]
            floor = find_floor(self._fixed_points(clouds), bodies)
            if floor:
                turn = rotation_to_level(floor.normal)
                self.floor = Plane(turn[:3, :3] @ floor.normal, floor.offset)
                if not np.array_equal(turn, np.eye(4)):
                    self.to_level, self.tilt = turn @ self.to_level, float(np.arccos(floor.normal[2]))
                    clouds = self._map(scans, sample)
        if isinstance(self._room_map, Occupancy):
            self._refuse_if_it_moved(self._room_map, clouds)
            if not self.planar:
                self.spots = self._find_spots(self._room_map, clouds)
        self.room = self._fixed_points(clouds)
        self._surfaces = KDTree(self.room)
        self._find_exits()

    def levelled(self, scan: Scan) -> Points:
        points = moved(scan.points, self.to_level)
        return from_above(points) if self.planar else points

    def off_the_room(self, scan: Scan) -> Points:
        """The scan's points that may be of people, without needless detail."""
        points = self._off(self.levelled(scan))
        if self.moving:
            points = points[np.linalg.norm((points - self._origin(scan))[:, :2], axis=1) > ROBOT_RADIUS_M]
        return points[~self._behind_a_wall(points)]

    def in_the_open(self, points: Points) -> Points:
        """Those that cannot be the room's strays, nor a piece of it that someone's shadow had covered."""
        if isinstance(self._room_map, Occupancy):
            points = points[~self._room_map.usual(points)]
        return points[np.isinf(self._surfaces.query(points, distance_upper_bound=CLEAR_M)[0])]

    def near_exit(self, place: Points) -> bool:
        """Whether someone here could walk out of sight: at the edge of what is seen, or by a wall."""
        beyond_edge = (self._edges @ (*place[:2], 1)).max()
        return bool(beyond_edge > -EXIT_M or self._walls.query(place[:2])[0] < EXIT_M)

    def _behind_a_wall(self, points: Points) -> Mask:
        """Those outside all that is seen, with a wall in between, as in a mirror or through a window."""
        beyond_edges = points[:, :2] @ self._edges[:, :2].T + self._edges[:, 2]  # (point, edge)
        beyond_m, outward = beyond_edges.max(axis=1), self._edges[beyond_edges.argmax(axis=1), :2]
        behind = beyond_m > 0
        if not behind.any():
            return behind
        on_edge = (points[:, :2] - outward * beyond_m[:, None])[behind]
        along = outward[behind, ::-1] * (ALONG_WALL_M, -ALONG_WALL_M)
        to_wall_m = [self._walls.query(on_edge + side * along)[0] for side in (-1, 0, 1)]
        behind[behind] = np.max(to_wall_m, axis=0) < ON_WALL_M
        return behind

    def _map(self, scans: Sequence[Scan], sample: Sample) -> list[Points]:
        """Map the room as it is levelled now. Gives the clouds that are spread over the take."""
        clouds = [self.levelled(scan) for scan in scans]
        self._middle = np.median(np.concatenate([cloud[::16] for cloud in clouds]), axis=0)
        clouds = [cloud.compress(self._in_reach(cloud), axis=0) for cloud in clouds]
        self._room_map: Occupancy | FreeSpace
        if self.moving:
            self._room_map = FreeSpace(clouds, [self._origin(scan) for scan in scans])
        else:
            self._room_map = Occupancy(clouds, len(sample.spread), len(sample.first))
        return clouds[: len(sample.spread)]

    def _origin(self, scan: Scan) -> Points:
        assert scan.pose is not None
        return self.levelled(scan._replace(points=scan.pose[None, :3, 3].astype(np.float32)))[0]

    def _in_reach(self, points: Points) -> Mask:
        squares = sum(np.square(column - middle) for column, middle in zip(points.T, self._middle, strict=True))
        return np.less(squares, REACH_M**2)

    def _at_body_height(self, points: Points) -> Points:
        if not self.floor:
            return points
        heights = self.floor.heights(points)
        return points.compress((heights > FLOOR_M) & (heights < HEADROOM_M), axis=0)

    def _off(self, points: Points) -> Points:
        points = points[~self._room_map.fixed(points) | on_spots(points, self.spots)]
        points = one_per_voxel(self._at_body_height(points[self._in_reach(points)]), DETAIL_M)
        if isinstance(self._room_map, FreeSpace):
            return points[self._room_map.seen_empty(points)]
        return points[self._room_map.crowded(points) | on_spots(points, self.spots, with_limbs=True)]

    def _fixed_points(self, clouds: Sequence[Points]) -> Points:
        """Sparse surfaces are not fixed voxel by voxel, and are known by their strays instead."""
        points = []
        for cloud in clouds:
            fixed = self._room_map.fixed(cloud)
            if isinstance(self._room_map, Occupancy):
                fixed[~fixed] = ~self._room_map.crowded(cloud[~fixed])
            fixed &= ~on_spots(cloud, self.spots, with_limbs=True)
            if self.floor:
                fixed |= abs(self.floor.heights(cloud)) < FLOOR_M / 2
            points.append(cloud.compress(fixed, axis=0))
        return surface_points(points)

    def _find_spots(self, occupancy: Occupancy, clouds: Sequence[Points]) -> Points:
        usual = KDTree(surface_points([cloud.compress(occupancy.usual(cloud), axis=0) for cloud in clouds]))
        stirring = [
            off[np.isinf(usual.query(off, distance_upper_bound=STIRRING_M)[0])] for off in map(self._off, clouds)
        ]
        return find_spots(stirring, [self._at_body_height(cloud) for cloud in clouds], self.floor)

    def _refuse_if_it_moved(self, occupancy: Occupancy, clouds: Sequence[Points]) -> None:
        """People change a few square metres of a scan, seen from above. A sensor that moves changes the walls."""
        changed = []
        for cloud in clouds:
            off = self._upright_columns(self._off(cloud[~occupancy.usual(cloud)]))
            whole = self._upright_columns(self._at_body_height(cloud))
            changed.append(off > 30 and off > 0.4 * whole)
        if np.mean(changed) > 0.1:
            raise InputError(
                "scans",
                "its sensor moves, and no transforms say how; record /tf too, and name a fixed frame such as odom",
                option="frame",
            )

    def _upright_columns(self, points: Points) -> int:
        """How many squares of the floor have something upright on them."""
        columns = voxel_keys(from_above(one_per_voxel(points, COLUMN_M)), COLUMN_M)
        heights = np.unique(columns, return_counts=True)[1]
        return len(heights) if self.planar else int((heights > 1).sum())

    def _find_exits(self) -> None:
        corners = np.r_[self.room[:, :2], self._middle[:2] + 0.01 * np.array([(0, 0), (1, 0), (0, 1)])]
        self._edges = ConvexHull(corners).equations
        walls = self.room
        if self.floor:
            heights = self.floor.heights(walls)
            walls = walls[(heights > 1.2) & (heights < 1.9)]
        self._walls = KDTree(walls[:, :2])


def _poses_differ(scans: Sequence[Scan]) -> bool:
    """Whether the sensor went 10 cm or turned by about 3 degrees."""
    poses = [scan.pose for scan in scans if scan.pose is not None]
    if len(poses) < len(scans):
        return False
    change = np.ptp(poses, axis=0)
    return bool(change[:3, 3].max() > 0.1 or change[:3, :3].max() > 0.05)
