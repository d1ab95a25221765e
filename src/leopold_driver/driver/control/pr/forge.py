"""A repository on a forge, from a remote's URL."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from leopold_driver.driver.control.pr.attended import run_attended

GITHUB = "github.com"
_USER = r"(?:[^/]*@)?"
_HOST = r"(?P<host>\w[\w.-]*)"
_PATH = r"/?(?P<owner>[^:@]+)/(?P<name>[^/]+?)(?:\.git)?/?"
_WEB_URL = re.compile(rf"(?:https?|git)://{_USER}{_HOST}(?::\d+)?/{_PATH}")
_SSH_URL = re.compile(rf"ssh://{_USER}{_HOST}(?::\d+)?/{_PATH}")
_SCP_STYLE = re.compile(rf"{_USER}{_HOST}:(?!//){_PATH}")


@dataclass(frozen=True)
class Hosted:
    host: str
    owner: str
    name: str

    def __str__(self) -> str:
        return f"{self.host}/{self.owner}/{self.name}"


def hosted_at(url: str, cwd: Path) -> Hosted | None:
    """None for a folder. A password in the URL is left behind."""
    if match := _WEB_URL.fullmatch(url):
        host = match["host"]
    elif match := _SSH_URL.fullmatch(url) or _SCP_STYLE.fullmatch(url):
        host = _real_host(match["host"], cwd)
    else:
        return None
    return Hosted(host.lower().removeprefix("ssh.").removeprefix("www."), match["owner"], match["name"])


def _real_host(alias: str, cwd: Path) -> str:
    """With two accounts, a host has a second name in ssh's config. Reading it connects to nothing."""
    if alias == GITHUB or not shutil.which("ssh"):
        return alias
    settings = run_attended("ssh", "-G", alias, cwd=cwd).stdout
    if match := re.search(r"^hostname (\S+)$", settings, re.MULTILINE):
        return match[1]
    return alias
