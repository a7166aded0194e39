"""The core's parsers, on rclpy's messages, agree with ROS's own libraries."""

from array import array

import numpy as np
import pytest
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import PointCloud2, PointField

from csi2pc_model.recordings import messages
from csi2pc_model.truth.clouds import cloud_points
from csi2pc_model.truth.transforms import Transform, TransformHistory
from csi2pc_ros import convert


def points_by_ros(cloud):
    from sensor_msgs_py import point_cloud2

    points = point_cloud2.read_points(cloud, ["x", "y", "z"])
    return np.column_stack([points["x"], points["y"], points["z"]])


@pytest.mark.needs("sensor_msgs_py")
def test_real_ouster_scans_read_as_by_sensor_msgs_py(shared):
    from rosbags.rosbag2 import Reader

    with Reader(shared / "lidar" / "ouster_os1") as reader:
        clouds = [deserialize_message(bytes(data), PointCloud2) for _, _, data in reader.messages()]
    assert len(clouds) == 2
    for cloud in clouds:
        np.testing.assert_array_equal(cloud_points(cloud), points_by_ros(cloud))


def sensor_cloud(step, kind="<f4", padding=0, count=1):
    """An organised cloud that claims to be dense, though a third of it is zeros and a third NaN."""
    xyz = np.arange(1, 37.0).reshape(2, 6, 3)
    xyz[:, ::3], xyz[:, 1::3] = 0, np.nan
    size, row = np.dtype(kind).itemsize, 6 * step + padding
    data = bytearray(b"\x7f" * 2 * row)
    np.ndarray(xyz.shape, kind, data, 0, (row, step, size))[:] = xyz
    datatype = PointField.FLOAT32 if size == 4 else PointField.FLOAT64
    fields = [PointField(name=name, offset=size * i, datatype=datatype, count=count) for i, name in enumerate("xyz")]
    fields.append(PointField(name="ring", offset=step - 2, datatype=PointField.UINT16, count=count))
    layout = {"height": 2, "width": 6, "point_step": step, "row_step": row, "is_bigendian": kind[0] == ">"}
    return PointCloud2(fields=fields, data=array("B", data), is_dense=True, **layout)


@pytest.mark.needs("sensor_msgs_py")
@pytest.mark.parametrize(
    "layout",
    [{"step": 22}, {"step": 26}, {"step": 32, "kind": "<f8"}, {"step": 16, "kind": ">f4"}],
    ids=["velodyne", "livox", "doubles", "big-endian"],
)
def test_other_sensors_read_as_by_sensor_msgs_py(layout):
    np.testing.assert_array_equal(cloud_points(sensor_cloud(**layout)), points_by_ros(sensor_cloud(**layout)))


@pytest.mark.parametrize("layout", [{"padding": 8}, {"count": 0}], ids=["padded rows", "no counts"])
def test_layouts_that_sensor_msgs_py_cannot_read(layout):
    points = cloud_points(sensor_cloud(20, **layout))
    assert points[2::3, 0].tolist() == [7, 16, 25, 34]


def test_broken_clouds_are_refused_with_the_cause():
    cut, unnamed, huge = sensor_cloud(16), sensor_cloud(16), sensor_cloud(16)
    cut.data, unnamed.fields, huge.height = cut.data[:100], unnamed.fields[1:], 2**31
    for cloud, cause in ((cut, "less data"), (unnamed, "x, y and z"), (huge, "over the limit")):
        with pytest.raises(ValueError, match=cause):
            cloud_points(cloud)


@pytest.mark.needs("tf2_ros", "tf_transformations")
def test_a_moving_sensors_pose_is_that_of_tf2():
    import tf2_ros
    import tf_transformations
    from rclpy.time import Time

    history, buffer = TransformHistory(), tf2_ros.Buffer()
    mount = Transform("base", "laser", (0.2, 0.0, 0.5), tuple(tf_transformations.quaternion_from_euler(0.1, 0.3, 2.0)))
    history.add_static(mount)
    buffer.set_transform_static(convert.transform_message(0, mount), "test")
    for step in range(1, 21):
        turn = tuple(tf_transformations.quaternion_about_axis(0.05 * step, (0, 0, 1)))
        link = Transform("odom", "base", (0.05 * step, 0.001 * step**2, 0.0), turn)
        history.add(step * 50_000_000, link)
        buffer.set_transform(convert.transform_message(step * 50_000_000, link), "test")
    for stamp_ns in (63_000_000, 500_000_000, 987_000_000):
        found = messages.transform(buffer.lookup_transform("odom", "laser", Time(nanoseconds=stamp_ns)))
        expected = tf_transformations.quaternion_matrix(found.rotation)
        expected[:3, 3] = found.translation
        np.testing.assert_allclose(history.matrix("laser", "odom", stamp_ns), expected, atol=1e-5)
