import pytest
from recordings.rig import MS, packet

from csi2pc_model.live.arrival import MessageInfo
from csi2pc_model.live.receivers import ReceiverWatch


def watch_of(numbers, publishers=2):
    """Messages 10 ms apart under one name, with these counts of their publishers."""
    watch = ReceiverWatch(lambda: publishers)
    for index, number in enumerate(numbers):
        watch.add(packet(0), MessageInfo(index * 10 * MS, index * 10 * MS, number))
    return watch


@pytest.mark.parametrize(
    ("numbers", "clash"),
    [
        ([1, 900, 2, 901, 3, 902, 4], True),
        ([1, 1, 2, 2, 3, 3], True),
        ([7, 8, 9, 1, 2, 3, 4, 5], False),
        ([1, 900, 2, 901, 3, 902, *range(4, 600)], False),
    ],
    ids=["two publishers", "two that started together", "a restart", "one has been stopped"],
)
def test_publishers_that_take_turns_under_one_name_clash(numbers, clash):
    assert ("'csi'" in watch_of(numbers).name_clash()) == clash


def test_messages_that_are_sent_again_are_no_clash():
    watch = ReceiverWatch(lambda: 2)
    for index, number in enumerate([2, 1, 4, 3, 6, 5, 8, 7]):
        watch.add(packet(0), MessageInfo(number * MS, (10 + index) * MS, number))
    assert not watch.name_clash()


@pytest.mark.parametrize("publishers", [1, 2])
def test_where_messages_are_not_counted_the_radios_clocks_tell(publishers):
    watch = ReceiverWatch(lambda: publishers)
    for ms in range(8):
        watch.add(packet(ms, device_time_ns=(ms + ms % 2 * 5000) * MS), MessageInfo(ms * MS, ms * MS, 0))
    assert bool(watch.name_clash()) == (publishers == 2)


def test_a_receiver_is_silent_only_while_another_goes_on():
    watch = ReceiverWatch(lambda: 2)
    for number, (receiver, ms, silent) in enumerate([("hall", 0, []), ("desk", 1000, []), ("desk", 2000, ["hall"])], 1):
        watch.add(packet(ms, receiver=receiver), MessageInfo(ms * MS, ms * MS, number))
        assert watch.silent() == silent
    watch.forget_silent()
    assert not watch.silent()
