"""Small recordings, built here byte by byte or with rosbags and scipy, never by the code under test."""

from importlib.resources import files

import numpy as np
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.io import savemat

from csi2pc_model.csi.packet import Packet
from csi2pc_model.recordings.recording import MemoryRecording
from csi2pc_model.truth.scan import Scan

MS = 1_000_000
NOW = 1_700_000_000_000 * MS
TONES = np.arange(-4, 4, dtype=np.int16)
CSI_DEFINITION = (files("csi2pc_model.recordings") / "Csi.msg").read_text()

STORE = get_typestore(Stores.ROS2_JAZZY)
STORE.register(get_types_from_msg(CSI_DEFINITION, "csi2pc_msgs/msg/Csi"))


def packet(ms, shape=(2, 1), **fields):
    """A packet at NOW + ms, with values of its own."""
    values = np.random.default_rng(ms + 10**6).normal(size=(*shape, len(TONES), 2)).astype(np.float32)
    return Packet(values.view(np.complex64)[..., 0], TONES, NOW + ms * MS, **fields)


def cloud(mark, count=40):
    """Points whose height tells which scan they are."""
    points = np.random.default_rng(1).uniform(1, 3, (count, 3)).astype(np.float32)
    points[:, 2] = mark
    return points


def recording(packets, scan_ms=(), name="take", **details):
    scans = [Scan(NOW + ms * MS, cloud(index)) for index, ms in enumerate(scan_ms)]
    return MemoryRecording(name, lambda: packets, lambda: scans, **details)


def marks(pairs):
    return [round(float(pairs.scan(index)[0, 2])) for index in range(len(pairs))]


def mmfi_action(folder, frames=range(1, 6), shape=(3, 114, 10), **mat_options):
    """Frame n has an amplitude of n dB, and a cloud at height n."""
    (folder / "wifi-csi").mkdir(parents=True)
    (folder / "lidar").mkdir()
    for number in frames:
        phase = np.random.default_rng(number).uniform(-3, 3, shape)
        arrays = {"CSIamp": np.full(shape, float(number)), "CSIphase": phase}
        savemat(folder / f"wifi-csi/frame{number:03}.mat", arrays, **mat_options)
        cloud(number, 40 + number).astype("<f8").tofile(folder / f"lidar/frame{number:03}.bin")
    return folder


def header(stamp_ns, frame):
    stamp = STORE.types["builtin_interfaces/msg/Time"](*divmod(stamp_ns, 10**9))
    return STORE.types["std_msgs/msg/Header"](stamp, frame)


def csi_message(packet):
    receive, transmit, _ = packet.values.shape
    values = packet.values.view(np.float32).ravel()
    fields = (packet.transmitter, 0.0, 0.0, packet.tones, receive, transmit, -40.0, 0, values, packet.simulated)
    return STORE.types["csi2pc_msgs/msg/Csi"](header(packet.stamp_ns, packet.receiver), *fields)


def cloud_message(points, stamp_ns=NOW, frame="laser", step=12, offsets=(0, 4, 8), kind="<f4", rows=1, padding=0):
    width = len(points) // rows
    data = np.full((rows, width * step + padding), 0xAB, np.uint8)
    for column, offset in zip(points.T, offsets, strict=True) if width else ():
        np.ndarray((rows, width), kind, data, offset, (data.shape[1], step))[:] = column.reshape(rows, width)
    field = STORE.types["sensor_msgs/msg/PointField"]
    fields = [field(name, offset, {"4": 7, "8": 8}[kind[2]], 1) for name, offset in zip("xyz", offsets, strict=True)]
    layout = (rows, width, fields, kind[0] == ">", step, data.shape[1], data.ravel(), True)
    return STORE.types["sensor_msgs/msg/PointCloud2"](header(stamp_ns, frame), *layout)


def tf_message(parent, child, translation, rotation=(0.0, 0.0, 0.0, 1.0), stamp_ns=0):
    vector, quaternion, pose, stamped = (
        STORE.types[f"geometry_msgs/msg/{name}"] for name in ("Vector3", "Quaternion", "Transform", "TransformStamped")
    )
    link = stamped(header(stamp_ns, parent), child, pose(vector(*translation), quaternion(*rotation)))
    return STORE.types["tf2_msgs/msg/TFMessage"]([link])


def text_message(text):
    return STORE.types["std_msgs/msg/String"](text)


def traffic(ms=range(0, 2000, 10), scan_ms=range(100, 2000, 100), lidar_clock_ns=0, latency_ms=30):
    """(topic, arrival, message) as a driver and a LiDAR publish them. Scan i lies at height i."""
    packets = [("/csi", NOW + (t + 1) * MS, csi_message(packet(t))) for t in ms]
    return packets + [
        ("/points", NOW + (t + latency_ms) * MS, cloud_message(cloud(index), NOW + t * MS + lidar_clock_ns))
        for index, t in enumerate(scan_ms)
    ]


def plain_bag(path, messages, storage="MCAP", compression="NONE", store=STORE):
    """A bag as any other program writes it. A message may be given as (type, bytes)."""
    writer = Writer(path, version=8, storage_plugin=StoragePlugin[storage])
    writer.set_compression(CompressionMode[compression], CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for topic, arrival_ns, message in sorted(messages, key=lambda entry: entry[1]):
            if not isinstance(message, tuple):
                message = message.__msgtype__, store.serialize_cdr(message, message.__msgtype__)
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, message[0], typestore=store)
            writer.write(connections[topic], arrival_ns, message[1])
    return path
