"""Making a commit object, signed if the user's git says so."""

import shlex

import anyio

from leopold_driver.driver.workspace.repository import CannotCommit, Repository
from leopold_driver.git import REDIRECTING
from leopold_driver.processes import Confinement, run_command

SIGNING_SECONDS = 60

_THIS_REPOSITORY = Confinement(unset=tuple(REDIRECTING))


async def seal(repository: Repository, tree: str, parent: str, message: str, *, merging: str = "") -> str:
    parents = [word for commit in (parent, merging) if commit for word in ("-p", commit)]
    words = ["-c", "i18n.commitEncoding=UTF-8", "commit-tree", tree, *parents]
    if not await anyio.to_thread.run_sync(lambda: repository.setting("commit.gpgSign", default=False)):
        sha = await anyio.to_thread.run_sync(lambda: repository.git(*words, stdin=message.encode()))
        return sha.decode().strip()
    # A signer may wait for a passphrase that nobody is there to type.
    result = await run_command(
        shlex.join(["git", *words, "-S"]),
        cwd=repository.root,
        timeout=SIGNING_SECONDS,
        confinement=_THIS_REPOSITORY,
        stdin=message.encode(),
    )
    if not result.passed:
        why = f"no answer in {SIGNING_SECONDS} seconds" if result.timed_out else result.output.strip()
        raise CannotCommit(
            f"commit.gpgSign is on, and signing failed ({why}). Unlock your key, then try again."
        )
    return result.output.split()[-1]
