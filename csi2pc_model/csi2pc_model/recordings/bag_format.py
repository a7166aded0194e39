"""What our bags hold: their topics, their message types, and the versioned labels."""

import json
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from csi2pc_model.errors import InputError
from csi2pc_model.recordings.recording import Labels

VERSION = 2  # of the labels, csi2pc_msgs/Csi and the topics together
MAX_NOTE_CHARACTERS = 1 << 16

CSI_TOPIC, CSI_TYPE = "/csi", "csi2pc_msgs/msg/Csi"
WIFI_TYPE = "rf_msgs/msg/Wifi"  # WiROS's, which is read but never written
LIDAR_TOPIC, LASER_TOPIC, PEOPLE_TOPIC = "/lidar", "/scan", "/people"
TF_TOPIC, MOVING_TF_TOPIC, TF_TYPE = "/tf_static", "/tf", "tf2_msgs/msg/TFMessage"
LABELS_TOPIC, LABELS_TYPE = "/csi2pc/labels", "std_msgs/msg/String"
SENSOR_FRAME = "csi2pc_sensor"  # of scans whose sensor is not at the origin of the bag's frame; /tf has its poses


@cache
def typestore() -> Typestore:
    store = get_typestore(Stores.ROS2_JAZZY)
    store.register(get_types_from_msg((files(__package__) / "Csi.msg").read_text("utf-8"), CSI_TYPE))
    return store


class Note(NamedTuple):
    """A message on the labels topic. The last one in a bag counts."""

    labels: Labels = Labels()
    frame_id: str = ""
    simulated: bool = False

    def to_json(self) -> str:
        fields = {"version": VERSION, **self.labels._asdict(), "frame_id": self.frame_id, "simulated": self.simulated}
        return json.dumps(fields)

    @classmethod
    def from_json(cls, text: str, bag: Path) -> "Note":
        if len(text) > MAX_NOTE_CHARACTERS:
            raise InputError(bag, f"its labels are over the limit of {MAX_NOTE_CHARACTERS:,} characters")
        try:
            fields = json.loads(text)
            version = fields["version"]
            if version <= VERSION:
                labels = Labels(*(str(fields[name]) for name in Labels._fields))
                return cls(labels, str(fields["frame_id"]), bool(fields["simulated"]))
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise InputError(bag, f"{LABELS_TOPIC} does not hold csi2pc's labels") from error
        raise InputError(bag, f"is a version {version} bag and this csi2pc reads up to {VERSION}; upgrade csi2pc")
