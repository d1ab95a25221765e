"""A command's output as plain text, in bounded memory."""

from leopold_driver.check_output import GAP, plain, shortened

MOST_CHARACTERS = 16_384
_START, _END = 3072, 6144
_BATCH_BYTES = 1 << 20
_LINE_BYTES = 1 << 16  # Kept from each end of a line that goes on and on.
# Reading takes time. After the first batches, one is read only if it may name a failing test; then none is.
_BATCHES_READ_ANYWAY, _MOST_BATCHES_READ = 16, 48
_FAILURE_HINTS = (b"FAIL", b"not ok", "●".encode(), "✖".encode())


class Excerpt:
    """A stream's start, which says what ran; what names a failure; and its end, which says how it went."""

    def __init__(self) -> None:
        self._kept = ""
        self._unread = bytearray()
        self._batches_read = 0

    def add(self, chunk: bytes) -> None:
        self._unread += chunk
        if len(self._unread) < _BATCH_BYTES:
            return
        # Whole lines only, since a chunk can end inside an escape or a character. The last ones wait, since
        # they may turn out to be the end.
        end = self._unread.rfind(b"\n", 0, -_LINE_BYTES) + 1
        if end and self._is_worth_reading():
            self._kept = self._with(self._unread[:end])
            self._batches_read += 1
        elif end:
            self._kept = self._kept.removesuffix(GAP) + GAP
        del self._unread[:end]
        if len(self._unread) > 2 * _LINE_BYTES:
            self._unread[_LINE_BYTES:-_LINE_BYTES] = self._stand_in()

    def __str__(self) -> str:
        return self._with(self._unread)

    def _is_worth_reading(self) -> bool:
        if self._batches_read < _BATCHES_READ_ANYWAY:
            return True
        if self._batches_read >= _MOST_BATCHES_READ:
            return False
        return any(hint in self._unread for hint in _FAILURE_HINTS)

    def _stand_in(self) -> bytes:
        """For the middle of an endless line. If that overwrote the line's start, so must this."""
        if self._unread.find(b"\r", _LINE_BYTES, -_LINE_BYTES) >= 0:
            return b"\r"
        return GAP.strip().encode()

    def _with(self, lines: bytearray) -> str:
        text = self._kept + plain(lines.decode(errors="replace"))
        return shortened(text, MOST_CHARACTERS, start=_START, end=_END)
