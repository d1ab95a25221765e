"""Taking back the commit of an item that was undone, so that later work has its true base in HEAD."""

from leopold_driver.driver.control.commits.edits import Edits
from leopold_driver.driver.control.commits.separate import holds
from leopold_driver.driver.journal.progress import Landing
from leopold_driver.driver.workspace.repository import Repository
from leopold_driver.driver.workspace.snapshots.entries import Entries, differing


def revert(repository: Repository, landing: Landing, tree: Entries, edits: Edits) -> Entries:
    """`tree` without the landing's commit, except in files where the owner has put its work back.

    The commit is reversed, and not the undo, whose snapshots may hold the owner's uncommitted changes.
    """
    made, parent = repository.change_of(landing.commit or "")
    undone = [
        path
        for path in differing(parent, made)
        if not holds(edits.after_undo(landing, path), parent.get(path), made.get(path), repository.merge)
    ]
    old, new = ({path: side[path] for path in undone if path in side} for side in (made, parent))
    return repository.merge(old, tree, new)[0]
