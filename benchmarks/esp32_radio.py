"""A simulated ESP32 for the benchmarks of the live graph: it prints esp-csi's lines to a TCP peer on this machine."""

import socket
import time
from itertools import cycle

import numpy as np

from csi2pc_model.csi.packet import Packet
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.simulate import simulate


def values_text(packet: Packet) -> str:
    bins = np.zeros(64, np.complex64)
    bins[packet.tones] = packet.values[0, 0]
    return ",".join(map(str, np.stack([bins.imag, bins.real], axis=1).astype(int).ravel()))


class Esp32Radio:
    def __init__(self, rate_hz: float, seconds: float) -> None:
        """It repeats `seconds` of a walk."""
        packets = list(simulate(Scenario(subject=5, radio="esp32", rate_hz=rate_hz, seconds=seconds)).packets())
        self.sent = 0
        self._rate_hz = rate_hz
        self._transmitter = packets[0].transmitter
        self._texts = cycle([values_text(packet) for packet in packets])
        self._server = socket.create_server(("127.0.0.1", 0))
        self._server.settimeout(60)
        self.source = f"tcp://127.0.0.1:{self._server.getsockname()[1]}"
        self._peer: socket.socket | None = None

    def boot(self) -> None:
        """Drop the connection, wait for the driver to make another, and start the clock from zero."""
        if self._peer:
            self._peer.close()
        self._peer, _ = self._server.accept()
        self._peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self._booted = time.monotonic()
        self.resume()

    def resume(self) -> None:
        """Leave out the packets of the time since the last `send`."""
        self._next = time.monotonic()

    def send(self) -> None:
        """Send the packets whose time has come."""
        assert self._peer
        while self._next <= time.monotonic():
            micros = round((self._next - self._booted) * 1e6) % 2**32
            head = f"CSI_DATA,{self.sent},{self._transmitter},-40,11,0,0,0,0,0,0,0,0,0,-96,0,6,0,{micros},0,47,0,128,0"
            self._peer.sendall(f'{head},"[{next(self._texts)}]"\n'.encode())
            self._next += 1 / self._rate_hz
            self.sent += 1
