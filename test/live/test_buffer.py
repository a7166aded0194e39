import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from csi2pc_model.csi.packet import Packet
from csi2pc_model.csi.streams import window
from csi2pc_model.live.buffer import KEPT_PACKETS, LiveBuffer

MS, S = 10**6, 10**9
NOW = 1_800_000_000 * S
PACKET = Packet(np.ones((1, 1, 2), np.complex64), np.array([-1, 1], np.int16), 0)


def feed(buffer, stamps, steady_ns=0):
    """The stamps that are due. As in the node, the new packets are read at each."""
    return [stamp for stamp in stamps if buffer.add(PACKET._replace(stamp_ns=stamp), steady_ns) and buffer.read()]


@settings(max_examples=20)
@given(
    st.lists(
        st.tuples(st.sampled_from([-60_000, -3500, -600, -100, 10, 2000, 60_000]), st.integers(1, 600)), max_size=4
    )
)
def test_trimming_never_changes_a_window(stretches):
    buffer, everything, stamp = LiveBuffer(10, 2), [], NOW
    for step_ms, count in stretches:
        stamp += step_ms * MS
        for _ in range(count):
            stamp += 20 * MS
            everything.append(PACKET._replace(stamp_ns=stamp))
            if buffer.add(everything[-1], 0):
                [kept], [whole] = window(buffer.packets, None, 3), window(everything, None, 3)
                assert kept.stamps.tolist() == whole.stamps.tolist()


def test_memory_is_flat_through_loops_and_frozen_stamps():
    buffer = LiveBuffer(10, 2)
    for _ in range(20):
        assert len(feed(buffer, range(NOW, NOW + 10 * S, 10 * MS))) >= 99
    assert len(buffer.packets) < 450
    feed(buffer, [NOW + 10 * S] * 2 * KEPT_PACKETS)
    assert len(buffer.packets) == KEPT_PACKETS


def test_every_packet_is_read_once_however_seldom_clouds_are_due():
    buffer, stamps, read = LiveBuffer(0.1, 2), range(NOW, NOW + 20 * S + 1, 10 * MS), []
    for stamp in stamps:
        if buffer.add(PACKET._replace(stamp_ns=stamp), 0):
            read += buffer.read()
    assert [packet.stamp_ns for packet in read] == list(stamps)


def test_only_the_first_receivers_packets_are_due_until_it_falls_silent():
    buffer = LiveBuffer(10, 2)
    buffer.first_receiver = "desk"
    due = []
    for stamp in range(NOW, NOW + 2 * S, 10 * MS):
        for offset, name in enumerate(["desk", "shelf", "door"]):
            packet = PACKET._replace(stamp_ns=stamp + (stamp // MS * 7 + offset) % 9 * MS, receiver=name)
            if (name != "desk" or stamp < NOW + S) and buffer.add(packet, 0):
                due.append(name)
    assert due[:10] == ["desk"] * 10
    assert len(due) >= 17


def test_work_is_begun_shortly_before_each_cloud_and_seldom_at_any_rate():
    for step in (MS, 10 * MS):
        buffer, ahead = LiveBuffer(10, 2), []
        for stamp in range(NOW, NOW + S, step):
            buffer.add(PACKET._replace(stamp_ns=stamp), 0)
            if buffer.nearly_due:
                ahead.append((stamp - NOW) // MS % 100)
        assert 20 <= len(ahead) <= 40
        assert min(ahead) >= 75 and max(ahead) >= 90


def test_one_late_packet_costs_nothing():
    buffer = LiveBuffer(10, 2)
    feed(buffer, [*range(NOW, NOW + S, 10 * MS), NOW - 60 * S, *range(NOW + S, NOW + 2 * S, 10 * MS)])
    assert len(buffer.packets) == 201


def test_a_stream_that_falls_behind_is_stale_until_it_catches_up():
    buffer = LiveBuffer(10, 2)
    feed(buffer, [NOW])
    assert not buffer.stale(NOW + 5 * MS)
    feed(buffer, [NOW + S])
    assert "4.0 s behind" in buffer.stale(NOW + 5 * S)
    feed(buffer, [NOW + 6 * S])
    assert not buffer.stale(NOW + 6 * S)


def test_a_replay_is_stale_only_if_asked():
    for live_only in (False, True):
        buffer = LiveBuffer(10, 2, live_only)
        feed(buffer, [NOW - 86_400 * S])
        assert bool(buffer.stale(NOW)) == live_only
        assert buffer.off_clock


def test_a_jump_back_starts_afresh():
    buffer = LiveBuffer(10, 2)
    feed(buffer, [NOW])
    assert not buffer.stale(NOW)
    assert feed(buffer, [NOW - 30 * S, NOW - 30 * S + 10 * MS])
    assert not buffer.stale(NOW)


def test_it_says_why_nothing_is_due():
    buffer = LiveBuffer(10, 2)
    assert "no CSI yet" in buffer.stalled(0)
    feed(buffer, [NOW], steady_ns=S)
    assert not buffer.stalled(2 * S)
    assert "no packet for 4 s" in buffer.stalled(5 * S)
    assert not feed(buffer, [NOW], steady_ns=5 * S)
    assert "stand still" in buffer.stalled(5 * S)
