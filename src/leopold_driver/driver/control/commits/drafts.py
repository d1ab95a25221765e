"""Working out every commit before any is made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from anyio.from_thread import check_cancelled

from leopold_driver.driver.control.commits.edits import Edit, Edits
from leopold_driver.driver.control.commits.index import Moves
from leopold_driver.driver.control.commits.reverts import revert
from leopold_driver.driver.control.commits.separate import apply, move_index, sort_edits
from leopold_driver.driver.journal.progress import Landing
from leopold_driver.driver.workspace.repository import CannotCommit, Repository
from leopold_driver.driver.workspace.snapshots import combine
from leopold_driver.driver.workspace.snapshots.entries import Entries
from leopold_driver.driver.workspace.snapshots.store import Store


@dataclass(frozen=True)
class Draft:
    head: str
    # The tree for each landing that gets a commit, by its order.
    trees: Mapping[int, str]
    moves: Moves
    held: Sequence[Edit]
    gone: Sequence[Edit]
    ignored: Sequence[Edit]


def draft(
    repository: Repository, store: Store, landings: Sequence[Landing], undone: Sequence[Landing]
) -> Draft:
    """`landings` are all that are in the workspace and not committed, the pending ones too.

    `undone` are those whose commits are to be taken back first.
    """
    merge = partial(_merge, repository)
    repository.require_at_rest()
    head = repository.head()
    committed = repository.entries(head)
    staged = repository.index(head, committed)
    prefix = repository.prefix
    if prefix and not any(path.startswith(prefix) for path in staged) and repository.ignored([prefix]):
        raise CannotCommit(
            f"the repository in {repository.root} ignores {prefix}. Run `git init` in the workspace."
        )
    edits = Edits(repository, store, landings, committed, staged)
    versions, changing = [committed], []
    for landing in undone:
        if (tree := revert(repository, landing, versions[-1], edits, merge)) != versions[-1]:
            versions.append(tree)
            changing.append(landing.order)
    work = sort_edits(edits.all, versions[-1], edits.on_disk, merge)
    unfinished: dict[str, Landing] = {}
    for landing in landings:
        due = [edit for edit in work.due if edit.landing == landing.order]
        if not landing.may_be_committed:
            unfinished |= {edit.path: landing for edit in due}
            continue
        removed = {edit.path for edit in edits.all if edit.landing == landing.order and not edit.new}
        renames = edits.renames(landing) if due and removed else {}
        tree = apply(landing, due, versions[-1], renames, unfinished, merge)
        if tree != versions[-1]:
            versions.append(tree)
            changing.append(landing.order)
    if changing:
        repository.require_identity()
    moves = move_index(staged, versions, edits.on_disk, merge)
    trees = {}
    for order, tree_id in zip(changing, repository.write_trees(head, versions[1:]), strict=True):
        check_cancelled()
        trees[order] = tree_id
    return Draft(head, trees, moves, work.held, work.gone, edits.ignored)


def _merge(
    repository: Repository, base: Entries, ours: Entries, theirs: Entries
) -> tuple[Entries, list[str]]:
    def merge_lines(*blobs: str) -> str | None:
        check_cancelled()
        return repository.merge_lines(*blobs)

    check_cancelled()
    return combine.merge(base, ours, theirs, merge_lines)
