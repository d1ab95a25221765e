"""Reading a backup into a scratch folder, with no trust in anything that it says."""

import gzip
import os
import shutil
import tarfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import IO, cast

from leopold_driver.leo.backup import manifest
from leopold_driver.leo.backup.manifest import BadBackup, Manifest

MOST_MEMBERS = 100_000
# Text packs to a tenth or so of its size, and a run of zeros to a thousandth.
_MOST_RATIO = 100
_ANY_RATIO_BYTES = 256 << 20
_LARGEST_MANIFEST = 32 << 20
_BOMB = "it unpacks to far more than a backup of its size could"


class _Bounded:
    """tarfile reads a header of any length, so the limit has to lie beneath it."""

    def __init__(self, stream: gzip.GzipFile, most_bytes: int) -> None:
        self._stream = stream
        self.left = most_bytes

    def read(self, size: int) -> bytes:
        content = self._stream.read(size)
        self.left -= len(content)
        if self.left < 0:
            raise BadBackup(_BOMB)
        return content


def unpack(file: Path, stage: Path) -> Manifest:
    """`stage` gets the members as plain files, and never a link."""
    try:
        with gzip.open(file) as stream:
            _extract(_Bounded(stream, _ANY_RATIO_BYTES + _MOST_RATIO * file.stat().st_size), stage)
    except (EOFError, zlib.error, gzip.BadGzipFile, tarfile.TarError, ValueError, RecursionError):
        raise BadBackup("it is cut short or damaged, or `leo backup` did not write it") from None
    described = stage / manifest.MANIFEST
    if not described.is_file():
        raise BadBackup("it has no manifest, so `leo backup` did not write it")
    if described.stat().st_size > _LARGEST_MANIFEST:
        raise BadBackup(_BOMB)
    record = manifest.decode(described.read_bytes())
    described.unlink()
    if not (stage / manifest.CONFIG).is_file():
        raise BadBackup("it holds no leo.yaml")
    _check_links(record, stage)
    return record


def _extract(stream: _Bounded, stage: Path) -> None:
    with tarfile.open(fileobj=cast(IO[bytes], stream), mode="r|") as tar:
        for count, entry in enumerate(tar):
            if count >= MOST_MEMBERS or entry.size > stream.left:
                raise BadBackup(_BOMB)
            if not entry.isdir():
                _extract_file(tar, entry, stage)
    # The checksum is at the very end.
    while stream.read(1 << 20):
        pass


def _extract_file(tar: tarfile.TarFile, entry: tarfile.TarInfo, stage: Path) -> None:
    name = entry.name.removeprefix("./")
    if name != manifest.MANIFEST:
        manifest.check_member(name)
    if not entry.isfile() or entry.issparse():
        raise BadBackup(f"{name!r} in it is not a plain file")
    if name != manifest.MANIFEST and not _may_be_file(name):
        raise BadBackup(f"{name!r} in it is a file, and should be a folder")
    path, source = stage / name, tar.extractfile(entry)
    assert source is not None
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as target:
            shutil.copyfileobj(source, target)
    except (FileExistsError, NotADirectoryError):
        raise BadBackup(f"it holds two things at {name!r}") from None
    path.chmod(0o600 | entry.mode & 0o100)
    with suppress(OverflowError):
        os.utime(path, (entry.mtime, entry.mtime))


def _may_be_file(member: str) -> bool:
    return member not in ("workspace", "memory", "state", "state/notes")


def _check_links(record: Manifest, stage: Path) -> None:
    """Nothing may be written through one."""
    for link in record.links:
        is_below_another = any(str(above) in record.links for above in Path(link).parents)
        may_be_link = link.startswith(("workspace/", "memory/", "state/notes/"))
        if is_below_another or not may_be_link or (stage / link).exists():
            raise BadBackup(f"it has a link at {link!r}, where none can be")
