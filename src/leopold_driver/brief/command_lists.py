"""The lists of commands in GUARDRAILS.md, each under a heading of its own."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from ..errors import BriefError
from .commands import join_lines, read_command, runs_on
from .markdown import Block, squeeze, strip_comments


@dataclass(frozen=True)
class _CommandList:
    field: str
    title: str
    near_titles: tuple[str, ...]
    # Whether a title that is nearly this one is an error, or only gets a notice.
    strict: bool


_LISTS = (
    _CommandList("verification", "Verification commands", ("verification", "verify commands"), strict=True),
    _CommandList(
        "final_checks",
        "Final checks",
        ("final tests", "final commands", "final check commands"),
        strict=False,
    ),
    _CommandList("setup", "Setup commands", ("setup",), strict=False),
)
_PREFIX = re.compile(r"^(?:\[[ xX]\]\s+)?(?:@check\s+)?(?:\$\s+)?")
_NEEDS_NEXT_LINE = re.compile(r"(?:cd|export|source|\.)\s[^&;]*|(?:.*;\s*)?(?:do|then)|.*[{(]")
_NEARLY_BULLET = re.compile(r"[•◦–]|-[^-]|[*+]\s")
_LABEL = re.compile(r"[*_]*\w[\w ]*[*_]*:[*_]*(?:\s+(?=`)|$)")
_NONE = (
    r"[*_`\"'(\[ ]*(?:none(?: yet| needed| required| for now)?|n/a|nothing|no (?:commands|checks|tests))"
    r"[*_`\"')\].! ]*(?:(?:[,;:.]\s|[–—(]|(?<=\s)[-#]).*)?"
)
_SAYS_NONE = re.compile(_NONE, re.IGNORECASE | re.DOTALL)
_TITLE_SAYS_NONE = re.compile(rf"[*_`]*verification(?:[ _]commands?)?[*_`]* *[:=(–—-]{_NONE}", re.IGNORECASE)


def says_none(text: str) -> bool:
    """Whether it is "none" in one of its spellings, with or without a remark."""
    return _SAYS_NONE.fullmatch(strip_comments(text).strip()) is not None


def declines_verification(blocks: list[Block]) -> bool:
    """Whether the verification commands are given as none, under their heading or on one line with it."""
    for block, listing in _with_lists(blocks):
        if block.kind == "html":
            continue
        is_inside = listing is not None and listing.field == "verification"
        for line in strip_comments(block.text).split("\n"):
            entry = _PREFIX.sub("", line.strip().removeprefix("- "))
            if is_inside and says_none(entry):
                return True
            if block.kind != "fence" and _TITLE_SAYS_NONE.fullmatch(entry):
                return True
    return False


def read_command_lists(blocks: list[Block], path: Path) -> dict[str, tuple[str, ...]]:
    """The commands of each list, by its field in `Guardrails`."""
    found: dict[str, list[str]] = {listing.field: [] for listing in _LISTS}
    for block, listing in _with_lists(blocks):
        if listing is None:
            continue
        try:
            found[listing.field] += _commands(block)
        except ValueError as error:
            raise BriefError(str(error), path, block.line) from None
    return {field: tuple(dict.fromkeys(commands)) for field, commands in found.items()}


def check_titles(blocks: list[Block], path: Path) -> list[str]:
    """Refuse, or give a notice for, each title over commands that is nearly that of a list."""
    notices = []
    for (block, listing), following in zip(_with_lists(blocks), blocks[1:], strict=False):
        if not _lists_commands(following):
            continue
        meant = _list_nearly_titled(block)
        if meant is None or meant is listing:
            continue
        cause = f'the commands below would not run; did you mean the heading "## {meant.title}"?'
        if meant.strict:
            raise BriefError(f"{cause} If they are prose, give them another title", path, block.line)
        if listing is None and _is_code(following):
            notices.append(f"{path}:{block.line}: {cause}")
    return notices


def _with_lists(blocks: list[Block]) -> Iterator[tuple[Block, _CommandList | None]]:
    """Each block, with the list whose heading is the nearest over it."""
    entered: list[tuple[int, _CommandList | None]] = [(0, None)]
    for block in blocks:
        if block.kind == "heading":
            entered = [(rank, listing) for rank, listing in entered if rank < block.rank]
            entered += [(block.rank, listing) for listing in _LISTS if _is_title_of(listing, block)]
        _, innermost = entered[-1]
        yield block, innermost


def _title(block: Block) -> str:
    """The words alone, without numbering, emphasis or a remark in brackets."""
    return " ".join(re.findall(r"[a-z]+", strip_comments(block.text).partition("(")[0].lower()))


def _is_title_of(listing: _CommandList, block: Block) -> bool:
    title = listing.title.lower()
    return _title(block) in (title, title.removesuffix("s"))


def _list_nearly_titled(block: Block) -> _CommandList | None:
    if block.kind not in ("heading", "paragraph"):
        return None
    for listing in _LISTS:
        if get_close_matches(_title(block), (listing.title.lower(), *listing.near_titles), 1, 0.85):
            return listing
    return None


def _is_code(block: Block) -> bool:
    return block.kind in ("fence", "indented") or block.text.startswith("`")


def _lists_commands(block: Block) -> bool:
    return not block.quoted and (block.opens_bullet or block.kind in ("fence", "indented"))


def _commands(block: Block) -> Iterator[str]:
    if block.quoted or block.kind in ("heading", "html"):
        return
    if says_none(block.text):
        return
    if block.kind != "paragraph":
        written = _script_lines(block.text)
    elif block.opens_bullet:
        written = [_bullet_command(block.text)]
    elif not block.bullets and _NEARLY_BULLET.match(block.text):
        raise ValueError('Markdown does not read this as a bullet; begin it with "- ", with a plain space')
    else:
        # Outside a bullet, only a line that is one code span is surely a command.
        written = re.findall(r"^ *(`[^`\n]+`) *$", block.text, re.MULTILINE)
    for entry in written:
        if entry not in ("", "...", "…") and not says_none(entry):
            yield read_command(entry)


def _bullet_command(text: str) -> str:
    command, *rest = _PREFIX.sub("", text).split("\n")
    if label := _LABEL.match(command):
        command = command[label.end() :]
    for line in rest:
        if not squeeze(strip_comments(line)):
            continue
        if command and not (runs_on(command, line) or command.startswith("`")):
            raise ValueError("a bullet holds one command; keep it on one line, or end the line with \\")
        command = join_lines(command, line).strip()
    return command.strip()


def _script_lines(text: str) -> list[str]:
    commands: list[str] = []
    for line in text.split("\n"):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        if commands and runs_on(commands[-1], line):
            commands[-1] = join_lines(commands[-1], line)
        else:
            commands.append(re.sub(r"^[-*+$]\s+", "", line.strip()))
    # Each line gets a shell of its own, so after one of these the rest would test the wrong thing.
    if any(_NEEDS_NEXT_LINE.fullmatch(command) for command in commands[:-1]):
        raise ValueError("each line runs in a shell of its own; join lines that depend on each other with &&")
    return commands
