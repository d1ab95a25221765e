"""A configured CMake or Meson build folder, made again in a copy so that it builds the copy's sources."""

import os
import re
import shlex
from itertools import accumulate
from pathlib import Path

from leopold_driver.driver.workspace.copy.mentions import replace_mentions
from leopold_driver.driver.workspace.copy.trees import Duplicator, files_in, write_like

MOST_BUILD_BYTES = 500_000_000
_CACHE = "CMakeCache.txt"
# A product with this time is older than any source, so a build makes it again.
_LONG_AGO = 946_684_800
# The headers that each object was last built from. They name the checkout, and a build writes them anew.
_HEADER_LISTS = re.compile(r"/(?:\.ninja_deps|compiler_depend\.\w+|[^/]*\.o(?:bj)?\.d)$")


def configuration(build: Path) -> Path:
    """The file that changes when the owner configures the build differently."""
    for file in (build / _CACHE, build / "meson-private" / "coredata.dat"):
        if os.path.exists(file):
            return file
    return build


def can_duplicate(build: Path, *, mounted: bool) -> bool:
    # Meson keeps its paths in binary files: moved, `meson test` would run the checkout's programs.
    if not mounted and not ((build / _CACHE).is_file() and _entry_points(build)):
        return False
    sizes = accumulate(file.st_size for file in files_in(str(build)))
    return all(size <= MOST_BUILD_BYTES for size in sizes)


def duplicate_build(path: str, checkout_root: Path, copy_root: Path, *, mounted: bool) -> None:
    seen_at = checkout_root if mounted else copy_root
    duplicator = Duplicator(checkout_root, seen_at)

    def write(source: str, target: str) -> None:
        if mounted:
            duplicator.copy(source, target)
        elif _HEADER_LISTS.search(source):
            return
        else:
            _write_repointed(duplicator, source, target)
        os.utime(target, (_LONG_AGO, _LONG_AGO))

    duplicator.tree(str(checkout_root / path), str(copy_root / path), write)
    if not mounted:
        _regenerate_at_first_build(copy_root / path)


def _write_repointed(duplicator: Duplicator, source: str, target: str) -> None:
    with open(source, "rb") as file:
        is_binary = b"\0" in file.read(1024)
    if is_binary:
        duplicator.copy(source, target)
        return
    text = os.fsdecode(Path(source).read_bytes())
    write_like(source, target, os.fsencode(replace_mentions(text, duplicator.old, duplicator.new)))


def _entry_points(build: Path) -> list[Path]:
    return [*build.glob("Makefile"), *build.glob("build*.ninja")]


def _regenerate_at_first_build(build: Path) -> None:
    """Make and Ninja each escape a path in several ways, so CMake itself must write their files again.

    Both bring their own file up to date before anything else, so one rule that does so is enough.
    """
    cache = os.fsdecode((build / _CACHE).read_bytes())
    recorded = re.search(r"^CMAKE_COMMAND:INTERNAL=(.+)$", cache, re.MULTILINE)
    cmake = recorded[1] if recorded else "cmake"
    command = shlex.join([cmake, str(build)]).replace("$", "$$")
    for file in _entry_points(build):
        rule = f"Makefile: {_CACHE}\n\t{command}\n"
        if file.suffix == ".ninja":
            rule = f"rule again\n  command = {command}\n  generator = 1\nbuild {file.name}: again {_CACHE}\n"
        file.unlink()
        file.write_bytes(os.fsencode(rule))
        os.utime(file, (_LONG_AGO - 60, _LONG_AGO - 60))
