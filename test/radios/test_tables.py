"""Home-made tables, which one rule reads whatever their names, delimiters and wrapping."""

import json
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from radios.builders import FFT_64, MAC, decode, esp32, esp_bins, esp_numbers, facts, span

from csi2pc_model.errors import InputError
from csi2pc_model.radios import capture
from csi2pc_model.radios.capture import read_capture
from csi2pc_model.radios.options import Options, advised_option

COUNT = 20
LEGACY, HT20, HT40 = span(1, 26), span(1, 28), span(2, 58)
BINS, VALUES = zip(*(esp_bins(FFT_64, LEGACY, seed) for seed in range(COUNT)), strict=True)
EPOCH = 1_700_000_000


def table(header, row, bins=BINS):
    """`row` is a template. Packets are 10 ms apart."""
    lines = [header] if header else []
    for index, each in enumerate(bins):
        numbers = esp_numbers(each)
        cells = {
            "n": index,
            "mac": MAC,
            "ms": 5000 + 10 * index,
            "us": 1_500_000_000 + 10_000 * index,
            "s": f"{index / 100:.2f}",
            "unix": f"{EPOCH + index / 100:.2f}",
            "unix_comma": f"{EPOCH},{index:02}",
            "unix_ms": EPOCH * 1000 + 10 * index,
            "clock": f"22:13:20.{index:02}0",
            "new_york": f"5:13:20.{index:02}0 PM",
            "commas": ",".join(map(str, numbers)),
            "semicolons": ";".join(f"{number},0" for number in numbers),
            "spaces": " ".join(map(str, numbers)),
            "floats": [float(number) for number in numbers],
            "list": numbers,
            "amplitudes": np.abs(each).round(2).tolist(),
            "hex": np.array(numbers, np.int8).tobytes().hex(),
        }
        lines.append(row.format(**cells))
    return "\n".join(lines).encode() + b"\n"


def read(data, tmp_path, **options):
    (path := tmp_path / "table").write_bytes(data)
    skipped, notices = Counter(), set()
    return list(read_capture(path, Options(**options), skipped, notices)), skipped, notices


NUMBERED = ",".join(f"csi_{index}" for index in range(128))


@pytest.mark.parametrize(
    ("header", "row", "is_dated"),
    [
        ("host_time,rssi,count,board_us,csi_data", '2023-11-14T17:13:20,-48,128,{us},"{list}"', True),
        ("Frame,Time (ms),RSSI (dBm),Source,CSI", "{n},{ms},-48,{mac},{list}", False),
        ("timestamp,rssi,amplitude,raw,label", '{unix},-48,"{amplitudes}","{floats}",walk', True),
        ("seq,timestamp,rssi,data", "{n},{us},-48,{commas}", False),
        (f"t,rssi,{NUMBERED},label", "{unix_ms},-48,{commas},0", True),
        ("Zeit;RSSI;Werte", "{unix_comma};-48,0;{semicolons}", True),
        ("elapsed\trssi\tcsi", "{s}\t-48\t{spaces}", False),
        ("when,rssi,iq", "01/02/2023 {clock},-48,{hex}", False),
        ("when,rssi,iq", "14/11/2023 {new_york},-48,{hex}", True),
        ("when,rssi,iq", "14 Nov 2023 {new_york},\u221248,{hex}", True),
        ("t,rssi,csi", '{unix},-48,"{list}",', True),
        ("," + ",".join(map(str, range(130))), "{n},{unix},-48,{commas}", True),
        ("", "{n},{ms},-48,{commas},1", False),
        ("", "{ms} -48 {spaces}", False),
        ("", '{unix},{mac},-48,-96,"{commas}"', True),
        ("", "{clock} -> CSI,-48,128,{commas}", False),
        ("", "CSI_DATA,{n},{mac},-48,6,{us},128,[{spaces}]", False),
        ("", "<CSI><address>{mac}</address><rssi>-48</rssi><millis>{ms}</millis>{spaces} </CSI>", False),
        ("", "I (77) csi: ts={us} rssi=-48 len=128 data=[{commas}]", False),
        ("", '{{"csi": {list}, "mac": "{mac}", "rssi": -48, "time": "2023-11-14 {clock}Z"}}', True),
    ],
    ids=lambda value: str(value)[:24],
)
def test_any_table_gives_its_values_and_times(header, row, is_dated, tmp_path, in_new_york):
    packets, skipped, _ = read(data := table(header, row), tmp_path)
    assert_array_equal([packet.values[0, 0] for packet in packets], [list(each.values()) for each in VALUES])
    assert set(np.diff([packet.stamp_ns for packet in packets])) == {10_000_000}
    assert (packets[0].stamp_ns == EPOCH * 10**9) == is_dated
    assert (packets[0].tones.tolist(), packets[0].rssi_dbm) == (LEGACY, -48)
    assert packets[0].transmitter == (MAC if "{mac}" in row else "")
    assert not skipped
    assert facts(decode(*(data[at : at + 333] for at in range(0, len(data), 333)))[0]) == facts(packets)


@pytest.mark.parametrize("row", ["{ms},{commas}", "{ms},{list}"])
def test_cut_rows_are_counted_and_cost_no_other(row):
    first, *lines, last = table("", row).splitlines(keepends=True)
    packets, skipped = decode(b"".join([first[60:], *lines, last[:-60]]))
    assert facts(packets) == facts(decode(b"".join(lines))[0])
    assert skipped.total() == 2


@pytest.mark.parametrize(
    ("fields", "tones"),
    [
        ([(FFT_64, LEGACY)], [tone for tone in LEGACY if tone != 1]),
        ([(FFT_64, LEGACY), (FFT_64, HT20)], HT20),
        ([(range(-32, 32), LEGACY), ([*range(64), *range(-64, 0)], HT40)], HT40),
    ],
)
def test_the_null_bins_give_the_layout_and_show_an_invalid_first_word(fields, tones):
    built = [esp_bins(order, used) for order, used in fields]
    bins = [38 + 96j, 2j, *[value for each, _ in built for value in each][2:]]
    packets, _ = decode(table("", "{ms},{commas},7", [bins] * 5))
    assert packets[0].tones.tolist() == tones
    assert_array_equal(packets[0].values[0, 0], [built[-1][1][tone] for tone in tones])


def test_rounding_errors_in_the_null_bins_do_not_hide_the_layout():
    wide, values = esp_bins([*range(64), *range(-64, 0)], HT40)
    bins = esp_bins(range(-32, 32), LEGACY)[0] + [value or -1 - 2j for value in wide]
    packets, _ = decode(table("", "{ms},{commas},7", [bins] * 5))
    assert_array_equal([packet.values[0, 0] for packet in packets], [list(values.values())] * 5)


def test_each_node_of_a_table_is_a_receiver_on_the_hosts_clock():
    header, *lines = table("time,node,micros,csi", "{unix},NODE,{us},{list}").splitlines(keepends=True)
    lines[1::2] = [line.replace(b",NODE,15", b",2,9") for line in lines[1::2]]
    packets, _ = decode(header + b"".join(lines).replace(b"NODE", b"1"))
    assert [packet.receiver for packet in packets] == ["node1", "node2"] * (COUNT // 2)
    assert set(np.diff([packet.stamp_ns for packet in packets])) == {10_000_000}


@pytest.mark.parametrize("row", ["{n},{commas}", f"{EPOCH},{{commas}}"], ids=["row numbers", "whole seconds"])
def test_a_table_with_no_usable_times_asks_for_the_rate(row, tmp_path):
    packets, _, [notice] = read(table("", row), tmp_path)
    assert len(packets) == COUNT and advised_option(notice) == "packet_rate"
    packets, _, notices = read(table("", row), tmp_path, packet_rate=50)
    assert set(np.diff([packet.stamp_ns for packet in packets])) == {20_000_000} and not notices


def test_a_unit_of_time_is_said_if_assumed_and_asked_for_if_in_doubt(tmp_path):
    _, _, [notice] = read(table("", "{ms},{commas}"), tmp_path)
    assert "taken to be in ms" in notice and advised_option(notice) == "time_unit"
    doubtful = table("time,csi", "{n}000,{list}")
    with pytest.raises(InputError, match="fits more than one unit") as refusal:
        read(doubtful, tmp_path)
    assert refusal.value.option == "time_unit"
    packets, _, _ = read(doubtful, tmp_path, time_unit="us")
    assert packets[1].stamp_ns - packets[0].stamp_ns == 10**6


@pytest.mark.parametrize(
    "data",
    [
        table("time,rssi,csi", '{unix},-48,"{list}"'),
        b"a title\n" + b"".join(esp32(bins, 10_000 * index) for index, bins in enumerate(BINS)),
    ],
    ids=["host's times", "radio's counter"],
)
def test_a_sheet_sorted_newest_first_is_read_in_order_of_time(data, tmp_path, monkeypatch):
    monkeypatch.setattr(capture, "CHUNK_BYTES", 4000)
    header, *lines = data.splitlines(keepends=True)
    packets, skipped, [notice] = read(header + b"".join(lines[::-1]), tmp_path)
    assert facts(packets) == facts(decode(data)[0])
    assert "newest first" in notice and not skipped


def test_a_date_that_could_be_day_or_month_first_is_not_guessed(tmp_path):
    _, _, [notice] = read(table("when,csi", "01/02/2023 {clock},{list}"), tmp_path)
    assert "day first or month first" in notice


def test_columns_of_values_in_another_order_are_refused(tmp_path):
    with pytest.raises(InputError, match="not numbered in rising order"):
        read(table("t," + ",".join(sorted(NUMBERED.split(","))), "{ms},{commas}"), tmp_path)


def complex_table(rows, spelling=str):
    lines = [f"020000000001,{EPOCH + n / 100:.2f},{','.join(map(spelling, row))}\n" for n, row in enumerate(rows)]
    return ("mac,time," + ",".join(f"_{index}" for index in range(len(rows[0]))) + "\n" + "".join(lines)).encode()


@pytest.mark.parametrize("spelling", [str, lambda value: f"{value.real:g}{value.imag:+g}i"], ids=["Python", "MATLAB"])
@pytest.mark.parametrize("arrange", [np.fft.fftshift, np.array], ids=["centred", "fft"])
@pytest.mark.parametrize("guard", [0, 20_000])
@pytest.mark.parametrize(("bins", "tones"), [(64, HT20), (128, HT40)])
def test_sheets_of_complex_cells(bins, tones, guard, arrange, spelling):
    values = np.full(bins, complex(guard))
    values[tones] = (600 * np.exp(0.1j * np.array(tones)) + 200).round()
    packets, skipped = decode(complex_table([arrange(values).tolist()] * 5, spelling))
    assert len(packets[0].tones) == len(tones) - 1  # Nexmon's status tone
    assert_array_equal(packets[0].values[0, 0], values[packets[0].tones])
    assert (packets[4].transmitter, packets[4].stamp_ns, skipped) == (MAC, EPOCH * 10**9 + 40_000_000, {})


def test_complex_cells_that_show_no_order_ask_for_it(tmp_path):
    data = complex_table([[3 + 4j] * 64] * 5)
    with pytest.raises(InputError, match="neither order") as refusal:
        read(data, tmp_path)
    assert refusal.value.option == "tone_order"
    assert len(read(data, tmp_path, tone_order="fft")[0]) == 5
    assert decode(complex_table([[3 + 4j] * 114] * 5))[0][0].tones.tolist() == HT40


@pytest.mark.parametrize(
    "data",
    [
        table("time,rssi,amplitudes", '{unix},-48,"{amplitudes}"'),
        table("", "{ms},-48,{amplitudes}").replace(b"[", b"").replace(b"]", b""),
        (json.dumps({"timestamp": EPOCH, "subcarriers": np.abs(BINS[0]).tolist()}) + "\n").encode(),
    ],
    ids=["list", "cells", "json"],
)
def test_a_table_of_amplitudes_is_refused_as_that(data, tmp_path):
    with pytest.raises(InputError, match="amplitudes only, with no phase"):
        read(data, tmp_path)
