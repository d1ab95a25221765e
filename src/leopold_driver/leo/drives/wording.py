"""A drive's words as Markdown."""

import re

# The formatter keeps a backslash before a backslash or a dot, unless that dot follows a digit.
_BY_BACKSLASH = re.compile(r"[!#&)*+<=>[\]_`|~-]|(?<=[0-9])\.")
_BY_NUMBER = re.compile(r"\\|^[ \t]", re.MULTILINE)
_SPECIAL = re.compile(f"({_BY_BACKSLASH.pattern})|{_BY_NUMBER.pattern}", re.MULTILINE)


def literal(text: str) -> str:
    """They are plain text with paths and commands in it, which must arrive as they are."""
    return _SPECIAL.sub(lambda mark: f"\\{mark[0]}" if mark[1] else f"&#{ord(mark[0])};", text)
