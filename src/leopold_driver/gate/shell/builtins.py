"""The commands that change the shell itself."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace

from leopold_driver.gate.denial import Denied, Why
from leopold_driver.gate.rules.git import LOCK_VARIABLES
from leopold_driver.gate.shell import marks, printing, reading
from leopold_driver.gate.shell.call import Call
from leopold_driver.gate.shell.marks import BREAK, UNKNOWN
from leopold_driver.gate.shell.options import read_options
from leopold_driver.gate.shell.state import Flow, State, merged


def assign(state: State, values: Mapping[str, str]) -> State:
    for name in filter(LOCK_VARIABLES.fullmatch, values):
        raise Denied(Why.GIT_SETTINGS, name)
    return state.assign(values)


def _cd(call: Call) -> Flow:
    options = read_options(call.arguments)
    state = call.state
    target = options.operands[0] if options.operands else call.variable("HOME")
    if target == "-":
        target = state.variables.get("OLDPWD", UNKNOWN)
    folder = state.locate(target)
    if call.name == "pushd":
        folder = folder if options.operands and not target.startswith("+") else UNKNOWN
        state = replace(state, pushed=(*state.pushed, state.folder))
    if UNKNOWN in folder:
        # What is known of the folder is forgotten from here on.
        call.work_in(folder)
        return Flow([state.enter(UNKNOWN)], [call.state], "")
    if marks.FOUND not in folder:
        folder = call.view.real(folder) if options.has("-P") else os.path.normpath(folder)
    # If the folder is not there, what follows a `;` runs where the shell was.
    return Flow([state.enter(folder)], [] if call.shell.disk.is_folder(folder) else [call.state], "")


def _popd(call: Call) -> Flow:
    state = call.state
    if call.arguments or not state.pushed:
        return Flow.of(state.enter(UNKNOWN) if call.arguments else state, "")
    return Flow([replace(state, pushed=state.pushed[:-1]).enter(state.pushed[-1])], [], "")


def _declare(call: Call) -> Flow:
    options = read_options(call.arguments)
    pairs = [operand.partition("=") for operand in options.operands]
    values = {name: value for name, equals, value in pairs if equals}
    if options.has("-n"):
        values = {name: UNKNOWN for name, _, _ in pairs}
    return Flow.of(assign(call.state, values))


def _unset(call: Call) -> Flow:
    return Flow.of(assign(call.state, dict.fromkeys(read_options(call.arguments).operands, "")), "")


def _read(call: Call) -> Flow:
    options = read_options(call.arguments, "-a -d -n -N -p -t -u")
    names = options.operands + options.values("-a") or ["REPLY"]
    lines = [line for line in (call.stdin or UNKNOWN).split("\n") if line] or [UNKNOWN]
    if len(names) > 1 or options.has("-a -u -n -N") or any(options.values("-d")):
        return Flow.of(assign(call.state, dict.fromkeys(names, UNKNOWN)), "")
    if call.name != "read":
        lines = [BREAK.join(lines)]
    states = merged(assign(call.state, {names[0]: line}) for line in lines)
    return Flow(states, states, "")


def _test(call: Call) -> Flow:
    """`[ -f .env ] || cp .env.example .env` cannot overwrite the file."""
    match [word for word in call.arguments if word != "]"]:
        case [*negation, "-f" | "-e", word] if negation in ([], ["!"]):
            path = call.state.locate(word)
            if call.view.is_file(path) and path not in call.state.missing:
                there, gone = [call.state], [replace(call.state, missing=(*call.state.missing, path))]
                return Flow(gone, there, "") if negation else Flow(there, gone, "")
    return Flow.of(call.state, "")


def _printf(call: Call) -> Flow:
    if call.arguments[:1] == ["-v"]:
        return Flow.of(assign(call.state, dict.fromkeys(call.arguments[1:2], UNKNOWN)), "")
    return Flow.of(call.state, printing.output("printf", call))


def _set(call: Call) -> Flow:
    options = read_options(call.arguments, "-o", in_front=True)
    if options.operands and not options.operands[0].startswith("+"):
        return Flow.of(call.state.assign({"@": BREAK.join(options.operands)}), "")
    return Flow.of(call.state, "")


def _shift(call: Call) -> Flow:
    count = (call.arguments or ["1"])[0]
    values = call.state.variables.get("@", UNKNOWN)
    known = count.isdecimal() and UNKNOWN not in values
    return Flow.of(
        call.state.assign({"@": BREAK.join(values.split(BREAK)[int(count) :]) if known else UNKNOWN}), ""
    )


def _shopt(call: Call) -> Flow:
    call.shell.disk.hidden_too |= "dotglob" in call.arguments
    return Flow.of(call.state, "")


def _eval(call: Call) -> Flow:
    return call.shell.script(" ".join(call.arguments), call)


def _source(call: Call) -> Flow:
    call.work_in(".")
    path = (call.arguments or [""])[0]
    reading.judge_paths([path], call)
    text = call.shell.disk.script_in(path, call.stdin)
    return call.shell.script(text, call) if text else Flow.of(call.state)


def _later(call: Call) -> Flow:
    """`trap` and `alias` hold commands that run later."""
    operands = read_options(call.arguments).operands
    for text in operands[:1] if call.name == "trap" else [operand.partition("=")[2] for operand in operands]:
        # An alias gets its arguments where it is used.
        call.run_script(f"{text} {UNKNOWN}" if text and call.name == "alias" else text)
    return Flow.of(call.state, "")


def _in_this_shell(call: Call) -> Flow:
    options = read_options(call.arguments, "-a -f -o", in_front=True)
    if not options.operands:
        return Flow.of(call.state, "")
    if call.name == "command" and options.has("-v -V"):
        return Flow.of(call.state, f"/usr/bin/{options.operands[0]}")
    return call.shell.run(replace(call, words=options.operands))


BUILTINS: dict[str, Callable[[Call], Flow]] = {
    "cd": _cd,
    "pushd": _cd,
    "popd": _popd,
    **dict.fromkeys(("export", "declare", "typeset", "local", "readonly"), _declare),
    "unset": _unset,
    **dict.fromkeys(("read", "mapfile", "readarray"), _read),
    **dict.fromkeys(("test", "["), _test),
    "printf": _printf,
    "set": _set,
    "shift": _shift,
    "shopt": _shopt,
    "eval": _eval,
    "source": _source,
    ".": _source,
    "trap": _later,
    "alias": _later,
    **dict.fromkeys(("command", "builtin", "exec", "time", "coproc", "noglob"), _in_this_shell),
    "exit": lambda call: Flow([], [], ""),
}
