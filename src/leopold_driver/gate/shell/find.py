"""Works out which paths a `find` would act on, by looking at the disk."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import takewhile

from leopold_driver.gate.denial import Denied, Why
from leopold_driver.gate.places import Change
from leopold_driver.gate.shell.call import Call
from leopold_driver.gate.shell.disk import MOST_PATHS
from leopold_driver.gate.shell.marks import FRESH, UNKNOWN, plain
from leopold_driver.gate.survey import rebuilt
from leopold_driver.gate.view import View

_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_PRINTS = ("-print", "-print0")
_OUTPUTS = ("-fprint", "-fprint0", "-fprintf", "-fls")
_BARE = re.compile(
    "-(delete|prune|empty|depth|xdev|mount|ls|quit|true|false|follow|print0?|readable|writable|executable|"
    "nouser|nogroup|daystart|noleaf)"
)
_OPERATORS = ("(", ")", "!", "-not", "-o", "-or", "-a", "-and", ",")
_KINDS: dict[str, Callable[[View, str], bool]] = {"f": View.is_file, "d": View.is_folder, "l": View.is_link}

Term = tuple[str, ...]


def judge(call: Call) -> str:
    arguments = call.arguments
    follows = "-L" in arguments or "-follow" in arguments
    while arguments[:1] in (["-H"], ["-L"], ["-P"], ["-E"], ["-x"], ["-s"]):
        del arguments[0]
    starts = list(takewhile(lambda word: not word.startswith("-") and word not in _OPERATORS, arguments))
    terms = list(_terms(arguments[len(starts) :]))
    if not any(term[0] in (*_RUNS, *_PRINTS, "-delete", "-printf", "-ls") for term in terms):
        terms = [("(",), *terms, (")",), ("-print",)]
    outputs = []
    for at, (name, *values) in enumerate(terms):
        if name in _OUTPUTS:
            call.change("".join(values[:1]), Change.WRITE)
        elif name in (*_RUNS, *_PRINTS, "-delete"):
            search = _Search(call, starts or ["."], terms, at, follows)
            found = call.shell.disk.search(search.paths, list(map(call.state.locate, search.starts)))
            if name == "-delete":
                call.change(found, Change.UNLINK)
            elif name in _RUNS:
                inner = call.inside(f"{found}/..") if name.endswith("dir") else call
                outputs.append(inner.run([word.replace("{}", found) for word in values]))
            else:
                outputs.append(found)
    return "\n".join(outputs) or UNKNOWN


def _terms(words: Sequence[str]) -> Iterator[Term]:
    rest = iter(words)
    for word in rest:
        if word in _RUNS:
            yield (word, *takewhile(lambda item: item not in (";", "+"), rest))
        elif word in _OPERATORS or _BARE.fullmatch(word) or not word.startswith("-"):
            yield (word,)
        else:
            yield (word, plain(next(rest, "")))


@dataclass(frozen=True)
class _Search:
    call: Call
    starts: Sequence[str]
    terms: Sequence[Term]
    action: int
    follows: bool

    def paths(self) -> Iterator[str]:
        """Every path for which the action may be reached."""
        view = self.call.view.for_one_walk()
        limits = {term[0]: int(term[1]) for term in self.terms if term[1:] and term[1].isdecimal()}
        prunes = not any(term[0] in ("-delete", "-depth") for term in self.terms)
        todo = []
        for start in self.starts:
            for path in self.call.paths(start):
                # What an earlier command of the script makes is not there yet.
                yield os.path.join(path, FRESH) if not view.is_file(path) else path + FRESH
                shown = path if start.startswith("/") else path.removeprefix(self.call.state.folder + "/")
                todo.append((path, shown, 0))
        for _ in range(MOST_PATHS * 2):
            if not todo:
                return
            path, shown, depth = todo.pop()
            visit = _Visit(view, self.terms, path, shown)
            if depth >= limits.get("-mindepth", 0):
                visit.either(True)
            if self.action in visit.reached:
                yield view.real(path) if self.follows else path
            is_open = self.follows or not view.is_link(path)
            is_cut = (prunes and visit.pruned) or (depth and self._holds_nothing_kept(path))
            if is_open and not is_cut and depth < limits.get("-maxdepth", 64):
                todo += (
                    (os.path.join(path, name), os.path.join(shown, name), depth + 1)
                    for name in view.names(path)
                )
        raise Denied(Why.UNCLEAR, "what `find` meets in so large a folder")

    def _holds_nothing_kept(self, path: str) -> bool:
        """Spares a walk through node_modules and its like."""
        places = self.call.shell.setting.places
        if not rebuilt(path):
            return False
        real = places.view.real(path)
        return not places.kept_below(real) and not any(places.protected_below(real))


@dataclass
class _Visit:
    """The expression for one path. None means "perhaps", as a result and as whether a term is reached."""

    view: View
    terms: Sequence[Term]
    path: str
    shown: str
    at: int = 0
    reached: set[int] = field(default_factory=set)
    pruned: bool = False

    def either(self, live: bool | None) -> bool | None:
        result = self._both(live)
        while self._skip("-o", "-or"):
            result = _not(_and(_not(result), _not(self._both(_and(live, _not(result))))))
        return self.either(live) if self._skip(",") else result

    def _both(self, live: bool | None) -> bool | None:
        result: bool | None = True
        while self.at < len(self.terms) and self.terms[self.at][0] not in ("-o", "-or", ")", ","):
            if not self._skip("-a", "-and"):
                result = _and(result, self._one(_and(live, result)))
        return result

    def _one(self, live: bool | None) -> bool | None:
        if self._skip("!", "-not"):
            return _not(self._one(live))
        if self._skip("("):
            result = self.either(live)
            self._skip(")")
            return result
        self.at += 1
        if live is False or self.at > len(self.terms):
            return False
        self.reached.add(self.at - 1)
        term = self.terms[self.at - 1]
        self.pruned |= term[0] == "-prune" and live is True
        return self._test(term)

    def _test(self, term: Term) -> bool | None:
        match term:
            case (_, value) if UNKNOWN in value:
                return None
            case ("-name" | "-iname" | "-path" | "-ipath" | "-wholename" as test, pattern):
                text = os.path.basename(self.shown.rstrip("/")) if test in ("-name", "-iname") else self.shown
                if test.startswith("-i"):
                    text, pattern = text.lower(), pattern.lower()
                return fnmatchcase(text, pattern)
            case ("-type", kind) if kind in _KINDS:
                if self.view.is_link(self.path) and kind != "l":
                    return None
                return _KINDS[kind](self.view, self.path)
            case ("-empty",):
                if self.view.is_file(self.path):
                    return os.path.getsize(self.view.on_disk(self.path)) == 0
                return not self.view.names(self.path)
            case ("-prune" | "-print" | "-print0" | "-true" | "-depth" | "-maxdepth" | "-mindepth", *_):
                return True
        return None

    def _skip(self, *names: str) -> bool:
        found = self.at < len(self.terms) and self.terms[self.at][0] in names
        self.at += found
        return found


def _not(value: bool | None) -> bool | None:
    return None if value is None else not value


def _and(left: bool | None, right: bool | None) -> bool | None:
    return False if False in (left, right) else left and right
