"""Real pseudo-terminals, pipes and loopback sockets."""

import os
import shlex
import socket
import struct
import threading
import time
from contextlib import ExitStack, closing

import dpkt
import pytest
from radios.builders import (
    LEGACY_BINS,
    MAC,
    OTHER_MAC,
    RECORDS,
    STREAMS,
    decode,
    esp32,
    esp_numbers,
    facts,
    nexmon,
    noise,
)

from csi2pc_model.errors import InputError
from csi2pc_model.radios.links import is_live
from csi2pc_model.radios.live import LiveSource
from csi2pc_model.radios.options import Options

LOOPBACK = "127.0.0.1"
PATIENCE_S = 20


@pytest.fixture
def listen():
    with ExitStack() as stack:
        yield lambda source, **options: stack.enter_context(closing(LiveSource(str(source), Options(**options))))


def receive(live, count):
    packets, deadline = [], time.monotonic() + PATIENCE_S
    while len(packets) < count and time.monotonic() < deadline:
        packets += live.read(0.05)
    return packets


def await_status(live, words):
    deadline = time.monotonic() + PATIENCE_S
    while words not in live.status and time.monotonic() < deadline:
        assert not live.read(0.02)
    assert words in live.status


def assert_relays(live, data, write):
    """`write` runs beside the reading, since a pipe holds less than a capture."""
    expected, _ = decode(data)
    writer = threading.Thread(target=write, args=[data])
    writer.start()
    packets = receive(live, len(expected))
    writer.join()
    assert facts(packets, timed=False) == facts(expected, timed=False)
    assert 0 <= time.time_ns() - packets[-1].stamp_ns < PATIENCE_S * 10**9
    return packets


def free_port(kind):
    with socket.socket(type=kind) as probe:
        probe.bind((LOOPBACK, 0))
        return probe.getsockname()[1]


def send(port, datagrams):
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        for datagram in datagrams:
            sender.sendto(datagram, (LOOPBACK, port))


def plug_in(link):
    board, port = os.openpty()
    link.symlink_to(os.ttyname(port))
    os.close(port)
    return open(board, "wb")


@pytest.fixture(params=["built", "real"])
def capture(request):
    """Bytes in a format: a few built records, or a whole real file."""
    if request.param == "built":
        return lambda name: STREAMS[name.split("/")[0]]
    return lambda name: (request.getfixturevalue("shared") / "captures" / name).read_bytes()


def test_a_serial_port_that_is_missing_unplugged_and_plugged_in_again(capture, listen, tmp_path):
    live, stamps = listen(f"serial:{tmp_path / 'ttyUSB0'}?baud=115200"), []
    for _ in range(2):
        await_status(live, "No such file")
        with plug_in(tmp_path / "ttyUSB0") as board:
            while live.descriptor is None:
                live.read(0.02)
            packets = assert_relays(
                live, capture("esp32/esp_csi_384.csv"), lambda data: (board.write(data), board.flush())
            )
            stamps += [packet.stamp_ns for packet in packets]
            assert live.status == "receiving esp32"
        (tmp_path / "ttyUSB0").unlink()
    assert stamps == sorted(set(stamps))


@pytest.mark.parametrize("name", ["intel5300/3x2.dat", "atheros/big_endian.dat", "picoscenes/ax200.csi"])
def test_a_tcp_peer_that_reboots(name, capture, listen):
    with socket.create_server((LOOPBACK, 0)) as server:
        live = listen(f"tcp://{LOOPBACK}:{server.getsockname()[1]}")

        def serve(data):
            with server.accept()[0] as connection:
                connection.sendall(data)

        server.settimeout(PATIENCE_S)
        for _ in range(2):
            assert_relays(live, capture(name), serve)
        assert not live.skipped


def test_a_tcp_peer_that_connects_to_us_and_dies_in_the_middle_of_a_record(capture, listen):
    live = listen(f"tcp-listen://{LOOPBACK}:{(port := free_port(socket.SOCK_STREAM))}")
    assert live.status == "waiting for a peer to connect"

    def connect(data):
        with socket.create_connection((LOOPBACK, port)) as connection:
            connection.sendall(data)

    for _ in range(2):
        assert_relays(live, capture("feitcsi/he20.csi")[:-100], connect)
    await_status(live, "closed")
    assert live.skipped == {"record cut short": 2}


def test_a_named_pipe_with_one_writer_after_another(capture, listen, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    live = listen(pipe)
    for _ in range(2):
        assert_relays(live, capture("nexmon/bcm43455c0_80mhz.pcap"), pipe.write_bytes)


def test_a_command_runs_without_a_shell_and_again_when_it_ends(capture, listen, tmp_path):
    (path := tmp_path / "a b; $(c)").write_bytes(data := capture("nexmon/bcm4366c0.pcap"))
    expected = facts(decode(data)[0], timed=False)
    packets = receive(listen(f"pipe:cat {shlex.quote(str(path))}"), 2 * len(expected))
    assert facts(packets, timed=False)[: 2 * len(expected)] == 2 * expected


def test_closing_ends_the_command(listen, tmp_path):
    live = listen(f"pipe:sh -c 'echo $$ > {tmp_path / 'pid'}; echo hello; exec sleep 60'")
    await_status(live, "is not CSI")
    live.close()
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


@pytest.mark.parametrize(
    ("name", "as_datagram"),
    [
        ("atheros", lambda record: record[2:]),
        ("atheros", lambda record: record[2:] + record[:2]),
        ("atheros big-endian", lambda record: record[2:]),
        ("atheros", bytes),
        ("intel5300", lambda record: record[2:]),
        ("feitcsi", bytes),
        ("esp32", bytes.strip),
        ("nexmon", lambda record: record[16 + 42 :]),
        ("ruview", lambda record: record[16 + 42 :]),
    ],
)
def test_udp_datagrams_give_what_the_log_gives(name, as_datagram, listen):
    live = listen(f"udp://{LOOPBACK}:{(port := free_port(socket.SOCK_DGRAM))}")
    send(port, [b"", b"hello", *map(as_datagram, RECORDS[name][1])])
    assert facts(receive(live, 6), timed=False) == facts(decode(STREAMS[name])[0], timed=False)
    assert not live.skipped


def test_a_real_routers_datagrams_are_assembled(shared, listen):
    with (path := shared / "captures/nexmon/bcm4358.pcap").open("rb") as file:
        datagrams = [frame[42:] for _, frame in dpkt.pcap.Reader(file)]
    live = listen(f"udp://{LOOPBACK}:{(port := free_port(socket.SOCK_DGRAM))}")
    send(port, datagrams)
    assert facts(receive(live, 1), timed=False) == facts(decode(path.read_bytes())[0], timed=False)


def test_a_burst_of_2000_datagrams_loses_none(listen):
    live, packets = listen(f"udp://{LOOPBACK}:{(port := free_port(socket.SOCK_DGRAM))}"), []
    body = nexmon(noise(64))
    for start in range(0, 2000, 50):
        send(port, [body[:18] + bytes(4) + struct.pack("<hh", start + index, 0) + body[26:] for index in range(50)])
        packets += receive(live, 50)
    assert [packet.values[0, 0, 28] for packet in packets] == list(range(2000))


def test_rows_with_no_times_are_stamped_as_they_arrive(listen):
    live = listen(f"udp://{LOOPBACK}:{(port := free_port(socket.SOCK_DGRAM))}")
    row = str(esp_numbers(LEGACY_BINS)).encode()
    send(port, [row] * 16)
    receive(live, 16)
    time.sleep(0.2)
    sent_ns = time.time_ns()
    send(port, [row])
    assert receive(live, 1)[0].stamp_ns > sent_ns - 10**7


def test_a_silent_port_and_a_filter_that_matches_nothing_say_so(listen):
    live = listen(f"udp://{LOOPBACK}:{(port := free_port(socket.SOCK_DGRAM))}", transmitter=OTHER_MAC)
    assert not live.read(0.01)
    assert "silent" in live.status and "forwarded" in live.status
    send(port, [esp32()])
    await_status(live, f"heard {MAC}")


def test_it_listens_only_at_the_address_given(listen):
    listen(f"udp://{LOOPBACK}:{(port := free_port(socket.SOCK_DGRAM))}")
    with open("/proc/net/udp") as table:
        assert [line.split()[1] for line in table if f":{port:04X} 0" in line] == [f"0100007F:{port:04X}"]
    assert "in use" in listen(f"udp://{LOOPBACK}:{port}").status


@pytest.mark.parametrize(
    "source",
    [
        "udp://:5500",
        "udp:5500",
        "tcp://127.0.0.1",
        "tcp-listen://127.0.0.1:70000",
        "pipe:",
        "pipe:a 'b",
        "serial:port?baud=x",
    ],
)
def test_a_malformed_source_is_refused(source):
    assert is_live(source)
    with pytest.raises(InputError, match=r"as in|write it as"):
        LiveSource(source)


def test_files_are_not_live_and_an_unplugged_port_is(tmp_path):
    assert not any(map(is_live, [__file__, str(tmp_path), "missing.csv"]))
    assert is_live("/dev/ttyUSB99") and is_live("-")
