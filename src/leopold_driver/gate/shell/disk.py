"""The disk as one script would find it: what is there now, and what the script itself has made so far."""

import glob
import os
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from leopold_driver.gate.denial import Denied, Why
from leopold_driver.gate.shell import marks
from leopold_driver.gate.shell.marks import FOUND, STAR, UNKNOWN, plain
from leopold_driver.gate.view import View

MOST_PATHS = 100_000
_LARGEST_READ = 1_000_000


class Disk:
    def __init__(self, view: View) -> None:
        self._view = view
        self._folders: set[str] = set()
        self._links: dict[str, str] = {}
        self._searches: list[Callable[[], Iterator[str]]] = []
        self._starts: list[list[str]] = []
        self._pipes: dict[str, str] = {}
        self._left = MOST_PATHS
        self.hidden_too = False
        self.printed: dict[str, str] = {}  # what the script has redirected into each file
        self.untouched = True  # nothing in the script so far can have changed a file

    def make_folder(self, path: str) -> None:
        path = os.path.normpath(path)
        while path not in self._folders:
            self._folders.add(path)
            path = os.path.dirname(path)

    def make_link(self, path: str, target: str) -> None:
        self._links[os.path.normpath(path)] = target

    def is_folder(self, path: str) -> bool:
        if path.startswith("/") and STAR in path and not any(mark in path for mark in (UNKNOWN, FOUND)):
            return any(map(self._view.is_folder, self._readings(path)))
        return os.path.normpath(path) in self._folders or self._view.is_folder(path)

    def pipe(self, content: str) -> str:
        """The path that `<(...)` stands for."""
        path = f"/dev/fd/{63 + len(self._pipes)}"
        self._pipes[path] = content
        return path

    def piped(self, path: str) -> str | None:
        """What reading the path gives."""
        return None if path == "/dev/null" else self._pipes.get(path, marks.UNSEEN)

    def script_in(self, path: str, stdin: str | None) -> str | None:
        """The script that a shell reads from the path, unless it is an ordinary file."""
        return stdin if path in ("-", "/dev/stdin") else self._pipes.get(path)

    def text(self, path: str) -> str | None:
        """What an ordinary file of modest size holds now."""
        path = self._view.on_disk(path)
        try:
            if not os.path.isfile(path) or not 0 < os.path.getsize(path) <= _LARGEST_READ:
                return None
            text = Path(path).read_text(encoding="utf-8", errors="replace")
        except OSError:
            return None
        return None if "\0" in text else marks.ANY_MARK.sub("\ufffd", text)

    def search(self, find: Callable[[], Iterator[str]], starts: list[str]) -> str:
        """A word for the paths that `find` yields. It is only called if something would change them."""
        self._searches.append(find)
        self._starts.append(starts)
        return f"{FOUND}{len(self._searches) - 1}{FOUND}"

    def starts_of(self, word: str) -> list[str]:
        """Where the search begins that the word stands for, if it stands for one."""
        search = marks.SEARCH.search(word)
        return self._starts[int(search[1])] if search else []

    def paths(self, word: str, *, follow: bool = True, counted: bool = True) -> Iterator[str]:
        """Every absolute path that an absolute word with marks may mean."""
        for path in self._readings(word):
            self._left -= counted
            if self._left < 0:
                raise Denied(Why.UNCLEAR, f"what becomes of more than {MOST_PATHS:,} paths")
            yield path
            for link, target in self._links.items():
                normal = os.path.normpath(path)
                if normal.startswith(link + "/") or (normal == link and (follow or path.endswith("/"))):
                    yield from self._readings(target + (normal[len(link) :] or "/"))

    def _readings(self, word: str) -> Iterator[str]:
        word = word.replace(marks.OWN, "")
        if search := marks.SEARCH.search(word):
            before, after = word[: search.start()], word[search.end() :]
            for path in self._searches[int(search[1])]():
                start = before + os.path.basename(path) if before else path
                yield from self._readings(start + after.replace(search[0], path))
            return
        if not word.startswith("/"):
            raise Denied(Why.UNCLEAR, f"which path `{marks.shown(word)}` is")
        if UNKNOWN in word:
            yield plain(word.replace(UNKNOWN, ""))
        if link := next((link for link in self._links if word.startswith(link + "/")), None):
            word = self._links[link] + word[len(link) :]
        yield plain(word.replace(UNKNOWN, marks.FRESH))
        if marks.WILD.search(word):
            pattern = plain(re.sub(f"[{UNKNOWN}{STAR}]+", "*", glob.escape(word))).replace("[^", "[!")
            matches = self._view.glob(pattern, hidden_too=self.hidden_too or UNKNOWN in word)
            yield from islice(matches, MOST_PATHS + 1)
