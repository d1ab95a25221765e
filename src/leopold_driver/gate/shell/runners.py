"""Finds a command behind a program that is not known to be a wrapper, or inside a container."""

from leopold_driver.gate.denial import Denied, Why
from leopold_driver.gate.rules import outside, programs, remote, verbs
from leopold_driver.gate.shell.call import Call
from leopold_driver.gate.shell.names import subcommands

_COMMANDS = {
    *("git", "rm", "kill", "pkill", "killall", "curl", "npx", "python", "python3", "node", "php", "rails"),
    *outside.PUBLISHERS,
    *outside.FORGES,
    *programs.SHELLS,
    *remote.DATABASE_CLIENTS,
    *remote.REMOTE_SHELLS,
    *verbs.SERVICES,
    *verbs.TASK_PROGRAMS,
    *verbs.VERSION_CONTROL,
    "bundle",
}
# A container has files, processes and repositories of its own, but the same network and lasting volumes.
_BEYOND_A_CONTAINER = {Why.PUBLISH, Why.REMOTE, Why.DATA, Why.FORBIDDEN}
_OWN_ARGUMENTS = {"cargo", "go", "dotnet", "swift", "npm", "yarn", "pnpm", "bun", *verbs.TASK_PROGRAMS}


def judge(name: str, call: Call) -> None:
    in_container = name in remote.CONTAINER_ENGINES
    for words in _in_container(call) if in_container else _behind(name, call):
        try:
            call.run(words)
        except Denied as denial:
            # That these words are a command is a guess, so only a clear finding counts.
            if denial.why in _BEYOND_A_CONTAINER or not (in_container or denial.why is Why.UNCLEAR):
                raise


def _in_container(call: Call) -> list[list[str]]:
    """A service may be named as its program is, as in `exec mysql mysql`, so both are tried."""
    arguments = call.arguments
    start = next((at for at, word in enumerate(arguments) if word in ("run", "exec")), len(arguments))
    return [arguments[at:] for at in range(start + 2, len(arguments)) if _is_command(arguments[at])][:2]


def _behind(name: str, call: Call) -> list[list[str]]:
    known = (verbs.PLAIN_PROGRAMS, verbs.VERSION_CONTROL, remote.DATABASE_CLIENTS, remote.REMOTE_SHELLS)
    if any(name in table for table in (*known, programs.INTERPRETERS, _OWN_ARGUMENTS)):
        return []
    arguments = call.arguments
    for at, word in enumerate(arguments):
        before = subcommands(arguments[:at])
        if len(before) > 3 or verbs.WORKING.intersection(before):
            return []
        if word == "--" and (verbs.RUNNING.intersection(before) or not before):
            return [arguments[at + 1 :]]
        if name in _COMMANDS or name in verbs.PACKAGE_PROGRAMS:
            continue
        if _is_command(word) and arguments[at + 1 :]:
            return [arguments[at:]]
        if " " in word and word.partition(" ")[0] in _COMMANDS:
            return [["sh", "-c", word]]
    return []


def _is_command(word: str) -> bool:
    return word.removeprefix("./").removeprefix("bin/") in _COMMANDS
