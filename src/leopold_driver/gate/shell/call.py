"""One run of one program, as the code that knows that program sees it."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from leopold_driver.gate.denial import EXCUSABLE, Denied, Why
from leopold_driver.gate.places import Change
from leopold_driver.gate.shell.disk import Disk
from leopold_driver.gate.shell.marks import UNKNOWN, shown
from leopold_driver.gate.shell.state import Flow, Setting, State
from leopold_driver.gate.view import View


class Shell(Protocol):
    setting: Setting
    disk: Disk
    has_jobs: bool  # the script has started something in the background

    def run(self, call: "Call") -> Flow: ...

    def script(self, text: str, call: "Call") -> Flow: ...


@dataclass(frozen=True)
class Call:
    shell: Shell
    state: State
    words: Sequence[str] = ()
    stdin: str | None = None  # None when nothing is piped in
    excused: bool = False  # by an `allow` prefix

    @property
    def name(self) -> str:
        return os.path.basename(self.words[0]).casefold()

    @property
    def arguments(self) -> list[str]:
        return list(self.words[1:])

    @property
    def shown(self) -> str:
        text = shown(" ".join(self.words))
        return text if len(text) <= 80 else text[:79] + "…"

    @property
    def view(self) -> View:
        return self.shell.setting.places.view

    def variable(self, name: str) -> str:
        return self.state.variables.get(name, self.shell.setting.environment.get(name, ""))

    def inside(self, folder: str) -> "Call":
        return replace(self, state=self.state.enter(self.state.locate(folder)))

    def run(self, words: Sequence[str]) -> str:
        """Judge a command that this one starts, and return what it prints."""
        return self.shell.run(replace(self, words=words)).output if words else UNKNOWN

    def run_script(self, text: str) -> str:
        return self.shell.script(text, self).output

    def paths(self, word: str, *, follow: bool = True) -> Iterator[str]:
        return self.shell.disk.paths(self.state.locate(word), follow=follow)

    def change(self, word: str, change: Change) -> None:
        if not word:
            return
        places = self.shell.setting.places
        removes = change in (Change.UNLINK, Change.REMOVE)
        self.shell.disk.untouched = False
        for path in self.paths(word, follow=not removes):
            for denial in places.objections(path, change):
                if denial.why is Why.IGNORED and path in self.state.missing:
                    continue
                if removes or denial.why is not Why.OUTSIDE or not places.is_cache(path):
                    self.refuse(denial)

    def work_in(self, word: str) -> None:
        """Judge a folder that a program works in. One that cannot be worked out passes."""
        places = self.shell.setting.places
        if not places.exposed or self.state.locate(word).startswith(UNKNOWN):
            return
        for path in self.paths(word):
            for denial in places.against_running_in(path):
                self.refuse(denial)

    def refuse(self, denial: Denied) -> None:
        if denial.why in self.shell.setting.waived:
            return
        if not (self.excused and denial.why in EXCUSABLE):
            raise denial
