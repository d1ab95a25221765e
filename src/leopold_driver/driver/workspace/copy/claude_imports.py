"""What a project's CLAUDE.md files import from outside the workspace.

Claude Code loads such an import only where the owner has approved it. It keeps the approval by the project's
path, and has no setting for it, so a copy gets the imported text as a rule instead.
"""

import os
import re
from pathlib import Path

from leopold_driver.driver.workspace.copy.above import INSTRUCTIONS, RULES, context_paths

_CODE_OR_COMMENT = re.compile(r"```.*?```|~~~.*?~~~|`[^`\n]*`|<!--.*?-->", re.DOTALL)
_IMPORT = re.compile(r"(?<!\S)@((?:\\ |[^\s#])+)")
_MOST_HOPS = 4
_LARGEST_FILE = 1_000_000


def outside_imports(workspace: Path, checkout_root: Path) -> str:
    """The text of each import that Claude Code would leave out in a copy, under the name of its file."""
    importers = _instruction_files(workspace)
    known = {path.resolve() for path in importers}
    sections = []
    for _ in range(_MOST_HOPS):
        imports = [(importer, spelling) for importer in importers for spelling in _imports(importer)]
        importers = []
        for importer, spelling in imports:
            path = Path(os.path.realpath(importer.resolve().parent / os.path.expanduser(spelling)))
            text = _text(path)
            if path in known or not text:
                continue
            known.add(path)
            importers.append(path)
            stays_in_copy = importer.is_relative_to(checkout_root) and not spelling.startswith(("/", "~"))
            if not (stays_in_copy and path.is_relative_to(workspace)):
                sections.append(f"Imported by {importer.name} as `{spelling}`:\n\n{text}")
    return "\n\n".join(sections)


def _instruction_files(workspace: Path) -> list[Path]:
    files = []
    for folder in (*reversed(workspace.parents), workspace):
        files += context_paths(folder, INSTRUCTIONS)
        for rules in context_paths(folder, (RULES,)):
            # A rule with `paths` is for some files only, and so is what it imports.
            files += (path for path in sorted(rules.rglob("*.md")) if "\npaths:" not in _text(path))
    return files


def _imports(path: Path) -> list[str]:
    prose = _CODE_OR_COMMENT.sub("", _text(path))
    return [spelling.replace("\\ ", " ") for spelling in _IMPORT.findall(prose)]


def _text(path: Path) -> str:
    """Empty for anything but a text file of modest size."""
    try:
        if not path.is_file() or path.stat().st_size > _LARGEST_FILE:
            return ""
        text = path.read_text(encoding="utf-8")
    except (OSError, UnicodeError):
        return ""
    return "" if "\0" in text else text
