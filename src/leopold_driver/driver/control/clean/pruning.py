"""Dropping snapshots. Their store has no refs, so git must be told which trees to keep."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from leopold_driver.driver.control.clean.sizes import size_of
from leopold_driver.driver.workspace.snapshots import Store
from leopold_driver.files import remove_tree, sync_folder

_INDEX_BYTES_AN_OBJECT = 36
# A pack and its index, each rounded up to a block.
_PACK_OVERHEAD_BYTES = 8192


@dataclass(frozen=True)
class Pruning:
    store: Store
    trees: Collection[str]
    # Those trees and all that is in them.
    objects: Collection[str]
    estimated_bytes: int


def plan_pruning(store: Store, named: Collection[str]) -> Pruning | None:
    """None if every object is needed. An id in `named` that is no tree of this store is passed over."""
    form = "--batch-check=%(objectname) %(objecttype) %(objectsize:disk)"
    listing = store.git("cat-file", "--batch-all-objects", "--unordered", form).decode()
    sizes, trees = {}, set()
    for name, kind, size in map(str.split, listing.splitlines()):
        sizes[name] = int(size)
        if kind == "tree" and name in named:
            trees.add(name)
    reached = store.git("rev-list", "--objects", "--no-object-names", "--stdin", stdin=_lines(trees))
    objects = reached.decode().split()
    if not sizes.keys() - objects:
        return None
    staying = _PACK_OVERHEAD_BYTES + sum(sizes.get(name, 0) + _INDEX_BYTES_AN_OBJECT for name in objects)
    going = size_of([*_object_files(store), *_other_surroundings(store, trees)])
    return Pruning(store, trees, objects, max(0, going - staying))


def prune(pruning: Pruning) -> None:
    """Nothing goes until all that is needed is on disk in a new pack, so a kill loses nothing."""
    store = pruning.store
    old = _object_files(store)
    if pruning.objects:
        arguments = ("pack-objects", "--quiet", "--window=0", "objects/pack/pack")
        name = store.git(*arguments, stdin=_lines(pruning.objects)).decode().strip()
        sync_folder(store.folder / "objects/pack")
        # A clean that was killed may have written the very same pack.
        old = [path for path in old if path.stem != f"pack-{name}"]
    for path in (*_other_surroundings(store, pruning.trees), *old):
        remove_tree(path)


def drafts_in(store: Store) -> list[Path]:
    """What a killed writer left."""
    patterns = ("scratch-*", "fast_import_crash_*", "objects/pack/tmp_*", "objects/pack/*.keep")
    drafts = [path for pattern in patterns for path in store.folder.glob(pattern)]
    drafts += store.folder.glob("surroundings/.*.leopold-draft")
    return drafts


def _object_files(store: Store) -> list[Path]:
    """Each pack comes before its index. Git passes over an index that has no pack, and that is small."""
    packs = sorted(store.folder.glob("objects/pack/pack-*"), key=lambda path: path.suffix != ".pack")
    return [*(path for path in packs if path.suffix != ".keep"), *store.folder.glob("objects/??")]


def _other_surroundings(store: Store, trees: Collection[str]) -> list[Path]:
    return [file for file in store.folder.glob("surroundings/[0-9a-f]*.json") if file.stem not in trees]


def _lines(names: Iterable[str]) -> bytes:
    return "".join(f"{name}\n" for name in names).encode()
