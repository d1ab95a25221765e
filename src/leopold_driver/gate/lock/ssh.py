"""Keeps ssh's configuration usable under the kernel layer."""

import os
import re
from glob import glob
from pathlib import Path

from leopold_driver.files import replace_file
from leopold_driver.gate.lock.kernel import Mount

_SYSTEM_CONFIG = Path("/etc/ssh/ssh_config")
_INCLUDE = re.compile(r"^[ \t]*include[ \t=]+([^#\n]+)", re.IGNORECASE | re.MULTILINE)
_WORD = re.compile(r'"[^"]+"|\S+')


def own_copies_of_config(folder: Path, system_config: Path = _SYSTEM_CONFIG) -> list[Mount]:
    """In a user's namespace root's files seem to be nobody's, and ssh refuses to include those."""
    if os.getuid() == 0:
        return []
    files = [*_with_includes(system_config), *_with_includes(Path.home() / ".ssh/config")]
    roots = [file.resolve() for file in files if file != system_config and file.stat().st_uid == 0]
    mounts = []
    for number, file in enumerate(roots):
        folder.mkdir(exist_ok=True)
        replace_file(folder / str(number), file.read_bytes(), mode=0o600)
        mounts.append(Mount(folder / str(number), file))
    return mounts


def files_without_keys(home: Path) -> list[Path]:
    """What may stay in sight when the rest of ~/.ssh is hidden."""
    folder = (home / ".ssh").resolve()
    files = [*_with_includes(folder / "config"), folder / "known_hosts"]
    return [file for file in files if _is_readable(file) and b"PRIVATE KEY" not in file.read_bytes()]


def _with_includes(config: Path) -> list[Path]:
    files = [config] if _is_readable(config) else []
    # The list grows as it is read.
    for file in files:
        lines = _INCLUDE.findall(os.fsdecode(file.read_bytes()))
        for word in _WORD.findall(" ".join(lines)):
            matches = glob(os.path.expanduser(word.strip('"')), root_dir=config.parent)
            paths = [Path(os.path.normpath(config.parent / match)) for match in sorted(matches)]
            files.extend(path for path in paths if path not in files and _is_readable(path))
    return files


def _is_readable(file: Path) -> bool:
    return os.path.isfile(file) and os.access(file, os.R_OK)
