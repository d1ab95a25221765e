"""The credential files that an agent may not read, and the tools other than a shell that would."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from leopold_driver.gate.credentials import Credentials
from leopold_driver.gate.denial import Denied, Why
from leopold_driver.gate.places import readings
from leopold_driver.gate.view import View, below, folded, within

_ENVIRONMENT = re.compile(r"/proc/.+/environ")
LONGEST_PATH = 4096


class Hidden:
    """`setting` is the value of the `credentials` guardrail."""

    def __init__(self, setting: Sequence[str], workspace: str, view: View) -> None:
        self._setting = tuple(setting)
        self._workspace = workspace
        self._view = view
        paths = [str(path) for path in Credentials.find(setting).files]
        self._paths = {folded(path): path for path in paths if below(workspace, path) is None}

    def hides(self, kind: str = "keep") -> bool:
        return "keep" not in self._setting and kind not in self._setting

    def reached(self, path: str, *, swept: bool = False) -> str | None:
        """The credential that reading this absolute path gives. If it is `swept`, all below it is read."""
        for spelling in {os.path.normpath(path), self._view.entry(path), self._view.real(path)}:
            key = folded(spelling)
            if _ENVIRONMENT.fullmatch(key) and self.hides():
                return spelling
            for hidden, shown in self._paths.items():
                if within(key, hidden) or (swept and within(hidden, key)):
                    return shown
        return None

    def judge(self, tool: str, fields: Mapping[str, Any]) -> None:
        """Raise `Denied` if a tool that is given paths would read a credential."""
        for path, swept in self._reads(tool, fields):
            if len(path) >= LONGEST_PATH or re.search("[\0\ud800-\udfff]", path):
                continue
            for reading in readings(path.removeprefix("file://"), self._workspace):
                found = self.reached(reading, swept=swept)
                if found:
                    raise Denied(Why.CREDENTIAL_FILE, found)

    def _reads(self, tool: str, fields: Mapping[str, Any]) -> Iterator[tuple[str, bool]]:
        folder = str(fields.get("path") or ".")
        if tool == "Grep":
            yield folder, True
        elif tool == "Glob":
            pattern = os.path.join(folder, os.path.expanduser(str(fields.get("pattern", ""))))
            fixed = re.sub(r"[^/]*[*?[{].*", "", pattern, flags=re.DOTALL)
            # It shows only names, so a credential in the workspace is no reason to refuse every search.
            yield fixed, not within(readings(fixed, self._workspace)[0], self._workspace)
        elif tool.startswith("mcp__"):
            sweeps = bool(re.search("(?i)search|grep|copy|archive|zip|upload", tool.rpartition("__")[2]))
            for name, text in texts(fields):
                yield text, sweeps and bool(re.search("(?i)path|dir|folder|root|source|src", name))
        elif isinstance(fields.get("file_path"), str):
            yield fields["file_path"], False


def texts(value: object, name: str = "") -> Iterator[tuple[str, str]]:
    """Each string in a tool's input, with the name of its field."""
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield from texts(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from texts(item, name)
