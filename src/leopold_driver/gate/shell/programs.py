"""Hands a command to the code that knows its program. One that nothing knows is judged by its shape."""

import re
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from leopold_driver.gate.denial import Denied, Why
from leopold_driver.gate.rules.git import GLOBAL_VALUED
from leopold_driver.gate.rules.programs import FOLDER_FLAGS, PACKAGES, SHELLS
from leopold_driver.gate.shell import (
    files,
    find,
    git,
    inline,
    marks,
    outside,
    printing,
    runners,
    shapes,
    signals,
    wrappers,
)
from leopold_driver.gate.shell.call import Call
from leopold_driver.gate.shell.options import read_options
from leopold_driver.gate.shell.state import Prefix

# `python3.12`, `twine@latest`, `git.exe`, and Homebrew's `gsed` are the programs that the rules name.
_VARIANT = re.compile(
    r"(?<=.)@.*|\.exe$|(?:(?<=python)|(?<=pypy))[\d.]+$|^g(?=(rm|mv|cp|sed|find|xargs|tar|timeout)$)"
)


def with_guardrails(call: Call) -> Call:
    """Apply the owner's `deny` and `allow` prefixes."""
    setting = call.shell.setting
    if not (setting.deny or setting.allow):
        return call
    words = [call.name, *map(marks.plain, call.arguments)]
    readings = [words, [word for word in words if not word.startswith("-")]]
    # In `kubectl -n prod delete`, the flags before the subcommand have values.
    rest = words[1:]
    while rest and rest[0].startswith("-"):
        rest = rest[2:]
    readings.append([call.name, *rest])
    if call.name == "git":
        readings.append(["git", *read_options(words[1:], GLOBAL_VALUED, in_front=True).operands])
    for prefix in setting.deny:
        if any(_begins(reading, prefix) for reading in readings):
            raise Denied(Why.FORBIDDEN, " ".join(prefix))
    return replace(call, excused=True) if any(_begins(words, prefix) for prefix in setting.allow) else call


def judge(call: Call) -> str:
    """Raise `Denied`, or return what the command prints."""
    if call.words[0] == marks.UNSEEN:
        return ""
    name = PACKAGES.get(_VARIANT.sub("", call.words[0])) or _VARIANT.sub("", call.name)
    if marks.WILD.search(name) or name == marks.FRESH:
        raise Denied(Why.UNCLEAR, f"which program `{call.shown}` runs")
    if name.startswith("git-") and name not in ("git-cliff", "git-sizer"):
        return git.judge(replace(call, words=["git", name[4:], *call.arguments]))
    if name in ("git", "hub"):
        return git.judge(call)
    if name == "find":
        return find.judge(call)
    if name == "gh" and call.arguments[:2] == ["repo", "clone"]:
        return call.run(["git", "clone", *(word for word in call.arguments[2:] if word != "--")])
    if name in SHELLS:
        shapes.judge(name, call)
    if (output := wrappers.judge(name, call)) is not None:
        return output
    outside.judge(name, call)
    files.judge(name, call)
    inline.judge(name, call)
    signals.judge(name, call)
    runners.judge(name, call)
    shapes.judge(name, call)
    return printing.output(name, call)


def judge_folders(call: Call) -> None:
    """Judge the current folder, and those that the program's flags send it to."""
    flags = FOLDER_FLAGS.get(call.name, "")
    for folder in (".", *read_options(call.arguments, flags).values(flags)):
        call.work_in(folder)


def _begins(words: Sequence[str], prefix: Prefix) -> bool:
    return len(words) >= len(prefix) and all(map(fnmatchcase, words, prefix))
