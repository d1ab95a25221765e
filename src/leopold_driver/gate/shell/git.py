"""Judges a git command."""

import os
import shlex
from dataclasses import replace

from leopold_driver.gate.denial import Denied, Why
from leopold_driver.gate.places import Change
from leopold_driver.gate.rules import git as rules
from leopold_driver.gate.shell import marks, patches
from leopold_driver.gate.shell.call import Call
from leopold_driver.gate.shell.marks import FRESH, UNKNOWN
from leopold_driver.gate.shell.options import Options, read_options
from leopold_driver.gate.survey import read_git

_WHOLE_TREE = {".", "./", ":/"}


def judge(call: Call) -> str:
    front = read_options(call.arguments, rules.GLOBAL_VALUED, in_front=True)
    if not front.operands or front.has("--help -h --version -v"):
        return UNKNOWN
    for folder in front.values("-C"):
        call = call.inside(folder)
    verb, *arguments = front.operands
    settings = dict(setting.partition("=")[::2] for setting in front.values("-c"))
    _judge_helpers(call, settings)
    if marks.VAGUE.search(verb):
        raise Denied(Why.UNCLEAR, f"which git command `{call.shown}` is")
    if _reads(verb, arguments):
        return _reader(call, verb, arguments)
    if verb == "apply" and not _elsewhere(call, front):
        options = read_options(arguments, rules.APPLY_VALUED)
        is_clear = not any(word.startswith(UNKNOWN) for word in arguments)
        if is_clear and not _abbreviates(options, rules.APPLY_BEYOND_FILES):
            patches.judge(call, options, options.operands, top=_top(call), strip=1)
            return UNKNOWN
    if verb == "submodule" and "foreach" in arguments:
        command = read_options(arguments[arguments.index("foreach") + 1 :], in_front=True).operands
        return call.inside(FRESH).run_script(" ".join(command))
    if alias := _alias(call, verb, settings):
        if alias.startswith("!"):
            return call.inside(_top(call)).run_script(f"{alias[1:]} {shlex.join(arguments)}")
        kept = [f"{flag}={value}" for flag, value in front.flags if flag in ("--git-dir", "--work-tree")]
        kept += (word for setting in front.values("-c") for word in ("-c", setting))
        return call.run_script(f"git {shlex.join(kept)} {alias} {shlex.join(arguments)}")
    if not _stays_in_scratch(call, front, verb, arguments):
        raise Denied(Why.GIT, f"git {verb}", rules.ADVICE.get(verb, rules.ADVICE[""]))
    return UNKNOWN


def _judge_helpers(call: Call, settings: dict[str, str]) -> None:
    commands = [value for name, value in settings.items() if rules.COMMAND_SETTINGS.fullmatch(name)]
    commands += filter(None, map(call.state.variables.get, rules.COMMAND_VARIABLES))
    quiet = replace(call, state=call.state.assign(dict.fromkeys(rules.COMMAND_VARIABLES, "")))
    for command in commands:
        quiet.run_script(command)


def _reads(verb: str, arguments: list[str]) -> bool:
    if verb in rules.READERS or arguments[:1] in (["-h"], ["--help"]):
        return True
    if not (reading := rules.SOMETIMES_READERS.get(verb)):
        return False
    options = read_options(arguments, reading.valued)
    if _abbreviates(options, reading.never):
        return False
    first = "".join(options.operands[:1])
    if first in rules.WRITING_VERBS.get(verb, ()):
        return False
    if verb == "stash" and arguments[:1] != [first]:
        return False
    if options.has(reading.flags) or first in reading.verbs.split():
        return True
    if verb == "merge-tree":
        return len(options.operands) == reading.bare
    return len(options.operands) <= reading.bare and not (verb == "reflog" and first.startswith(UNKNOWN))


def _abbreviates(options: Options, names: str) -> bool:
    """Git takes any unique beginning of a long flag for that flag."""
    flags = [flag for flag, _ in options.flags]
    return any(name.startswith(flag) for flag in flags for name in names.split() if flag == name or flag[2:])


def _elsewhere(call: Call, front: Options) -> list[str]:
    """The places that flags and variables point git at."""
    return [*front.values("--git-dir --work-tree"), *filter(None, map(call.variable, rules.PLACE_VARIABLES))]


def _reader(call: Call, verb: str, arguments: list[str]) -> str:
    flags = rules.OUTPUT_FLAGS.get(verb, "--output")
    options = read_options(arguments, flags)
    for path in options.values(flags):
        call.change(path, Change.WRITE)
    if verb == "rev-parse" and options.has("--show-toplevel"):
        return _top(call)
    if verb == "rev-parse" and options.has("--git-dir --git-common-dir --absolute-git-dir"):
        return f"{_top(call)}/.git"
    if verb in ("rev-parse", "describe") and not options.has("--git-path --show-cdup --show-prefix"):
        return FRESH
    lists_files = verb == "ls-files" or options.has("--name-only --files-with-matches") or verb == "grep"
    if verb == "diff" and not lists_files and _shows_every_edit(call, arguments):
        return marks.EVERY_EDIT
    return FRESH if lists_files and not _lists_ignored(options) else UNKNOWN


def _shows_every_edit(call: Call, arguments: list[str]) -> bool:
    """Whether a `git diff` compares the whole working tree."""
    split = arguments.index("--") if "--" in arguments else len(arguments)
    front = [word for word in read_options(arguments[:split]).operands if word not in _WHOLE_TREE]
    if set(arguments[split + 1 :]) - _WHOLE_TREE or len(front) > 1:
        return False
    return not any(
        ".." in word or marks.VAGUE.search(word) or call.view.has(call.state.locate(word)) for word in front
    )


def _lists_ignored(options: Options) -> bool:
    return options.has("--ignored --no-index") or (
        options.has("-o --others") and (options.has("-i") or not options.has("--exclude-standard"))
    )


def _top(call: Call) -> str:
    folder = call.state.folder
    if marks.VAGUE.search(folder):
        return UNKNOWN
    return call.view.repository_of(call.view.real(folder)) or folder


def _alias(call: Call, verb: str, settings: dict[str, str]) -> str | None:
    if verb in rules.ADVICE or verb in rules.SOMETIMES_READERS:
        return None
    workspace = call.shell.setting.places.workspace
    folder = call.view.on_disk(call.state.folder if call.view.is_folder(call.state.folder) else workspace)
    alias = settings.get(f"alias.{verb}") or read_git(folder, "config", "--get", f"alias.{verb}")
    # An alias cannot hide a real command.
    if alias and verb not in (read_git(folder, "--list-cmds=builtins,main,others") or verb).split():
        return alias.strip()
    return None


def _stays_in_scratch(call: Call, front: Options, verb: str, arguments: list[str]) -> bool:
    """Whether the command can change nothing but a repository in a temp folder."""
    places = _elsewhere(call, front)
    options = read_options(arguments, rules.CLONE_VALUED if verb in ("clone", "init") else "-f --file")
    operands = options.operands
    if verb in ("clone", "init"):
        made = _new_repository(verb, operands)
        places += [made, *options.values("--separate-git-dir")]
        call.shell.disk.make_folder(call.state.locate(made))
    elif verb == "config" and options.has("--global --system"):
        return False
    elif verb == "push" and operands and operands[0].startswith(("/", "./", "../")):
        places += [".", operands[0]]
    elif verb in rules.SENDERS or (verb == "lfs" and "push" in operands):
        return False
    else:
        places.append(".")
        places += options.values("-f --file") if verb == "config" else []
        places += operands[1:2] if verb == "worktree" else []
    if any(UNKNOWN in call.state.locate(place) for place in places):
        return False
    is_scratch = call.shell.setting.places.is_scratch_repository
    return all(is_scratch(path) for place in places for path in call.paths(place))


def _new_repository(verb: str, operands: list[str]) -> str:
    if verb == "init" or len(operands) != 1:
        return operands[-1] if operands else "."
    return os.path.basename(operands[0].rstrip("/")).removesuffix(".git").replace(UNKNOWN, FRESH)
