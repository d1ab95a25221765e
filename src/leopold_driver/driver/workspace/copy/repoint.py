"""Makes a file that an installer wrote for one root folder serve another."""

import ast
import json
import os
import re
import shlex
from pathlib import Path
from urllib.parse import unquote, urlsplit

from leopold_driver.driver.workspace.copy.mentions import moved, replace_mentions
from leopold_driver.driver.workspace.copy.shell_paths import replace_in_shell

_SHELL_SCRIPT = re.compile(r"#!\S*(?:/| )(?:ba|da|z)?sh\b")
_ACTIVATORS = ("activate", "activate.csh", "activate.fish")
_PYTHON_SHEBANG = re.compile(r"#!(/.*/(?:python|pypy)[\w.]*)( -\w+)?\n")
_LONGEST_SHEBANG = 127
_DOUBLE_QUOTED = re.compile(r'"(?:[^"\\\n]|\\.)*"')
_PYTHON_STRING = re.compile(r"'(?:[^'\\\n]|\\.)*'|" + _DOUBLE_QUOTED.pattern)


def repointed(name: str, content: bytes, old: Path, new: Path) -> bytes:
    """The content of the file called `name`, naming `new` wherever it named `old`. Binaries stay the same."""
    if b"\0" in content:
        return content
    text = os.fsdecode(content)
    if name == "direct_url.json":
        return os.fsencode(_DOUBLE_QUOTED.sub(lambda string: _in_url(string[0], old, new), text))
    # Quoting can split a name at any character but these.
    if not all(piece in text for piece in re.findall(r"\w+", old.name, re.ASCII)):
        return content
    return os.fsencode(_in_text(name, text, old, new))


def repointed_link(link: Path, old: Path, new: Path) -> str:
    """What a symlink in `old` must hold in `new`. One that leaves the root keeps its destination."""
    target = os.readlink(link)
    if os.path.isabs(target):
        return replace_mentions(target, old, new)
    destination = Path(os.path.normpath(link.parent / target))
    if destination.is_relative_to(old):
        return target
    return str(destination)


def _in_text(name: str, text: str, old: Path, new: Path) -> str:
    if name in _ACTIVATORS or _SHELL_SCRIPT.match(text):
        return replace_in_shell(text, old, new)
    if shebang := _PYTHON_SHEBANG.match(text):
        return _shebang(shebang, old, new) + _in_python(text[shebang.end() :], old, new)
    if name.endswith(".py"):
        return _in_python(text, old, new)
    if name.endswith(".json"):
        return _DOUBLE_QUOTED.sub(lambda string: _in_json(string[0], old, new), text)
    return replace_mentions(text, old, new)


def _shebang(line: re.Match[str], old: Path, new: Path) -> str:
    interpreter = replace_mentions(line[1], old, new)
    if interpreter == line[1]:
        return line[0]
    options = line[2] or ""
    plain = f"#!{interpreter}{options}\n"
    if len(os.fsencode(plain)) <= _LONGEST_SHEBANG and not re.search(r"\s", interpreter):
        return plain
    # The kernel cuts a shebang at a space or at its limit. To sh this is a command, and to Python a string.
    return f"#!/bin/sh\n'''exec' {shlex.quote(interpreter)}{options} \"$0\" \"$@\"\n' '''\n"


def _in_python(text: str, old: Path, new: Path) -> str:
    def replace(string: re.Match[str]) -> str:
        if replace_mentions(string[0], old, new) == string[0]:
            return string[0]
        try:
            return repr(replace_mentions(ast.literal_eval(string[0]), old, new))
        except (SyntaxError, ValueError):
            return replace_mentions(string[0], old, new)

    return _PYTHON_STRING.sub(replace, text)


def _in_json(string: str, old: Path, new: Path) -> str:
    try:
        value = json.loads(string)
    except ValueError:
        return string
    replaced = replace_mentions(value, old, new)
    if replaced == value:
        return string
    return json.dumps(replaced, ensure_ascii=False)


def _in_url(string: str, old: Path, new: Path) -> str:
    if not string.startswith('"file:///'):
        return string
    place = moved(unquote(urlsplit(string[1:-1]).path), old, new)
    if place is None:
        return string
    return json.dumps(place.as_uri())
