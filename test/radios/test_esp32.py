import base64
import csv
import io
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from radios.builders import FFT_64, LEGACY_BINS, MAC, decode, esp32, esp_bins, facts, noise, span

from csi2pc_model.radios.options import advised_option
from csi2pc_model.radios.tables.integers import integers

LEGACY, HT20, HT40, HE20 = span(1, 26), span(1, 28), span(2, 58), span(2, 122)
CENTRED_64, FFT_128 = range(-32, 32), [*range(64), *range(-64, 0)]
FFT_121 = [*range(61), *range(-60, 0)]
NAMES = (
    "type,id,mac,rssi,rate,sig_mode,mcs,bandwidth,smoothing,not_sounding,aggregation,stbc,fec_coding,sgi,noise_floor,"
    "ampdu_cnt,channel,secondary_channel,local_timestamp,ant,sig_len,rx_state,len,first_word,data\n"
)
LINES = [esp32(esp_bins(FFT_64, LEGACY, time)[0], time, "esp-csi").decode() for time in range(1000, 5000, 1000)]
CLEAN = NAMES + "".join(LINES)


def assert_reads(fields, read, **line):
    """The fields, each (bin order, used tones), give the last `read` of them as transmit streams."""
    built = [esp_bins(order, used, seed) for seed, (order, used) in enumerate(fields)]
    [packet], skipped = decode(esp32([value for bins, _ in built for value in bins], **line))
    assert packet.tones.tolist() == fields[-1][1]
    assert_array_equal(packet.values, [[list(values.values()) for _, values in built[-read:]]])
    assert not skipped
    return packet


def test_the_imaginary_part_comes_first():
    line = esp32(firmware="esp-csi").split(b"[")[0] + b"[0,0,3,4" + b",0" * 124 + b']"\n'
    [packet], _ = decode(line)
    assert packet.values[0, 0, packet.tones == 1] == 4 + 3j
    assert (packet.transmitter, packet.rssi_dbm, packet.centre_hz) == (MAC, -50, 2437e6)


@pytest.mark.parametrize(
    ("secondary", "width", "fields", "read"),
    [
        (0, 0, [(FFT_64, LEGACY)], 1),
        (0, 0, [(FFT_64, LEGACY), (FFT_64, HT20)], 1),
        (0, 0, [(FFT_64, LEGACY), (FFT_64, HT20), (FFT_64, HT20)], 2),
        (1, 0, [(CENTRED_64, LEGACY)], 1),
        (2, 0, [(CENTRED_64, LEGACY), (CENTRED_64, HT20)], 1),
        (2, 0, [(CENTRED_64, LEGACY), *[(range(-32, 31), HT20)] * 2], 2),
        (1, 0, [(CENTRED_64, LEGACY), *[(range(-30, 32), HT20)] * 2], 2),
        (1, 1, [(CENTRED_64, LEGACY), (FFT_128, HT40)], 1),
        (2, 1, [(CENTRED_64, LEGACY), *[(FFT_121, HT40)] * 2], 2),
        (2, 1, [(FFT_128, HT40)], 1),
        (0, 0, [(LEGACY, LEGACY)], 1),
        (0, 0, [(LEGACY, LEGACY), (HT20, HT20)], 1),
    ],
)
def test_the_layouts_of_the_older_chips(secondary, width, fields, read):
    packet = assert_reads(fields, read, firmware="esp-csi", secondary=secondary, width=width)
    assert packet.centre_hz == 2437e6 + width * {0: 0, 1: 10e6, 2: -10e6}[secondary]


@pytest.mark.parametrize("arrange", [np.array, np.fft.ifftshift], ids=["centred", "fft"])
@pytest.mark.parametrize(
    ("bins", "used", "streams"),
    [
        *[(bins, used, 1) for bins, used in ((53, LEGACY), (64, LEGACY), (245, HE20), (256, HE20))],
        *[(bins, used, n) for bins, used in ((57, HT20), (64, HT20), (117, HT40), (128, HT40)) for n in (1, 2)],
    ],
)
def test_the_null_bins_settle_the_order_on_a_c5_or_c6(bins, used, streams, arrange):
    assert_reads([(arrange(np.arange(bins) - bins // 2), used)] * streams, streams, firmware="c5")


def test_a_pattern_that_fits_no_layout_is_named_with_the_option_that_settles_it():
    bins = noise(117)
    bins[[20, 21]] = 0
    packets, skipped = decode(line := esp32(bins, firmware="c5"))
    [reason] = skipped
    assert not packets
    assert "234 values with null bins 20, 21" in reason and advised_option(reason) == "tone_order"
    [packet], _ = decode(line, tone_order="centred")
    assert_array_equal(packet.values[0, 0], bins[packet.tones + 58])


def test_a_c5s_twelve_bit_values_read_alike_as_numbers_and_as_bytes():
    values = noise(26, most=2048)
    values[:2] = 5 - 5j
    parts = [int(part) for value in values for part in (value.imag, value.real)] + [0]
    as_bytes = [(part >> 8 & 15) + 1j * ((part + 128) % 256 - 128) for part in parts]
    for packet in decode(esp32(values, firmware="c5") + esp32(as_bytes, firmware="c5"))[0]:
        assert packet.tones.tolist() == [tone for tone in range(-26, 26, 2) if tone]
        assert_array_equal(packet.values[0, 0], np.delete(values, 13))
    assert len(decode(esp32(as_bytes, firmware="c5"))[0]) == 1


@pytest.mark.parametrize("line", [{"firmware": "tool"}, {"firmware": "esp-csi", "first_word": 1}])
def test_an_invalid_first_word_masks_tones_0_and_1(line):
    poisoned, _ = decode(esp32([127 + 127j] * 2 + LEGACY_BINS[2:], **line))
    assert poisoned[0].tones.tolist() == [tone for tone in LEGACY if tone != 1]
    assert facts(poisoned) == facts(decode(esp32(**line))[0])


def test_lengths_that_flip_are_kept_apart_never_reshaped():
    legacy = esp_bins(CENTRED_64, LEGACY)[0]
    narrow = esp32(legacy + esp_bins(CENTRED_64, HT20)[0], secondary=1)
    wide = esp32(legacy + esp_bins(FFT_128, HT40)[0], secondary=1, width=1)
    assert [len(packet.tones) for packet in decode((narrow + wide) * 3)[0]] == [56, 114] * 3


def test_len_384_with_128_values_is_the_legacy_field():
    assert_reads([(CENTRED_64, LEGACY)], 1, secondary=1, width=1, size=384)


@pytest.mark.parametrize(
    "damage",
    [
        lambda line: line.replace("[0,", "[", 1),  # 127 values
        lambda line: line.replace("[0,0,", "[", 1),
        lambda line: line[:300] + "\n",
        lambda line: line[:300],  # merged with the next line
        lambda line: line[:30],
        lambda line: line.replace("[0,", "[0\xff,", 1),
        lambda line: line.replace("[0,", "[1-2,", 1),
        lambda line: line.replace("[0,", "[123456,", 1),
        lambda line: line.replace(",-50,", ",nan,"),
        lambda line: line.replace(",-95,", ",-95"),
        lambda line: line.replace(",2000,", f",{'9' * 400},"),
    ],
)
def test_a_damaged_line_is_counted_and_costs_no_other(damage):
    packets, skipped = decode("".join([LINES[0], damage(LINES[1]), *LINES[2:]]).encode("latin-1"))
    assert facts(packets) == facts(decode("".join([LINES[0], *LINES[2:]]).encode())[0])
    assert skipped.total() == 1


@pytest.mark.parametrize("firmware", ["tool", "esp-csi", "c5"])
def test_lines_read_in_blocks_are_read_as_one_by_one(firmware):
    bins = [esp_bins(FFT_64, span(1, 26), index)[0] for index in range(200)]
    lines = [esp32(each, 10_000 * index, firmware) for index, each in enumerate(bins)]
    lines[70] = lines[70].replace(b",-95,", b",-95")  # one cell fewer
    lines[71] = lines[71].replace(b",-95,", b",-95,,")  # and one more, which leaves the block's count right
    packets, skipped = decode(b"".join(lines))
    one_by_one, skipped_one_by_one = decode(*lines)
    assert len(packets) == 198 and facts(packets) == facts(one_by_one) and skipped == skipped_one_by_one


def saved_again(change=lambda row, index: row, **dialect):
    out = io.StringIO()
    rows = csv.reader(io.StringIO(CLEAN))
    csv.writer(out, **dialect).writerows(change(row, index) for index, row in enumerate(rows))
    return out.getvalue()


def with_floats(row, index):
    return [f"{cell}.0" if cell.lstrip("-").isdigit() else cell for cell in row]


BOOT = "ets Jun  8 2016 00:22:57\r\n\xff\xfe\0rst:0x1 (POWERON_RESET)\n\x1b[0;32mI (29) boot: [ESP-IDF]\x1b[0m\n"
KEPT = {
    "no header": "".join(LINES),
    "no last line break": CLEAN[:-1],
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "line breaks lost": "".join(line.strip() for line in LINES),
    "boot text": BOOT + BOOT.join([NAMES, *LINES]),
    "stray bytes": "".join(f"\0\x80\xfe{line}" for line in LINES),
    "monitor's times and colours": "".join(f"[12:00:01.5] \x1b[0m{line.strip()}\x1b[0m\n" for line in LINES),
    "label appended": "".join(f"{line.strip()},sitting\n" for line in LINES),
    "no brackets": CLEAN.replace("[", "").replace("]", ""),
    "no brackets, with colours": "".join(f"[12:00] \x1b[0;32m{re.sub('[][]', '', line)}" for line in LINES),
    "no brackets or quotes": CLEAN.replace('"[', "").replace(']"', ""),
    "spaces after commas": CLEAN.replace(",", ", "),
    "pandas index": saved_again(lambda row, index: [index or "", *row]),
    "pandas floats": saved_again(with_floats),
    "column inserted": saved_again(lambda row, index: [*row[:5], "sit, then stand" if index else "label", *row[5:]]),
    "columns reversed": saved_again(lambda row, index: row[::-1]),
    "values first, under the tool's name": saved_again(
        lambda row, index: [row[-1] if index else "CSI_DATA", *row[:-1]]
    ),
    "columns dropped": saved_again(lambda row, index: [row[at] for at in (2, 3, 7, 16, 17, 18, 23, 24)]),
    "thousands points": saved_again(lambda row, index: [re.sub(r"^(\d)000$", r"\1.000", cell) for cell in row]),
    "all quoted": saved_again(quoting=csv.QUOTE_ALL),
    "tabs": saved_again(delimiter="\t"),
    "decimal commas": saved_again(lambda *cells: [c.replace(".", ",") for c in with_floats(*cells)], delimiter=";"),
    "each line in one cell": "".join('"' + line.strip().replace('"', '""') + '"\n' for line in [NAMES, *LINES]),
    "upper case": CLEAN.upper(),
}


@pytest.mark.parametrize("form", [*KEPT, "utf-8-sig", "utf-16"])
def test_files_as_people_keep_them_give_the_same_packets(form):
    packets, skipped = decode(KEPT[form].encode("latin-1") if form in KEPT else CLEAN.encode(form))
    assert len(packets) == 4
    assert facts(packets) == facts(decode(CLEAN.encode())[0])
    assert not skipped


def test_a_line_with_other_columns_than_the_rest_is_damaged():
    odd = LINES[1].replace(",-95,", ",-95,7,")
    for lines in ([odd, LINES[0]], [LINES[0], odd]):
        packets, skipped = decode("".join(lines).encode())
        assert facts(packets) == facts(decode(LINES[0].encode())[0])
        assert skipped.total() == 1


@pytest.mark.parametrize("start", [0, 4, 11])
def test_a_cut_record_that_runs_into_the_next_lends_it_no_columns(start):
    bins, _ = esp_bins(range(-64, 64), HT40)
    stale, *lines = [esp32(bins, time, "c5") for time in (5, 1000, 2000)]
    expected = facts(decode(b"".join(lines))[0])
    for end in range(start + 1, 90):
        assert facts(decode(stale[start:end] + b"".join(lines))[0]) == expected


@pytest.mark.parametrize(
    "with_time",
    [
        "{line},1700000000.25",
        "{line},1700000000250",
        "1700000000250000000,{line}",
        "{line},2023-11-14T23:13:20.25+01:00",
        "[2023-11-14 17:13:20.250] {line}",
    ],
)
def test_a_host_time_dates_the_radios_counter(with_time, in_new_york):
    packets, _ = decode("".join(with_time.format(line=line.strip()) + "\n" for line in LINES).encode())
    assert [packet.stamp_ns - 1_700_000_000_250_000_000 for packet in packets] == [0, 10**6, 2 * 10**6, 3 * 10**6]
    assert packets[0].device_time_ns == 10**6


def test_a_counter_as_large_as_a_date_is_no_date():
    [packet], _ = decode(esp32(time_us=1_700_000_000))
    assert packet.stamp_ns == 1_700_000_000_000


def test_the_desktop_tools_names_for_the_channels():
    header = NAMES.replace("secondary_channel", "channel_secondary").replace(",channel,", ",channel_primary,")
    line = esp32(esp_bins(FFT_128, HT40)[0], firmware="esp-csi", width=1, secondary=2)
    [packet], _ = decode(header.replace("bandwidth", "cwb").encode() + line)
    assert packet.centre_hz == 2427e6


def test_console_tests_base64():
    bins, values = esp_bins(LEGACY, LEGACY)
    numbers = np.stack([np.imag(bins), np.real(bins)], axis=1).astype(np.int8)
    radio = f"{MAC},-48,11,1,7,0,1,1,0,0,0,0,-96,0,6,0,5000,0,83,0,30,4,104,0"
    line = f"CSI_DATA,0,10,0,none,{radio},".encode() + base64.b64encode(numbers.tobytes()) + b"\r\n"
    packets, skipped = decode(line + line[:-10] + b"\n" + line[:90] + line)
    assert_array_equal([packet.values[0, 0] for packet in packets], [list(values.values())] * 2)
    assert (packets[0].device_time_ns, packets[0].rssi_dbm, skipped.total()) == (5_000_000, -48, 2)


@pytest.mark.parametrize(("size", "count"), [(128, 64), (384, 64), (256, 128), (384, 192)])
@pytest.mark.parametrize(("kept", "words"), [(np.abs, "amplitudes only"), (np.angle, "phases only")])
def test_a_build_for_amplitudes_or_phases_is_named_not_read_as_pairs(size, count, kept, words):
    numbers = " ".join(map(str, kept(noise(count)).astype(int)))
    packets, skipped = decode(esp32(size=size).split(b"[")[0] + f"[{numbers} ]\n".encode())
    [reason] = skipped
    assert not packets and words in reason


@given(st.lists(st.lists(st.integers(-9999, 9999), min_size=1), min_size=1), st.sampled_from([" ", ",", ", "]))
def test_integers_agree_with_python(lists, separator):
    numbers, counts, well_formed = integers([separator.join(map(str, each)) for each in lists])
    assert numbers.tolist() == [number for each in lists for number in each]
    assert counts.tolist() == [len(each) for each in lists]
    assert well_formed.all()
