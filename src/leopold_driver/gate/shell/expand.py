"""Expands words as the shell would, with marks for what only running the command could tell."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from leopold_driver.gate.rules.programs import USUAL_VALUES
from leopold_driver.gate.shell import marks
from leopold_driver.gate.shell.marks import BREAK, CLOSE, COMMA, FRESH, OPEN, UNKNOWN, plain
from leopold_driver.gate.shell.state import State
from leopold_driver.gate.shell.words import Arithmetic, Array, Part, Substitution, Text, Variable, Word

_MOST_FIELDS = 256
_LONGEST_VALUE = 1_000_000
_LONGEST_TRIMMED = 1_000
_BRACES = re.compile(f"{OPEN}([^{OPEN}{CLOSE}]*){CLOSE}")
_OPERATION = re.compile(r"(?:\[([^]]*)\])?(:?[-=+?]|##?|%%?|//?|)(.*)", re.DOTALL)
_EMPTY = marks.HEREDOC  # keeps `""` from vanishing as an empty unquoted field does


@dataclass(frozen=True)
class Expander:
    state: State
    environment: Mapping[str, str]
    capture: Callable[[Substitution], str]

    def fields(self, word: Word) -> list[str]:
        text = "".join(self._field_part(part) for part in self._with_home(word))
        fields = [field for braced in _braces(text) for field in braced.split(BREAK) if field]
        return [field.replace(_EMPTY, "") for field in fields]

    def text(self, word: Word) -> str:
        """The word where the shell does not split it, as in an assignment."""
        text = "".join(self._value(part) for part in self._with_home(word))
        return text if len(text) <= _LONGEST_VALUE else UNKNOWN

    def lookup(self, name: str) -> str | None:
        if name == "PWD":
            return self.state.folder
        if name.isdigit() and name != "0" and "@" in self.state.variables:
            return "".join(self.state.variables["@"].split(BREAK)[int(name) - 1 : int(name)])
        if name in ("$", "!", "BASHPID"):
            return marks.JOB_PID
        if name in ("?", "RANDOM", "SECONDS") or name.startswith("#"):
            return FRESH
        name = "@" if name == "*" else name
        return self.state.variables.get(name, self.environment.get(name))

    def _with_home(self, word: Word) -> Word:
        match word:
            case (Text(text, False), *rest) if text.startswith("~"):
                user, slash, path = text.partition("/")
                name = {"~": "HOME", "~+": "PWD", "~-": "OLDPWD"}.get(user)
                home = Variable(name, True) if name else Text(os.path.expanduser(user), True)
                return (home, Text(slash + path, False), *rest)
        return word

    def _field_part(self, part: Part) -> str:
        value = self._value(part)
        if isinstance(part, Arithmetic | Array):
            return value.replace(BREAK, " ")
        if part.quoted:
            return value or ("" if isinstance(part, Variable) and part.name == "@" else _EMPTY)
        if isinstance(part, Text):
            value = value.translate(marks.BRACES)
        else:
            separators = self.state.variables.get("IFS", " \t\n")
            value = value.translate(dict.fromkeys(map(ord, separators), BREAK))
        wild = value.translate(marks.WILDCARDS)
        return wild if "]" in value else wild.replace(marks.BRACKET, "[")

    def _value(self, part: Part) -> str:
        match part:
            case Text(text):
                return text
            case Substitution():
                return self.capture(part)
            case Arithmetic(inner):
                self.text(inner)
                return FRESH
            case Array(items):
                return BREAK.join(field for item in items for field in self.fields(item))
        value = self._variable(part)
        return value if len(value) <= _LONGEST_VALUE else UNKNOWN

    def _variable(self, variable: Variable) -> str:
        value = self.lookup(variable.name)
        found = _OPERATION.fullmatch(self.text(variable.operation))
        index, operator, operand = found.groups() if found else (None, "", UNKNOWN)
        if operator.endswith(("-", "=")) and (value is None or (not value and ":" in operator)):
            return os.path.expanduser(operand)
        if operator.endswith("+"):
            return operand if value else ""
        if value is None:
            value = USUAL_VALUES.get(variable.name, UNKNOWN)
        if index and index.isdecimal():
            value = "".join(value.split(BREAK)[int(index) : int(index) + 1]) or UNKNOWN
        if operator.startswith(("#", "%", "/")):
            return BREAK.join(_trimmed(item, operator, plain(operand)) for item in value.split(BREAK))
        return UNKNOWN if operand and not operator else value

    def without(self, name: str) -> "Expander":
        return replace(self, state=self.state.assign({name: ""}))


def _trimmed(value: str, operator: str, pattern: str) -> str:
    if UNKNOWN in value + pattern or len(value) > _LONGEST_TRIMMED:
        return UNKNOWN
    if marks.FOUND in value and "/" in pattern and operator in ("%", "##"):
        return FRESH if operator == "##" else f"{value}/.."
    if operator.startswith("/"):
        old, _, new = pattern.partition("/")
        if old[:1] in "#%" or re.search(r"[*?[]", old):
            return UNKNOWN
        return value.replace(old, new, -1 if operator == "//" else 1)
    cuts = range(len(value) + 1)
    for cut in cuts if operator in ("#", "%%") else reversed(cuts):
        dropped, kept = (value[:cut], value[cut:]) if "#" in operator else (value[cut:], value[:cut])
        if marks.FOUND not in dropped and fnmatchcase(plain(dropped), pattern):
            return kept
    return value


def _braces(text: str) -> list[str]:
    done: list[str] = []
    todo = [text]
    while todo:
        if len(todo) + len(done) > _MOST_FIELDS:
            return [UNKNOWN]
        text = todo.pop()
        if not (found := _BRACES.search(text)):
            done.append(text.translate(marks.NO_BRACES))
            continue
        if COMMA in found[1]:
            choices = found[1].split(COMMA)
        elif re.fullmatch(r"-?\w+\.\.-?\w+(\.\.\d+)?", found[1]):
            choices = found[1].split("..")[:2]
        else:
            choices = [f"{{{found[1]}}}"]
        todo += (text[: found.start()] + choice + text[found.end() :] for choice in reversed(choices))
    return done
