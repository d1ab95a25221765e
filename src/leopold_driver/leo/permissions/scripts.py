"""What a `precheck` or a `command` runs. No gate stands there, so whoever can write it has a shell."""

import os
import re
from collections.abc import Iterator

from leopold_driver.gate.places import readings, within
from leopold_driver.gate.shell.reading import named_in
from leopold_driver.leo.config.env import read_env
from leopold_driver.leo.config.values import Config
from leopold_driver.leo.permissions.effects import effects_of
from leopold_driver.leo.permissions.places import forms

_DATA = (".md", ".txt", ".json", ".jsonl", ".csv", ".tsv", ".log", ".ics", ".html", ".xml")
_SHELLS = re.compile(r"(ba|z|da|k)?sh|source|\.|eval")
_INTERPRETERS = re.compile(rf"{_SHELLS.pattern}|python[\d.]*|node|ruby|perl|php|[gm]?awk|sed|make")
# These run no file that they are given.
_PLAIN = {
    *("cat", "head", "tail", "grep", "wc", "ls", "test", "[", "[[", "echo", "printf", "date", "df", "du"),
    *("cd", "sort", "uniq", "cut", "tr", "diff", "cmp", "stat", "true", "false", "exit", "mv", "rm", "touch"),
}
# What a program loads without its being named, from its script's folder or the one that it starts in.
_LOADED = {
    r"python[\d.]*|pytest|uvx?|.*\.py": r".*\.(py|pyc|pth|so)|(pyproject|uv)\.toml|pyvenv\.cfg|\.venv/.*",
    r"node|np[mx]|pnpm|yarn|bun|deno|tsx|.*\.[cm]?[jt]s": r".*(\.[cm]?[jt]s|\.node|package\.json|\.npmrc)",
    r"ruby|bundle|rake|.*\.rb": r".*\.rb|gemfile|rakefile",
    r"perl|.*\.pl": r".*\.p[lm]",
    r"make|just": r"(gnu)?makefile|.*\.mk|\.?justfile",
    r"docker(-compose)?": r"(docker-)?compose(\..*)?\.ya?ml",
}
_LONGEST_SCRIPT = 50_000
_MOST_SCRIPTS = 200


class Scripts:
    """Follows each command into the scripts that it names, whether or not they exist yet."""

    def __init__(self, config: Config) -> None:
        self._paths: set[str] = set()
        self._patterns: set[tuple[str, str]] = set()
        self._seen: set[tuple[str, str]] = set()
        places = [(task.workspace, (task.precheck, task.command)) for task in config.tasks.values()]
        for place, commands in (*places, (config.workspace, (config.voice.command,))):
            workspace = os.path.realpath(place)
            for command in filter(None, commands):
                self._follow(command, workspace, workspace)
                self._patterns.update((folder, "[^/]+") for folder in _path_folders(config))

    def include(self, path: str, *, below: bool = False) -> bool:
        """With `below`, a folder that holds one counts too."""
        for form in forms(path):
            if any(form == kept or (below and within(kept, form)) for kept in self._paths):
                return True
            for folder, pattern in self._patterns:
                if within(form, folder) and re.fullmatch(pattern, os.path.relpath(form, folder)):
                    return True
        return False

    def _follow(self, script: str, workspace: str, folder: str) -> None:
        """`folder` is the script's own, where `$(dirname "$0")` leads."""
        effects = effects_of("Bash", {"command": script[:_LONGEST_SCRIPT]}, workspace, ())
        commands = [*effects.commands, *effects.every_command]
        programs = {os.path.basename(words[0]) for words in commands}
        if effects.complete and all(words[0] in _PLAIN for words in commands):
            return
        for program in programs:
            self._add_loaded(program, folder)
        # A shell runs what it is given or piped, whatever the file is called.
        is_all_code = any(map(_SHELLS.fullmatch, programs)) and "|" in script
        run = programs | {os.path.basename(_script_of(words)) for words in commands}
        for path in (*effects.read, *_paths_in(script, workspace, folder)):
            if is_all_code or os.path.basename(path) in run or not path.casefold().endswith(_DATA):
                self._add(path, workspace)
        self._add_wildcards(commands, effects.read, workspace)

    def _add_wildcards(self, commands: list[list[str]], read: set[str], workspace: str) -> None:
        """A new file would be run too."""
        for words in commands:
            if words[0] == "run-parts":
                folders = (path for word in words[1:] for path in readings(word, workspace))
                self._patterns.update((os.path.realpath(path).casefold(), ".*") for path in folders)
        for path in read:
            if "*" in os.path.basename(path) and not path.casefold().endswith(_DATA):
                pattern = re.escape(os.path.basename(path).casefold()).replace(r"\*", "[^/]*")
                self._patterns.add((os.path.realpath(os.path.dirname(path)).casefold(), pattern))

    def _add(self, path: str, workspace: str) -> None:
        if os.path.isdir(path):
            return
        self._paths |= forms(path)
        real = os.path.realpath(path)
        if not os.path.isfile(real) or (real, workspace) in self._seen or len(self._seen) > _MOST_SCRIPTS:
            return
        self._seen.add((real, workspace))
        text, folder = _text_of(real), os.path.dirname(real)
        first_line = text.partition("\n")[0] if text.startswith("#!") else ""
        languages = [os.path.basename(word) for word in (real, *first_line.split())]
        is_loader = [self._add_loaded(language, folder) for language in languages]
        if not any(is_loader):
            self._follow(text, workspace, folder)
            return
        for named in _paths_in(text, workspace, folder):
            if "." in os.path.basename(named) and not named.casefold().endswith(_DATA):
                self._add(named, workspace)

    def _add_loaded(self, program: str, folder: str) -> bool:
        found = [files for programs, files in _LOADED.items() if re.fullmatch(programs, program)]
        self._patterns.update((folder.casefold(), files) for files in found)
        return bool(found)


def _script_of(words: list[str]) -> str:
    if not _INTERPRETERS.fullmatch(words[0]):
        return ""
    return next((word for word in words[1:] if not word.startswith("-")), "")


def _path_folders(config: Config) -> set[str]:
    """A file in one of these could take the place of any program."""
    folders = (*os.get_exec_path(), *os.get_exec_path(read_env(config)))
    return {os.path.realpath(folder).casefold() for folder in folders if os.path.isabs(folder)}


def _paths_in(text: str, workspace: str, folder: str) -> Iterator[str]:
    for word in set(named_in(text)):
        yield from readings(word, workspace)
        yield from readings(word.lstrip("/") or ".", folder)


def _text_of(path: str) -> str:
    """Nothing, for a compiled program or a file that cannot be read."""
    if path.startswith(("/proc/", "/sys/", "/usr/")):
        return ""
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            text = file.read(_LONGEST_SCRIPT)
    except OSError:
        return ""
    return "" if "\0" in text else text
