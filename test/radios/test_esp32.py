import csv
import io
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from radios.builders import FFT_64, LEGACY_BINS, MAC, decode, esp32, esp_bins, facts, noise, span

from csi2pc_model.radios.formats.integers import integers
from csi2pc_model.radios.options import advised_option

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
    "host time appended": "".join(f"{line.strip()},1700000000.25\n" for line in LINES),
    "spaces after commas": CLEAN.replace(",", ", "),
    "pandas index": saved_again(lambda row, index: [index or "", *row]),
    "pandas floats": saved_again(with_floats),
    "column inserted": saved_again(lambda row, index: [*row[:5], "sit, then stand" if index else "label", *row[5:]]),
    "columns reversed": saved_again(lambda row, index: row[::-1]),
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


def test_unknown_columns_with_no_header_are_refused_not_guessed():
    packets, skipped = decode(LINES[0].replace(",-95,", ",-95,7,").encode())
    assert not packets
    assert skipped.total() == 1


@given(st.lists(st.lists(st.integers(-9999, 9999), min_size=1), min_size=1), st.sampled_from([" ", ",", ", "]))
def test_integers_agree_with_python(lists, separator):
    numbers, counts, well_formed = integers([separator.join(map(str, each)) for each in lists])
    assert numbers.tolist() == [number for each in lists for number in each]
    assert counts.tolist() == [len(each) for each in lists]
    assert well_formed.all()
