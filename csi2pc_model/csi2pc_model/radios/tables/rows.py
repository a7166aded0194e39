"""Cuts a line into its CSI values and the cells before and after them.

The values are the line's one long list of numbers. They may be in brackets or quotes, encoded, or in a cell each.
"""

import base64
import csv
import re
from dataclasses import dataclass, replace
from functools import cache, lru_cache

import numpy as np

from csi2pc_model.radios.formats.esp32_layouts import SIZES_WITH_NULLS, null_patterns

MARK = "CSI_DATA"  # what Espressif's firmware begins each record with
DELIMITERS = ";\t|,"  # the comma is last, since it can also be a decimal mark
QUOTES = "\"' "
LEAST_VALUES = 48
LEAST_CHARACTERS = 50  # between brackets; less is boot text or a time
MAX_OTHER_CELLS = 40

LIST = r"[-+0-9.,;e \t]{95,}+"
ENCLOSED = re.compile(rf'\[({LIST})\]|(?<![0-9])"({LIST})"')
ENCODED = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{100,}+={0,2}")
HEX = re.compile(r"(?i)(?:[0-9a-f]{2})+")
IMAGINARY = re.compile(r"[0-9.][ij](?!\w)")
REAL = r"[0-9]{1,20}(?:\.[0-9]{0,20})?(?:e[-+]?[0-9]{1,3})?"
COMPLEX = re.compile(rf"(?<![\w.])\(?-?(?:{REAL} ?[-+] ?)?{REAL}[ij](?!\w)\)?")
WHOLE_ENDING = re.compile(r"\.0*(?![0-9])")  # as pandas and NumPy write 12 as 12.0 or 12.
QUOTED_THOUSANDS = re.compile(r'"(-?[0-9]{1,3}(?:,[0-9]{3})+)"')
XML_TAG = re.compile(r"<(\w+)>([^<]*)</")
KEY_AND_VALUE = re.compile(r'(?<![\w:.-])"?(?![0-9a-fA-F]{2}:)([A-Za-z_]\w*)"? ?[:=] ?("[^"]*"|[^\s,;|"{}=]++(?!=))')


@dataclass(slots=True)
class Row:
    before: list[str]
    values: str  # numbers, with commas, semicolons or spaces between them
    after: list[str]
    names: tuple[str, ...] = ()  # of the cells before, where the line itself tags them
    is_complex: bool = False


def split_cells(text: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        return re.split(" +", text)
    if '"' not in text:
        return text.split(delimiter)
    if text.count('"') % 2:  # left open by a cut line or stray bytes before this record
        text = text.rpartition(MARK)[2]
    return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True)) or [""]


def delimited_row(head: str, values: str, tail: str) -> Row:
    """`head` and `tail` are the text on either side of the values. The delimiter is the one next to them."""
    head, tail = head.rstrip(QUOTES), tail.lstrip(QUOTES)
    delimiter = head[-1:] or tail[:1] or ","
    if delimiter not in DELIMITERS:  # a label stands between the last cell and the values
        delimiter = next((each for each in DELIMITERS if each in head + tail), " ")
        head += delimiter
    before = split_cells(head, delimiter)
    before.pop()  # the empty cell where the values stood
    return Row(before, values, split_cells(tail.removeprefix(delimiter), delimiter) if tail else [])


def row_around(head: str, values: str, tail: str) -> Row:
    """The cells may be tagged, as in <rssi>-48</rssi>, rssi=-48 or JSON."""
    others = f"{head.rstrip(QUOTES)}, {tail}"
    tags = XML_TAG.findall(others) or KEY_AND_VALUE.findall(others)
    if len(tags) > 1 or (tags and head.startswith(("{", "<"))):
        return Row([value.strip('"') for _, value in tags], values, [], tuple(name for name, _ in tags))
    return delimited_row(head, values, tail)


def whole_numbers(text: str) -> str:
    return WHOLE_ENDING.sub("", text).replace("\t", " ").replace("+", "")


def find_row(line: str, header: list[str], usually_after: int) -> Row | None:
    """None for a line with no long list of numbers.

    `header` is the newest line that may name the columns, and other rows have `usually_after` cells after their values.
    """
    return complex_row(line) or enclosed_row(line) or encoded_row(line) or row_of_cells(line, header, usually_after)


def complex_row(line: str) -> Row | None:
    cells = list(COMPLEX.finditer(line)) if IMAGINARY.search(line) else []
    if len(cells) < LEAST_VALUES:
        return None
    start, end = cells[0].start(), cells[-1].end()
    row = row_around(line[:start].rstrip("[ "), line[start:end], line[end:].lstrip("] "))
    return replace(row, is_complex=True)


def enclosed_row(line: str) -> Row | None:
    """Beside the raw values, a logger may save lists of amplitudes and phases, which have fractions or no signs."""
    lists = list(ENCLOSED.finditer(line))
    if not lists:
        return None
    texts = [whole_numbers(each[1] or each[2]) for each in lists]
    raw = next((index for index, text in enumerate(texts) if "-" in text and "." not in text), 0)
    start, end = lists[raw].span()
    return row_around(ENCLOSED.sub("list", line[:start]), texts[raw], ENCLOSED.sub("list", line[end:]))


def encoded_row(line: str) -> Row | None:
    match = ENCODED.search(line)
    if not match:
        return None
    try:
        data = bytes.fromhex(match[0]) if HEX.fullmatch(match[0]) else base64.b64decode(match[0])
    except ValueError:
        return None
    values = ",".join(map(str, np.frombuffer(data, np.int8).tolist()))
    return row_around(line[: match.start()], values, line[match.end() :])


@cache
def run_of_cells(delimiter: str) -> re.Pattern[str]:
    """Matches many whole cells in a row that are all numbers, and not the end of a date or an address."""
    decimal_marks = "." if delimiter == "," else ".,"
    cell = rf"[-+]?[0-9]{{1,20}}(?:[{decimal_marks}][0-9]{{0,20}})?(?:e[-+][0-9]{{1,3}})?(?![\w:./-])"
    gap = " +" if delimiter == " " else rf'[" ]{{0,9}}{re.escape(delimiter)}[" ]{{0,9}}'
    start = r"(?<![\w./+-])(?<![0-9a-fA-F]{2}:)"
    if delimiter != " ":
        start += "(?<![0-9] )"  # nor the end of a number with spaces between its thousands
    return re.compile(rf"{start}{cell}(?:{gap}{cell}){{{LEAST_VALUES - 1},}}+")


def row_of_cells(line: str, header: list[str], usually_after: int) -> Row | None:
    """Each value has a cell of its own, so numbers such as the time may run on into the values."""
    delimiter = next((each for each in DELIMITERS if line.count(each) >= LEAST_VALUES - 1), " ")
    if '"' in line:
        line = QUOTED_THOUSANDS.sub(lambda match: match[1].replace(",", ""), line)
    run = run_of_cells(delimiter).search(line)
    if not run:
        return None
    cells = run[0].split() if delimiter == " " else run[0].replace('"', "").replace(" ", "").split(delimiter)
    row = row_around(line[: run.start()], "", line[run.end() :].rstrip(delimiter))
    start, stop = (
        span_by_nulls(cells, usually_after - len(row.after))
        or span_by_header(tuple(header), len(row.before), len(cells), len(row.after))
        or (0, len(cells))
    )
    values = whole_numbers(" ".join(cells[start:stop]).replace(",", "."))
    return replace(row, before=row.before + cells[:start], values=values, after=cells[stop:] + row.after)


@lru_cache(64)
def span_by_header(header: tuple[str, ...], before: int, count: int, after: int) -> tuple[int, int] | None:
    """Which of a run of `count` cells are the values, if the header gives each of those a numbered name."""
    if len(header) != before + count + after:
        return None
    names = header[before : before + count]
    numbered = "".join("#" if re.search("[0-9]", name) else " " for name in names)
    match = re.search(f"#{{{LEAST_VALUES},}}", numbered)
    return match.span() if match else None


def span_by_nulls(cells: list[str], usually_after: int) -> tuple[int, int] | None:
    """The cells whose zeros stand at the most null bins of an ESP32 layout, if any do.

    A value that happens to be 0 can make two spans as good. Then the number of cells after it decides.
    """
    spans = best_spans(bytes([not cell.strip("0.,-") for cell in cells]))
    return min(spans, key=lambda span: abs(len(cells) - span[1] - usually_after), default=None)


@lru_cache(1024)
def best_spans(zeros: bytes) -> list[tuple[int, int]]:
    is_zero = np.frombuffer(zeros, bool)
    empty_bins = is_zero[:-1] & is_zero[1:]
    for size in SIZES_WITH_NULLS:  # the longest first
        others = len(zeros) - size
        if not 0 <= others <= MAX_OTHER_CELLS:
            continue
        starts = np.arange(others + 1)[:, None]
        nulls_met = np.zeros(len(starts), int)
        for nulls, always_empty in null_patterns(size // 2):
            fits = empty_bins[starts + 2 * always_empty].all(axis=1)
            nulls_met = np.maximum(nulls_met, np.where(fits, empty_bins[starts + 2 * nulls].sum(axis=1), 0))
        if nulls_met.any():
            return [(start, start + size) for start in np.flatnonzero(nulls_met == nulls_met.max()).tolist()]
    return []
