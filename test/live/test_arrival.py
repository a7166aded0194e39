import pytest
from recordings.rig import MS

from csi2pc_model.live.arrival import ArrivalEstimator, BurstWatch, MessageInfo


@pytest.mark.parametrize("senders_clock", [0, 5000, -5000])
def test_a_hold_up_on_the_way_does_not_move_the_arrival(senders_clock):
    estimator = ArrivalEstimator()
    for number, (sent, delay) in enumerate([(0, 20), (100, 1500), (200, 1600), (300, 3000)], 1):
        arrival = estimator.arrival_ns("lidar", MessageInfo((sent + senders_clock) * MS, (sent + delay) * MS, number))
        assert arrival / MS == pytest.approx(sent + 20, abs=1)


@pytest.mark.parametrize("step", [5000, -5000])
def test_a_step_of_the_senders_clock_does_not_either(step):
    estimator = ArrivalEstimator()
    estimator.arrival_ns("lidar", MessageInfo(0, 20 * MS, 1))
    assert estimator.arrival_ns("lidar", MessageInfo((100 + step) * MS, 120 * MS, 2)) == 120 * MS


@pytest.mark.parametrize(
    ("heard", "lost"),
    [
        ("a7 a8 a11 a12", 2),
        ("a7 a8 a1 a3", 1),  # restarted
        ("a1 b900 a2 b901 a3", 0),  # two publishers
        ("a1 b2 a3 b6", 2),  # one publisher of two receivers
    ],
)
def test_lost_messages_are_counted(heard, lost):
    estimator = ArrivalEstimator()
    for message in heard.split():
        estimator.arrival_ns(message[0], MessageInfo(0, 0, int(message[1:])))
    assert estimator.lost == lost


@pytest.mark.parametrize(
    ("received_ms", "pause_s"),
    [
        (range(0, 9000, 10), 0),
        ([ms // 1000 * 1000 for ms in range(0, 9000, 10)], 1.0),
        ([*range(0, 1000, 10), *range(5000, 6000, 10)], 0),
        ([*range(0, 6000, 1000), *range(6000, 11000, 10)], 0),
    ],
    ids=["steady", "bursts", "one dropout", "bursts that have ended"],
)
def test_only_repeated_pauses_are_bursts(received_ms, pause_s):
    watch = BurstWatch()
    for ms in received_ms:
        watch.add(ms * MS)
    assert watch.pause_s == pause_s
