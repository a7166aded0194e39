"""What must hold for every format, whatever the bytes."""

import tracemalloc
from collections import deque
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from radios.builders import RECORDS, STREAMS, atheros, decode, esp32, facts, pcap, pcap_of_frames, wifi_frame

from csi2pc_model.csi.packet import MAX_CHAINS, MAX_TONES
from csi2pc_model.errors import InputError
from csi2pc_model.radios.capture import capture_format, read_capture
from csi2pc_model.radios.options import CHOICES, Options

RADIOTAP = b"\0\0\x08\0" + bytes(4)

every_format = pytest.mark.parametrize("name", STREAMS)


@st.composite
def damaged(draw, data):
    """Bytes are overwritten, lost or inserted, mostly among the headers at the start of a record."""
    data = bytearray(data)
    for _ in range(draw(st.integers(0, 6))):
        at = draw(st.integers(0, len(data)))
        new = draw(st.binary(max_size=8) | st.sampled_from([b"\0" * 4, b"\xff" * 8, bytes(data[:120])]))
        data[at : at + draw(st.sampled_from([len(new), len(new), 0, 1, 300]))] = new
    return bytes(data)


def assert_sound(packets):
    assert all(0 <= earlier.stamp_ns < later.stamp_ns < 2**63 for earlier, later in pairwise(packets))
    for packet in packets:
        receive, transmit, tones = packet.values.shape
        assert (packet.values.dtype, packet.tones.dtype) == (np.complex64, np.int16)
        assert 0 < receive * transmit <= MAX_CHAINS and 0 < tones == len(packet.tones) <= MAX_TONES
        assert (np.diff(packet.tones) > 0).all()


@every_format
@given(data=st.data())
def test_no_damage_breaks_a_decoder_and_chunking_changes_nothing(name, data):
    stream = data.draw(damaged(STREAMS[name]))
    cuts = sorted(data.draw(st.lists(st.integers(0, len(stream)), max_size=12)))
    whole, skipped = decode(stream)
    pieces, skipped_in_pieces = decode(*(stream[start:stop] for start, stop in pairwise([0, *cuts, None])))
    assert_sound(whole)
    assert facts(pieces) == facts(whole)
    assert skipped_in_pieces == skipped


@every_format
def test_no_single_wrong_byte_in_a_header_breaks_a_decoder(name):
    start, (first, second, *_) = RECORDS[name]
    for at in range(len(start) + 160):
        stream = bytearray(start + first + second)
        stream[at] ^= 0xFF >> at % 2 * 7
        assert_sound(decode(bytes(stream))[0])


@given(st.binary(max_size=2000), st.sampled_from(["", *CHOICES["format"]]))
def test_no_byte_string_breaks_a_decoder(data, format):
    assert decode(data, format=format)[0] == []


@every_format
def test_a_byte_at_a_time_changes_nothing(name):
    start, parts = RECORDS[name]
    stream = start + b"".join(parts[:3])
    packets, skipped = decode(*(bytes([byte]) for byte in stream))
    assert facts(packets) == facts(decode(stream)[0])
    assert (len(packets), skipped) == (3, {})


@every_format
@pytest.mark.parametrize("cut", [2, 5])
@pytest.mark.parametrize("share", [0.03, 0.5, 0.98])
def test_a_cut_record_costs_only_itself(name, cut, share):
    start, parts = RECORDS[name]
    short = parts[cut][: int(len(parts[cut]) * share)]
    packets, skipped = decode(b"".join([start, *parts[:cut], short, *parts[cut + 1 :]]))
    assert facts(packets) == facts(decode(b"".join([start, *parts[:cut], *parts[cut + 1 :]]))[0])
    assert skipped.total() == 1


@pytest.mark.parametrize("name", ["atheros", "intel5300", "nexmon"])
def test_damage_in_a_long_run_of_equal_records_costs_only_itself(name):
    start, (record, *_) = RECORDS[name]
    packets, skipped = decode(start + record * 100 + record[:-9] + record * 100)
    assert (len(packets), skipped.total()) == (200, 1)


@every_format
def test_stray_bytes_between_records_cost_nothing(name):
    start, parts = RECORDS[name]
    packets, _ = decode(start + b"\x07\xfe\x99 stray\n".join(parts))
    assert facts(packets) == facts(decode(STREAMS[name])[0])


@every_format
def test_the_format_comes_from_the_content(name, tmp_path):
    (path := tmp_path / "a name.txt").write_bytes(STREAMS[name])
    assert capture_format(path) == name.split()[0]
    assert len(list(read_capture(path))) == 6


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"time,x,y\n1,2,3\n" * 100, "is not CSI"),
        (np.random.default_rng(0).bytes(3_000_000), "is not CSI"),
        (bytes(3_000_000), "is not CSI"),
        (pcap([b"not CSI" * 9] * 3), "3 x packet of other network traffic"),
        (pcap_of_frames([RADIOTAP + b"\xe0" + bytes(23) + b"\x15\0" + bytes(99)] * 3), "3 x beamforming report"),
        (pcap_of_frames([RADIOTAP + b"\xd4" + bytes(9), RADIOTAP + wifi_frame()] * 2), "4 x WiFi frame"),
        (atheros(payload=bytes(100)) * 2, "2 x record without CSI"),
        (b"CSI_DATA,1,[" + b"1 " * 2_000_000, "line of over 65536 characters"),
    ],
    ids=range(9),
)
def test_a_file_with_no_csi_says_so(content, cause, tmp_path):
    (path := tmp_path / "data.csi").write_bytes(content)
    with pytest.raises(InputError, match=f"data.csi: .*{cause}"):
        list(read_capture(path))


def test_where_two_formats_are_possible_the_message_names_the_option(tmp_path):
    (path := tmp_path / "log").write_bytes(b"CSI_DATA, see below\n" + STREAMS["atheros"])
    with pytest.raises(InputError, match=r"looks like an ESP32's log.*name the format$") as refusal:
        list(read_capture(path))
    assert refusal.value.option == "format"
    assert len(list(read_capture(path, Options(format="atheros")))) == 6


@pytest.mark.parametrize("option", [{"format": "wav"}, {"chip": "4360"}, {"transmitter": "router"}])
def test_a_wrong_option_is_refused(option):
    with pytest.raises(InputError, match="is no"):
        Options(**option)


@pytest.mark.parametrize("record", [STREAMS["atheros"], esp32(), b"1 " * 100], ids=["binary", "text", "endless line"])
def test_memory_does_not_grow_with_the_file(record, tmp_path):
    def peak(megabytes):
        start = b"" if record == STREAMS["atheros"] else esp32()
        (path := tmp_path / "long").write_bytes(start + record * (megabytes * 2**20 // len(record)))
        tracemalloc.start()
        deque(read_capture(path), maxlen=0)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(9) < 1.2 * peak(3)
