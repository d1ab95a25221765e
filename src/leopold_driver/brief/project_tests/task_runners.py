"""A Makefile's target, or a justfile's recipe."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from .candidate import WATCHES, Candidate, first_file, is_placeholder, not_installed, text_of, watches

_MAKE_RULE = re.compile(
    r"^(?P<targets>[^\s:=#][^:=#\n]*)::?(?P<needs>[^:=#;\n]*)(?:;(?P<inline>.*)|#.*)?$"
    r"(?P<recipe>(?:\n(?:[\t#].*|(?:ifn?eq|ifn?def|else|endif)\b.*|)$)*)",
    re.MULTILINE,
)
_INCLUDE = re.compile(r"^-?include +(.+)", re.MULTILINE)
# A parameter with no default would have to be given.
_JUST_RECIPE = re.compile(
    r"""^@?test(?: +(?:\*\$?[\w-]+|[+*]?\$?[\w-]+ *= *(?:"[^"\n]*"|'[^'\n]*'|[\w-]+)))* *:(?!=)"""
    r"(?P<needs>[^#\n]*).*(?P<recipe>(?:\n(?:[ \t].*|)$)*)",
    re.MULTILINE,
)


def make_target(root: Path, target: str) -> Iterator[Candidate]:
    name = first_file(root, "GNUmakefile", "makefile", "Makefile")
    if name is None:
        return
    rules = list(_MAKE_RULE.finditer(_with_includes(root, name)))
    own = [rule for rule in rules if target in rule["targets"].split()]
    needs = "".join(rule["needs"] for rule in own)
    recipe = "\n".join((rule["inline"] or "") + rule["recipe"] for rule in own)
    if not needs.strip() and is_placeholder(recipe):
        return
    command = f"make {target}"
    is_phony = any(".PHONY" in rule["targets"] and target in rule["needs"].split() for rule in rules)
    if os.path.isdir(root / target) and not is_phony:
        # Make would call the folder up to date, and pass without running anything.
        command = f"make -B {target}"
    yield Candidate(command, name, _obstacle("make", recipe))


def just_recipe(root: Path) -> Iterator[Candidate]:
    name = first_file(root, "justfile", "Justfile", ".justfile", "JUSTFILE")
    if name is None:
        return
    found = _JUST_RECIPE.search(text_of(root / name))
    if found and (found["needs"].strip() or not is_placeholder(found["recipe"])):
        yield Candidate("just test", name, _obstacle("just", found["recipe"]))


def _with_includes(root: Path, name: str) -> str:
    text = text_of(root / name)
    included = [text_of(root / file) for line in _INCLUDE.findall(text) for file in line.split()]
    return "\n".join([text, *included]).replace("\\\n", " ")


def _obstacle(program: str, recipe: str) -> str | None:
    if watches(re.sub(r"#.*", "", recipe)):
        return WATCHES
    return not_installed(program)
