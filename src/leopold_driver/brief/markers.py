"""The markers in one box's own text: `(after: …)`, and those that begin with `@`."""

import re
from collections import deque
from dataclasses import dataclass, field
from difflib import get_close_matches

from .commands import join_lines, read_command, runs_on
from .item_settings import near_setting, read_setting
from .markdown import BULLET, CODE_SPAN, Block, mask_code, squeeze, strip_comments

MARKERS = ("check", "scenario", "tool", "human")
_ROUTING = ("on", "emit", "needs", "gate", "verify", "feedback")
_LEADING = re.compile(rf"\s*(?:{BULLET}\s+)?([*_]*)@ ?(?P<name>[a-z]+):?\1(?::|(?=[\s`]|$))", re.IGNORECASE)
_INSIDE = re.compile(r"(?<![^\W_])(?<![/@.\\])@(?P<name>[a-z]+)(?=[\s:=`*()\]]|$)", re.IGNORECASE)
_BEFORE_CODE = re.compile(rf"\s*(?:{BULLET}\s+)?[*_]*(?=`)")
_DISGUISED = re.compile(
    rf"\s*(?:{BULLET}\s+)?(?:[*_]*(?:\\@|＠)(?:check|scenario|tool|human)|[*_]+@tool|@(?:tol|toool|tools))"
    r"(?=[\s:]|$)",
    re.IGNORECASE,
)
_SUB_BULLET = re.compile(rf"\s*{BULLET}\s")
_AFTER = re.compile(r"\(\s*after\s*(?::([^()]{0,2000})\)|(#?\d[\d\s,#]{0,2000})\))", re.IGNORECASE)
_NEARLY_AFTER = re.compile(r"[(\[]\s*([a-z]{3,7})\s*:\s*#?\d", re.IGNORECASE)
_RANGE = re.compile(r"#?(\d{1,5})(?:[-–]#?(\d{1,5}))?")


@dataclass(frozen=True)
class Problem:
    line: int
    cause: str


@dataclass
class Markers:
    """What a box says. Problems are collected, since a box must be found and ticked in spite of them."""

    text: str = ""
    # With its `@repeat` and `@model` lines, which stored keys count as words.
    key_text: str = ""
    after: list[int] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)
    backticked_checks: list[str] = field(default_factory=list)
    scenarios: list[str] = field(default_factory=list)
    tool: str | None = None
    human: bool = False
    repeat: int | None = None
    model: str | None = None
    problems: list[Problem] = field(default_factory=list)
    # Lines that may be markers or text. They are mistakes only while the box is open.
    doubts: list[Problem] = field(default_factory=list)
    notices: list[Problem] = field(default_factory=list)


def leading_marker(line: str) -> str | None:
    """The marker that the line begins with, or that its first word nearly spells."""
    match = _LEADING.match(line)
    return _meant(match["name"].lower()) if match else None


def check_in_backticks(line: str) -> str | None:
    """The command, if the line is one code span that holds a `@check`, with at most a remark after it."""
    opening = _BEFORE_CODE.match(line)
    if opening is None:
        return None
    try:
        code = read_command(line[opening.end() :].rstrip("*_ "))
        marker = _LEADING.match(code)
        if marker is None or marker["name"].lower() != "check":
            return None
        return read_command(code[marker.end() :]) or None
    except ValueError:
        return None


def without_after(text: str) -> str:
    for match in reversed(list(_AFTER.finditer(mask_code(text)))):
        text = f"{text[: match.start()].rstrip(' ')} {text[match.end() :].lstrip(' ')}"
    return text


def read_markers(blocks: list[Block]) -> Markers:
    """Read a box's own blocks, of which the first is its opening paragraph without the `[ ]`."""
    found = Markers()
    texts = [_read_block(block, blocks[0].line, found) for block in blocks if block.kind != "fence"]
    found.text, found.key_text = texts[0]
    if found.human and found.tool is not None:
        found.problems.append(Problem(blocks[0].line, "an item is either @tool or @human; make it two items"))
    return found


def _meant(name: str) -> str | None:
    if name in MARKERS or name in _ROUTING:
        return name
    return next(iter(get_close_matches(name, ("check", "scenario", "human"), 1, 0.8)), None)


def _read_block(block: Block, box_line: int, found: Markers) -> tuple[str, str]:
    """Note the block's markers in `found`. Return the rest of its words, to show and for its key."""
    lines = deque(enumerate(_visible_lines(block.text), block.line))
    prose: list[str] = []
    words: list[str] = []
    settings: list[str] = []
    is_code = block.kind == "indented" and not all(_is_marker_or_blank(line) for _, line in lines)
    in_sub_bullets = False
    while lines:
        number, line = lines.popleft()
        match = _LEADING.match(without_after(line) if _AFTER.match(line.lstrip()) else line)
        name = match["name"].lower() if match else ""
        # An indented line may well be code, where `@tool` and `@on` are decorators.
        if match is None or not _meant(name) or (block.kind == "indented" and _is_decorator(match)):
            _read_decorated(line, number, number == box_line, found)
            if not is_code and number != box_line and _note_setting(line, number, found):
                settings.append(line)
            elif notice := near_setting(mask_code(line)):
                found.notices.append(Problem(number, notice))
            in_sub_bullets |= bool(words and _SUB_BULLET.match(line))
            prose.append("" if block.kind == "indented" and not _AFTER.match(line.lstrip()) else line)
            words += [] if in_sub_bullets else [line]
            continue
        rest = match.string[match.end() :]
        taken = len(lines)
        while name != "human" and lines and _continues(name, line, rest, lines[0][1], number == block.line):
            following_number, following = lines.popleft()
            if not _note_setting(following, following_number, found):
                rest = join_lines(rest, following)
        try:
            _note(name, rest, found)
        except ValueError as error:
            found.problems.append(Problem(number, str(error)))
        opening = line[: line.index("@")]
        # Other markers are looked for in the rest of the line, unless all of that is a check's command.
        prose += [opening + ("" if name == "check" else squeeze(rest)), *[""] * (taken - len(lines))]
        words += [match[0] + rest] if name in ("tool", "human") else []
    _read_prose("\n".join(prose), block.line, found)
    shown = [line for line in words if line not in settings]
    return squeeze(without_after("\n".join(shown))), squeeze(without_after("\n".join(words)))


def _is_marker_or_blank(line: str) -> bool:
    return bool(leading_marker(line) or read_setting(line)) or not line.strip()


def _note_setting(line: str, number: int, found: Markers) -> bool:
    """Returns whether the line is a `@repeat` or a `@model`."""
    setting = read_setting(without_after(line))
    if setting is None:
        return False
    if setting.repeat == 0:
        found.doubts.append(Problem(number, '"@repeat" takes the most rounds to try, 1 or more'))
    elif (setting.repeat and found.repeat) or (setting.model and found.model):
        found.doubts.append(Problem(number, "this item has that marker already; keep one of the two"))
    found.repeat = found.repeat or setting.repeat or None
    found.model = found.model or setting.model
    return True


def _read_decorated(line: str, number: int, opens_box: bool, found: Markers) -> None:
    """Note a marker that markup or a slip has turned into text. The line stays among the item's words."""
    command = check_in_backticks(line)
    if command and not opens_box:
        found.backticked_checks.append(command)
    elif _DISGUISED.match(line) or _begins_with_marker_in_code(line, opens_box):
        cause = (
            'this line begins with what looks like a marker; write it plainly, as in "@check COMMAND" '
            'or "@tool COMMAND", or put a word before it if it is text'
        )
        found.doubts.append(Problem(number, cause))


def _begins_with_marker_in_code(line: str, opens_box: bool) -> bool:
    opening = _BEFORE_CODE.match(line)
    if opening is None:
        return False
    span = CODE_SPAN.match(line, opening.end())
    if span is None:
        return False
    code = span[2].strip()
    is_whole_line = not line[span.end() :].strip("*_. ")
    if _AFTER.fullmatch(code):
        return is_whole_line or opens_box
    marker = leading_marker(code)
    # Sentences begin with a marker's name too, so only one that could cost a check or the owner's say counts.
    if marker == "human" or (marker == "check" and not opens_box):
        return True
    return marker in MARKERS and is_whole_line and " " in code


def _is_decorator(match: re.Match[str]) -> bool:
    return match["name"].lower() in ("tool", *_ROUTING) and not match.string[match.end() :].strip()


def _visible_lines(text: str) -> list[str]:
    """The lines without comments. In a command, `<!--` is part of the command."""
    lines = text.split("\n")
    # A command's own backticks must not pair up with those of the lines around it.
    commands = {n: line for n, line in enumerate(lines) if leading_marker(line) in ("check", "tool")}
    for index, line in commands.items():
        lines[index] = "@-->" if "-->" in line.partition("<!--")[0] else "@"
    visible = strip_comments("\n".join(lines)).split("\n")
    return [commands[n] if n in commands and line.startswith("@") else line for n, line in enumerate(visible)]


def _continues(name: str, first: str, rest: str, following: str, opens_block: bool) -> bool:
    if not following.strip() or leading_marker(following) or _SUB_BULLET.match(following):
        return False
    if _AFTER.match(following.lstrip()):
        return False
    if name == "scenario" or runs_on(rest, following):
        return True
    hangs = len(following) - len(following.lstrip()) > len(first) - len(first.lstrip())
    return hangs and not rest.lstrip().startswith("`") and not (opens_block and name == "tool")


def _note(name: str, rest: str, found: Markers) -> None:
    if name in _ROUTING:
        raise ValueError(
            f'"@{name}" belongs to the TypeScript Leopold\'s routing, which this driver does not run; '
            'order items with "(after: N)" and test them with "@check"'
        )
    if name not in MARKERS:
        raise ValueError(_misspelt(name))
    if name == "human":
        found.human = True
        return
    if name == "scenario":
        value = squeeze(rest)
    else:
        value = read_command(without_after(rest) if name == "tool" else rest)
    if not value:
        raise ValueError(f'"@{name}" has nothing after it; finish it on the same line, or remove it')
    if name == "check":
        found.checks.append(value)
    elif name == "scenario":
        found.scenarios.append(value)
    elif found.tool is None:
        found.tool = value
    else:
        raise ValueError('an item runs one "@tool" command; join them with && or make it two items')


def _misspelt(name: str) -> str:
    return f'unknown marker "@{name}"; did you mean "@{_meant(name)}"? If it is text, put it in backticks'


def _misplaced(name: str) -> str:
    return f'"@{name}" must begin a line; move it to a line of its own, or put it in backticks if it is text'


def _read_prose(prose: str, first_line: int, found: Markers) -> None:
    masked = mask_code(prose)

    def refuse(match: re.Match[str], cause: str) -> None:
        if not found.problems:
            found.problems.append(Problem(first_line + prose.count("\n", 0, match.start()), cause))

    for match in _AFTER.finditer(masked):
        if numbers := _numbers(match[1] or match[2] or ""):
            found.after += numbers
        else:
            refuse(match, '"(after: …)" takes the numbers of boxes, as in "(after: 1, 3)"')
    for match in _NEARLY_AFTER.finditer(masked):
        if get_close_matches(match[1].lower(), ["after"], 1, 0.8) and not _AFTER.match(masked, match.start()):
            refuse(match, f'cannot read "{squeeze(match[0])}…"; write it as in "(after: 1, 3)"')
    for match in _INSIDE.finditer(masked):
        name = match["name"].lower()
        is_last = not without_after(masked[match.end() :]).strip()
        if name == "human" and is_last:
            found.human = True
        elif is_last and _meant(name) == "human" and set(name) <= set("humans"):
            found.doubts.append(Problem(first_line + prose.count("\n", 0, match.start()), _misspelt(name)))
        elif name in ("check", "scenario", "human", "emit", "needs"):
            refuse(match, _misplaced(name))
        # A slip drops, doubles or swaps letters. A new letter makes a name, such as @chuck.
        elif _meant(name) == "check" and set(name) <= set("checks"):
            refuse(match, _misspelt(name))


def _numbers(written: str) -> list[int]:
    ranges = [_RANGE.fullmatch(part) for part in re.findall(r"[^\s,;&]+", written) if part.lower() != "and"]
    spans = [range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0) for match in ranges]
    return [number for span in spans for number in span] if all(spans) else []
