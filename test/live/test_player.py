import numpy as np
import pytest

from csi2pc_model.csi.packet import Packet
from csi2pc_model.errors import InputError
from csi2pc_model.live.player import PAUSE_NS, Player
from csi2pc_model.recordings.recording import MemoryRecording
from csi2pc_model.truth.scan import Scan

MS, S = 10**6, 10**9
NOW = 1_800_000_000 * S
PACKETS = [Packet(np.ones((1, 1, 1), np.complex64), np.zeros(1, np.int16), stamp * MS) for stamp in (50, 60, 90)]
TAKE = MemoryRecording("take", lambda: iter(PACKETS), lambda: iter([Scan(70 * MS, np.ones((1, 3), np.float32))]))


def play(times, loop=False):
    """Each item as (kind, stamp, time at which it came), and the player's last status."""
    now, played = 0, []
    player = Player([TAKE], loop, lambda: now)
    for now in times:
        while items := player.read(0):
            played += [(type(item), item.stamp_ns, now) for item in items]
    return played, player.status


def test_items_come_on_time_with_their_spacing():
    played, status = play(range(NOW, NOW + 100 * MS, MS))
    expected = [(Packet, 0), (Packet, 10), (Scan, 20), (Packet, 40)]
    assert played == [(kind, NOW + at * MS, NOW + at * MS) for kind, at in expected]
    assert status == "played to the end"


def test_loops_go_forward_with_a_pause_between():
    played, _ = play(range(NOW, NOW + 7 * S, 10 * MS), loop=True)
    assert np.diff([stamp for _, stamp, _ in played]).tolist() == ([10 * MS, 10 * MS, 20 * MS, PAUSE_NS] * 3)[:-1]


@pytest.mark.parametrize("jump", [-3600 * S, 3600 * S])
def test_playing_follows_a_clock_that_jumps(jump):
    played, _ = play([NOW, *range(NOW + jump, NOW + jump + 100 * MS, MS)])
    assert [stamp for _, stamp, _ in played] == [NOW, *(NOW + jump + at * MS for at in (0, 10, 30))]


def test_a_recording_with_no_csi_is_refused():
    with pytest.raises(InputError, match=r"empty.*CSI"):
        Player([MemoryRecording("empty", lambda: iter([]), TAKE.scans)], loop=True)
