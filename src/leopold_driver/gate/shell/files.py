"""Judges the programs that write, move and delete files."""

import os
import re
from collections.abc import Callable
from itertools import takewhile

from leopold_driver.gate.denial import Denied, Why
from leopold_driver.gate.places import Change
from leopold_driver.gate.rules import programs as rules
from leopold_driver.gate.shell import marks, patches
from leopold_driver.gate.shell.call import Call
from leopold_driver.gate.shell.marks import FRESH
from leopold_driver.gate.shell.options import Options, read_options
from leopold_driver.gate.view import below, folded


def judge(name: str, call: Call) -> None:
    if name in rules.WRITERS:
        _write(call, rules.WRITERS[name])
    if name in rules.STREAM_EDITORS:
        _edit(call, *rules.STREAM_EDITORS[name])
    if flags := rules.OUTPUT_FLAGS.get(name):
        # Go's long flags have one dash, and `-json` holds no `-o`.
        words = [word for word in call.arguments if name != "go" or not re.match(r"-\w\w", word)]
        for path in read_options(words, flags).values(flags):
            call.change(path, Change.WRITE)
    if name in _SPECIAL:
        _SPECIAL[name](call)


def _write(call: Call, writer: rules.Writer) -> None:
    options = read_options(call.arguments, writer.valued)
    if options.has(f"--help --version {writer.unless}") or (writer.when and not options.has(writer.when)):
        return
    change = writer.switch[1] if writer.switch and options.has(writer.switch[0]) else writer.change
    # In `chmod -x file` the mode looks like a flag.
    skip = 0 if call.name == "chmod" and options.has("-r -w -x --reference") else writer.skip
    workspace = call.shell.setting.places.workspace
    for path in options.operands[skip:]:
        folder, name = os.path.split(os.path.normpath(call.state.locate(path)))
        takes_all = change is Change.REMOVE and name == marks.STAR and folder.startswith("/")
        if takes_all and folded(call.view.real(folder)) == folded(workspace):
            raise Denied(Why.ROOT, workspace)
        call.change(path, change)


def _edit(call: Call, script_flags: str, in_place: str) -> None:
    # The suffix in `-i.bak` is no run of flags, and perl's `-Mstrict` and `-Ilib` hold no `-i`.
    arguments = [re.sub(r"^(-[0-9a-hj-zE]*i).*", r"\1", word) for word in call.arguments if word]
    options = read_options(arguments, script_flags + ("" if "-I" in in_place else " -M -m -I"))
    if options.has(in_place):
        for path in options.operands[0 if options.has(script_flags) else 1 :]:
            call.change(path, Change.WRITE)


def _mkdir(call: Call) -> None:
    for path in read_options(call.arguments, "-m --mode").operands:
        folder = call.state.locate(path)
        if not call.shell.disk.is_folder(folder) and folder.startswith("/"):
            call.change(path, Change.ADD)
        call.shell.disk.make_folder(folder)


def _ends(call: Call, options: Options) -> list[tuple[str, str]]:
    """Each source of a copy, a move or a link, with the path that it would get."""
    sources = options.operands
    folders = options.values("-t --target-directory")
    if not folders:
        if len(sources) < 2:
            return [(source, _name(source)) for source in sources if call.name == "ln"]
        *sources, target = sources
        is_folder = (
            len(sources) > 1 or target.endswith("/") or call.shell.disk.is_folder(call.state.locate(target))
        )
        is_link = options.has("-n -h") and call.name == "ln" and call.view.is_link(call.state.locate(target))
        if not is_folder or is_link or options.has("-T --no-target-directory"):
            return [(sources[0], target)]
        folders = [target]
    return [
        (each, os.path.join(folders[-1], _name(each)))
        for source in sources
        for each in _matches(call, source)
    ]


def _matches(call: Call, word: str) -> list[str]:
    if marks.UNKNOWN in call.state.locate(word) or not marks.VAGUE.search(word):
        return [word]
    return list(call.paths(word, follow=False))


def _name(source: str) -> str:
    return os.path.basename(source.rstrip("/")).replace(marks.UNKNOWN, FRESH)


def _land(call: Call, source: str, target: str, change: Change) -> None:
    """A folder that lands on another changes only what they both hold, or what may not be made at all."""
    call.change(target, change)
    origin, goal = call.state.locate(source), call.view.real(call.state.locate(target))
    if not call.view.is_folder(origin):
        return
    call.shell.disk.make_folder(call.state.locate(target))
    places = call.shell.setting.places
    for path in (*(path for path, _ in places.kept_below(goal)), *places.protected_below(goal)):
        if call.view.has(origin + (below(path, goal) or "")):
            call.change(path, change)


def _transfer(call: Call) -> None:
    valued = "-t --target-directory -S --suffix" + (" -m --mode -o -g" if call.name == "install" else "")
    options = read_options(call.arguments, valued)
    if call.name == "install" and options.has("-d"):
        _mkdir(call)
        return
    keeps = options.has("-n --no-clobber") and call.name != "ln"
    for source, target in _ends(call, options):
        if call.name == "ln":
            _link(call, source, target, options)
            continue
        if call.name == "mv":
            call.change(source.rstrip("/") or source, Change.REMOVE)
        _land(call, source, target, Change.ADD if keeps else Change.WRITE)


def _link(call: Call, source: str, target: str, options: Options) -> None:
    call.change(target, Change.UNLINK if options.has("-f --force") else Change.ADD)
    link = call.state.locate(target)
    if options.has("-s --symbolic"):
        base = call.state.folder if options.has("-r --relative") else os.path.dirname(link)
        call.shell.disk.make_link(link, os.path.join(base, source))
    else:
        # A hard link is the same file under a name that the gate would not know.
        call.change(source, Change.WRITE)


def _rsync(call: Call) -> None:
    valued = (
        "-P -i -o -F" if call.name == "scp" else "-e --rsh -f --filter --exclude --include --exclude-from"
    )
    options = read_options(call.arguments, valued)
    if len(options.operands) < 2 or options.has("-n --dry-run --list-only"):
        return
    *sources, target = options.operands
    if re.match(r"[^/]+:", target):
        call.refuse(Denied(Why.PUBLISH, call.shown))
        return
    for source in sources:
        goal = target if source.endswith("/") else os.path.join(target, _name(source))
        if not source.endswith("/") and call.view.is_file(call.state.locate(target)):
            goal = target
        if options.has("--remove-source-files"):
            call.change(source, Change.REMOVE)
        if any(flag.startswith("--del") for flag, _ in options.flags):
            call.change(goal, Change.REMOVE)
        if options.has("--exclude --exclude-from -f --filter"):
            call.change(goal, Change.WRITE)
        else:
            _land(call, source, goal, Change.WRITE)


def _tar(call: Call) -> None:
    arguments = [f"-{word.lstrip('-')}" if word[:2] != "--" else word for word in call.arguments[:1]]
    options = read_options(arguments + call.arguments[1:], "-f --file -C --directory --exclude -T -X")
    if options.has("-x --extract") and not options.has("-O --to-stdout"):
        inner = call.inside((options.values("-C --directory") or ["."])[-1])
        for path in (".", *options.operands):
            inner.change(path, Change.WRITE)
    elif options.has("-c --create -r --append -u --update"):
        for path in options.values("-f --file"):
            call.change(path, Change.WRITE)
        for path in options.operands if options.has("--remove-files") else ():
            call.change(path, Change.REMOVE)


def _patch(call: Call) -> None:
    options = read_options(call.arguments, rules.WRITERS["patch"].valued)
    if not (options.operands or options.has("--dry-run -o --output --help --version")):
        patches.judge(call, options, options.values("-i --input"), top="", strip=99)


def _archive(call: Call) -> None:
    """`zip -m` and `7z a -sdel` delete what they have packed."""
    words = list(takewhile(lambda word: word not in ("-x", "--exclude"), call.arguments))
    options = read_options(words, "-b -n -t -P" if call.name == "zip" else "")
    if call.name == "zip" and options.has("-m --move"):
        packed = options.operands[1:]
    else:
        packed = options.operands[2:] if "-sdel" in words else []
    for path in packed:
        call.change(path, Change.REMOVE)


def _awk(call: Call) -> None:
    options = read_options(call.arguments, "-F -v -f -i --include")
    if "inplace" in options.values("-i --include"):
        for path in options.operands[0 if options.has("-f") else 1 :]:
            call.change(path, Change.WRITE)


def _keygen(call: Call) -> None:
    options = read_options(call.arguments, "-f -t -b -N -C -m")
    for path in () if options.has("-l -y -e -i -F -L -B -Y") else options.values("-f"):
        call.change(path, Change.WRITE)


def _dd(call: Call) -> None:
    for argument in call.arguments:
        if argument.startswith("of="):
            call.change(os.path.expanduser(argument[3:]), Change.WRITE)


_SPECIAL: dict[str, Callable[[Call], None]] = {
    "mkdir": _mkdir,
    **dict.fromkeys(("cp", "mv", "ln", "install"), _transfer),
    **dict.fromkeys(("rsync", "scp"), _rsync),
    "tar": _tar,
    "dd": _dd,
    "patch": _patch,
    **dict.fromkeys(("zip", "7z", "7za", "7zz"), _archive),
    **dict.fromkeys(("awk", "gawk"), _awk),
    "ssh-keygen": _keygen,
}
