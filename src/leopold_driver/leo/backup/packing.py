"""Writing a backup, whole or not at all."""

import os
import tarfile
import tempfile
import time
from pathlib import Path

from leopold_driver.errors import UsageError
from leopold_driver.files import naming, sync, sync_folder
from leopold_driver.leo.backup import manifest, rewriting
from leopold_driver.leo.backup.contents import Contents, spellings
from leopold_driver.leo.backup.manifest import Manifest
from leopold_driver.leo.backup.secrecy import Secrets, Withheld
from leopold_driver.leo.backup.snapshot import copy_database
from leopold_driver.leo.config import Config
from leopold_driver.leo.config.document import parse, read_source
from leopold_driver.leo.config.env import claude_of


def back_up(config: Config, file: Path, *, with_secrets: bool = False, replace: bool = False) -> Manifest:
    _check_place(file, replace=replace)
    root = parse(read_source(config.path), config.path)
    contents = Contents(config, root)
    secrets = None if with_secrets else Secrets(config, root, contents.files)
    with tempfile.TemporaryDirectory(prefix="leo-backup-") as folder:
        stage = Path(folder)
        redacted = _copy_files(contents, stage, secrets)
        # After the files, so that it knows of every run that wrote to them.
        if config.database.exists():
            (stage / "state").mkdir(exist_ok=True)
            copy_database(config, stage / manifest.DATABASE, secrets.redact if secrets else None)
        record = Manifest(
            made=time.time(),
            timezone=config.timezone,
            home=spellings(Path.home()),
            claude=spellings(claude_of(config)),
            origins=contents.origins,
            links=contents.links,
            persona=contents.persona,
            prompts=contents.prompts,
            redacted=redacted,
            left_out={str(path): why for path, why in contents.left_out.items()},
        )
        (stage / manifest.MANIFEST).write_bytes(record.encode())
        with naming(file):
            _write(stage, file, replace=replace)
    return record


def _check_place(file: Path, *, replace: bool) -> None:
    if not file.parent.is_dir():
        raise UsageError(f"{file.parent}: there is no such folder. Make it, or name another place.")
    if file.exists() and not file.is_file():
        raise UsageError(f"{file} is not a plain file. Name one, such as leo.tar.gz.")
    if os.path.lexists(file) and not replace:
        raise UsageError(f"{file} exists. Name another file, or add --yes to replace it.")


def _copy_files(contents: Contents, stage: Path, secrets: Secrets | None) -> list[str]:
    """Gives the members that secrets were taken out of."""
    redacted, digests = [], rewriting.Digests()
    for member, path in contents.files.items():
        try:
            status, original = path.stat(), path.read_bytes()
            content = secrets.taken_out_of(member, original) if secrets else original
        except FileNotFoundError:
            # A run that is under way has removed it.
            continue
        except Withheld as why:
            contents.left_out[path] = str(why)
            continue
        if content != original:
            redacted.append(member)
            digests.note(original, content)
        if member == manifest.SKILLS:
            content = rewriting.in_bytes(content, lambda text: rewriting.in_json(text, digests.renewed))
        copy = stage / member
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(content)
        copy.chmod(0o600 | status.st_mode & 0o100)
        os.utime(copy, (status.st_mtime, status.st_mtime))
    return redacted


def _write(stage: Path, file: Path, *, replace: bool) -> None:
    names = [str(path.relative_to(stage)) for path in sorted(stage.rglob("*")) if path.is_file()]
    descriptor, draft = tempfile.mkstemp(".leopold-draft", ".backup.", file.parent)
    try:
        with open(descriptor, "wb") as packed:
            with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=6) as tar:
                for name in dict.fromkeys((manifest.MANIFEST, *names)):
                    tar.add(stage / name, name, filter=_impersonal)
            packed.flush()
            sync(descriptor)
        _check_place(file, replace=replace)
        os.replace(draft, file)
    finally:
        Path(draft).unlink(missing_ok=True)
    sync_folder(file.parent)


def _impersonal(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = ""
    entry.mode = 0o600 | entry.mode & 0o100
    entry.mtime = int(entry.mtime)
    return entry
