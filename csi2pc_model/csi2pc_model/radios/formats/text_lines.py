"""Whole lines out of text that arrives in pieces."""

from collections import Counter

MAX_LINE = 1 << 16
BYTE_ORDER_MARKS = "\xef\xbb\xbf\xff\xfe"
SPREADSHEET_SPELLINGS = {"\xe2\x88\x92": "-", "\xc2\xa0": " "}  # a minus sign and a no-break space, in UTF-8


class TextLines:
    def __init__(self, skipped: Counter[str]) -> None:
        self.skipped = skipped
        self.rest = ""

    def read(self, chunk: bytes, ended: bool) -> list[str]:
        """The lines that `chunk` completes, but for empty ones."""
        # Without its NULs, the UTF-16 that PowerShell writes reads as ASCII too.
        text = self.rest + chunk.replace(b"\0", b"").replace(b"\r", b"\n").decode("latin-1")
        if not text.isascii():
            for spelling, plain in SPREADSHEET_SPELLINGS.items():
                text = text.replace(spelling, plain)
        if ended:
            text += "\n"
        *complete, rest = text.split("\n")
        self.rest = rest[: MAX_LINE + 1]
        lines = list(filter(None, complete))
        if max(map(len, lines), default=0) > MAX_LINE:
            self.skipped[f"line of over {MAX_LINE} characters"] += sum(len(line) > MAX_LINE for line in lines)
            lines = [line for line in lines if len(line) <= MAX_LINE]
        return lines
