"""Reading what a check printed: which tests failed, and which part shows why."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

GAP = "[... left out ...]\n"
_LONG_LINE = 1000

_TO_FIRST_COLUMN = re.compile(r"\x1b\[[01]?G")
_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~]|)")
_OVERWRITTEN = re.compile(r"^.*\r(?=[^\r\n])", re.MULTILINE)

_PYTEST_ID = r"[^\s:]+\.\w+::[^\s\[]+(?:\[.*?\])?"
_NAMING_LINES = (
    rf"(?:\[gw\d+\] .{{0,20}})?(?:FAILED|ERROR|SUBFAILED\S.*?) ({_PYTEST_ID}|\S+\.py)(?: - .*)?",  # pytest
    rf"({_PYTEST_ID}) (?:FAILED|ERROR)\b.*",  # pytest -v
    r"(?:FAIL|ERROR): (\w+ \([\w.]+\)).*",  # unittest
    r" *--- FAIL: (\S+) \(.*",  # go test
    r"test (.+) \.\.\. FAILED",  # cargo test
    r"(\S.*) --- FAILED",  # cargo test -q
    r"  ● (?!Console$|Test suite failed to run|\w+ Warning)(.+)",  # jest
    r" FAIL  (.+ > .+|\S+(?= \[ ))(?: \[ .*)?",  # vitest
    r" *✖ (.+) \([\d.]+ms\)",  # node --test
    r" *not ok\b(?!.*# *(?i:todo|skip))(?: \d+(?= .))?(?: -)? (.+?)(?: # time=.*)?",  # TAP
)
_NAMING = re.compile(f"^(?:{'|'.join(_NAMING_LINES)}) ?$", re.MULTILINE)
_PYTEST_HEADING = re.compile(r"^_{3,} (?:ERROR at \w+ of )?((?:\w+\.)*test.*?) _{3,}$", re.MULTILINE)
_MOCHA_COUNT = re.compile(r"^  \d+ failing$", re.MULTILINE)
_MOCHA_TITLE = re.compile(r"^  \d+\) ((?:.+\n {5,}){0,9}?.+):$", re.MULTILINE)
# node also reports each suite around a failing test as a failure.
_TAP_SUITE = re.compile(
    r"^ *not ok .*\n(?: +(?:---|\w+: .*)\n){1,6} +failureType: 'subtestsFailed'", re.MULTILINE
)
_NODE_LINE = re.compile(r"^ *✖ .*", re.MULTILINE)


@dataclass(frozen=True)
class _Sign:
    """A kind of line that is worth keeping."""

    # Each such line holds one of these, which are far quicker to look for than the pattern.
    hints: tuple[str, ...]
    pattern: re.Pattern[str]
    # The characters to keep around it.
    before: int
    after: int
    # How much of the room may be full after these, so that some is left for the later kinds.
    share: float


_NAME_HINTS = ("FAIL", "ERROR", "not ok", "●", "✖")
_REASON = re.compile(r"E   |\s*AssertionError\b|thread .* panicked at |panic: |--- FAIL|  \d+ failing$")
_ERROR = re.compile(r".*(?:[Ee]rror(?::|\[| TS\d)|Exception:|\bFAIL|\bERROR\b)")
_SIGNS = (
    _Sign(_NAME_HINTS, _NAMING, 0, 0, 0.25),
    _Sign(("E   ", "AssertionError", "panic", "--- FAIL", " failing"), _REASON, 200, 400, 0.55),
    _Sign(_NAME_HINTS, _NAMING, 200, 800, 0.85),
    _Sign(("rror:", "rror[", "rror TS", "Exception:", "FAIL", "ERROR"), _ERROR, 300, 400, 1),
)

_Span = tuple[int, int]


def plain(output: str) -> str:
    """The output without terminal escapes, and with only the last state of each line that was redrawn."""
    if "\x1b" in output:
        output = _ESCAPE.sub("", _TO_FIRST_COLUMN.sub("\r", output))
    if "\r" in output:
        output = _OVERWRITTEN.sub("", output.replace("\r\n", "\n")).replace("\r", "")
    return output


def failing_tests(output: str) -> list[str]:
    """The names of the failing tests as their runner prints them, each once."""
    text = _TAP_SUITE.sub("", plain(output))
    progress, _, summary = text.rpartition("✖ failing tests:")
    text = _NODE_LINE.sub("", progress) + summary
    names = [found[found.lastindex or 0] for found in _NAMING.finditer(text)]
    count = _MOCHA_COUNT.search(text)
    if count:
        names += [" ".join(title.split()) for title in _MOCHA_TITLE.findall(text, count.end())]
    return list(dict.fromkeys(names or _PYTEST_HEADING.findall(text)))


def failure_excerpt(output: str, limit: int) -> str:
    """The part that best shows the failure, in at most `limit` characters."""
    text = plain(output).strip("\n")
    if len(text) > limit and limit < 4 * len(GAP):
        return text[_start_after(text, len(text) - limit) :]
    return shortened(text, limit, start=0, end=limit // 4)


def shortened(text: str, limit: int, *, start: int, end: int) -> str:
    """At most `limit` characters: about `start` of the first, what shows a failure, and the last.

    The last get `end` characters, and whatever room the failures leave.
    """
    if len(text) <= limit:
        return text
    room = limit - start - end - 3 * len(GAP)
    middle = (_end_before(text, start), _start_after(text, len(text) - end))
    spans: list[_Span] = []
    for sign in _SIGNS:
        spans = _with_passages(text, middle, sign, spans, int(room * sign.share))
    spans = _merged([(0, middle[0]), *spans])
    last = _start_after(text, len(text) - (limit - _size(spans) - len(GAP)))
    return _joined(text, _merged([*spans, (last, len(text))]))


def _with_passages(text: str, within: _Span, sign: _Sign, spans: list[_Span], room: int) -> list[_Span]:
    """The spans and, as far as there is room, the passages around this kind of line."""
    for start, end in _lines_with(text, sign.hints, within):
        if not sign.pattern.match(text[start : min(end, start + _LONG_LINE)].rstrip("\n")):
            continue
        free = room - _size(spans) - len(GAP) - 1
        if end - start > _LONG_LINE:
            end = _end_before(text, start + _LONG_LINE // 4, floor=start)
        if end - start > free:
            break
        free -= end - start
        first = _start_after(text, start - min(sign.before, free // 3))
        free -= start - first
        last = max(end, text.rfind("\n", end, end + min(sign.after, free)) + 1)
        # What lies beyond an earlier cut has nothing to do with this line.
        before = text[first:start].rpartition(GAP)[2]
        after = text[end:last].partition(GAP)[0]
        spans = _merged([*spans, (start - len(before), end + len(after))])
    return spans


def _lines_with(text: str, hints: tuple[str, ...], within: _Span) -> Iterator[_Span]:
    at, stop = within
    places = {hint: text.find(hint, at, stop) for hint in hints}
    while found := [place for place in places.values() if place >= 0]:
        start = text.rfind("\n", 0, min(found)) + 1
        at = text.find("\n", min(found)) + 1 or len(text)
        yield start, at
        for hint, place in places.items():
            if 0 <= place < at:
                places[hint] = text.find(hint, at, stop)


def _end_before(text: str, at: int, floor: int = 0) -> int:
    """Where to stop: after a line, or else a word, since half of a secret could not be redacted."""
    floor = max(floor, at - _LONG_LINE)
    for separator in '\n ,"':
        found = text.rfind(separator, floor, at)
        if found >= 0:
            return found + 1
    return at


def _start_after(text: str, at: int) -> int:
    """Where to resume, on the same terms."""
    if at <= 0:
        return 0
    for separator in '\n ,"':
        found = text.find(separator, at - 1, min(at + _LONG_LINE, len(text) - 1))
        if found >= 0:
            return found + 1
    return at


def _merged(spans: list[_Span]) -> list[_Span]:
    merged: list[_Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        elif start < end:
            merged.append((start, end))
    return merged


def _size(spans: list[_Span]) -> int:
    return sum(end - start + len(GAP) + 1 for start, end in spans)


def _joined(text: str, spans: list[_Span]) -> str:
    joined = ""
    for start, end in spans:
        if joined and not joined.endswith("\n"):
            joined += "\n"
        if start:
            joined = joined.removesuffix(GAP) + GAP
        joined += text[start:end].removeprefix(GAP)
    return joined
