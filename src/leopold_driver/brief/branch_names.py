"""Which names git takes for a branch, and how to make one out of a file's name."""

import re
import unicodedata

# Git would take a no-break space, but words with one between them are prose.
_FORBIDDEN = re.compile(r"[\s\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|^-|\.\Z")
# A ref is a file, and this many characters of four bytes each still fit in a file's name.
_LONGEST_PART = 60


def is_branch_name(name: str) -> bool:
    if name in ("HEAD", "@") or _FORBIDDEN.search(name):
        return False
    return all(part and not part.startswith(".") and not part.endswith(".lock") for part in name.split("/"))


def as_branch_part(name: str) -> str:
    """What may follow a slash in a branch's name, and needs no quotes in a shell."""
    part = re.sub(r"(?:[^\w.-]|\.{2,})+", "-", unicodedata.normalize("NFC", name))
    part = part.lstrip(".-")[:_LONGEST_PART].rstrip(".-")
    return re.sub(r"\.lock$", "-lock", part) or "brief"
