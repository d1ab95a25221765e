"""Taking back the commit of an item that was undone, so that later work has its true base in HEAD."""

from leopold_driver.driver.control.commits.edits import Edits
from leopold_driver.driver.control.commits.separate import Merge, holds
from leopold_driver.driver.journal.progress import Landing
from leopold_driver.driver.workspace.repository import Repository
from leopold_driver.driver.workspace.snapshots.entries import Entries, differing


def revert(repository: Repository, landing: Landing, tree: Entries, edits: Edits, merge: Merge) -> Entries:
    """`tree` without the landing's commit, except in files where the owner has put its work back.

    The commit is reversed, and not the undo, whose snapshots may hold the owner's uncommitted changes.
    """
    made, parent = repository.change_of(landing.commit or "")
    paths = differing(parent, made)
    seen = edits.after_undo(landing, paths)
    undone = [path for path in paths if not holds(seen[path], parent.get(path), made.get(path), merge)]
    old, new = ({path: side[path] for path in undone if path in side} for side in (made, parent))
    return merge(old, tree, new)[0]
