"""The ways in which a live radio's bytes arrive. Each link is a file descriptor, open while its block runs."""

import os
import shlex
import socket
import stat
import subprocess
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import NamedTuple
from urllib.parse import urlsplit

import serial

from csi2pc_model.errors import InputError

BAUD = 921_600
CONNECT_S = 1.0
RECEIVE_BUFFER = 8 << 20  # the kernel grants at most net.core.rmem_max
SCHEMES = ("serial:", "udp:", "tcp:", "tcp-listen:", "pipe:")

Opener = Callable[[], AbstractContextManager[int]]


class Link(NamedTuple):
    open: Opener
    datagrams: bool = False
    listens: bool = False  # the descriptor accepts a peer, whose connection carries the bytes
    reopens: bool = True


def is_live(source: str) -> bool:
    """Whether a source names a link rather than a file. A serial port is one even while it is unplugged."""
    if source == "-" or source.startswith(SCHEMES):
        return True
    try:
        mode = os.stat(source).st_mode
    except (OSError, ValueError):
        return source.startswith("/dev/") and not source.startswith("/dev/shm/")
    return stat.S_ISCHR(mode) or stat.S_ISFIFO(mode)


def parse_link(source: str) -> Link:
    if source.startswith("udp:"):
        return Link(partial(udp, host_and_port(source)), datagrams=True)
    if source.startswith("tcp:"):
        return Link(partial(tcp, host_and_port(source)))
    if source.startswith("tcp-listen:"):
        return Link(partial(tcp_listener, host_and_port(source)), listens=True)
    if source.startswith("pipe:"):
        return Link(partial(command_output, command_words(source)))
    if source in ("-", "/dev/stdin"):
        return Link(standard_input, reopens=False)
    if os.path.exists(source) and stat.S_ISFIFO(os.stat(source).st_mode):
        return Link(partial(named_pipe, source))
    return Link(partial(serial_port, *port_and_baud(source)))


def port_and_baud(source: str) -> tuple[str, int]:
    port, _, baud = source.removeprefix("serial:").removeprefix("//").partition("?baud=")
    baud = baud or str(BAUD)
    if not (port and baud.isdecimal() and 0 < int(baud) < 2**31):
        raise InputError(source, "is no serial port; write it as /dev/ttyUSB0 or /dev/ttyUSB0?baud=115200")
    return port, int(baud)


def host_and_port(source: str) -> tuple[str, int]:
    """No host is assumed, so nothing listens on a network unless the user names it."""
    try:
        parts = urlsplit(source)
        if parts.hostname and parts.port and parts.hostname.encode("idna"):  # encoding refuses a malformed name
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise InputError(source, f"needs a host and a port, as in {source.partition(':')[0]}://192.168.1.2:5500")


def command_words(source: str) -> list[str]:
    try:
        program, *arguments = shlex.split(source.removeprefix("pipe:"))
    except ValueError as error:
        raise InputError(source, "needs a command with matched quotes, as in pipe:ssh router tcpdump -w -") from error
    return [program, *arguments]


def keep_alive(connection: socket.socket) -> None:
    """A peer that loses power never closes its end. This notices within about five seconds."""
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for option, value in ((socket.TCP_KEEPIDLE, 2), (socket.TCP_KEEPINTVL, 1), (socket.TCP_KEEPCNT, 3)):
        connection.setsockopt(socket.IPPROTO_TCP, option, value)


def family(address: tuple[str, int]) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in address[0] else socket.AF_INET


@contextmanager
def udp(address: tuple[str, int]) -> Iterator[int]:
    with socket.socket(family(address), socket.SOCK_DGRAM) as receiver:
        receiver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, RECEIVE_BUFFER)
        receiver.bind(address)
        yield receiver.fileno()


@contextmanager
def tcp(address: tuple[str, int]) -> Iterator[int]:
    with socket.create_connection(address, CONNECT_S) as connection:
        keep_alive(connection)
        yield connection.fileno()


@contextmanager
def tcp_listener(address: tuple[str, int]) -> Iterator[int]:
    with socket.create_server(address, family=family(address)) as listener:
        yield listener.fileno()


@contextmanager
def accepted(listener: int) -> Iterator[int]:
    with socket.socket(fileno=os.dup(listener)) as server:
        connection, _ = server.accept()
    with connection:
        keep_alive(connection)
        yield connection.fileno()


@contextmanager
def serial_port(path: str, baud: int) -> Iterator[int]:
    with serial.Serial(path, baud, exclusive=True) as port:
        yield port.fileno()


@contextmanager
def named_pipe(path: str) -> Iterator[int]:
    """Opened for writing as well, so that it stays open between one writer and the next."""
    with open(path, "r+b", buffering=0) as pipe:
        yield pipe.fileno()


@contextmanager
def standard_input() -> Iterator[int]:
    yield 0


@contextmanager
def command_output(command: list[str]) -> Iterator[int]:
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
        assert process.stdout
        try:
            yield process.stdout.fileno()
        finally:
            process.terminate()
            try:
                process.wait(CONNECT_S)
            except subprocess.TimeoutExpired:
                process.kill()
