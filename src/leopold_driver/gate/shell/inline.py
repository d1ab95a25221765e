"""Looks into `python -c` and its like, for calls whose arguments are written out."""

import os
import re
import shlex
from dataclasses import replace

from leopold_driver.gate.denial import Denied, Why
from leopold_driver.gate.places import Change
from leopold_driver.gate.rules import programs as rules
from leopold_driver.gate.shell.call import Call
from leopold_driver.gate.shell.marks import UNKNOWN
from leopold_driver.gate.shell.options import read_options
from leopold_driver.gate.shell.words import unescape

_STRING = r"""(?:"(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'|`[^`]*+`)"""
_NAMES = "|".join(map(re.escape, f"{rules.RUNNING_CALLS} {rules.DELETING_CALLS}".split()))
# Strings and comments are matched first, so that a call which is only mentioned in one is passed over.
_CALL = re.compile(
    rf"""'''.*?'''|\"\"\".*?\"\"\"|{_STRING}|(?:\#|//)[^\n]*"""
    rf"|\b(?P<name>{_NAMES})[\s(\[]++(?:os\.path\.expanduser\()?[rf]?(?P<first>{_STRING})"
    rf"(?P<more>(?:\s*,\s*\[?\s*{_STRING})*+)(?P<rest>[^\n;)]*)",
    re.DOTALL,
)


def judge(name: str, call: Call) -> None:
    if name.endswith("awk"):
        _program(call, "".join(read_options(call.arguments, "-F -v -f").operands[:1]))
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
    for found in _CALL.finditer(code):
        if not found["name"]:
            continue
        words = [unescape(text[1:-1]) for text in re.findall(_STRING, found["first"] + found["more"])]
        if found["rest"].lstrip().startswith(("+", "%", ".")):
            words[-1] += UNKNOWN
        try:
            if found["name"] in rules.DELETING_CALLS.split():
                call.change(os.path.expanduser(words[0]), Change.REMOVE)
            else:
                call.run_script(shlex.join(words) if words[1:] else words[0])
        except Denied as denial:
            # A function called `run` or `exec` may take anything, so only a clear finding counts.
            if denial.why is not Why.UNCLEAR:
                raise
