"""What RViz draws of the people and the radios."""

from collections.abc import Collection, Sequence

import numpy as np
from geometry_msgs.msg import Point, Vector3
from numpy.typing import ArrayLike
from rclpy.duration import Duration
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from csi2pc_model.live.floor_shapes import Trails, above, ellipse
from csi2pc_model.presets.common.prediction import Track
from csi2pc_model.radios.rig import TRANSMITTER_FRAME, Placement
from csi2pc_model.truth.scan import Matrix

Colour = tuple[float, float, float]

PEOPLE_COLOURS = ((1.0, 0.35, 0.75), (0.3, 1.0, 0.9), (1.0, 0.95, 0.3), (0.75, 0.6, 1.0))
TRANSMITTER_COLOUR, HEARD_COLOUR, SILENT_COLOUR = (1.0, 1.0, 1.0), (0.4, 1.0, 0.4), (1.0, 0.2, 0.2)
TEXT_M = 0.2  # the height of a capital
SPACE_M = 0.08
LINE_M = 0.03
RADIO_M = 0.16
LABEL_ABOVE_M = 1.1  # the middle of a person
RADIO_LIFETIME_S = 3.0


class Drawing:
    """Markers that take the place of all earlier ones on their topic, and vanish if no others follow."""

    def __init__(self, header: Header, lifetime_s: float) -> None:
        self._header, self._lifetime = header, Duration(seconds=lifetime_s).to_msg()
        self.array = MarkerArray(markers=[Marker(header=header, action=Marker.DELETEALL)])

    def line(self, group: str, points: ArrayLike, colour: Colour) -> None:
        corners = [_point(point) for point in np.asarray(points)]
        if len(corners) > 1:
            self._add(group, Marker(type=Marker.LINE_STRIP, points=corners, scale=Vector3(x=LINE_M)), colour)

    def text(self, group: str, place: ArrayLike, text: str, colour: Colour) -> None:
        marker = Marker(type=Marker.TEXT_VIEW_FACING, text=text, scale=Vector3(x=SPACE_M, z=TEXT_M))
        marker.pose.position = _point(place)
        self._add(group, marker, colour)

    def box(self, group: str, place: ArrayLike, colour: Colour) -> None:
        marker = Marker(type=Marker.CUBE, scale=Vector3(x=RADIO_M, y=RADIO_M, z=RADIO_M))
        marker.pose.position = _point(place)
        self._add(group, marker, colour)

    def _add(self, group: str, marker: Marker, colour: Colour) -> None:
        red, green, blue = colour
        marker.header, marker.lifetime = self._header, self._lifetime
        marker.ns, marker.id = group, len(self.array.markers)
        marker.color = ColorRGBA(r=red, g=green, b=blue, a=1.0)
        self.array.markers.append(marker)


def people_markers(
    header: Header, tracks: Sequence[Track], trails: Trails, to_floor: Matrix, lifetime_s: float
) -> MarkerArray:
    drawing = Drawing(header, lifetime_s)
    for track in tracks:
        colour = PEOPLE_COLOURS[track.id % len(PEOPLE_COLOURS)]
        drawing.text("ids", above(track.place, LABEL_ABOVE_M, to_floor), f"{track.id} {track.posture}", colour)
        drawing.line("trails", trails.of(track, to_floor), colour)
        drawing.line("ellipses", ellipse(track, to_floor), colour)
    return drawing.array


def radio_markers(placement: Placement, heard: Collection[str]) -> MarkerArray:
    drawing = Drawing(Header(frame_id=placement.frame), RADIO_LIFETIME_S)
    radios = [(TRANSMITTER_FRAME, placement.transmitter, TRANSMITTER_COLOUR)] if placement.transmitter else []
    for name, place in placement.receivers.items():
        radios.append((name, place, HEARD_COLOUR) if name in heard else (f"{name} (silent)", place, SILENT_COLOUR))
    for label, place, colour in radios:
        drawing.box("radios", place, colour)
        drawing.text("names", np.add(place, (0, 0, RADIO_M + TEXT_M / 2)), label, colour)
    return drawing.array


def _point(place: ArrayLike) -> Point:
    x, y, z = np.asarray(place, float).tolist()
    return Point(x=x, y=y, z=z)
