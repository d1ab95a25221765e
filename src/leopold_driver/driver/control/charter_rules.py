"""The lines of the charter that come from the owner's rulings."""

import re
from collections.abc import Collection
from pathlib import Path

from leopold_driver.brief import Decision
from leopold_driver.driver.journal.guidance import is_guidance
from leopold_driver.files import replace_file
from leopold_driver.text import one_line

RULINGS = "## Rulings"
_OPTIONS = re.compile(r" \([^()]* / .*\)$")


def settles_a_fork(ruling: Decision) -> bool:
    """Word that a step is done, on how to get past a failure or on what to revise, settles no later one."""
    is_about_item = ruling.fork.startswith("The item failed:") or ruling.item.endswith(f". {ruling.fork}")
    return not (is_about_item or ruling.is_revision or is_guidance(ruling))


def rule_for(fork: str, kind_of_fork: str, ruling: str) -> str:
    """The kind of fork as a condition, and the owner's words as what follows from it."""
    condition = one_line(kind_of_fork, 300).rstrip(" .,:;?")
    if not condition:
        condition = f"When a choice is like “{one_line(_OPTIONS.sub('', fork), 300).rstrip(' .?')}”"
    elif not condition.lower().startswith(("when", "if ")):
        condition = f"When the choice is “{condition}”"
    return as_bullet(f"{condition[0].upper()}{condition[1:]}: {ruling}")


def charter_line(question: str, answer: str) -> str:
    return f"{as_bullet(question)} → {as_bullet(answer).removeprefix('- ')}"


def as_bullet(text: str) -> str:
    return "- " + one_line(text).removeprefix("- ").replace("<!--", "&lt;!--")


def add_to_charter(path: Path, line: str, replacing: Collection[str] = ()) -> None:
    """Append the line under a heading of its own, keeping every other byte and the file's line ends."""
    before = path.read_bytes() if path.exists() else b"# Charter\n"
    outdated = {old.encode() for old in replacing}
    before = b"".join(one for one in before.splitlines(keepends=True) if one.rstrip() not in outdated)
    end = b"\r\n" if b"\r\n" in before else b"\n"
    headings = re.findall(rb"(?m)^#.*?(?=\s*$)", before)
    lines = [line] if headings[-1:] == [RULINGS.encode()] else ["", RULINGS, "", line]
    opening = b"" if before.endswith(b"\n") else end
    replace_file(path, before + opening + b"".join(text.encode() + end for text in lines))
