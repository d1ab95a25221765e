"""What in the owner's home is closed to a task without bypass."""

import os
import sysconfig
from collections.abc import Iterable
from pathlib import Path

from leopold_driver.gate.places import within
from leopold_driver.leo.config.values import Config
from leopold_driver.leo.permissions.places import MCP_CONFIG, forms, workspaces_of

_LOGINS = (
    *(".ssh", ".gnupg", ".aws", ".azure", ".kube", ".config/gcloud", ".config/gh", ".docker/config.json"),
    *(".netrc", ".git-credentials", ".config/git/credentials", ".npmrc", ".pypirc", ".pgpass"),
    *(".password-store", ".local/share/keyrings", "Library/Keychains"),
    *(".claude.json", ".claude.json.backup", ".claude/.credentials.json"),
)
_CLAUDES_LOGINS = (".credentials.json", ".claude.json", "settings.json", "backups")
_START_UP = (
    *(".profile", ".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases"),
    *(".zshenv", ".zprofile", ".zshrc", ".zlogin", ".config/fish", ".gitconfig", ".config/git"),
    *(".config/systemd", ".local/share/systemd", ".config/autostart", ".config/environment.d"),
    *("Library/LaunchAgents", ".local/bin", "bin"),
)


class Logins:
    """The usual places of keys and passwords. A task that may fetch the web could send them anywhere."""

    def __init__(self, config: Config, claude: Path) -> None:
        places = [Path.home() / name for name in _LOGINS] + [claude / name for name in _CLAUDES_LOGINS]
        places += (folder / name for folder in workspaces_of(config) for name in (MCP_CONFIG, ".mcp.json"))
        self.paths = sorted({os.path.realpath(place) for place in places})
        self._forms = _all_forms(places)

    def include(self, path: str) -> bool:
        return any(within(form, kept) for form in forms(path) for kept in self._forms)

    def below(self, folder: str) -> list[str]:
        real = os.path.realpath(folder).casefold()
        return [path for path in self.paths if within(path.casefold(), real) and os.path.exists(path)]


class StartUp:
    """Files that other programs run or obey, outside any gate."""

    def __init__(self, workspace: str, memory: Path) -> None:
        self._home = os.path.realpath(Path.home()).casefold()
        self._owns_home = within(self._home, workspace.casefold())
        self._memory = forms(str(memory))
        self._forms = _all_forms([*(Path.home() / name for name in _START_UP), sysconfig.get_path("purelib")])

    def include(self, path: str) -> bool:
        return any(map(self._include, forms(path)))

    def _include(self, form: str) -> bool:
        if any(within(form, memory) for memory in self._memory):
            return False
        # No list names every program's settings, so a workspace that takes in the home gets none of them.
        settings = self._owns_home and form.startswith((f"{self._home}/.", f"{self._home}/library/"))
        return settings or any(within(form, kept) for kept in self._forms)


def _all_forms(places: Iterable[Path | str]) -> set[str]:
    return {form for place in places for form in forms(str(place))}
