import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings.rig import BOOT, MS, PTP, START, events, packet, scan, training_pairs

from csi2pc_model.csi.packet import Packet
from csi2pc_model.dataset.pairing import nearest_packets
from csi2pc_model.errors import InputError
from csi2pc_model.live.take import Synchroniser, Take, upright_frame
from csi2pc_model.recordings.read import find_recordings
from csi2pc_model.recordings.recording import Labels
from csi2pc_model.truth.transforms import Transform


def feed(synchroniser, arrivals):
    """The stamps, in ms, of the scans that pair."""
    paired = []
    for index, (ms, item) in enumerate(arrivals):
        (synchroniser.add_packet if isinstance(item, Packet) else synchroniser.add_scan)(item, ms * MS)
        if index % 25 == 0:
            paired += synchroniser.settle()
    return [(scan.stamp_ns - START) / MS for scan in paired + synchroniser.settle(wait=False)]


@given(st.sets(st.integers(0, 3000), min_size=1, max_size=80), st.integers(0, 200), st.integers(0, 200))
def test_the_live_pairs_are_those_of_the_offline_rule(packet_ms, packet_delay, scan_delay):
    packet_ms, scan_ms = sorted(packet_ms | {0}), np.arange(250, 3000, 100)
    arrivals = [(ms + packet_delay, packet(ms)) for ms in packet_ms] + [(ms + scan_delay, scan(ms)) for ms in scan_ms]
    synchroniser = Synchroniser()
    paired = feed(synchroniser, sorted(arrivals, key=lambda event: event[0]))
    expected = scan_ms[nearest_packets(np.multiply(packet_ms, MS), scan_ms * MS) >= 0]
    assert sorted(paired) == expected.tolist()
    assert synchroniser.pairs + synchroniser.dropped.total() == len(scan_ms)


@pytest.mark.parametrize("clock", [BOOT, PTP])
def test_a_lidar_on_its_own_clock_is_placed_and_named(clock):
    synchroniser = Synchroniser()
    assert feed(synchroniser, events(2000, clock)) == list(range(53, 2000, 100))
    assert "clock of its own" in synchroniser.clock.notice


def test_a_step_of_the_lidars_clock_drops_scans_but_pairs_none_wrongly():
    stepped = [(ms, scan(ms, -3000 * MS) if ms % 10 and ms > 4000 else item) for ms, item in events(6000)]
    synchroniser = Synchroniser()
    paired = feed(synchroniser, stepped)
    assert paired == [ms for ms in range(53, 6000, 100) if not 4000 < ms < 4700]
    assert synchroniser.dropped == {"their stamps are out of step with their arrival": 7}


def test_pairing_goes_on_through_three_loops_and_a_late_packet():
    laps = [(3000 * lap + ms, item) for lap in range(3) for ms, item in events(3000)]
    laps.insert(200, (laps[200][0], packet(5)))
    paired = feed(Synchroniser(), laps)
    assert all(paired.count(ms) == 3 for ms in range(153, 3000, 100))


def test_scans_that_outrun_the_first_packets_wait_for_them():
    synchroniser = Synchroniser()
    synchroniser.add_scan(scan(53), 53 * MS)
    assert not synchroniser.settle()
    assert feed(synchroniser, [(ms, packet(ms)) for ms in range(0, 100, 10)]) == [53]


def test_a_known_delay_is_taken_off():
    assert feed(Synchroniser(lidar_shift_s=-0.05), events(300)) == [3, 103, 203]


def test_only_the_stream_that_training_uses_makes_pairs():
    neighbour = [(ms, packet(ms, transmitter="neighbour")) for ms in range(1050, 1500, 100)]
    arrivals = sorted(events(3000, silent=range(1000, 1500)) + neighbour, key=lambda event: event[0])
    synchroniser = Synchroniser()
    assert len(feed(synchroniser, arrivals)) == 25
    assert synchroniser.dropped == {"no packet is within 25 ms; send packets more often": 5}


@pytest.mark.parametrize("value", [0, np.nan])
def test_a_dead_radio_is_given_as_the_reason(value):
    dead = np.full((2, 1, 8), value, np.complex64)
    synchroniser = Synchroniser()
    assert not feed(synchroniser, [(ms, item if ms % 10 else item._replace(values=dead)) for ms, item in events(500)])
    assert "only zeros" in synchroniser.fault


def test_a_take_opens_with_its_labels_before_it_is_closed(tmp_path):
    take = Take(tmp_path, Labels("lab", "S01"))
    for ms in range(0, 200, 10):
        take.add_packet(packet(ms))
    link = Transform("room", "os_lidar", (0.0, 0.0, 1.0))
    take.save([scan(53), scan(153)], "room", [link])
    take.label(Labels("../lab", "S01", "walk"))
    (recording,) = find_recordings([take.path])
    assert (recording.labels, recording.frame_id, recording.transforms) == (("../lab", "S01", "walk"), "room", (link,))
    assert len(training_pairs(take.path)) == take.pairs == 2
    take.close()


def test_takes_of_the_same_second_keep_apart(tmp_path, monkeypatch):
    monkeypatch.setattr("time.strftime", lambda _: "take")
    for _ in range(3):
        Take(tmp_path, Labels()).close()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["take", "take-2", "take-3"]


def test_a_depth_camera_is_recorded_with_z_up():
    links = {"depth_optical_frame": Transform("depth_frame", "depth_optical_frame", (0, 0, 0))}
    assert upright_frame("depth_optical_frame", links) == "depth_frame"
    assert upright_frame("velodyne", links) == "velodyne"
    with pytest.raises(InputError, match="set frame_id"):
        upright_frame("depth_optical_frame", {})
