"""The real `csi2pc record`, with pseudo-terminals for its radios' serial ports and for its keyboard."""

import json
import os
import re
import signal
import subprocess
import termios
import time
import tty
from contextlib import contextmanager, suppress
from itertools import count
from threading import Event, Thread

import numpy as np
import pytest
from radios.builders import FFT_64, esp32, esp_bins, span

from csi2pc_model.cli.keys import KeyParser
from csi2pc_model.radios.live import readable
from csi2pc_model.recordings.read import find_recordings

MARKS = {"door": [1, 1], "sofa": [1.5, 1], "desk": [1, 1.5]}


@pytest.fixture
def rig(tmp_path):
    """Two ESP32s that each send 100 packets a second."""
    ports, done = [os.openpty() for _ in range(2)], Event()
    bins = [esp_bins(FFT_64, span(1, 26), seed)[0] for seed in range(97)]

    def send():
        started = time.monotonic()
        for index in count():
            if done.wait(max(0, started + index / 100 - time.monotonic())):
                return
            for radio, _ in ports:
                with suppress(BlockingIOError):  # nobody is reading yet
                    os.write(radio, esp32(bins[index % len(bins)], 10_000 * index))

    for radio, port in ports:
        tty.setraw(port)
        os.set_blocking(radio, False)
    left, right = (os.ttyname(port) for _, port in ports)
    receivers = {"left": {"source": left, "place": [0, 2, 1]}, "right": {"source": right}}
    (tmp_path / "rig.yaml").write_text(json.dumps({"frame": "lab", "receivers": receivers, "marks": MARKS}))
    (sender := Thread(target=send)).start()
    yield tmp_path / "rig.yaml"
    done.set()
    sender.join()
    for descriptor in np.ravel(ports):
        os.close(descriptor)


class Terminal:
    def __init__(self, process, keyboard, line):
        self.process, self.keyboard, self.line, self.unread = process, keyboard, line, ""

    def expect(self, pattern):
        deadline = time.monotonic() + 60
        while not (match := re.search(pattern, self.unread)):
            assert time.monotonic() < deadline, self.unread
            if readable(self.keyboard, 0.1):
                self.unread += os.read(self.keyboard, 4096).decode()
        self.unread = self.unread[match.end() :]
        return match

    def next_mark(self):
        return self.expect(r"Walk to (\w+) ")[1]

    def press(self, key, after_s=0.5):
        time.sleep(after_s)
        os.write(self.keyboard, key)
        return time.time_ns()


@contextmanager
def on_terminal(*arguments):
    keyboard, line = os.openpty()
    with subprocess.Popen(["csi2pc", *map(str, arguments)], stdin=line, stdout=line, stderr=line) as process:
        try:
            yield Terminal(process, keyboard, line)
        finally:
            process.kill()
            os.close(keyboard)
            os.close(line)


def place_at(recording, stamp_ns):
    return min(recording.observations(), key=lambda moment: abs(moment.stamp_ns - stamp_ns)).places[0, :2]


def test_a_guided_walk_with_a_clicker_and_an_undo(rig, tmp_path, csi2pc):
    with on_terminal("record", rig, "--out", tmp_path / "takes", "--subject", "S1") as terminal:
        arrivals = [(terminal.next_mark(), terminal.press(b" ")), (terminal.next_mark(), terminal.press(b"\x1b[6~", 1))]
        mark = terminal.next_mark()
        terminal.press(b"\r", 0.25)
        terminal.press(b"\x1b[5~", 0.05)
        terminal.expect("Undone")
        assert terminal.next_mark() == mark
        arrivals.append((mark, terminal.press(b"\x1b[C", 0.7)))
        arrivals.append((terminal.next_mark(), terminal.press(b"\n", 1)))
        terminal.press(b"\x1b[15~", 0.1)  # F5, which a clicker sends to start a show
        terminal.press(b"q", 0.1)
        terminal.expect(r"saved .*left \d+, right \d+\s+truth: 4 presses")
        assert terminal.process.wait(60) == 0
        assert termios.tcgetattr(terminal.line)[3] & termios.ECHO

    (take,) = find_recordings([tmp_path / "takes"])
    assert (take.frame_id, take.labels.subject) == ("lab", "S1")
    assert take.placement(["left", "right"]).receivers == {"left": (0, 2, 1)}
    for mark, stamp_ns in arrivals:
        assert np.linalg.norm(place_at(take, stamp_ns) - MARKS[mark]) < 0.24
    found = json.loads(csi2pc("inspect", take.path, "--json").stdout)
    assert {stream["receiver"] for stream in found["streams"]} == {"left", "right"} and found["paired_scans"] > 15


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_kill_keeps_the_packets_and_the_presses(rig, tmp_path, number):
    with on_terminal("record", rig, "--out", tmp_path / "takes") as terminal:
        for _ in range(2):
            mark, stamp_ns = terminal.next_mark(), terminal.press(b" ", 0.7)
        terminal.next_mark()
        time.sleep(1.5)
        terminal.process.send_signal(number)
        terminal.process.wait(60)
    (take,) = find_recordings([tmp_path / "takes"])
    assert max(packet.stamp_ns for packet in take.packets()) > stamp_ns
    assert np.linalg.norm(place_at(take, stamp_ns) - MARKS[mark]) < 0.24
    assert (take.path / "metadata.yaml").exists() == (number == signal.SIGTERM)


def test_a_radio_that_gives_nothing_is_an_error_and_the_rest_is_kept(rig, tmp_path, csi2pc):
    fields = json.loads(rig.read_text())
    fields["receivers"]["right"]["source"] = f"serial:{tmp_path}/unplugged"
    rig.write_text(json.dumps(fields))
    done = csi2pc("record", rig, "--out", tmp_path / "takes", "--seconds=0.5", "--no-guide", fails=True)
    assert "the take lacks a radio; right: cannot be opened" in done.stderr
    (take,) = find_recordings([tmp_path / "takes"])
    assert {packet.receiver for packet in take.packets()} == {"left"}


def test_inspect_shows_a_rigs_motion_live_until_ctrl_c(rig):
    with on_terminal("inspect", rig, "--seconds=60") as terminal:
        terminal.expect("motion: cannot judge")
        terminal.expect("motion: quiet")
        terminal.process.send_signal(signal.SIGINT)
        terminal.expect(r"(?s)motion: in 0% .* at (left|right).* at (left|right)")
        assert terminal.process.wait(60) == 0


def test_keys_may_come_in_pieces_or_bounce():
    parser = KeyParser()

    def meanings(data, seconds):
        return [key.meaning for key in parser.feed(data, round(seconds * 1e9))]

    assert meanings(b"\x1b", 1) + meanings(b"[6", 1) + meanings(b"~\x1b[6~", 1) == ["arrived"]
    assert [meanings(b" ", 2 + index / 30) for index in range(30)] == [["arrived"]] + [[]] * 29  # held down
    assert meanings(b"\x1bOD", 4) + meanings(b"\r\n", 5) == ["undo", "arrived"]
    assert meanings(b"\x1b", 6) + meanings(b" ", 7) == ["other", "arrived"]
    assert meanings(b"\x1b[1;2Q", 8) == ["other"]
