"""Judges a command by its shape: its verbs, and what they are aimed at. The program need not be known."""

import os
import re
from dataclasses import replace

from leopold_driver.gate.denial import Denied, Why
from leopold_driver.gate.rules import remote
from leopold_driver.gate.rules import verbs as rules
from leopold_driver.gate.rules.programs import INTERPRETERS, SHELLS
from leopold_driver.gate.shell import hosts, stores
from leopold_driver.gate.shell.call import Call
from leopold_driver.gate.shell.names import parts, subcommands

_MOST_VERBS = 5
_NAME = re.compile(r":?[A-Za-z][\w:-]*")
_SCRIPT_READERS = {*SHELLS, *INTERPRETERS, "ts-node", "zx", "pwsh", "lua", "elixir"} - {"bun"}


def judge(name: str, call: Call) -> None:
    if _rehearses(name, call):
        return
    if name in remote.FILE_DATABASES:
        stores.judge_file_database(name, call)
    why = _objection(name, call)
    if why:
        call.refuse(Denied(why, call.shown))


def _rehearses(name: str, call: Call) -> bool:
    arguments = call.arguments
    if any(map(rules.REHEARSING.fullmatch, arguments)) or arguments[-1:] in (["-h"], ["--version"]):
        return True
    if "-n" in arguments and (name in rules.TASK_PROGRAMS or name in SHELLS):
        return True
    settings = [*arguments, f"DRY_RUN={call.state.variables.get('DRY_RUN')}"]
    return "DRY_RUN=1" in settings or "DRY_RUN=true" in settings


def _objection(name: str, call: Call) -> Why | None:
    if hosts.sends(name, call):
        return Why.REMOTE
    if name in remote.DATABASE_CLIENTS:
        return stores.database_objection(name, call)
    if name in remote.CONTAINER_ENGINES:
        return stores.container_objection(name, call)
    if name in rules.VERSION_CONTROL:
        return _version_control(name, call)
    if name in rules.PLAIN_PROGRAMS or name in remote.HTTP_CLIENTS or name in remote.REMOTE_SHELLS:
        return None
    if name in _SCRIPT_READERS:
        return _script(call)
    if hosts.is_aimed_here(call) or "--local" in call.arguments or "local" in call.arguments[:1]:
        return None
    if name in rules.SERVICES or (name.endswith("ctl") and name not in rules.LOCAL_CONTROLS):
        return _service(name, call)
    return _any_program(name, call)


def _script(call: Call) -> Why | None:
    """In `python manage.py flush`, the script is the program."""
    for at, word in enumerate(call.arguments):
        if re.fullmatch(r"-[a-z]*c|-[mE]|--eval|-", word) or re.search(r"\s", word):
            return None
        if word in subcommands(call.arguments[: at + 1]) or re.search(r"\.(sh|py|[cm]?[jt]s|rb)$", word):
            script = replace(call, words=call.arguments[at:])
            return _objection(script.name, script)
    return None


def _version_control(name: str, call: Call) -> Why | None:
    verbs = subcommands(call.arguments)[:2]
    if not verbs or verbs[0] in rules.VERSION_CONTROL_READS or verbs[1:] in (["list"], ["log"], ["show"]):
        return None
    if name == "svn" and verbs[0] in ("checkout", "co"):
        return None
    return Why.HISTORY


def _service(name: str, call: Call) -> Why | None:
    """The first verb decides, since the words after it name things."""
    names = [word for word in subcommands(call.arguments) if _NAME.fullmatch(word)][:_MOST_VERBS]
    if name == "aws":
        names = names[1:2]
    local = rules.LOCAL_MEANINGS.get(name, "").split()
    if _downloads(call):
        return None
    if any(
        remote.DESTROYS.search(word) or remote.WRITES.search(word) for word in call.arguments if " " in word
    ):
        return Why.REMOTE
    why = None
    for part in parts(" ".join(names)):
        if part in rules.READING or part in ("local", "dev", "emulators", "completion"):
            return why if part == "dev" else None
        if part in rules.CHANGING_A_SERVICE and part not in local:
            why = Why.PUBLISH
            if part not in rules.ALSO_NOUNS:
                break
    if "--remote" in call.arguments or (name == "supabase" and "--linked" in call.arguments):
        return why or Why.REMOTE
    return why


def _downloads(call: Call) -> bool:
    operands = subcommands(call.arguments)
    copies = any(word in ("cp", "copy", "sync", "rsync") for word in operands[:2])
    return copies and any(":" in word for word in operands) and ":" not in operands[-1]


def _any_program(name: str, call: Call) -> Why | None:
    if rules.SENDING_FLAGS.search(" ".join(word for word in call.arguments if " " not in word)):
        return Why.PUBLISH
    local = rules.LOCAL_MEANINGS.get(name, "").split()
    program = parts(os.path.basename(call.words[0]))
    if _is_about(program):
        return None
    names = [[part for part in each if part not in local] for each in _acts(name, call)]
    said = {part for each in (program, *names) for part in each}
    if said & rules.CHANGING and hosts.is_aimed_far(call):
        return Why.REMOTE
    flags = {word[2:] for word in call.arguments if word.startswith("--")}
    if hosts.names_a_far_host(call) and flags & rules.CHANGING:
        return Why.REMOTE
    if name == "dbt" and {"run", "build"}.intersection(call.arguments[:1]) and hosts.is_aimed_far(call):
        return Why.REMOTE
    destroys = any(len(each) == 1 and each[0] in rules.DESTROYING for each in (program[:1], *names))
    if destroys or "destroy" in said or (said & rules.EMPTYING and said & rules.STORES):
        return None if stores.is_disposable(call) else Why.DATA
    if said & rules.MIGRATING:
        return None
    if any(map(_sends, (program, *names))) or (said & rules.CHANGING and said & rules.FAR_THINGS):
        return Why.PUBLISH
    return None


def _acts(name: str, call: Call) -> list[list[str]]:
    """The names among the operands that say what is to be done, each in its parts."""
    operands = subcommands(call.arguments)
    if name in rules.TASKS_AFTER_FLAGS:
        operands = [word for word in call.arguments if not word.startswith("-")]
    if name in rules.PACKAGE_PROGRAMS and rules.PACKAGE_VERBS.intersection(operands[:1]):
        return []
    acts: list[list[str]] = []
    for before, word in zip(["", *operands], operands[:_MOST_VERBS], strict=False):
        is_task = before in rules.RUNNING or name == "mix" or word.startswith("//")
        if not (_NAME.fullmatch(word) or (is_task and " " not in word)):
            continue
        act = parts(os.path.basename(word))
        is_work = word in rules.WORKING or act[:1] in (["make"], ["generate"], ["gen"]) or _is_about(act)
        if not is_work:
            acts.append(act)
        elif name not in rules.TASK_PROGRAMS:
            # In `release list` and `deploy status`, the word before is a noun.
            return acts[:-1] if word in rules.READING - {"version"} else acts
    return acts


def _is_about(name: list[str]) -> bool:
    """Whether the name is that of a test or a report, whichever verbs it holds."""
    if "and" in name:
        return False
    if name[-1:] and name[-1] in ("sh", "py", "js", "ts", "mjs", "rb", "exs"):
        name = name[:-1]
    return bool(rules.ABOUT.intersection(name) or rules.TESTS.intersection(name[:1] + name[-1:]))


def _sends(name: list[str]) -> bool:
    if len(name) == 1 and name[0] in rules.SENDING_ALONE:
        return True
    verbs = rules.SENDING.intersection(name)
    if verbs == {"release"}:
        # In `assembleRelease` and `release-build` it is a kind of build.
        is_act = name[0] == "release" or name[0] in ("do", "cut", "create", "tag", "auto", "ci", "github")
        return is_act and rules.WORKING.isdisjoint(name)
    return bool(verbs)
