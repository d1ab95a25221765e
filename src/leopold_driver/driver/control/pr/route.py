"""Which remote gets the branch, and which repository and branch the pull request is for."""

from dataclasses import dataclass
from urllib.parse import quote, urlencode

from leopold_driver.driver.control.pr.attended import attended_git
from leopold_driver.driver.control.pr.branch import Branch
from leopold_driver.driver.control.pr.forge import GITHUB, Hosted, hosted_at
from leopold_driver.errors import UsageError


@dataclass(frozen=True)
class Route:
    # Empty if there is none.
    remote: str
    base_remote: str
    # Empty for the repository's default branch, if its name is not known.
    base: str
    # Commits in this repository that the remote's base is known to hold.
    base_tips: list[str]
    lacks_base: bool
    # Each is None if its remote is on no forge.
    source: Hosted | None
    target: Hosted | None

    @property
    def base_name(self) -> str:
        return f"{self.base_remote}/{self.base or 'HEAD'}"

    def head(self, branch: str) -> str:
        if self.source and self.target and str(self.source).lower() != str(self.target).lower():
            return f"{self.source.owner}:{branch}"
        return branch

    def compare_url(self, branch: str) -> str | None:
        if not (self.source and self.target) or self.source.host != self.target.host:
            return None
        base = "" if self.lacks_base else self.base
        span = quote("...".join(filter(None, (base, self.head(branch)))), safe="/:")
        match self.target.host:
            case host if host == GITHUB:
                return f"https://{self.target}/compare/{span}?expand=1"
            case "codeberg.org":
                return f"https://{self.target}/compare/{span}"
            case "bitbucket.org":
                return f"https://{self.source}/pull-requests/new?{urlencode({'source': branch})}"
            case host if "gitlab" in host.split("."):
                query = urlencode({"merge_request[source_branch]": branch})
                return f"https://{self.source}/-/merge_requests/new?{query}"
        return None


def find_route(branch: Branch, *, offline: bool) -> Route:
    remotes = branch.ask("remote").splitlines()
    tracked = branch.ask("config", f"branch.{branch.base_branch}.remote")
    if tracked not in remotes:
        tracked = ""
    remote = _push_remote(branch, remotes, tracked)
    if not remote:
        return Route("", "", branch.base_branch, [], lacks_base=False, source=None, target=None)
    base_remote = remote
    if tracked not in ("", remote):
        base_remote = tracked
    elif "upstream" in remotes:
        base_remote = "upstream"
    fetched = _fetched_heads(branch, base_remote)
    live = None if offline else _live_heads(branch, base_remote)
    heads = fetched if live is None else live
    base = _base(branch, heads)
    tips = [known[base or "HEAD"] for known in (heads, fetched) if (base or "HEAD") in known]
    return Route(
        remote=remote,
        base_remote=base_remote,
        base=base,
        base_tips=[tip for tip in tips if branch.ask("rev-parse", "-q", "--verify", f"{tip}^{{commit}}")],
        # A remote that was never fetched, and has not been asked, may have anything.
        lacks_base=bool(base) and base not in heads and (live is not None or bool(fetched)),
        source=_hosted(branch, remote, "--push"),
        target=_hosted(branch, base_remote),
    )


def _push_remote(branch: Branch, remotes: list[str], tracked: str) -> str:
    own, base = f"branch.{branch.name}", f"branch.{branch.base_branch}"
    for setting in (f"{own}.pushRemote", f"{base}.pushRemote", "remote.pushDefault"):
        name = branch.ask("config", setting)
        if name in remotes:
            return name
        if name:
            raise UsageError(f"git's {setting} names no remote of this repository. Correct it, or unset it.")
    choices = [branch.ask("config", f"{own}.remote"), tracked, "origin"]
    # In a fork the base often follows the project itself, which is no place for this branch.
    if tracked == "upstream":
        choices.insert(1, "origin")
    if len(remotes) == 1:
        choices += remotes
    return next((name for name in choices if name in remotes), "")


def _base(branch: Branch, heads: dict[str, str]) -> str:
    """The base may go by another name on the remote."""
    followed = branch.ask("config", f"branch.{branch.base_branch}.merge").removeprefix("refs/heads/")
    if branch.base_branch not in heads and followed in heads:
        return followed
    return branch.base_branch


def _fetched_heads(branch: Branch, remote: str) -> dict[str, str]:
    prefix = f"refs/remotes/{remote}/"
    return _heads(branch.ask("for-each-ref", "--format=%(objectname)\t%(refname)", prefix), prefix)


def _live_heads(branch: Branch, remote: str) -> dict[str, str] | None:
    """None if the remote cannot be reached."""
    ran = attended_git("ls-remote", "--", remote, "HEAD", "refs/heads/*", cwd=branch.root)
    if ran.returncode:
        return None
    return _heads(ran.stdout, "refs/heads/")


def _heads(listing: str, prefix: str) -> dict[str, str]:
    lines = [line.partition("\t") for line in listing.splitlines()]
    return {ref.removeprefix(prefix): sha for sha, _, ref in lines}


def _hosted(branch: Branch, remote: str, *direction: str) -> Hosted | None:
    """`insteadOf` may spell out a short name, or lead from the forge to a mirror on this disk."""
    rewritten = branch.ask("remote", "get-url", *direction, "--", remote)
    written = branch.ask("config", f"remote.{remote}.url")
    return hosted_at(rewritten, branch.root) or hosted_at(written, branch.root)
