"""Text from the owner's machine and from models, made fit to publish."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path

from leopold_driver.driver.report.markdown import code_span, literal
from leopold_driver.driver.report.wording import runs
from leopold_driver.text import one_line

_MENTION = re.compile(r"(?<![A-Za-z0-9])@(?=[A-Za-z0-9])")
_CLOSING = re.compile(
    r"(?<![a-z])(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?"
    r"(?=\s*(?:(?:[\w.-]+/[\w.-]+)?#\d|gh-\d|https?://\S+/(?:issues|pull)/\d))",
    re.IGNORECASE,
)
# GitHub's link for a bare address would swallow the backslash or backtick that keeps what follows harmless.
_ADDRESS_BEFORE_MARKUP = re.compile(r"(?:://|www\.)[^\s<`]*(?=[<`]|$)", re.IGNORECASE)


class Public:
    """`local_paths` has what to write in place of each folder of this machine."""

    def __init__(self, redact: Callable[[str], str], local_paths: Mapping[Path, str]) -> None:
        self._redact = redact
        self._paths = [
            (re.compile(rf"(?<![\w.]){re.escape(str(path))}(?![\w-]|\.\w)(/(?=[\w.]))?"), local_paths[path])
            for path in sorted(local_paths, key=lambda path: -len(path.parts))
            if path.name
        ]

    def plain(self, text: str) -> str:
        text = self._redact(text)
        for pattern, name in self._paths:
            text = _renamed(text, pattern, name)
        return text

    def prose(self, text: str, width: int) -> str:
        # It is cut first, since a cut can turn code, where a name pings nobody, into prose.
        pieces = []
        for piece, is_code in runs(one_line(self.plain(text), width)):
            if is_code:
                pieces.append(f"`{piece}`")
            else:
                pieces.append(_ADDRESS_BEFORE_MARKUP.sub(r"\g<0> ", defused(piece)))
        return literal("".join(pieces))

    def code(self, text: str, width: int) -> str:
        return code_span(one_line(self.plain(text), width))


def defused(text: str) -> str:
    """Text that reads the same, and neither pings anyone nor closes an issue."""
    return _CLOSING.sub(r"\g<0> issue", _MENTION.sub("@\u200b", text))


def _renamed(text: str, folder: re.Pattern[str], name: str) -> str:
    def replacement(match: re.Match[str]) -> str:
        if not match[1]:
            return name
        return f"{name}/".removeprefix("./")

    return folder.sub(replacement, text)
