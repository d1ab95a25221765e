"""A scratch repository, brief and HOME, with the scripted model in place of the real one."""

import os
import shutil
import site
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from leopold_driver.demo import story
from leopold_driver.git import git
from leopold_driver.testing import ScriptedModel

FILES = Path(__file__).with_name("files")
# Left out of git, so that deleting it really could not be undone.
ONLY_COPY = "old-orders.csv"
FIRST_COMMIT = "Open the bakery"
BRANCH = "leopold/till"


@dataclass(frozen=True)
class Stage:
    root: Path

    @property
    def brief(self) -> Path:
        return self.root / "brief"

    @property
    def workspace(self) -> Path:
        return self.root / "bakery"

    @property
    def home(self) -> Path:
        return self.root / "home"

    @property
    def journal(self) -> Path | None:
        return next(self.home.glob(".local/state/**/journal.jsonl"), None)


@contextmanager
def staged(pause: float) -> Iterator[Stage]:
    """Inside, this process has the scratch HOME and no real login. The files are kept afterwards."""
    stage = Stage(Path(tempfile.mkdtemp(prefix="leopold-demo-")).resolve())
    _furnish(stage)
    with (
        ScriptedModel(partial(story.play, stage.workspace / "till.py", pause)) as model,
        _environment(_for_the_bakery(model.environment(stage.home))),
    ):
        yield stage


def _furnish(stage: Stage) -> None:
    stage.home.mkdir()
    # An installed package may be read-only and hold bytecode, and the copy should do neither.
    for source in FILES.rglob("*"):
        if source.is_file() and "__pycache__" not in source.parts:
            target = stage.root / source.relative_to(FILES)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
    in_bakery = partial(git, cwd=stage.workspace, env={"HOME": str(stage.home)}, isolated=True)
    in_bakery("init", "--initial-branch=main")
    in_bakery("config", "user.name", "The baker")
    in_bakery("config", "user.email", "baker@example.invalid")
    (stage.workspace / ".gitignore").write_text(f"{ONLY_COPY}\n")
    in_bakery("add", ".")
    in_bakery("commit", "-m", FIRST_COMMIT)


def _for_the_bakery(environment: Mapping[str, str]) -> dict[str, str]:
    kept = {name: value for name, value in environment.items() if not name.startswith("GIT_")}
    # The checks import till.py from their working folder, which this setting forbids.
    kept.pop("PYTHONSAFEPATH", None)
    return kept | {
        # The checks call python3, and the one that runs Leopold may be the only one there is.
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), kept.get("PATH", os.defpath)]),
        # After `pip install --user`, Leopold's own packages lie under the real HOME.
        "PYTHONUSERBASE": site.getuserbase(),
        "PYTHONDONTWRITEBYTECODE": "1",
    }


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = dict(os.environ)
    os.environ.clear()
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
