"""A drive's words as Markdown."""

import re


def literal(text: str) -> str:
    """They are plain text with paths and commands in it, which must arrive as they are."""
    return re.sub(r"[!-/:-@[-`{-~]", r"\\\g<0>", text)
