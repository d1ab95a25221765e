"""Which of a plan's commands can be checks. A check runs unattended, so doubt leaves one out."""

import re
import shlex
from collections.abc import Iterable

from .known_commands import reason_against

_PLACEHOLDER = re.compile(
    r"<[\w -]+>|(?<!\S)\[[\w -]+\]|\{\{|(?<!\S)\{\w+\}|(?<!\S)\.\.\.(?!\S)|…|path/to/|YOUR_"
)
_QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")
_REMARK = re.compile(r"\s+#(?:\s.*)?$")
_QUIETING = re.compile(r"\s(?:2>&1|[12&]?>\s*/dev/null)(?!\S)")
_ADDRESS = re.compile(r"https?://|localhost:\d|127\.0\.0\.1:\d")
_PROSE = re.compile(
    r"\s(?:the|an?|and|or|to|that|is|are|should|must|with|then|sure|pass(?:es)?|fails|succeeds|works|[\u2013\u2014→])(?!\S)",
    re.IGNORECASE,
)
_SETTING = re.compile(r"[A-Za-z_]\w*=.*")
_OPERATORS = {
    "|": "a pipe hides its exit status",
    ";": "hides an exit status",
    "&": "runs in the background",
    ">": "writes a file",
    "<": "needs input",
    "`": "runs another command",
    "(": "is not a plain command",
    ")": "is not a plain command",
}


def sort_out(commands: Iterable[str]) -> tuple[tuple[str, ...], tuple[tuple[str, str], ...]]:
    """Those that are kept, and those that are left out, each with its reason. Each is listed once."""
    kept, left_out = [], []
    for command in dict.fromkeys(_tidy(command) for command in commands):
        if not command:
            continue
        reason = _reason(command)
        if reason:
            left_out.append((command, reason))
        else:
            kept.append(command)
    return tuple(kept), tuple(left_out)


def _tidy(command: str) -> str:
    """The command on one line, without a prompt before it or a remark after it."""
    command = re.sub(r"\s*\\\r?\n\s*", " ", command).strip().removeprefix("$ ")
    remark = _REMARK.search(_without_quotes(command))
    if remark:
        return command[: remark.start()]
    return command


def _without_quotes(command: str) -> str:
    return _QUOTED.sub(lambda quoted: "_" * len(quoted[0]), command)


def _reason(command: str) -> str:
    command = _QUIETING.sub("", command)
    bare = _without_quotes(command)
    if "\n" in command:
        return "is more than one line"
    if _PLACEHOLDER.search(command):
        return "holds a placeholder"
    if _ADDRESS.search(command):
        return "needs a server or the network"
    if _PROSE.search(bare):
        return "reads as prose"
    if "`" in command or re.search(r"\$[\w({]", command):
        return "depends on a variable or another command"
    for operator, reason in _OPERATORS.items():
        if operator in bare.replace("&&", ""):
            return reason
    try:
        steps = [shlex.split(step) for step in command.split("&&")]
    except ValueError:
        return "is not a plain command"
    for words in steps[:-1]:
        reason = _reason_for_step(words)
        if reason and not _prepares(words):
            return reason
    return _reason_for_step(steps[-1])


def _prepares(words: list[str]) -> bool:
    """Whether it only enters a folder of the project, or its virtual environment."""
    if len(words) != 2 or words[1].startswith(("/", "~")):
        return False
    return words[0] == "cd" or (words[0] in ("source", ".") and words[1].endswith("/activate"))


def _reason_for_step(words: list[str]) -> str:
    while words and (_SETTING.fullmatch(words[0]) or words[0] in ("env", "time")):
        words = words[1:]
    if not words:
        return "is not a command"
    return reason_against(words)
