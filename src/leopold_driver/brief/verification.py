"""The commands under the heading "Verification commands" of GUARDRAILS.md."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path

from ..errors import BriefError
from .commands import join_lines, read_command, runs_on
from .markdown import Block, squeeze, strip_comments

_TITLE = "verification commands"
_OTHER_TITLES = (_TITLE, "verification", "verify commands")
_PREFIX = re.compile(r"^(?:\[[ xX]\]\s+)?(?:@check\s+)?(?:\$\s+)?")
_NEEDS_NEXT_LINE = re.compile(r"(?:cd|export|source|\.)\s[^&;]*|(?:.*;\s*)?(?:do|then)|.*[{(]")
_NEARLY_BULLET = re.compile(r"[•◦–]|-[^-]|[*+]\s")
_LABEL = re.compile(r"[*_]*\w[\w ]*[*_]*:[*_]*(?:\s+(?=`)|$)")


def read_verification(blocks: list[Block], path: Path) -> tuple[str, ...]:
    commands: list[str] = []
    rank = 0
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        if block.kind == "heading" and _title(block) in (_TITLE, _TITLE.removesuffix("s")):
            rank = block.rank
        elif block.kind == "heading" and block.rank <= rank:
            rank = 0
        try:
            if rank:
                commands += _commands(block)
            elif following and _lists_commands(following) and _is_nearly_title(block):
                raise ValueError(
                    f'the commands below would not run; did you mean the heading "## {_TITLE.capitalize()}"? '
                    "If they are prose, give them another title"
                )
        except ValueError as error:
            raise BriefError(str(error), path, block.line) from None
    return tuple(dict.fromkeys(commands))


def _title(block: Block) -> str:
    """The words alone, without numbering, emphasis or a remark in brackets."""
    return " ".join(re.findall(r"[a-z]+", strip_comments(block.text).partition("(")[0].lower()))


def _is_nearly_title(block: Block) -> bool:
    return block.kind in ("heading", "paragraph") and bool(
        get_close_matches(_title(block), _OTHER_TITLES, 1, 0.85)
    )


def _lists_commands(block: Block) -> bool:
    return not block.quoted and (block.opens_bullet or block.kind in ("fence", "indented"))


def _commands(block: Block) -> Iterator[str]:
    if block.quoted or block.kind in ("heading", "html"):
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
        if entry.lower() not in ("", "none", "...", "…"):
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
