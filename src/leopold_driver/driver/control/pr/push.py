"""The one push that the product makes."""

import shlex

from leopold_driver.driver.control.pr.attended import attended_git
from leopold_driver.driver.control.pr.branch import Branch
from leopold_driver.errors import LeopoldError

_THIS_REF_ALONE = ("--no-follow-tags", "--recurse-submodules=no", "--no-verify")
_BEHIND = ("(fetch first)", "(non-fast-forward)")


def push(branch: Branch, remote: str) -> None:
    if not remote:
        raise LeopoldError(
            "Nothing was pushed, since there is no remote to push to. Add one with"
            " `git remote add origin URL`, or name one with `git config remote.pushDefault NAME`."
        )
    if branch.uses_lfs():
        _push_lfs_objects(branch, remote)
    no_mirror = ("-c", f"remote.{remote}.mirror=false")
    refspec = f"{branch.tip}:refs/heads/{branch.name}"
    ran = attended_git(
        *no_mirror, "push", "--porcelain", *_THIS_REF_ALONE, "--", remote, refspec, cwd=branch.root
    )
    if ran.returncode == 0:
        return
    refusals = [line.rpartition("\t")[2] for line in ran.stdout.splitlines() if line.startswith("!")]
    if any(refusal.endswith(_BEHIND) for refusal in refusals):
        pull = shlex.join(["git", "pull", "--no-rebase", remote, branch.name])
        raise LeopoldError(
            f"Nothing was pushed: {branch.name} on {remote} has commits that yours lacks, and a push is never"
            f" forced. If they belong to this work, check the branch out and run `{pull}`. If they are left"
            " from an old one, delete that branch there. Then run this again."
        )
    words = "\n".join([*refusals, ran.stderr.strip()])
    raise LeopoldError(
        f"The push to {remote} failed:\n{words}\nPut that right and run this again. If you may not push"
        " there, add your fork as a remote and name it with `git config remote.pushDefault NAME`."
    )


def _push_lfs_objects(branch: Branch, remote: str) -> None:
    """The work of LFS's pre-push hook. It comes first, so that no commit arrives without its files."""
    ran = attended_git("lfs", "push", "--", remote, f"refs/heads/{branch.name}", cwd=branch.root)
    if ran.returncode:
        words = f"{ran.stdout}{ran.stderr}".strip()
        raise LeopoldError(
            f"The branch was not pushed, since its Git LFS files could not be sent to {remote}:\n{words}\n"
            "Install git-lfs if it is missing, or put that right, and run this again."
        )
