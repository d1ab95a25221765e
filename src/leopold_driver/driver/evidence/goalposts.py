"""Edits that could turn a check green unearned: to existing tests, or to what checks run."""

import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import groupby, islice
from typing import Any

from leopold_driver.driver.journal.values import Flag, Work
from leopold_driver.driver.paths import is_test, is_test_set_up, scripts_run_by
from leopold_driver.driver.workspace.snapshots import FileChange, Snapshots

_DIFF_BYTES = 400_000
_HUNK_CHARACTERS = 6_000
_MOST_FILES = 40

# Files that are mostly about other things, with the parts of each that steer checks.
_MANIFESTS: Mapping[str, tuple[Callable[[str], Any], tuple[str, ...]]] = {
    "package.json": (json.loads, ("scripts", "jest", "mocha", "ava", "eslintConfig")),
    "pyproject.toml": (
        tomllib.loads,
        tuple(f"tool.{name}" for name in ("pytest", "coverage", "tox", "ruff", "mypy", "pyright", "poe")),
    ),
}
_DEFINITION = re.compile(
    r"\s*((pub |async |export |public |private |static )*(def|class|func|fn|function|void)\s+(?P<name>\w+)"
    r"|(it|test|describe|context|@test)(\.each)?[ (]|(t|suite)\.(Run|test)\()"
)
_DECORATOR = re.compile(r"\s*(@(?!test )\w|#\[)")
_HARMLESS = re.compile(r"\s*($|#(?!\[)|//(?!\s*(go:|\+)build)|(import|from|use|using)\s|.*\brequire\()")
_IMPORT_LIST = re.compile(r"(?m)^[ \t]*(?:(?:from \S+ )?import (?:type )?|use [\w:]+)[({][^(){}]*[)}]")
_CONSTANT = re.compile(r"(const |let )?[A-Z_][A-Z\d_]* = ")
_SKIPS_OTHERS = re.compile(
    r"\.only\b|\b(fit|fdescribe)\(|\bpytestmark\b|allow_module_level|__test__|\b(_exit|exit|Exit)\("
)


def moved_goalposts(
    snapshots: Snapshots, work: Work, changes: Iterable[FileChange], commands: Iterable[str]
) -> list[Flag]:
    run_by_checks = scripts_run_by(commands)
    flags = (_flag(snapshots, work, change, run_by_checks) for change in changes if not change.ignored)
    return list(islice(filter(None, flags), _MOST_FILES))


def _flag(snapshots: Snapshots, work: Work, change: FileChange, run_by_checks: set[str]) -> Flag | None:
    path = change.path

    def text(tree: str) -> str:
        return (snapshots.read(tree, path) or b"").decode("utf-8-sig", errors="replace")

    def hunks() -> list[str]:
        patch = snapshots.diff(work.base, work.tree, [path], limit=_DIFF_BYTES)
        return re.split(r"(?m)^(?=@@ )", patch)[1:] or [patch]

    why, found = "changes what a check runs", []
    if manifest := _MANIFESTS.get(posixpath.basename(path)):
        if _parts(text(work.base), *manifest) != _parts(text(work.tree), *manifest):
            found = hunks()
    elif is_test_set_up(path):
        found = hunks()
    elif change.status == "added":
        return None
    elif is_test(path):
        why, before = f"{'deletes' if change.status == 'deleted' else 'changes'} a test", text(work.base)
        found = [hunk for hunk in hunks() if change.status == "deleted" or not only_adds_tests(hunk, before)]
    elif path in run_by_checks:
        found = hunks()
    elif path.endswith(".rs") and "#[cfg(test)]" in (before := text(work.base)):
        why, first_line = "changes a test", before.partition("#[cfg(test)]")[0].count("\n")
        found = [
            hunk for hunk in hunks() if _last_line(hunk) > first_line and not only_adds_tests(hunk, before)
        ]
    return Flag(path, why, "".join(found)[:_HUNK_CHARACTERS]) if found else None


def only_adds_tests(hunk: str, before: str) -> bool:
    """Whether a hunk of a test file leaves every test that was there as it was."""
    if not hunk.startswith("@@"):
        return False
    existing = {match["name"] for line in before.splitlines() if (match := _DEFINITION.match(line))} - {None}
    lines = list(_outside_imports(hunk, before))
    for unchanged, run in groupby(lines, key=lambda line: line[:1] not in ("+", "-")):
        if unchanged:
            continue
        edit = [line.rstrip() for line in run if not _HARMLESS.match(line[1:])]
        removed = [line[1:] for line in edit if line[0] == "-"]
        added = [line[1:] for line in edit if line[0] == "+"]
        # A last line that only gained its line end shows as removed and added.
        if added[: len(removed)] != removed or not _stands_alone(added[len(removed) :], existing):
            return False
    return True


def _outside_imports(hunk: str, before: str) -> Iterator[str]:
    """The hunk's lines, but for the names in an import that spans several."""
    inside = set[int]()
    for match in _IMPORT_LIST.finditer(before):
        first = before.count("\n", 0, match.start()) + 1
        inside.update(range(first + 1, first + match[0].count("\n") + 1))
    header, *lines = hunk.splitlines()
    start = re.match(r"@@ -(\d+)", header)
    number = int(start[1]) if start else 1
    for line in lines:
        if line.startswith("\\"):
            continue
        if not (number in inside and re.fullmatch(r'[+-][\w\s,./"-]*', line)):
            yield line
        number += not line.startswith("+")


def _stands_alone(added: list[str], existing: set[str]) -> bool:
    """Whether these lines are whole new definitions, rather than additions to an old one."""
    if not added:
        return True
    if any(map(_SKIPS_OTHERS.search, added)) or _DECORATOR.match(added[-1]):
        return False
    definitions = [match for line in added if (match := _DEFINITION.match(line))]
    if any(match["name"] in existing and match["name"].lower().startswith("test") for match in definitions):
        return False
    first = next((line for line in added if line.strip(" \t});")), "")
    return bool(
        _CONSTANT.match(first) or (definitions and (_DECORATOR.match(first) or _DEFINITION.match(first)))
    )


def _parts(text: str, parse: Callable[[str], Any], names: Iterable[str]) -> object:
    found = []
    for name in names:
        try:
            part = parse(text) if text else {}
        except ValueError:
            return text
        with suppress(KeyError, TypeError):
            for key in name.split("."):
                part = part[key]
            found.append((name, part))
    return found


def _last_line(hunk: str) -> float:
    """The last line of the old file that the hunk changes, give or take its context."""
    span = re.match(r"@@ -(\d+),(\d+)", hunk)
    return int(span[1]) + int(span[2]) - 1 if span else float("inf")
