"""Cutting a patch to a size, so that every file gets an equal share and small ones stay whole."""

from collections.abc import Iterable
from dataclasses import dataclass, field

# Below this, a share would hold little more than a file's header and the note.
_SMALLEST_SHARE = 300
_CUT = b"[cut: %d more bytes of this file's diff]\n"
_DROPPED = b"[cut: the diffs of %d more files]\n"


@dataclass
class _Section:
    """One file's diff: its full size, and as much of its start as may still be needed."""

    size: int = 0
    head: bytearray = field(default_factory=bytearray)

    def cut(self, share: int) -> bytes:
        if self.size <= share:
            return bytes(self.head)
        room = max(share - len(_CUT % self.size) - 1, 0)
        shown = self.head[:room]
        # Whole lines read best, unless that would waste most of the share on one minified line.
        if (line_end := shown.rfind(b"\n") + 1) > room // 2:
            return bytes(shown[:line_end]) + _CUT % (self.size - line_end)
        return bytes(shown) + b"\n" + _CUT % (self.size - len(shown))


def shorten(pieces: Iterable[bytes], limit: int) -> str:
    """At most `limit` bytes of valid UTF-8, with no more than a few times that in memory."""
    most_files = max(limit // _SMALLEST_SHARE, 1)
    sections: list[_Section] = []
    files = total = kept = 0
    share = limit
    at_line_start = True
    for raw in pieces:
        piece = raw.decode(errors="replace").encode()
        if at_line_start and piece.startswith(b"diff --git "):
            files += 1
            if files <= most_files or total <= limit:
                sections.append(_Section())
        at_line_start = piece.endswith(b"\n")
        total += len(piece)
        if files > len(sections):
            continue
        section = sections[-1]
        section.size += len(piece)
        if len(section.head) < share:
            section.head += piece
            kept += len(piece)
        if kept > 2 * limit:
            # A share only shrinks as more arrives, so what lies past it now will never be shown.
            del sections[most_files:]
            share = _fair_share(sections, limit)
            for section in sections:
                del section.head[share:]
            kept = sum(len(section.head) for section in sections)
    note = b""
    if total > limit and files > most_files:
        del sections[most_files:]
        note = _DROPPED % (files - most_files)
    share = _fair_share(sections, limit - len(note))
    text = b"".join(section.cut(share) for section in sections) + note
    return text[:limit].decode(errors="ignore")


def _fair_share(sections: list[_Section], room: int) -> int:
    """The most that any one file may take, if all are to fit in `room`."""
    left = room
    for index, size in enumerate(sorted(section.size for section in sections)):
        if size > (share := left // (len(sections) - index)):
            return share
        left -= size
    return room
