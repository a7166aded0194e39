"""From lines to records: each row is matched with the firmware's columns, its header's, or inferred ones."""

import csv
import re
from collections import Counter, deque

from csi2pc_model.radios.formats.text_lines import BYTE_ORDER_MARKS
from csi2pc_model.radios.options import Options
from csi2pc_model.radios.tables.columns import FIRMWARE, MAC, Columns, RadioSettings, firmware_columns
from csi2pc_model.radios.tables.inference import SAMPLE_ROWS, Inferred, infer, plain_name, shape_of
from csi2pc_model.radios.tables.rows import DELIMITERS, LEAST_CHARACTERS, MARK, Row, delimited_row, find_row
from csi2pc_model.radios.tables.time_column import host_time_ns
from csi2pc_model.radios.times import YEAR_LAST

MAX_HEADERS = 8
BLOCK_LINES = 64  # read at once; a damaged line sends only its own block the slow way
OPENING_BRACKET = re.compile(r"(?<!\x1b)\[ ?-?[0-9]+[ ,;.]")  # of a list, and not of a colour or a time
COLOUR = re.compile(r"\x1b\[[0-9;]*m")
NUMBERED_COLUMNS = " 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 "  # in the header that pandas gives an array
DOUBTFUL_DATE = "its dates could be day first or month first, so its stamps have none; write them as 2024-01-31"
CUT = "line cut short or garbled"
NOT_A_NUMBER = "line whose RSSI, time, length or channel is not a credible number"
OTHER_COLUMNS = "line with other columns than the rest"

Record = tuple[RadioSettings, float, int, str]  # with the RSSI, the time in nanoseconds, and the values


def without_cut_record(head: str) -> str:
    """A record that was cut short may run straight into the next. Its cells would pass for the next one's."""
    earlier, mark, own = head.rpartition(MARK)
    if MARK in earlier:
        return earlier.partition(MARK)[0] + mark + own
    return mark + own if MAC.search(earlier) else head


def is_cut_record(line: str) -> bool:
    """Of a line with no values. ESP32-CSI-Tool's header has the mark too, as the name of the values' column."""
    if MARK in line and MAC.search(line):
        return True
    return MARK in line[: len(MARK) + 1] and "local_timestamp" not in line


class Records:
    def __init__(self, options: Options, skipped: Counter[str]) -> None:
        self.options = options
        self.skipped = skipped
        self.known = FIRMWARE  # and before those, the columns of a header that has the firmware's names
        self.usual: Columns | None = None  # those of `known` that the last row had
        self.known_seen = False  # once a row has known columns, a row with others is damaged
        self.headers: deque[list[str]] = deque([[]], MAX_HEADERS)  # lines that may name the columns
        self.sample: list[tuple[str, Row]] = []  # lines whose rows wait for their columns to be inferred
        self.inferred: Inferred | None = None
        self.notices: set[str] = set()
        self.records: list[Record] = []
        self.host_offset_ns = 0  # the host's time less the row's own at the first of `records`, if it has both

    def read(self, lines: list[str], ended: bool) -> list[Record]:
        self.records = []
        for start in range(0, len(lines), BLOCK_LINES):
            block = lines[start : start + BLOCK_LINES]
            if not self.records:  # the first record also gives the host's time
                self._read_line(block.pop(0))
            if not (block and self.records and self.usual and self._read_usual_lines(block, self.usual)):
                for line in block:
                    self._read_line(line)
        if ended and self.sample:
            self._infer_columns()
        return self.records

    def _read_usual_lines(self, lines: list[str], columns: Columns) -> bool:
        """The quick way, if every line is one whole record as the firmware prints it. Whether they all were."""
        heads, _, rests = zip(*[line.partition("[") for line in lines], strict=True)
        values, closings, tails = zip(*[rest.partition("]") for rest in rests], strict=True)
        if not all(closings) or max(map(len, tails)) > 1 or min(map(len, values)) < LEAST_CHARACTERS:
            return False
        all_heads = ",".join(heads)
        cells = all_heads.split(",")
        width, left_over = divmod(len(cells), len(lines))
        marks = cells[::width]
        if left_over or set(marks) != {MARK} or all_heads.count(MARK) != len(lines) or "[" in "".join(values):
            return False
        try:
            self.records += zip(*columns.read_many(cells, width), values, strict=True)
        except ValueError:
            return False
        return True

    def _read_line(self, line: str) -> None:
        if MARK in line and OPENING_BRACKET.search(line):
            self._read_firmware_line(line)
        elif line.count(MARK) > 1:  # a line break was lost
            for piece in line.split(MARK)[1:]:
                self._read_other_line(MARK + piece)
        else:
            self._read_other_line(line)

    def _read_firmware_line(self, line: str) -> None:
        """Values in brackets after the firmware's mark. One line holds several records if a line break was lost."""
        unfinished = line.count(MARK)
        piece, closed, rest = line.partition("]")
        while closed:
            head, opened, values = piece.rpartition("[")
            piece, closed, rest = rest.partition("]")  # the text up to the next list is this record's tail
            if not opened or len(values) < LEAST_CHARACTERS or values[0] not in "-0123456789 ":
                continue
            if not unfinished:  # a second list of the same record, such as its amplitudes
                break
            unfinished -= 1
            if head.rfind(MARK) > 0:
                head = without_cut_record(head)
            self._take(line, delimited_row(head, values, piece))
        if unfinished:
            self.skipped[CUT] += unfinished

    def _read_other_line(self, line: str) -> None:
        line = COLOUR.sub("", line).lstrip(BYTE_ORDER_MARKS).strip()
        if line.startswith('"'):
            cells = next(csv.reader([line]))
            if len(cells) == 1 and not re.search(f'"[{DELIMITERS}]"[^"]', line):
                line = cells[0]  # a spreadsheet has put the whole line in one cell
        row = find_row(line, self.headers[-1], self.inferred.shape.after if self.inferred else 0)
        if row and NUMBERED_COLUMNS not in row.values:
            self._take(line, row)
        elif is_cut_record(line):
            self.skipped[CUT] += 1
        else:
            self._take_header(line)

    def _take_header(self, line: str) -> None:
        delimiter = max(DELIMITERS, key=line.count)
        names = line.rstrip(delimiter).split(delimiter if delimiter in line else None)
        if len(names) < 2:
            return
        header = [plain_name(name) for name in names]
        if columns := firmware_columns(header):
            self.known = [columns, *FIRMWARE]
            self.usual = None
        if not self.sample and not self.inferred:
            self.headers.append(header)

    def _take(self, line: str, row: Row) -> None:
        try:
            if self.inferred:
                self._take_inferred(line, row, self.inferred)
                return
            for columns in () if row.is_complex else self.known:
                if self._add(line, row, columns):
                    self.usual = columns
                    if not self.known_seen:
                        self._give_up_inferring()
                    return
        except ValueError:
            self.skipped[NOT_A_NUMBER] += 1
            return
        if self.known_seen:
            self.skipped[OTHER_COLUMNS] += 1
            return
        self.sample.append((line, row))
        if len(self.sample) == SAMPLE_ROWS:
            self._infer_columns()

    def _take_inferred(self, line: str, row: Row, inferred: Inferred) -> None:
        if inferred.fault:
            self.skipped[inferred.fault] += 1
        elif shape_of(row) != inferred.shape or not self._add(line, row, inferred.columns):
            self.skipped[OTHER_COLUMNS] += 1

    def _add(self, line: str, row: Row, columns: Columns) -> bool:
        """Whether the row has these columns."""
        reading = columns.read(row.before, row.after)
        if not reading:
            return False
        settings, rssi, time_ns = reading
        if not self.records:
            cells = row.before + row.after
            if columns.time is not None:
                del cells[len(row.before) + columns.time]  # a large counter would pass for a date
            host_ns = host_time_ns(line, cells)
            self.host_offset_ns = host_ns - time_ns if host_ns else 0
            if not host_ns and YEAR_LAST.search(line):
                self.notices.add(DOUBTFUL_DATE)
        self.records.append((settings, rssi, time_ns, row.values))
        return True

    def _give_up_inferring(self) -> None:
        self.known_seen = True
        self.skipped += Counter({OTHER_COLUMNS: len(self.sample)})
        self.sample = []

    def _infer_columns(self) -> None:
        sample, self.sample = self.sample, []
        self.inferred = infer([row for _, row in sample], self.headers, self.options)
        if self.inferred.notice:
            self.notices.add(self.inferred.notice)
        shape = self.inferred.shape
        for line, row in sample:
            # Its values may be found better, now that the shape is known.
            if shape_of(row) != shape and MARK not in line:
                row = find_row(line, self.headers[-1], shape.after) or row
            self._take(line, row)
