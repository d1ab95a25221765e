"""The four files that an interview drafts, as they are on disk."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from leopold_driver.brief import Guardrails, locate_plan, parse_guardrails
from leopold_driver.brief.folder import DEFAULT_FOLDER, file_named, find_workspace
from leopold_driver.brief.markdown import normalise, read_text, write_text
from leopold_driver.errors import BriefError
from leopold_driver.interview.withheld import withhold

# The plan is written last, so that a new brief cannot be driven before its guardrails are there.
NAMES = MISSION, CHARTER, GUARDRAILS, PLAN = ("MISSION.md", "CHARTER.md", "GUARDRAILS.md", "PLAN.md")


@dataclass(frozen=True)
class Papers:
    folder: Path
    paths: Mapping[str, Path]
    saved: Mapping[str, str]
    """The files that exist, with their own line ends."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        paths = paths_in(folder)
        saved = {name: read_text(path) for name, path in paths.items() if os.path.lexists(path)}
        return cls(folder, paths, saved)

    @property
    def is_new(self) -> bool:
        return PLAN not in self.saved and GUARDRAILS not in self.saved

    def text(self, name: str) -> str:
        return normalise(self.saved.get(name, ""))

    @property
    def shown(self) -> dict[str, str]:
        """Each file as the model and the screen may have it. One that does not exist is empty."""
        return {name: self.text(name) for name in NAMES} | {GUARDRAILS: withhold(self.text(GUARDRAILS))[0]}

    @property
    def guardrails(self) -> Guardrails:
        """The defaults if the file is broken, since an interview is one way to mend it."""
        try:
            return parse_guardrails(self.text(GUARDRAILS), self.paths[GUARDRAILS])
        except BriefError:
            return Guardrails()

    def workspace(self, guardrails: Guardrails | None = None) -> Path:
        return find_workspace(guardrails or self.guardrails, self.paths[GUARDRAILS], overridden=False)

    def write(self, texts: Mapping[str, str]) -> None:
        """Replace these files, keeping each one's BOM and line ends."""
        self.folder.mkdir(parents=True, exist_ok=True)
        for name in sorted(texts, key=NAMES.index):
            old = self.saved.get(name, "")
            ending = next((ending for ending in ("\r\n", "\r") if ending in old), "\n")
            write_text(self.paths[name], texts[name].replace("\n", ending))


def paths_in(folder: Path) -> dict[str, Path]:
    return {name: file_named(folder, name) if folder.is_dir() else folder / name for name in NAMES}


def find_folder(path: Path | None) -> Path:
    """The folder of the brief that `drive` would find, or else where a new one belongs."""
    try:
        plan = locate_plan(path, or_tasks=False)
    except BriefError:
        return _default_folder() if path is None else _new_folder(Path(os.path.expanduser(path)).resolve())
    if plan.name.lower() != PLAN.lower():
        raise BriefError("is not a brief's folder; to make a brief out of it, give it with --from", plan)
    return plan.parent


def _default_folder() -> Path:
    here = Path.cwd()
    for folder in (here, *here.parents):
        if Path.home().resolve().is_relative_to(folder):
            break
        if (folder / DEFAULT_FOLDER).is_dir() or (folder / ".git").exists():
            return (folder / DEFAULT_FOLDER).resolve()
    return here / DEFAULT_FOLDER


def _new_folder(given: Path) -> Path:
    if file := next((above for above in given.parents if os.path.isfile(above)), None):
        raise BriefError("is a file, so no brief can be made inside it; give a folder's path", file)
    if given.name.lower() in map(str.lower, NAMES):
        return given.parent
    if given.is_file() or given.suffix.lower() == ".md":
        raise BriefError("a brief is a folder; give a folder's path", given)
    is_project = (given / ".git").exists() or (given / DEFAULT_FOLDER).is_dir()
    return (given / DEFAULT_FOLDER).resolve() if is_project else given
