"""Where each part goes: in the repository's template, or in a text that people have since added to.

Each part stands between two comments of its own, so that all around it can be left as it is.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from leopold_driver.brief.markdown import Block, is_unclosed, normalise, parse_blocks, split_lines

_HEADINGS = {
    "summary": "Summary",
    "decisions": "Decisions to review",
    "not-done": "Not done",
    "changes": "What changed",
    "evidence": "How it was checked",
}
# In this order, since "Test description" is about tests, and "Summary of changes" is a summary.
_ASKS_FOR = {
    "evidence": r"\btest(s|ed|ing)?\b|verif|validat|evidence|\bqa\b",
    "not-done": r"not done|\bto.?do\b|follow.?up|limitation|known issue|out of scope|remaining|future work",
    "decisions": r"decision|reviewer|trade.?off|open question|alternative",
    "summary": r"summary|descri|overview|motivation|\bwhy\b|purpose|context|background|what does",
    "changes": r"\bchange[sd]\b|\bwhat\b|solution|implementation",
}
_ASKS_FOR_SOMETHING_ELSE = re.compile(
    r"check.?list|\b(types?|kinds?)\b|breaking|user.facing|release note|screenshot|\b(which|related) issue",
    re.IGNORECASE,
)
_BOLD_LINE = re.compile(r"\*\*[^*\n]+\*\*:?")


def laid_out(template: str, parts: Mapping[str, str]) -> str:
    """A part with no heading in the template gets its own, after the part before it."""
    template = normalise(template).rstrip() + "\n"
    blocks = parse_blocks(template)
    lines = split_lines(template)
    homes = _homes(blocks)
    additions: defaultdict[int, list[str]] = defaultdict(list)
    after, rank = 0, 2
    for name, text in parts.items():
        if not text:
            continue
        if name in homes:
            heading, *rest = blocks[homes[name] :]
            additions[_end_of_guidance(heading, rest)].insert(0, _marked(name, text))
            after, rank = _end_of_section(heading, rest, len(lines)), heading.rank or 2
        else:
            additions[after].append(_section(name, text, rank))
    for line in sorted(additions, reverse=True):
        lines.insert(line, "\n" + "\n\n".join(additions[line]) + "\n\n")
    return "".join(lines).strip("\n") + "\n"


def refreshed(existing: str, parts: Mapping[str, str]) -> str:
    for name, text in parts.items():
        start, end = map(re.escape, _marks(name))
        # If someone has deleted one of the marks, the other must not pair up with a later one.
        old = re.search(rf"^{start}(?:(?!^<!-- /?leopold:).)*^{end}", existing, re.DOTALL | re.MULTILINE)
        if old:
            existing = existing[: old.start()] + _marked(name, text or "None.") + existing[old.end() :]
        elif text:
            existing += f"\n\n{_section(name, text, 2)}"
    return existing


def _marks(name: str) -> tuple[str, str]:
    return f"<!-- leopold:{name} (rewritten at each update) -->", f"<!-- /leopold:{name} -->"


def _marked(name: str, text: str) -> str:
    start, end = _marks(name)
    return f"{start}\n\n{text}\n\n{end}"


def _section(name: str, text: str, rank: int) -> str:
    return f"{'#' * rank} {_HEADINGS[name]}\n\n{_marked(name, text)}"


def _homes(blocks: Sequence[Block]) -> dict[str, int]:
    homes: dict[str, int] = {}
    for place, block in enumerate(blocks):
        if not _is_heading(block) or _ASKS_FOR_SOMETHING_ELSE.search(block.text):
            continue
        asked = [name for name, words in _ASKS_FOR.items() if re.search(words, block.text, re.IGNORECASE)]
        if free := [name for name in asked if name not in homes]:
            homes[free[0]] = place
    return homes


def _is_heading(block: Block) -> bool:
    if block.bullets or block.quoted:
        return False
    return block.kind == "heading" or (block.kind == "paragraph" and bool(_BOLD_LINE.fullmatch(block.text)))


def _end_of_guidance(heading: Block, rest: Sequence[Block]) -> int:
    end = heading.end
    for block in rest:
        if block.kind != "html" or not block.text.lstrip().startswith("<!--") or is_unclosed(block):
            break
        end = block.end
    return end


def _end_of_section(heading: Block, rest: Sequence[Block], last_line: int) -> int:
    for block in rest:
        is_next = _is_heading(block) and (not heading.rank or 0 < block.rank <= heading.rank)
        if is_next or is_unclosed(block):
            return block.start
    return last_line
