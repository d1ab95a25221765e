"""A project whose night ends on a branch, and what its owner would check in the morning."""

from driver.copies.owner_rig import files_of

BRANCH = "night"
GUARDRAILS = f"- branch: {BRANCH}\n- review: off\n"


def changed_by_each(here, tip=BRANCH, base="main"):
    """For each commit since `base`, oldest first, the paths that it changes."""
    commits = here.git("rev-list", "--reverse", f"{base}..{tip}").split()
    return [here.git("show", "--format=", "--name-only", commit).split() for commit in commits]


def on_branch(here, path, tip=BRANCH):
    return here.git("show", f"{tip}:{path}")


def owners_side(here):
    """Everything of the owner's, but for the brief and the run's branch."""
    refs = here.git("for-each-ref", "--format=%(refname) %(objectname)").splitlines()
    return {
        "files": files_of(here.root),
        "refs": [line for line in refs if not line.startswith(f"refs/heads/{BRANCH} ")],
        **{name: (here.root / ".git" / name).read_bytes() for name in ("HEAD", "index", "config")},
    }
