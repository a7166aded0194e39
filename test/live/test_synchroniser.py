import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings.rig import BOOT, MS, PTP, START, events, packet, scan, training_pairs

from csi2pc_model.csi.packet import Packet
from csi2pc_model.dataset.pairing import SILENT_RECEIVER, nearest_packets
from csi2pc_model.live.placing import OUT_OF_STEP, Placer
from csi2pc_model.live.synchroniser import Synchroniser
from csi2pc_model.live.take import Take
from csi2pc_model.recordings.recording import Labels


class Cached(Synchroniser):
    """A Synchroniser behind a Placer, with a list for its cache. The recorder's tests run it with message_filters."""

    def __init__(self, lidar_shift_s=0.0):
        super().__init__(self.between)
        self.placer = Placer(shift_s=lidar_shift_s)
        self.packets = []

    def add_packet(self, packet, arrival_ns):
        self.packets.append(packet)
        self.placer.add_csi_stamp(packet.stamp_ns, arrival_ns)
        super().add_packet(packet, arrival_ns)

    def add_scan(self, scan, arrival_ns):
        self.placer.add(scan, "lidar", arrival_ns)

    def settle(self, wait=True):
        return super().settle(self.placer.ready(wait=wait), wait=wait)

    def between(self, start_ns, end_ns):
        return [packet for packet in self.packets if start_ns <= packet.stamp_ns <= end_ns]


def feed(synchroniser, arrivals, take=None):
    """The stamps, in ms, of the scans that pair."""
    paired = []

    def settle(wait):
        settled = synchroniser.settle(wait=wait)
        paired.extend((item.placed.observation.stamp_ns - START) / MS for item in settled if item.paired)
        if take:
            take.save(settled, [])

    for index, (ms, item) in enumerate(arrivals):
        if isinstance(item, Packet):
            synchroniser.add_packet(item, ms * MS)
            if take:
                take.add_packet(item)
        else:
            synchroniser.add_scan(item, ms * MS)
        if index % 25 == 0:
            settle(wait=True)
    settle(wait=False)
    return paired


@given(st.sets(st.integers(0, 3000), min_size=1, max_size=80), st.integers(0, 200), st.integers(0, 200))
def test_the_live_pairs_are_those_of_the_offline_rule(packet_ms, packet_delay, scan_delay):
    packet_ms, scan_ms = sorted(packet_ms | {0}), np.arange(250, 3000, 100)
    arrivals = [(ms + packet_delay, packet(ms)) for ms in packet_ms] + [(ms + scan_delay, scan(ms)) for ms in scan_ms]
    synchroniser = Cached()
    paired = feed(synchroniser, sorted(arrivals, key=lambda event: event[0]))
    expected = scan_ms[nearest_packets(np.multiply(packet_ms, MS), scan_ms * MS) >= 0]
    assert sorted(paired) == expected.tolist()
    assert synchroniser.pairs + synchroniser.unpaired.counts.total() == len(scan_ms)


@pytest.mark.parametrize("clock", [BOOT, PTP])
def test_a_lidar_on_its_own_clock_is_placed_and_named(clock):
    synchroniser = Cached()
    assert feed(synchroniser, events(2000, clock)) == list(range(53, 2000, 100))
    assert "clock of its own" in synchroniser.placer.clock.notice


def test_a_step_of_the_lidars_clock_drops_scans_but_pairs_none_wrongly():
    stepped = [(ms, scan(ms, -3000 * MS) if ms % 10 and ms > 4000 else item) for ms, item in events(6000)]
    synchroniser = Cached()
    paired = feed(synchroniser, stepped)
    assert paired == [ms for ms in range(53, 6000, 100) if not 4000 < ms < 4700]
    assert synchroniser.placer.drops.counts == {OUT_OF_STEP: 7}


def test_pairing_goes_on_through_three_loops_and_a_late_packet():
    laps = [(3000 * lap + ms, item) for lap in range(3) for ms, item in events(3000)]
    laps.insert(200, (laps[200][0], packet(5)))
    paired = feed(Cached(), laps)
    assert all(paired.count(ms) == 3 for ms in range(153, 3000, 100))


def test_scans_that_outrun_the_first_packets_wait_for_them():
    synchroniser = Cached()
    synchroniser.add_scan(scan(53), 53 * MS)
    assert not synchroniser.settle()
    assert feed(synchroniser, [(ms, packet(ms)) for ms in range(0, 100, 10)]) == [53]


def test_a_known_delay_is_taken_off():
    assert feed(Cached(lidar_shift_s=-0.05), events(300)) == [3, 103, 203]


def test_only_the_stream_that_training_uses_makes_pairs():
    neighbour = [(ms, packet(ms, transmitter="neighbour")) for ms in range(1050, 1500, 100)]
    arrivals = sorted(events(3000, silent=range(1000, 1500)) + neighbour, key=lambda event: event[0])
    synchroniser = Cached()
    assert len(feed(synchroniser, arrivals)) == 25
    assert synchroniser.unpaired.counts == {"scan has no packet within 25 ms": 5}


@pytest.mark.parametrize("value", [0, np.nan])
def test_a_dead_radio_is_given_as_the_reason(value):
    dead = np.full((2, 1, 8), value, np.complex64)
    synchroniser = Cached()
    assert not feed(synchroniser, [(ms, item if ms % 10 else item._replace(values=dead)) for ms, item in events(500)])
    assert "only zeros" in synchroniser.unpaired.newest


@pytest.mark.parametrize("receiver", ["attic", "hall"], ids=["the first receiver", "the second"])
@pytest.mark.parametrize(
    ("heard_ms", "pairs"),
    [(range(2000), (20, 22)), (range(6000, 9000), (30, 30)), ([*range(1000), *range(8000, 9000)], (20, 22))],
    ids=["dies", "joins late", "comes back"],
)
def test_a_take_counts_the_pairs_that_training_gets_from_two_receivers(tmp_path, receiver, heard_ms, pairs):
    other = [(ms, packet(ms, receiver=receiver)) for ms in heard_ms if ms % 10 == 1]
    synchroniser, take = Cached(), Take(tmp_path, Labels())
    feed(synchroniser, sorted(events(9000) + other, key=lambda event: event[0]), take)
    take.close()
    assert take.pairs == len(training_pairs(take.path))
    assert take.pairs in pairs


def test_a_receiver_that_left_before_a_take_is_not_waited_for():
    hall = [(ms, packet(ms, receiver="hall")) for ms in range(1, 1000, 10)]
    arrivals = sorted(events(4000) + hall, key=lambda event: event[0])
    synchroniser = Cached()
    feed(synchroniser, [event for event in arrivals if event[0] < 3000])
    assert synchroniser.unpaired.newest == SILENT_RECEIVER
    synchroniser.start_take(3000 * MS)
    assert len(feed(synchroniser, [event for event in arrivals if event[0] >= 3000])) == 10


def test_a_take_begins_with_the_last_second_of_this_lap_only():
    synchroniser = Cached()
    feed(synchroniser, events(3000) + [(3000 + ms, item) for ms, item in events(1500)])
    lead_in = synchroniser.start_take(4500 * MS)
    assert [(packet.stamp_ns - START) // MS for packet in lead_in] == list(range(490, 1500, 10))
    assert not synchroniser.start_take(9000 * MS)
