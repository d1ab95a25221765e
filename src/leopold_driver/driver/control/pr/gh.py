"""Pull requests, through GitHub's own command."""

import shutil
from pathlib import Path

import msgspec

from leopold_driver.driver.control.pr.attended import run_attended
from leopold_driver.driver.control.pr.branch import Branch
from leopold_driver.driver.control.pr.forge import GITHUB
from leopold_driver.driver.control.pr.route import Route
from leopold_driver.errors import LeopoldError

_NO_LOGIN = 4


class _Account(msgspec.Struct):
    login: str = ""


class OpenRequest(msgspec.Struct, rename="camel"):
    number: int
    url: str
    body: str
    head_repository_owner: _Account | None = None


def find_open(branch: Branch, route: Route) -> OpenRequest | None:
    _require_github(branch, route)
    fields = "number,url,body,headRepositoryOwner"
    listing = _pr(branch, route, "list", "--head", branch.name, "--state", "open", "--json", fields)
    try:
        requests = msgspec.json.decode(listing or "[]", type=list[OpenRequest])
    except msgspec.MsgspecError as error:
        raise LeopoldError(f"gh's list of pull requests cannot be read ({error}). Upgrade gh.") from error
    return next((request for request in requests if _is_ours(request, route)), None)


def create(branch: Branch, route: Route, title: str, text: Path) -> str:
    """Returns its URL. With `--head`, gh pushes nothing itself."""
    arguments = ["--draft", "--title", title, "--body-file", str(text), "--head", route.head(branch.name)]
    if route.base:
        arguments += ["--base", route.base]
    return _pr(branch, route, "create", *arguments)


def update(branch: Branch, route: Route, request: OpenRequest, text: Path) -> None:
    _pr(branch, route, "edit", str(request.number), "--body-file", str(text))


def _is_ours(request: OpenRequest, route: Route) -> bool:
    """Another fork may have a branch of the same name."""
    if route.source is None:
        return True
    owner = request.head_repository_owner or _Account()
    return owner.login.lower() == route.source.owner.lower()


def _require_github(branch: Branch, route: Route) -> None:
    target = route.target
    if target and (route.source is None or route.source.host != target.host):
        raise LeopoldError(f"No pull request was opened, since {route.remote} is not on {target.host}.")
    has_gh = shutil.which("gh")
    if target and target.host != GITHUB:
        if has_gh and not run_attended("gh", "auth", "status", "-h", target.host, cwd=branch.root).returncode:
            return
        raise LeopoldError(
            f"No pull request was opened, since {target.host} is not a GitHub that gh is logged in to."
        )
    if not has_gh:
        raise LeopoldError(
            "No pull request was opened, since GitHub's `gh` is not installed. Install it, run"
            " `gh auth login`, and run this again."
        )


def _pr(branch: Branch, route: Route, action: str, *arguments: str) -> str:
    if route.target:
        arguments += ("--repo", str(route.target))
    ran = run_attended("gh", "pr", action, *arguments, cwd=branch.root)
    if ran.returncode == _NO_LOGIN:
        raise LeopoldError("gh is not logged in. Run `gh auth login`, and then this again.")
    if ran.returncode:
        raise LeopoldError(
            f"`gh pr {action}` failed: {ran.stderr.strip() or f'exit status {ran.returncode}'}"
        )
    return ran.stdout.strip()
