"""What a commit holds, going by its files: a rebase or a squash changes every id and loses nothing."""

from collections.abc import Iterable

from leopold_driver.driver.journal.progress import Landing
from leopold_driver.driver.workspace.repository import Repository
from leopold_driver.git import split_paths

_CONFLICT, _NO_SUCH_COMMIT, _NO_SUCH_OPTION = 1, 128, 129


def merged_tree(repository: Repository, ours: str, theirs: str) -> str | None:
    """None if they conflict, or if git is older than 2.38."""
    answer = repository.git(
        "merge-tree", "--write-tree", ours, theirs, ok=(0, _CONFLICT, _NO_SUCH_COMMIT, _NO_SUCH_OPTION)
    ).split()
    if len(answer) != 1:
        return None
    return answer[0].decode()


def is_merged(repository: Repository, tip: str, into: str) -> bool:
    if not repository.git("rev-list", "-1", tip, "--not", into, "--"):
        return True
    return merged_tree(repository, into, tip) == repository.tree_of(into)


def first_lost(repository: Repository, tip: str, landings: Iterable[Landing]) -> Landing | None:
    """The first whose commit is gone from `tip`, with its files all back as they were before it."""

    def differing(old: str, new: str) -> set[str]:
        names = repository.git("diff-tree", "-r", "-z", "--name-only", old, new, ok=(0, _NO_SUCH_COMMIT))
        return set(split_paths(names))

    held = set(repository.git("rev-list", tip, "--").decode().split())
    for landing in landings:
        if not landing.commit or landing.undone or landing.commit in held:
            continue
        before = f"{landing.commit}^"
        own = differing(before, landing.commit)
        if own and own.isdisjoint(differing(before, tip)):
            return landing
    return None
