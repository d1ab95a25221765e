"""Shell commands as people write them in Markdown."""

import re

from .markdown import CODE_SPAN, strip_comments

_REMARK = re.compile(r"\.?|(?:[-–—:#]+\s|\()[^`]*")
_OPERATORS = ("&&", "||", "|")


def read_command(written: str) -> str:
    """The command exactly as written, or what its one enclosing code span holds."""
    command = written.strip()
    if not command.startswith("`"):
        return command
    span = CODE_SPAN.match(command)
    if span is None or not _REMARK.fullmatch(strip_comments(command[span.end() :]).strip()):
        # A shell would take the backticks for a substitution, and run the command's output.
        raise ValueError("cannot tell where the command ends; put all of it in one pair of backticks")
    return span[2].strip()


def runs_on(command: str, following: str) -> bool:
    """Whether the command, as a shell or a code span sees it, goes on in the following line."""
    command = command.strip()
    return (
        command.endswith(("\\", *_OPERATORS))
        or following.lstrip().startswith(_OPERATORS)
        or (command.startswith("`") and not CODE_SPAN.match(command))
    )


def join_lines(command: str, following: str) -> str:
    command = command.rstrip()
    return command + ("\n" if command.endswith("\\") else " ") + following.strip()
