import os
import pty
import signal
import socket
import tty
from itertools import islice

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image, PointCloud2
from visualization_msgs.msg import MarkerArray

from csi2pc_model import read_csi
from csi2pc_model.recordings.messages import csi_packet, stamp_ns
from csi2pc_msgs.msg import Csi, Motion
from csi2pc_ros import convert
from csi2pc_ros.simulated_room import visitor


def esp32_lines(count):
    rng = np.random.default_rng(0)
    for number in range(count):
        bins = rng.integers(1, 40, (64, 2))
        bins[0] = bins[27:38] = 0
        head = f"CSI_DATA,0,02:00:00:00:00:01,-40,11,0,0,0,0,0,0,0,0,0,-96,0,6,0,{number * 10_000},0,47,0,128,0"
        yield f'{head},"[{",".join(map(str, bins.ravel()))}]"\n'.encode()


@pytest.fixture
def capture(tmp_path):
    path = tmp_path / "monitor log 1.txt"
    path.write_bytes(b"".join(esp32_lines(100)))
    return path


def assert_same_values(messages, packets):
    for message, packet in zip(messages, packets, strict=True):
        relayed = csi_packet(message)
        np.testing.assert_array_equal(relayed.values, packet.values)
        assert relayed.stream[1:] == packet.stream[1:]
        assert (relayed.rssi_dbm, relayed.simulated) == (packet.rssi_dbm, packet.simulated)


def test_the_simulator_plays_with_its_lidar_waterfall_check_and_motion(graph):
    csi, scans = graph.collect(Csi, "renamed"), graph.collect(PointCloud2, "lidar")
    images, motions = graph.collect(Image, "csi2pc/waterfall"), graph.collect(Motion, "csi2pc/motion")
    driver = graph.start("csi_driver", "-r", "csi:=renamed", wait_for_subscribers=1)
    graph.wait(lambda: len(csi) >= 100 and scans and images)
    assert_same_values(csi[:100], islice(visitor(3600).packets(), 100))
    assert scans[0].header.frame_id == "lidar"
    assert scans[0].width > 1000
    assert (images[-1].encoding, images[-1].width) == ("rgb8", 3 * 114)
    assert len(set(images[-1].data)) > 10
    values = {entry.key: entry.value for entry in graph.status("csi_driver", "fit to use;").values}
    assert float(values["rate_hz"]) == pytest.approx(100, rel=0.05)
    assert not motions[0].valid  # the first second is too short to judge
    graph.wait(lambda: motions[-1].moving)
    assert motions[-1].valid and motions[-1].header.frame_id == "csi"
    assert driver.stop() == 0
    graph.wait(lambda: not motions[-1].valid and not motions[-1].moving)


def test_a_rig_starts_every_radio_and_names_one_that_is_silent(graph, tmp_path):
    csi, motions = graph.collect(Csi, "csi"), graph.collect(Motion, "csi2pc/motion")
    radios = graph.collect(MarkerArray, "csi2pc/radios")
    (desk, desk_port), (shelf, shelf_port) = pty.openpty(), pty.openpty()
    (rig := tmp_path / "my rig.yaml").write_text(
        "frame: hall\ntransmitter: {place: [0, 0, 1]}\nreceivers:\n"
        f"  desk: {{source: 'serial:{os.ttyname(desk_port)}', place: [5, 0, 1]}}\n"
        f"  shelf: {{source: 'serial:{os.ttyname(shelf_port)}', place: [0, 4, 1]}}\n"
    )
    driver = graph.start("csi_driver", rig=rig, wait_for_subscribers=1)
    graph.status("csi_driver", "open but silent")
    lines, sending = esp32_lines(10**5), [desk, shelf]

    def send():
        line = next(lines)
        for radio in sending:
            os.write(radio, line)

    timer = graph.node.create_timer(0.01, send)
    graph.wait(lambda: motions and motions[-1].valid)
    assert {message.header.frame_id for message in csi} == {"desk", "shelf"}
    assert (motions[-1].moving, motions[-1].header.frame_id) == (False, "hall")  # these packets are noise alone

    sending.remove(shelf)
    status = graph.status("csi_driver", "shelf: no packets in the last second")
    assert status.level == DiagnosticStatus.ERROR and "desk" not in status.message
    radios.clear()
    markers = graph.wait(lambda: radios)[0].markers
    places = {marker.text: (marker.pose.position.x, marker.pose.position.y) for marker in markers if marker.text}
    assert places == {"transmitter": (0, 0), "desk": (5, 0), "shelf (silent)": (0, 4)}

    timer.cancel()
    graph.wait(lambda: not motions[-1].valid)
    assert driver.stop() == 0
    for descriptor in (desk, desk_port, shelf, shelf_port):
        os.close(descriptor)


def test_a_capture_plays_at_its_pace_on_simulated_time(graph, capture):
    csi = graph.collect(Csi, "csi")
    driver = graph.start("csi_driver", source=capture, receiver="hall", wait_for_subscribers=1, use_sim_time=True)
    clock = graph.publisher(Clock, "/clock", 1)
    graph.status("csi_driver", "waiting for /clock")
    for now_ms, count in ((500_000, 1), (500_500, 51), (501_000, 100)):
        clock.publish(Clock(clock=convert.header(now_ms * 10**6, "").stamp))
        graph.wait(lambda count=count: len(csi) >= count)
        graph.spin(0.1)
        assert len(csi) == count
    assert [stamp_ns(message) for message in csi] == list(range(500 * 10**9, 501 * 10**9, 10**7))
    assert {message.header.frame_id for message in csi} == {"hall"}
    assert_same_values(csi, read_csi(capture))
    graph.status("csi_driver", "played to the end")
    assert driver.stop(signal.SIGTERM) == 0


def test_a_serial_radio_is_heard_again_after_an_unplug(graph, capture, tmp_path):
    csi, port = graph.collect(Csi, "csi"), tmp_path / "ttyUSB0"
    graph.start("csi_driver", source=f"serial:{port}", wait_for_subscribers=1)
    for _ in range(2):
        assert graph.status("csi_driver", "cannot be opened").level == DiagnosticStatus.ERROR
        radio, host = pty.openpty()
        tty.setraw(host)
        port.symlink_to(os.ttyname(host))
        graph.status("csi_driver", "silent")
        os.write(radio, b"ets Jun  8 2016 00:22:57 rst:0x1 (POWERON_RESET)\r\n")
        for line in esp32_lines(100):
            os.write(radio, line)
        graph.wait(lambda: len(csi) >= 100)
        assert_same_values(csi, read_csi(capture))
        csi.clear()
        port.unlink()
        os.close(radio)
        os.close(host)


def test_a_real_nexmon_stream_is_relayed_whole(graph, shared):
    capture = shared / "captures" / "nexmon" / "bcm43455c0_40mhz.pcap"
    packets, csi = list(read_csi(capture)), graph.collect(Csi, "csi")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        graph.start("csi_driver", source=f"tcp://127.0.0.1:{server.getsockname()[1]}", wait_for_subscribers=1)
        with server.accept()[0] as peer:
            peer.sendall(capture.read_bytes())
    graph.wait(lambda: len(csi) >= len(packets))
    assert_same_values(csi, packets)


@pytest.mark.needs("rf_msgs")
def test_wiros_messages_become_ours(graph):
    from rf_msgs.msg import Wifi

    csi = graph.collect(Csi, "csi")
    graph.start("csi_driver", source="wiros:wifi", wait_for_subscribers=1)
    wifi = graph.publisher(Wifi, "wifi")
    graph.status("csi_driver", "nothing heard")
    wifi.publish(Wifi(n_sub=3))
    heard = [3.0] * 4 * 64 + [0.0] * 12 * 64
    wifi.publish(Wifi(header=convert.header(5, "router"), n_sub=64, n_rows=4, n_cols=4, csi_real=heard, csi_imag=heard))
    packet = csi_packet(graph.wait(lambda: csi)[0])
    assert (packet.receiver, packet.stamp_ns, packet.values.shape[:2]) == ("router", 5, (4, 1))
    assert (packet.values == 3 + 3j).all()


def test_what_cannot_be_used_is_one_message(graph, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("no CSI here\n" * 50)
    (broken := tmp_path / "broken.yaml").write_text("csi_driver:\n  source: [")
    cases = {
        "notes.txt: ": graph.start("csi_driver", source=notes),
        "did you mean source?": graph.start("csi_driver", sorce="x"),
        "parameter wait_for_subscribers = -1": graph.start("csi_driver", wait_for_subscribers=-1),
        "the topic that the driver publishes": graph.start("csi_driver", source="wiros:csi"),
        "source cannot be given with rig": graph.start("csi_driver", source=notes, rig=broken),
        "broken.yaml": graph.start("csi_driver", "--params-file", broken),
    }
    for message, driver in cases.items():
        assert driver.popen.wait(60) == 1
        assert message in driver.log
