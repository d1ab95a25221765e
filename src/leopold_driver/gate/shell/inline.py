"""Looks into `python -c` and its like, for calls whose arguments are written out."""

import os
import re
import shlex
from collections import Counter
from dataclasses import replace

from leopold_driver.gate.denial import Denied, Why
from leopold_driver.gate.places import Change
from leopold_driver.gate.rules import programs as rules
from leopold_driver.gate.rules.git import LIBRARIES, LIBRARY_WRITES
from leopold_driver.gate.rules.remote import SENDING_CALLS
from leopold_driver.gate.shell import hosts
from leopold_driver.gate.shell.call import Call
from leopold_driver.gate.shell.marks import FRESH, UNKNOWN
from leopold_driver.gate.shell.options import read_options
from leopold_driver.gate.shell.words import unescape

_STRING = r"""(?:"(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'|`[^`]*+`)"""
_CHANGES = {name: changes for changes, names in rules.FILE_CALLS.items() for name in names.split()}
_NAMES = "|".join(map(re.escape, [*f"{rules.RUNNING_CALLS} {rules.OPENING_CALLS} Path".split(), *_CHANGES]))
# Strings and comments are matched first, so that a call which is only mentioned in one is passed over.
_PROSE = rf"""'{{3}}.*?'{{3}}|"{{3}}.*?"{{3}}|{_STRING}|(?:\#|//)[^\n]*"""
_CALL = re.compile(
    rf"{_PROSE}|\b(?P<name>{_NAMES})[\s(\[]++(?:os\.path\.expanduser\(|Path\()?[rf]?(?P<first>{_STRING})"
    rf"(?P<more>(?:\s*,\s*(?:\[\s*|mode\s*=\s*)?{_STRING})*+)(?=(?P<rest>[^\n;]{{0,200}}))",
    re.DOTALL,
)
_BINDING = re.compile(
    rf"{_PROSE}|\bfor (?P<looped>\w+)|(?<![\w.])(?P<name>\w++) *[+/]?=(?!=) *"
    rf"(?:(?P<value>(?:pathlib\.)?Path\({_STRING}\)|{_STRING})(?= *(?:[;\n#]|\Z)))?",
    re.DOTALL,
)
_USE = re.compile(rf"{_PROSE}|(?<![\w.])(?P<name>\w++)(?! *=)", re.DOTALL)
_JOINED = re.compile(r"""(?:\) *(?=/)| *(?=\+ *["'][^"']*["'] *[,)]))([/+]) *(?:["']([^"']*)["'] *[,)])?""")
_LONGEST_CONSTANT = 300


def judge(name: str, call: Call) -> None:
    if name.endswith("awk"):
        _program(call, "".join(read_options(call.arguments, "-F -v -f").operands[:1]))
    if name == "deno" and call.arguments[:1] == ["eval"]:
        _program(call, call.arguments[-1])
    if name not in rules.INTERPRETERS:
        return
    flags = rules.INTERPRETERS[name]
    arguments = call.arguments
    options = read_options(arguments, f"{flags} -m -W -X", in_front=True)
    if name == "python" and options.has("-m"):
        module = options.values("-m")[0]
        at = next(at for at, word in enumerate(arguments) if word.endswith(module))
        call.run([module, *arguments[at + 1 :]])
    elif options.has(flags):
        _program(call, "\n".join(options.values(flags)))
    elif options.operands[:1] in ([], ["-"]):
        _program(call, call.stdin or "")
    elif os.path.basename(options.operands[0]) == "setup.py":
        call.run(options.operands)


def _program(call: Call, code: str) -> None:
    call = replace(call, stdin=None)
    if re.search(r"\bchdir\b|\bcwd\s*[=:]", code):
        return
    for address in SENDING_CALLS.findall(code):
        if hosts.is_far(address):
            call.refuse(Denied(Why.REMOTE, call.shown))
    if LIBRARIES.search(code) and not re.search(r"(?i)tempfile|tmp|mkdtemp", code):
        for write in LIBRARY_WRITES.finditer(re.sub(_PROSE, "''", code, flags=re.DOTALL)):
            call.run(["git", write[1] or "update-ref"])
    for found in _CALL.finditer(_with_constants(code)):
        if not found["name"]:
            continue
        words = [unescape(text[1:-1]) for text in re.findall(_STRING, found["first"] + found["more"])]
        if joined := _JOINED.match(found["rest"]):
            words[-1] += ("/" if joined[1] == "/" else "") + (joined[2] or FRESH)
        elif found["rest"].lstrip().startswith(("+", "%", ".")):
            words[-1] += UNKNOWN
        try:
            _call(call, found["name"], words, found["rest"])
        except Denied as denial:
            # A function called `run` or `exec` may take anything, so only a clear finding counts.
            if denial.why is not Why.UNCLEAR:
                raise


def _with_constants(code: str) -> str:
    """Writes out each name that is bound only once, to a string or a `Path` of one."""
    bindings = [(found["name"] or found["looped"], found["value"]) for found in _BINDING.finditer(code)]
    counts = Counter(name for name, _ in bindings)
    values = {
        name: value.removeprefix("pathlib.")
        for name, value in bindings
        if value and counts[name] == 1 and len(value) <= _LONGEST_CONSTANT
    }
    return _USE.sub(lambda found: values.get(found["name"], found[0]), code) if values else code


def _call(call: Call, name: str, words: list[str], rest: str) -> None:
    changes: tuple[Change | None, ...]
    if name in _CHANGES:
        changes = _CHANGES[name]
    elif name in rules.OPENING_CALLS.split():
        changes = (_opening("".join(words[1:2]) or _mode(r"\),", rest)),)
    elif name == "Path":
        method = re.match(r"\)\.(\w+)\(", rest)
        words = [os.path.join(*words)]
        changes = (
            rules.PATH_METHODS.get(method[1] if method else "") or _opening(_mode(r"\)\.open\(", rest)),
        )
    else:
        call.run_script(shlex.join(words) if words[1:] else words[0])
        return
    for word, change in zip(words, changes, strict=False):
        if change:
            call.change(os.path.expanduser(word), change)


def _mode(before: str, rest: str) -> str:
    found = re.match(rf"""{before} *(?:mode *= *)?["']([^"']*)""", rest)
    return found[1] if found else ""


def _opening(mode: str) -> Change | None:
    if re.fullmatch(r"w[bt+]*|r[bt]?\+[bt]?", mode):
        return Change.WRITE
    return Change.ADD if re.fullmatch("[ax][bt+]*", mode) else None
