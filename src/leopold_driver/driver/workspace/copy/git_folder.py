"""Which parts of a git folder a clone gets, in an order that is safe while the owner's git is running.

Git writes an object before the ref that names it, and packs a ref or an object before it removes the loose
one. So refs are read before objects, and the loose before the packed. If a file that is needed has gone
meanwhile, `FileNotFoundError` asks for another pass.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from leopold_driver.driver.workspace.copy.git_settings import settings_of
from leopold_driver.driver.workspace.copy.mirror import Mirror
from leopold_driver.driver.workspace.head import Head, read_head
from leopold_driver.gate.lock.repositories import Repository
from leopold_driver.git import GitError, git

# What all the worktrees of a repository have in common, and what each has for itself.
_COMMON = ("refs", "packed-refs", "logs/refs", "shallow", "info/exclude", "info/attributes", "info/grafts")
_OWN_REFS = ("refs/bisect", "refs/worktree", "refs/rewritten")
_OWN = ("HEAD", "logs/HEAD", "info/sparse-checkout", "git-crypt", "ORIG_HEAD", "FETCH_HEAD")
_UNFINISHED = (
    *("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_LOG", "BISECT_START"),
    *("rebase-merge", "rebase-apply", "sequencer"),
)
# What can change when nothing that the audit watches does.
FOLLOWED = ("shallow", "info", "git-crypt", *_UNFINISHED)


def copy_git_folder(original: Repository, clone: Repository, head: Head | None = None) -> None:
    """With `head`, the clone is at rest there, whatever the original is in the middle of."""
    mirror = Mirror(clone.git_dir)
    mirror.write("config", settings_of(original))
    for name in _OWN if head else (*_OWN, *_OWN_REFS, *_UNFINISHED):
        mirror.copy_all(original.git_dir, name)
    for name in _COMMON:
        mirror.copy_all(original.common_dir, name, leaving_out=_OWN_REFS)
    has_reftable = _copy_reftable(original, mirror)
    _copy_index(original, clone, mirror, any_will_do=head is not None)
    # Alternates are taken in, since their owner's `git gc` knows nothing of this clone.
    for store in _object_stores(original.common_dir / "objects"):
        _link_loose_objects(store, mirror)
        _link_packs(store, mirror)
    mirror.remove_the_rest()
    for name in ("refs", "objects/pack", "objects/info"):
        (clone.git_dir / name).mkdir(parents=True, exist_ok=True)
    if head:
        _set_head(clone, head)
        _in_clone(clone, "read-tree", "--reset", head.commit)
    elif has_reftable and original.git_dir != original.common_dir:
        # The common reftable holds the main worktree's HEAD, not a linked one's.
        _set_head(clone, read_head(original.root))


def _copy_reftable(original: Repository, mirror: Mirror) -> bool:
    folder = original.common_dir / "reftable"
    if not folder.is_dir():
        return False
    tables = (folder / "tables.list").read_bytes()
    for name in os.fsdecode(tables).split():
        mirror.copy(folder / name, f"reftable/{name}")
    mirror.write("reftable/tables.list", tables)
    return True


def _set_head(clone: Repository, head: Head) -> None:
    ref = f"refs/heads/{head.branch}" if head.branch else "HEAD"
    if head.commit:
        _in_clone(clone, "update-ref", "--no-deref", ref, head.commit)
    if head.branch:
        _in_clone(clone, "symbolic-ref", "HEAD", ref)


def _in_clone(clone: Repository, *arguments: str) -> None:
    git("--git-dir=.git", *arguments, cwd=clone.root)


def _copy_index(original: Repository, clone: Repository, mirror: Mirror, *, any_will_do: bool) -> None:
    """An index with the right entries stays, for the sake of the file times that it has noted."""
    if not (original.git_dir / "index").exists():
        return
    if (any_will_do and (clone.git_dir / "index").is_file()) or _has_the_same_entries(original, clone):
        for path in (clone.git_dir / "index", *clone.git_dir.glob("sharedindex.*")):
            mirror.keep(path.name)
        return
    mirror.copy(original.git_dir / "index", "index")
    for path in original.git_dir.glob("sharedindex.*"):
        mirror.copy(path, path.name)


def _has_the_same_entries(original: Repository, clone: Repository) -> bool:
    if not (clone.git_dir / "index").is_file():
        return False
    entries = ("ls-files", "-z", "--stage", "-v")
    try:
        return git("--git-dir=.git", *entries, cwd=clone.root) == git(*entries, cwd=original.root)
    except GitError:
        return False


def _object_stores(first: Path) -> Iterator[Path]:
    stores = [first.resolve()]
    for store in stores:
        yield store
        alternates = store / "info/alternates"
        if not alternates.exists():
            continue
        for line in os.fsdecode(alternates.read_bytes()).split("\n"):
            other = (store / line).resolve()
            if other not in stores and other.is_dir():
                stores.append(other)


def _link_loose_objects(store: Path, mirror: Mirror) -> None:
    """One that goes meanwhile has been packed, or was of no use."""
    for folder in [name for name in os.listdir(store) if len(name) == 2]:
        with suppress(FileNotFoundError):
            for name in filter(str.isalnum, os.listdir(store / folder)):
                with suppress(FileNotFoundError):
                    mirror.link(f"{store}/{folder}/{name}", f"objects/{folder}/{name}")


def _link_packs(store: Path, mirror: Mirror) -> None:
    if not (store / "pack").is_dir():
        return
    names = os.listdir(store / "pack")
    # Git puts a pack's index in place last. A name with a dot in front is a draft.
    packs = [name.removesuffix(".idx") for name in names if name.endswith(".idx") and name[0] != "."]
    for pack in packs:
        if f"{pack}.pack" in names:
            for name in (f"{pack}.pack", f"{pack}.idx"):
                mirror.link(f"{store}/pack/{name}", f"objects/pack/{name}")
        if f"{pack}.promisor" in names:
            mirror.write(f"objects/pack/{pack}.promisor", b"")
