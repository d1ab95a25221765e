"""Finds the command inside a program that starts other programs."""

import os
import re
import shlex
from dataclasses import replace

from leopold_driver.gate.rules import programs as rules
from leopold_driver.gate.shell import builtins, marks
from leopold_driver.gate.shell.call import Call
from leopold_driver.gate.shell.marks import BREAK, FRESH, UNKNOWN
from leopold_driver.gate.shell.options import read_options

_WITH_VERBS = {name.split()[0] for name in rules.WRAPPERS if " " in name}
_BEFORE_VERB = "-C --dir --cwd --directory --project --prefix -F --filter -w --workspace"
_XARGS_VALUED = "-I -J -n -P -L -d -E -s -a --max-args --max-procs --delimiter --arg-file"
_PARALLEL_VALUED = "-j --jobs -n -N -I -S -a --arg-file --colsep --delay --timeout --halt --joblog --results"


def judge(name: str, call: Call) -> str | None:
    """What the inner command prints, or None if this is no such program."""
    if name in rules.SHELLS:
        return _shell(call)
    if name in rules.SCRIPT_RUNNERS:
        for script in read_options(call.arguments, rules.SCRIPT_RUNNERS[name]).operands:
            call.run_script(script)
        return UNKNOWN
    for at, word in enumerate(call.arguments if name in rules.COMMAND_AFTER else ()):
        if word in rules.COMMAND_AFTER[name]:
            return call.run(call.arguments[at + 1 :])
    if name in _SPECIAL:
        return _SPECIAL[name](call)
    if name in rules.WRAPPERS:
        return _unwrap(call, rules.WRAPPERS[name], call.arguments)
    if name in _WITH_VERBS:
        front = read_options(call.arguments, _BEFORE_VERB, in_front=True)
        if name in ("yarn", "pnpm") and rules.STARTED_BY_NAME.intersection(front.operands[:1]):
            return call.run(front.operands)
        for count in (1, 2):
            if wrapper := rules.WRAPPERS.get(" ".join([name, *front.operands[:count]])):
                for folder in front.values("-C --dir --cwd --directory"):
                    call = call.inside(folder)
                return _unwrap(call, wrapper, front.operands[count:])
    return None


def _unwrap(call: Call, wrapper: rules.Wrapper, arguments: list[str]) -> str:
    valued = f"{wrapper.valued} {wrapper.folder} {wrapper.script}"
    options = read_options(arguments, valued, in_front=True)
    words = options.operands[wrapper.skip :]
    if call.name == "mise" and "--" in words:
        words = words[words.index("--") :]
    scripts = options.values(wrapper.script)
    if wrapper.skip or call.name == "su":
        scripts = scripts or read_options(words, valued, in_front=bool(wrapper.skip)).values(wrapper.script)
    for folder in options.values(wrapper.folder):
        call = call.inside(folder)
    values = dict.fromkeys(options.values("-u --unset") if call.name == "env" else (), "")
    while words and (words[0] in ("-", "--") or re.match(r"\w+=", words[0])):
        name, _, value = words.pop(0).partition("=")
        values[name] = value
    call = replace(call, state=builtins.assign(call.state, values))
    if scripts:
        return call.run_script(f"{scripts[-1]} {shlex.join(words if call.name == 'env' else ())}")
    if not words and call.stdin and call.name in ("sudo", "su"):
        return call.run_script(call.stdin)
    return call.run_script(" ".join(words)) if wrapper.joined else call.run(words)


def _shell(call: Call) -> str:
    arguments = [re.sub(r"^\+(?=[a-zA-Z]+$)", "-", word) for word in call.arguments]
    options = read_options(arguments, "-o -O --rcfile --init-file", in_front=True)
    operands = options.operands
    if options.has("-n --version --help"):
        return UNKNOWN
    if options.has("-c --command"):
        script, zero, rest = "".join(operands[:1]), "".join(operands[1:2]), operands[2:]
    elif operands and not options.has("-s"):
        script, zero, rest = call.shell.disk.script_in(operands[0], call.stdin) or "", "", operands[1:]
    else:
        script, zero, rest = call.stdin or "", "", operands
    state = call.state.assign({"0": zero or call.name, "@": BREAK.join(rest)})
    stdin = call.stdin if options.has("-c") else None
    return replace(call, state=state, stdin=stdin).run_script(script) if script else UNKNOWN


def _items(call: Call, *, by_line: bool) -> list[str]:
    text = UNKNOWN if call.stdin is None else call.stdin
    items = text.splitlines() if by_line else text.split()
    return [item.strip("'\"") for item in items if item] or [FRESH]


def _xargs(call: Call) -> str:
    arguments = [re.sub(r"^(-i|--replace=?)$", "-I{}", word) for word in call.arguments[:1]] + call.arguments[
        1:
    ]
    options = read_options(arguments, _XARGS_VALUED, in_front=True)
    words = options.operands or ["echo"]
    holes = options.values("-I -J --replace") or ["{}"] * options.has("-i")
    items = (
        [UNKNOWN]
        if options.has("-a --arg-file -d --delimiter") and not marks.SEARCH.fullmatch(call.stdin or "")
        else _items(call, by_line=bool(holes))
    )
    inner = replace(call, stdin=None)
    if holes:
        return "\n".join(
            inner.run([word.replace(holes[-1] or "{}", item) for word in words]) for item in items
        )
    if options.values("-n --max-args") == ["1"]:
        return "\n".join(inner.run([*words, item]) for item in items)
    return inner.run([*words, *items])


def _parallel(call: Call) -> str:
    options = read_options(call.arguments, _PARALLEL_VALUED, in_front=True)
    words = options.operands
    split = next((at for at, word in enumerate(words) if word.startswith(":::")), len(words))
    items = [word for word in words[split:] if word != ":::"] or _items(call, by_line=True)
    if "::::" in items or options.has("-a --arg-file"):
        items = [UNKNOWN]
    template = " ".join(words[:split])
    for hole in options.values("-I"):
        template = template.replace(hole, "{}")
    for item in items:
        pieces = re.split(r"\{[\d./]*\}", template)
        filled = shlex.quote(item).join(pieces if pieces[1:] else [f"{template} ", ""])
        replace(call, stdin=None).run_script(filled if template else item)
    return UNKNOWN


def _fd(call: Call) -> str:
    runs = ("-x", "-X", "--exec", "--exec-batch")
    split = next((at for at, word in enumerate(call.arguments) if word in runs), len(call.arguments))
    options = read_options(call.arguments[:split], "-e --extension -t --type -d --max-depth -E --exclude")
    sees_all = options.has("-H --hidden -I --no-ignore -u")
    found = [os.path.join(root, UNKNOWN if sees_all else FRESH) for root in options.operands[1:] or ["."]]
    if words := call.arguments[split + 1 :]:
        words += [] if any("{" in word for word in words) else ["{}"]
        for path in found:
            call.run([re.sub(r"\{[./]*\}", path.replace("\\", r"\\"), word) for word in words])
    return "\n".join(found)


def _tmux(call: Call) -> str:
    """What is typed into a terminal, or started in one, is a command too."""
    options = read_options(call.arguments, "-s -t -n -c -L -S -x -y")
    verb, *rest = options.operands or [""]
    if call.name == "screen":
        return call.run(read_options(call.arguments, "-S -c", in_front=True).operands)
    if verb.startswith(("new", "split", "send", "run")):
        call.run_script(" ".join(word for word in rest if word not in ("Enter", "C-m")))
    return UNKNOWN


_SPECIAL = {"xargs": _xargs, "parallel": _parallel, "fd": _fd, "fdfind": _fd, "tmux": _tmux, "screen": _tmux}
