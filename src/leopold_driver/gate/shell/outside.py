"""Judges commands that publish, write to a forge or change the machine."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase

from leopold_driver.gate.denial import Denied, Why
from leopold_driver.gate.rules import outside as rules
from leopold_driver.gate.rules.git import ADVICE
from leopold_driver.gate.rules.verbs import PLAIN_PROGRAMS
from leopold_driver.gate.shell import hosts
from leopold_driver.gate.shell.call import Call
from leopold_driver.gate.shell.marks import UNKNOWN
from leopold_driver.gate.shell.names import subcommands
from leopold_driver.gate.shell.options import read_options


def judge(name: str, call: Call) -> None:
    if call.arguments in (["--version"], ["version"], ["help"]) or call.arguments[-1:] == ["-h"]:
        return
    if any(re.sub("=(client|server|true)$", "", word) in rules.REHEARSAL_FLAGS for word in call.arguments):
        return
    if listed(rules.GIT_WRITERS, name, call):
        choices = rules.NO_GIT_FLAGS.get(name, ())
        if not any(set(flags.split()) <= set(call.arguments) for flags in choices):
            advice = f"Add `{choices[0]}`." if choices else ADVICE[""]
            raise Denied(Why.GIT, call.shown, f"This command can write to git itself. {advice}")
    if hosts.is_aimed_here(call):
        return
    if listed(rules.COPIERS, name, call) and _ends_remote(call):
        call.refuse(Denied(Why.PUBLISH, call.shown))
    if listed(rules.PUBLISHERS, name, call) or (name in rules.FORGES and not _forge_reads(call)):
        call.refuse(Denied(Why.PUBLISH, call.shown))
    if _reaches_others(name, call):
        call.refuse(Denied(Why.REMOTE, call.shown))
    if _administers(name, call):
        call.refuse(Denied(Why.MACHINE, call.shown))
    if listed(rules.MACHINE_CHANGERS, name.partition(".")[0], call) or (
        name == "crontab" and "-l" not in call.arguments
    ):
        call.refuse(Denied(Why.MACHINE, call.shown))


def _reaches_others(name: str, call: Call) -> bool:
    if name == "vercel" and not subcommands(call.arguments):
        return True
    return listed(rules.REACHERS, name, call) and not any(map(rules.STAYS_HERE.fullmatch, call.arguments))


def _administers(name: str, call: Call) -> bool:
    """Whether it changes the system's settings or services, or the owner's logins."""
    verbs = subcommands(call.arguments)
    if name in rules.ADMINISTRATORS:
        return bool(call.arguments) and not any(map(rules.ONLY_LOOKS.fullmatch, call.arguments))
    signs_in = verbs[:1] in (["login"], ["logout"]) or verbs[:2] in (["auth", "login"], ["auth", "logout"])
    return signs_in and name not in PLAIN_PROGRAMS


def listed(table: Mapping[str, str], name: str, call: Call) -> bool:
    if name not in table:
        return False
    flags = {word.partition("=")[0] for word in call.arguments if word.startswith("-")}
    readings = _subcommands(name, call.arguments)
    for entry in table[name].split(","):
        verbs = [word for word in entry.split() if not word.startswith("-")]
        if flags >= set(entry.split()) - set(verbs) and any(
            len(words) >= len(verbs) and all(map(fnmatchcase, words, verbs)) for words in readings
        ):
            return True
    if table is rules.PUBLISHERS and call.arguments[:1] == [UNKNOWN]:
        raise Denied(Why.UNCLEAR, f"which command `{call.shown}` is")
    return False


def _ends_remote(call: Call) -> bool:
    operands = read_options(call.arguments, "--exclude --include --acl --profile --region").operands
    return bool(re.match(r"(?!dir:|oci[:-]|docker-)[\w-]+:", "".join(operands[-1:])))


def _subcommands(name: str, arguments: list[str]) -> list[list[str]]:
    """The operands from each place where the subcommand may begin: a word after a flag may be its value."""
    operands = [
        (
            at,
            "NUMBER"
            if re.match(r"v?\d+\.\d", word)
            else word.rpartition(":")[2]
            if "gradle" in name
            else word,
        )
        for at, word in enumerate(word.lstrip("+") if name == "sbt" else word for word in arguments)
        if not word.startswith(("-", "+"))
    ]
    readings = []
    for start, (at, word) in enumerate(operands):
        readings.append([operand for _, operand in operands[start:]])
        before = arguments[at - 1] if at else ""
        may_be_value = (before.startswith("-") and "=" not in before) or before == "workspace"
        goes_on = name in rules.TASK_RUNNERS or word in ("workspace", "workspaces", "foreach", "recursive")
        if not goes_on and (not may_be_value or word in rules.HARMLESS_VERBS):
            break
    return readings or [[]]


def _forge_reads(call: Call) -> bool:
    options = read_options(call.arguments, rules.FORGE_VALUED)
    group, verb, *_ = *options.operands, "", ""
    if group != "api":
        return not verb or group in rules.FORGE_READING_GROUPS or verb in rules.FORGE_READING_VERBS
    fields = options.values(rules.FORGE_BODY_FLAGS)
    if verb == "graphql":
        hidden = rf"\bmutation\b|^query=\s*[@{UNKNOWN}]"
        return not options.has("--input") and not any(re.search(hidden, field) for field in fields)
    methods = options.values("-X --method") or ["POST" if fields else "GET"]
    return methods[-1].upper() in ("GET", "HEAD")
