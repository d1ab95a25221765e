"""A command's output, in bounded memory."""

HEAD_BYTES = 4096
TAIL_BYTES = 8192


class Excerpt:
    """The start of a stream, which says what ran, and its end, which says how it went."""

    def __init__(self) -> None:
        self._head = b""
        self._tail = b""
        self._size = 0

    def add(self, chunk: bytes) -> None:
        room = HEAD_BYTES - len(self._head)
        self._head += chunk[:room]
        self._tail = (self._tail + chunk[room:])[-TAIL_BYTES:]
        self._size += len(chunk)

    def __str__(self) -> str:
        left_out = self._size - len(self._head) - len(self._tail)
        gap = f"\n[... {left_out:,} bytes left out ...]\n" if left_out else ""
        return (self._head + gap.encode() + self._tail).decode(errors="replace")
