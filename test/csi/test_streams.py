from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings.builders import MS, NOW, packet, recording

from csi2pc_model.csi.streams import choose_streams, window
from csi2pc_model.dataset.pairs import load_pairs
from csi2pc_model.errors import InputError

OURS = packet(0, transmitter="ours").stream
THEIRS = OURS._replace(transmitter="theirs")


def times(trace):
    return ((trace.stamps - NOW) // MS).tolist()


def test_the_dominant_stream_of_each_receiver_is_chosen():
    other = OURS._replace(receiver="attic")
    assert choose_streams(Counter({OURS: 3, THEIRS: 9, other: 1})) == [other, THEIRS]


def test_a_model_keeps_its_transmitter_and_otherwise_takes_the_dominant_one():
    assert choose_streams(Counter({OURS: 3, THEIRS: 9}), [OURS]) == [OURS]
    assert choose_streams(Counter({OURS: 3, THEIRS: 9}), [OURS._replace(transmitter="x", receiver="y")]) == [THEIRS]


def test_another_radio_is_refused_with_what_was_heard():
    with pytest.raises(InputError, match=r"needs 2 x 1 .* ours .* heard 3 x 1"):
        window([packet(0, (3, 1))], [OURS], 1)
    with pytest.raises(InputError, match="other subcarriers"):
        window([packet(0)._replace(tones=packet(0).tones + 1)], [OURS], 1)
    with pytest.raises(InputError, match="at attic"):
        window([packet(0)], [OURS, OURS._replace(receiver="attic")], 1)


def test_a_window_holds_one_stream_and_ends_at_its_newest_packet():
    packets = [packet(ms, transmitter="ours") for ms in range(0, 500, 10)]
    packets += [packet(ms, transmitter="theirs") for ms in range(5, 560, 10)]
    packets += [packet(ms, (1, 1), transmitter="ours") for ms in range(7, 500, 50)]
    (trace,) = window(sorted(packets, key=lambda p: p.stamp_ns), [OURS], 0.1)
    assert times(trace) == list(range(400, 500, 10))
    assert np.array_equal(trace.values, [p.values[:, 0] for p in packets[40:50]])


def test_no_window_straddles_a_jump_in_three_loops():
    loop = [packet(ms) for ms in range(0, 600, 10)]
    for length in range(1, 181):
        (trace,) = window((loop * 3)[:length], None, 3)
        assert times(trace) == list(range(0, ((length - 1) % 60 + 1) * 10, 10))


@pytest.mark.parametrize("late_ms", [-5000, 305])
def test_one_late_packet_does_not_cut_the_window(late_ms):
    packets = [packet(ms) for ms in (*range(0, 900, 10), late_ms, *range(900, 1000, 10))]
    assert times(window(packets, None, 1)[0]) == sorted([*range(0, 1000, 10), *[late_ms] * (late_ms > 0)])


def test_a_receiver_that_delivers_late_does_not_cut_the_window():
    prompt = [packet(ms, receiver="a") for ms in range(0, 1000, 10)]
    late = [packet(ms, receiver="b") for ms in range(0, 600, 10)]
    first, second = window(prompt[:-1] + late + prompt[-1:], None, 1)
    assert (len(first.stamps), len(second.stamps)) == (100, 60)


def test_only_the_end_of_a_long_list_is_visited():
    (trace,) = window([None] * 10_000 + [packet(ms) for ms in range(0, 2000, 10)], None, 1)
    assert len(trace.stamps) == 100


def test_nan_and_zeros_never_reach_a_model_or_change_the_callers_packets():
    packets = [packet(ms) for ms in (0, 10, 20, 30)]
    packets[0].values[0, 0, 0], packets[1].values[:], packets[2].values[:] = np.inf, np.nan, 0
    (trace,) = window(packets, None, 1)
    assert times(trace) == [0, 30] and np.isfinite(trace.values).all()
    assert np.isinf(packets[0].values).any()
    for unusable in ([], packets[1:3]):
        with pytest.raises(InputError):
            window(unusable, None, 1)


@given(st.lists(st.tuples(st.integers(1, 40), st.sampled_from("abc")), min_size=1, max_size=200), st.floats(0.05, 1))
def test_the_cache_gives_the_same_window_as_live_packets(steps, seconds):
    kinds = {"a": {"receiver": "a"}, "b": {"receiver": "b"}, "c": {"receiver": "a", "shape": (1, 1)}}
    steps = [*steps, (1, "b"), (1, "a")]
    stamps = np.cumsum([step for step, _ in steps]).tolist()
    packets = [packet(ms, **kinds[kind]) for ms, (_, kind) in zip(stamps, steps, strict=True)]
    wanted = [packets[-1].stream, packets[-2].stream]
    (pairs,) = load_pairs([recording(packets)], wanted)
    for live, stored in zip(window(packets, wanted, seconds), pairs.window(packets[-1].stamp_ns, seconds), strict=True):
        assert live.stream == stored.stream
        assert np.array_equal(live.stamps, stored.stamps) and np.array_equal(live.values, stored.values)
