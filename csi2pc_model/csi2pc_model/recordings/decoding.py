"""From serialised messages to message objects, with no ROS."""

import struct
from functools import cache
from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from csi2pc_model.errors import InputError
from csi2pc_model.recordings.bag_format import CSI_TYPE, WIFI_TYPE, typestore
from csi2pc_model.recordings.encoding import cloud_message, header_message
from csi2pc_model.recordings.messages import stamp_ns
from csi2pc_model.recordings.topics import RawMessage
from csi2pc_model.truth.scan import Observation
from csi2pc_model.truth.teachers import CLOUD_TYPE, LIVOX_TYPES, observe

_IDL_RULE = "=" * 80 + "\nIDL: "  # and a type's name, before each type
_CDR_START = 4  # bytes that name the encoding; alignment counts from after them
_LIVOX_POINT_BYTES = 20  # a time, x, y, z, and up to three single bytes, with padding

# For bags that carry no definitions, as those from before ROS 2 Iron do not.
_WIFI_FIELDS = (
    "std_msgs/Header header, uint8 ap_id, uint8[] txmac, uint8 chan, uint32 n_sub, uint8 n_rows, uint8 n_cols, "
    "uint8 bw, uint8 mcs, int32 rssi, uint32 fc, uint32 seq_num, float64[] csi_real, float64[] csi_imag, "
    "string rx_id, uint32 msg_id"
)


def decode(raw: RawMessage) -> Any:
    """The message. A Livox CustomMsg comes as a PointCloud2. InputError if it is damaged."""
    name, kind, definition, _ = raw.topic
    try:
        if kind in LIVOX_TYPES:
            return _livox_cloud(raw.data)
        store = _store(kind, definition) if kind in (CSI_TYPE, WIFI_TYPE) else typestore()
        return store.deserialize_cdr(raw.data, kind)
    except Exception as error:  # the generated decoders raise whatever a damaged length causes
        raise InputError(name, f"a message that cannot be decoded as {kind}") from error


def decode_observation(raw: RawMessage) -> tuple[Observation, str]:
    """What a teacher's message saw, with the message's own stamp, and the frame that it is in."""
    message = decode(raw)
    kind = CLOUD_TYPE if raw.topic.type in LIVOX_TYPES else raw.topic.type
    return observe(kind, message, stamp_ns(message)), message.header.frame_id


def header(data: bytes) -> tuple[int, str]:
    """The stamp and frame that a serialised message starts with, at a fraction of the cost of decoding it."""
    seconds, nanoseconds, length = struct.unpack_from(f"{_byte_order(data)}iII", data, _CDR_START)
    frame = data[16 : 16 + length - 1]  # the length counts a closing zero
    return seconds * 10**9 + nanoseconds, frame.decode(errors="replace")


def tf_header(data: bytes) -> tuple[int, str]:
    """The header of a serialised TFMessage's first transform, which follows their count. Zeros if it has none."""
    return header((data[:_CDR_START] + data[_CDR_START + 4 :]).ljust(16, b"\0"))


def _byte_order(data: bytes) -> str:
    return "<" if data[1:2] == b"\x01" else ">"


def _livox_cloud(data: bytes) -> Any:
    """Read the points as one array. A general decoder would make an object of each, 200,000 a second."""
    order = _byte_order(data)
    (frame_bytes,) = struct.unpack_from(f"{order}I", data, 12)
    header_bytes = 12 + frame_bytes
    padding = -header_bytes % 8
    count_at = _CDR_START + header_bytes + padding + 16  # past timebase, point_num, lidar_id and rsvd
    (count,) = struct.unpack_from(f"{order}I", data, count_at)
    body = data[count_at + 4 :]
    if abs(len(body) - count * _LIVOX_POINT_BYTES) > 3:
        raise ValueError("the points do not fill the message")
    points = np.ndarray((count, 3), f"{order}f4", body, 4 if count else 0, (_LIVOX_POINT_BYTES, 4))
    return cloud_message(header_message(*header(data)), points)


@cache
def _store(kind: str, definition: str) -> Typestore:
    """The types as the bag defines them, since other versions of a message have other fields."""
    if not definition and kind == CSI_TYPE:
        return typestore()
    store = get_typestore(Stores.EMPTY if definition else Stores.ROS2_JAZZY)
    if definition.startswith(_IDL_RULE):
        for part in definition.split(_IDL_RULE)[1:]:
            store.register(get_types_from_idl(part.partition("\n")[2]))
    else:
        store.register(get_types_from_msg(definition or _WIFI_FIELDS.replace(", ", "\n"), kind))
    return store
