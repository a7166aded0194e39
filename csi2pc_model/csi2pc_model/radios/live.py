"""Packets from a radio as it runs, through unplugs and reboots."""

import os
import select
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack

from csi2pc_model.csi.packet import Packet
from csi2pc_model.radios.clock import HostClock
from csi2pc_model.radios.datagrams import as_log
from csi2pc_model.radios.decoder import Decoder
from csi2pc_model.radios.links import accepted, parse_link
from csi2pc_model.radios.options import AUTOMATIC, Options

RETRY_S = 0.5
QUIET_S = 0.005  # after this much quiet, nothing more of the last packet is on its way
GATHER_S = 0.002  # at high rates, packets gather for this long, since a batch costs little more than one
SILENT_S = 2.0
READ_BYTES = 1 << 16
MAX_DRAIN_BYTES = 1 << 19  # in one call, so that a flood cannot hold up the caller
MAX_DRAIN_READS = 1024
NEVER = -float("inf")
SILENT = (
    "make traffic to the radio, and check that it sends here: Nexmon's datagrams stay on the router unless forwarded"
)


def readable(descriptor: int, timeout_s: float) -> bool:
    poll = select.poll()
    poll.register(descriptor, select.POLLIN)
    return bool(poll.poll(1000 * max(timeout_s, 0)))


class LiveSource:
    """A malformed source raises InputError. One that cannot be reached is tried again, and `status` says why.

    Stamps are moved to the clock `now_ns`; with None they stay the radio's own.
    """

    def __init__(
        self, source: str, options: Options = AUTOMATIC, now_ns: Callable[[], int] | None = time.time_ns
    ) -> None:
        self.link = parse_link(source)
        self.options = options
        self.now_ns = now_ns
        self.skipped: Counter[str] = Counter()
        self.decoder = Decoder(options, self.skipped)
        self.clock = HostClock()
        self.format = ""
        self.ended = False  # standard input does not come back
        self.opened = ExitStack()
        self.peer = ExitStack()  # the connection that a listening link has accepted
        self.descriptor: int | None = None
        self.listener: int | None = None
        self.problem = ""
        self.retry_at = NEVER  # these three are by time.monotonic()
        self.bytes_at = NEVER
        self.packets_at = NEVER
        self.may_hold_record = False  # the decoder keeps the newest record until it is told that the link is quiet
        self.connect()

    @property
    def status(self) -> str:
        now = time.monotonic()
        if self.descriptor is None:
            return self.problem or "waiting for a peer to connect"
        if now - self.packets_at < SILENT_S:
            return f"receiving {self.format}"
        if now - self.bytes_at >= SILENT_S:
            return f"open but silent; {SILENT}"
        advice = "" if self.decoder.format else "; on a serial port, check the baud rate"
        return f"what arrives {self.decoder.why_no_packets()}{advice}"

    def read(self, timeout_s: float) -> list[Packet]:
        """The packets that have arrived, waiting up to `timeout_s` for the first."""
        deadline = time.monotonic() + timeout_s
        while True:
            packets = self.step(deadline - time.monotonic())
            if packets or time.monotonic() >= deadline:
                return packets

    def close(self) -> None:
        self.peer.close()
        self.opened.close()
        self.descriptor = self.listener = None
        self.ended = True
        self.problem = "closed"

    def step(self, wait_s: float) -> list[Packet]:
        if self.descriptor is None:
            self.await_link(wait_s)
            return []
        time.sleep(max(0, min(wait_s, self.bytes_at + GATHER_S - time.monotonic())))
        until_quiet_s = self.bytes_at + QUIET_S - time.monotonic()
        if readable(self.descriptor, min(wait_s, until_quiet_s) if self.may_hold_record else wait_s):
            chunk, problem = self.drain(self.descriptor)
            self.bytes_at = time.monotonic()
            self.may_hold_record = True
            packets = self.decode(chunk, ended=bool(problem))
            if problem:
                self.disconnect(problem)
            return packets
        if self.may_hold_record and time.monotonic() >= self.bytes_at + QUIET_S:
            self.may_hold_record = False
            return self.decode(b"", quiet=True)
        return []

    def drain(self, descriptor: int) -> tuple[bytes, str]:
        """What is waiting, and what ended the link if anything did."""
        chunk = bytearray()
        for _ in range(MAX_DRAIN_READS):
            try:
                piece = os.read(descriptor, READ_BYTES)
            except BlockingIOError:
                break
            except OSError as error:
                return bytes(chunk), str(error.strerror)
            if not piece and not self.link.datagrams:
                return bytes(chunk), "the other end closed"
            # Until the format is known, each datagram is tried on its own.
            first = self.link.datagrams and not self.decoder.format
            chunk += as_log(piece, time.monotonic_ns(), first) if self.link.datagrams else piece
            if first or len(chunk) >= MAX_DRAIN_BYTES or not readable(descriptor, 0):
                break
        return bytes(chunk), ""

    def decode(self, chunk: bytes, *, quiet: bool = False, ended: bool = False) -> list[Packet]:
        packets = list(self.decoder.feed(chunk, quiet=quiet, ended=ended))
        if self.link.datagrams or len(self.decoder.unrecognised) > READ_BYTES:  # more of it would not help
            self.decoder.unrecognised = b""
        if packets:
            self.format = self.decoder.format
            self.packets_at = self.bytes_at
        held_ns = int((time.monotonic() - self.bytes_at) * 1e9)
        return self.clock.restamp(packets, self.now_ns(), held_ns) if self.now_ns else packets

    def await_link(self, wait_s: float) -> None:
        if self.listener is not None:
            if readable(self.listener, wait_s):
                self.descriptor = self.peer.enter_context(accepted(self.listener))
        elif self.ended:
            time.sleep(max(0, wait_s))
        elif time.monotonic() >= self.retry_at:
            self.connect()
        else:
            time.sleep(max(0, min(wait_s, self.retry_at - time.monotonic())))

    def connect(self) -> None:
        try:
            descriptor = self.opened.enter_context(self.link.open())
        except (OSError, ValueError) as error:
            code = getattr(error, "errno", None) or 0
            self.problem = f"cannot be opened ({os.strerror(code) if code > 0 else error})"
            self.retry_at = time.monotonic() + RETRY_S
            return
        self.problem = ""
        if self.link.listens:
            self.listener = descriptor
        else:
            self.descriptor = descriptor

    def disconnect(self, problem: str) -> None:
        if not self.decoder.count and (self.decoder.format or self.decoder.unrecognised):
            problem += f", and what it sent {self.decoder.why_no_packets()}"
        if self.link.listens:
            self.peer.close()
        else:
            self.opened.close()
        self.ended = not self.link.reopens
        self.problem = problem
        self.descriptor = None
        self.may_hold_record = False
        self.retry_at = time.monotonic() + RETRY_S
        self.decoder = Decoder(self.options, self.skipped)
        self.clock.forget()
