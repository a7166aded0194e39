"""A picture of recent amplitudes: time runs down, and each antenna's tones run across."""

import math
from collections import Counter, deque

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.csi.packet import Packet

ROWS = 300
MAX_COLUMNS = 1024
RANGE_DB = (-20.0, 10.0)  # about each packet's mean power, which hides the receiver's gain steps
ANCHORS = np.array([(10, 10, 40), (60, 50, 140), (30, 150, 150), (140, 210, 80), (255, 245, 160)])


def colour_scale() -> NDArray[np.uint8]:
    """256 colours that run evenly through the anchors."""
    steps = np.linspace(0, len(ANCHORS) - 1, 256)
    channels = [np.interp(steps, range(len(ANCHORS)), channel) for channel in ANCHORS.T]
    return np.stack(channels, axis=1).astype(np.uint8)


COLOURS = colour_scale()


class Waterfall:
    def __init__(self) -> None:
        self.packets: deque[Packet] = deque(maxlen=ROWS)

    def add(self, packet: Packet) -> None:
        self.packets.append(packet)

    def image(self) -> NDArray[np.uint8]:
        """RGB, with the newest packet at the top. Only the commonest stream is drawn."""
        if not self.packets:
            return np.zeros((ROWS, 1, 3), np.uint8)
        keys = [(packet.receiver, packet.transmitter, packet.values.shape) for packet in self.packets]
        [(shown, _)] = Counter(keys).most_common(1)
        rows = [packet.values.ravel() for packet, key in zip(self.packets, keys, strict=True) if key == shown]
        stride = math.ceil(len(rows[0]) / MAX_COLUMNS)
        values = np.array(rows[::-1])[:, ::stride]
        with np.errstate(all="ignore"):
            power = np.square(abs(values))
            decibels = np.nan_to_num(10 * np.log10(power / power.mean(axis=1, keepdims=True)), nan=RANGE_DB[0])
        low, high = RANGE_DB
        image = np.zeros((ROWS, power.shape[1], 3), np.uint8)
        shades = (decibels.clip(low, high) - low) * (255 / (high - low))
        image[: len(rows)] = COLOURS[shades.astype(np.uint8)]
        return image
