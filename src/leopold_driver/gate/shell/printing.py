"""What a command prints, where that can be foreseen: it may become a path, or a script for a shell."""

import os
import re
from dataclasses import replace

from leopold_driver.gate.rules import programs as rules
from leopold_driver.gate.shell import find, marks, signals
from leopold_driver.gate.shell.call import Call
from leopold_driver.gate.shell.marks import FRESH, STAR, UNKNOWN
from leopold_driver.gate.shell.options import read_options
from leopold_driver.gate.shell.words import unescape

_GREP_VALUED = "-e --regexp -f -m -A -B -C --include --exclude --exclude-dir"


def output(name: str, call: Call) -> str:
    stdin = UNKNOWN if call.stdin is None else call.stdin
    options = read_options(call.arguments)
    operands = options.operands
    match name:
        case "echo":
            words = call.arguments[bool(re.fullmatch("-[neE]+", "".join(call.arguments[:1]))) :]
            return unescape(" ".join(words))
        case "printf":
            return _printf(call.arguments[call.arguments[:1] == ["--"] :])
        case "cat":
            texts = [
                call.shell.disk.script_in(path, stdin) or signals.in_file(path, call)
                for path in operands or ["-"]
            ]
            return "\n".join(text or UNKNOWN for text in texts)
        case "true" | "false" | ":" | "[" | "test" | "sleep" | "mkdir":
            return ""
        case "pwd":
            return call.state.folder
        case "mktemp":
            return _mktemp(call)
        case "which" if operands:
            return f"/usr/bin/{operands[0]}"
        case "realpath" | "readlink" if operands:
            return call.state.locate(operands[-1]) + (
                "/" if call.view.is_link(call.state.locate(operands[-1])) else ""
            )
        case "dirname" if operands and UNKNOWN not in operands[0]:
            path = operands[0]
            return f"{path}/.." if marks.FOUND in path else os.path.dirname(path.rstrip("/")) or "."
        case "basename" if operands:
            base = os.path.basename(operands[0].rstrip("/")).removesuffix("".join(operands[1:2]))
            return marks.SEARCH.sub(FRESH, base).replace(UNKNOWN, FRESH)
        case "ls" if not options.has("-l -a -A -R"):
            is_folder = len(operands) == 1 and call.shell.disk.is_folder(call.state.locate(operands[0]))
            return STAR if not operands or (is_folder and not options.has("-d")) else "\n".join(operands)
        case "grep" | "egrep" if options.has("-l -L --files-with-matches"):
            return _grep_files(call)
        case "rg" if options.has("-l --files --files-with-matches") and not options.has(
            "-u --no-ignore --hidden"
        ):
            roots = [path for path in operands if call.view.is_folder(call.state.locate(path))]
            return "\n".join(os.path.join(root, FRESH) for root in roots or ["."])
    if name in rules.FILTERS and not options.has("-o --only-matching -c"):
        return stdin
    if name in rules.SHELL_SETUPS:
        return marks.UNSEEN
    if name in rules.NAMERS:
        return FRESH
    return signals.listed(name, call) or UNKNOWN


def _printf(arguments: list[str]) -> str:
    if not arguments:
        return UNKNOWN
    pieces = re.split(r"%[-\d.]*[a-z]", unescape(arguments[0].replace("\\0", "\\n")))
    values, slots = arguments[1:], len(pieces) - 1
    text = ""
    for start in range(0, len(values) or 1, slots or len(values) or 1):
        filling = [*values[start : start + slots], *[""] * (slots + 1)]
        text += "".join(piece + value for piece, value in zip(pieces, filling, strict=False))
    return text


def _mktemp(call: Call) -> str:
    options = read_options(call.arguments, "-p --suffix")
    folder = "".join(options.values("-p --tmpdir")[-1:]) or call.variable("TMPDIR") or "/tmp"
    if options.operands and not options.has("-p --tmpdir -t"):
        folder = os.path.dirname(options.operands[0])
    path = os.path.join(folder, f"tmp.{FRESH}")
    if options.has("-d --directory"):
        call.shell.disk.make_folder(call.state.locate(path))
    return path


def _grep_files(call: Call) -> str:
    """Any of the files that it looks in."""
    options = read_options(call.arguments, _GREP_VALUED)
    roots = options.operands[0 if options.has("-e --regexp -f") else 1 :]
    if not options.has("-r -R --recursive"):
        return "\n".join(roots) or UNKNOWN
    skipped = [
        word for name in options.values("--exclude-dir --exclude") for word in ("-name", name, "-prune", "-o")
    ]
    named = [word for name in options.values("--include") for word in ("-o", "-name", name)]
    words = ["find", *roots, *skipped, "-type", "f", "(", *named[1:], ")", "-print"]
    return find.judge(replace(call, words=words))
