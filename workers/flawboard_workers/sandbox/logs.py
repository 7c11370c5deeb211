"""What a model prints, as text that a database and a page can take."""

import re

KEPT_BYTES = 100_000  # Of its beginning, and again of its end.
UNPRINTED = re.compile(r"\x1b\[[\d;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def plain_text(text: str) -> str:
    return UNPRINTED.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))


class Log:
    def __init__(self) -> None:
        self.size = 0
        self._beginning = bytearray()
        self._end = bytearray()

    def add(self, printed: bytes) -> None:
        self.size += len(printed)
        room = KEPT_BYTES - len(self._beginning)
        self._beginning += printed[:room]
        self._end += printed[room:]
        del self._end[:-KEPT_BYTES]

    def __str__(self) -> str:
        left_out = self.size - len(self._beginning) - len(self._end)
        gap = f"\n[{left_out:,} bytes are left out here.]\n".encode() if left_out else b""
        return plain_text((self._beginning + gap + self._end).decode(errors="replace"))
