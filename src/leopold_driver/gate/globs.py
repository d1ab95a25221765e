"""The one matcher for `protect` globs."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from leopold_driver.gate.view import folded


def protected(globs: Iterable[str], relative_path: str) -> bool:
    """Whether the globs cover this path, which is relative to the workspace (a folder's may end in "/").

    They read like a .gitignore: a glob with no inner slash matches at any depth, a folder covers all that is
    in it, and a later `!glob` makes an exception. Names are compared as macOS's disks compare them.
    """
    names = [name for name in folded(relative_path).split("/") if name not in ("", ".")]
    if relative_path.endswith("/"):
        names.append("")
    covered = False
    for glob in globs:
        if _matches(_steps(glob.removeprefix("!")), names):
            covered = not glob.startswith("!")
    return covered


def _steps(glob: str) -> list[str]:
    steps = [step for step in folded(glob).replace("[^", "[!").split("/") if step not in ("", ".")]
    if steps and "/" not in glob.rstrip("/"):
        steps.insert(0, "**")
    if steps and glob.endswith(("/", "/**")):
        steps.append("*")
    return steps or ["**" if glob == "." else "/"]


def _matches(steps: Sequence[str], names: Sequence[str]) -> bool:
    """Whether the steps match the path or one of the folders above it."""
    reached = {0}
    for step in steps:
        if step == "**":
            reached = set(range(min(reached), len(names) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(names) and fnmatchcase(names[at], step)}
        if not reached:
            return False
    return True
