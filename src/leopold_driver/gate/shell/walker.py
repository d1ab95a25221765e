"""Follows every way through a script, and has each command that it might run judged."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace

from leopold_driver.gate.denial import Denied, Why
from leopold_driver.gate.places import Change
from leopold_driver.gate.shell import builtins, hosts, marks, programs, reading, signals, syntax
from leopold_driver.gate.shell.call import Call
from leopold_driver.gate.shell.disk import Disk
from leopold_driver.gate.shell.expand import Expander
from leopold_driver.gate.shell.marks import BREAK, UNKNOWN
from leopold_driver.gate.shell.state import Flow, Setting, State, merged
from leopold_driver.gate.shell.words import Array, Redirect, Substitution, Text, Variable, Word

LONGEST_SCRIPT = 500_000
MOST_STEPS = 20_000
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\[[^]]*\]|\+)?=", re.ASCII)
_SAVED_PID = re.compile(r"""\b(\w+)\+?=[("]*\$!""", re.ASCII)
_DECLARATIONS = [(Text(name, False),) for name in ("export", "declare", "typeset", "local", "readonly")]


def judge_script(text: str, setting: Setting, folder: str = ".") -> None:
    """Raise `Denied` if the script, started in the workspace, might do something that is locked."""
    if len(text) > LONGEST_SCRIPT:
        raise Denied(Why.UNCLEAR, f"what a command of more than {LONGEST_SCRIPT:,} characters does")
    if "\0" in text + folder:
        raise Denied(Why.UNCLEAR, "what a command with a NUL character does")
    start = os.path.normpath(os.path.join(setting.places.workspace, os.path.expanduser(folder)))
    text = marks.ANY_MARK.sub("\ufffd", text.encode(errors="replace").decode())
    text = re.sub(r"(?<!\\)\r\n", "\n", text)
    # A trap may name a pid before the line that saves it.
    variables = dict.fromkeys(_SAVED_PID.findall(text), marks.JOB_PID)
    walker = Walker(setting)
    try:
        walker.script(text, Call(walker, State(start, {**variables, "HOME": os.path.expanduser("~")})))
    except RecursionError:
        raise Denied(Why.UNCLEAR, "what a command that is nested so deeply does") from None


class Walker:
    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        self.disk = Disk(setting.places.view)
        self.has_jobs = False
        self._functions: dict[str, syntax.Script] = {}
        self._running: list[str] = []
        self._steps = 0

    def script(self, text: str, call: Call) -> Flow:
        return self._walk(syntax.parse(text), call)

    def run(self, call: Call) -> Flow:
        self._step()
        call = programs.with_guardrails(call)
        if builtin := builtins.BUILTINS.get(call.words[0]):
            return builtin(call)
        self.disk.untouched = False
        reading.judge_printing(call)
        output = programs.judge(call)
        reading.judge(call)
        # This comes last, since a command that is denied in any folder should not be sent to another.
        programs.judge_folders(call)
        return Flow.of(call.state, output)

    def _walk(self, script: syntax.Script, call: Call) -> Flow:
        self._step()
        match script:
            case syntax.Command():
                return self._command(script, call)
            case syntax.Expansion(word):
                self._expander(call).text(word)
                return Flow.of(call.state, "")
            case syntax.Block(steps):
                return self._block(steps, call)
            case syntax.Branch():
                return self._branch(script, call)
            case syntax.Pipeline(stages, in_background):
                self.has_jobs |= in_background
                output = call.stdin
                for stage in stages:
                    output = self._walk(stage, replace(call, stdin=output)).output
                return Flow.of(call.state, output or "")
            case syntax.Redirected(syntax.Repeat(), (Redirect("<", source),)):
                return self._over_file(script, source, call)
            case syntax.Redirected(body, redirects):
                return self._walk(body, self._redirect(redirects, call))
            case syntax.For(name, words, body):
                values = [field for word in words for field in self._fields(word, call)]
                return self._loop(body, call, [{name: value} for value in values or [UNKNOWN]])
            case syntax.Repeat(body):
                # The second round starts from whatever the first one changed.
                return self._loop(body, call, [{}, {}])
            case syntax.Function(name, body):
                self._functions[name] = body
                # It may be exported, trapped or passed on, so it is judged even if it is never called here.
                self._call_function(replace(call, words=[name, *[marks.FRESH] * 9]), defining=True)
                return Flow.of(call.state, "")

    def _from_each(self, states: Sequence[State], script: syntax.Script, call: Call) -> Flow:
        """With no state left the script looks unreachable. It is judged all the same, and leads nowhere."""
        if not states:
            self._walk(script, call)
        return Flow.any_of([self._walk(script, replace(call, state=state)) for state in states])

    def _block(self, steps: Sequence[syntax.Script], call: Call) -> Flow:
        flow = Flow.of(call.state)
        outputs = []
        for step in steps:
            states = flow.states
            call = replace(call, state=states[0]) if states else call
            flow = self._from_each(states, step, call)
            outputs.append(flow.output)
        return replace(flow, output="\n".join(filter(None, outputs)))

    def _branch(self, branch: syntax.Branch, call: Call) -> Flow:
        test = self._walk(branch.test, call)
        if branch.negated:
            return Flow(test.failed, test.passed, test.output)
        call = replace(call, state=(test.states or [call.state])[0])
        passed = (
            self._from_each(test.passed, branch.passed, call) if branch.passed else Flow(test.passed, [], "")
        )
        failed = (
            self._from_each(test.failed, branch.failed, call) if branch.failed else Flow([], test.failed, "")
        )
        return Flow.any_of([Flow([], [], test.output), passed, failed])

    def _loop(self, body: syntax.Script, call: Call, rounds: Sequence[dict[str, str]]) -> Flow:
        states = [call.state]
        outputs = []
        for values in rounds:
            flow = self._from_each(merged(state.assign(values) for state in states), body, call)
            states = merged([*(state.assign(values) for state in states), *flow.states])
            outputs.append(flow.output)
        return Flow(states, states, "\n".join(dict.fromkeys(outputs)))

    def _over_file(self, loop: syntax.Redirected, source: Word, call: Call) -> Flow:
        """A loop that depends on the file's lines is judged for each, if nothing can have rewritten them."""
        path = call.state.locate(self._expander(call).text(source))
        is_current = self.disk.untouched
        try:
            return self._walk(loop.body, self._redirect(loop.redirects, call))
        except Denied as denial:
            text = self.disk.text(path) if is_current and denial.why is Why.UNCLEAR else None
            if not text or "\\" in text:
                raise
        # `read` trims a line, unless IFS is empty.
        lines = dict.fromkeys(each for line in text.split("\n") for each in (line, line.strip()) if each)
        return Flow.any_of([self._walk(loop.body, replace(call, stdin=line)) for line in lines])

    def _command(self, command: syntax.Command, call: Call) -> Flow:
        words = list(command.words)
        before = call.state
        assigned: dict[str, str] = {}
        while words and (pair := self._assignment(words[0], call)):
            assigned[pair[0]] = pair[1]
            call = replace(call, state=builtins.assign(call.state, dict([pair])))
            del words[0]
        outer = replace(call, state=before)
        fields: list[str] = []
        for word in words:
            pair = self._assignment(word, outer) if words[0] in _DECLARATIONS else None
            fields += ["=".join(pair)] if pair else self._fields(word, outer)
        call = replace(call, words=fields, stdin=self._redirect(command.redirects, outer).stdin)
        if not fields and call.stdin == marks.OWN_PIDS:
            return Flow.of(call.state, call.stdin)
        if not fields:
            return Flow.of(call.state, UNKNOWN if command.redirects else "")
        if fields[0] in self._functions and fields[0] not in self._running:
            flow = self._call_function(call)
        else:
            flow = self.run(call)
        self._note_printed(command.redirects, flow.output, outer)
        if not assigned:
            return flow
        old = {name: before.variables[name] for name in assigned if name in before.variables}
        return _with_variables(flow, list(assigned), old)

    def _note_printed(self, redirects: Sequence[Redirect], output: str, call: Call) -> None:
        """So that `echo $! > file` is known when the file is read."""
        for redirect in redirects:
            if redirect.operator in (">", ">>", ">|"):
                path = os.path.normpath(call.state.locate(self._expander(call).text(redirect.target)))
                self.disk.printed[path] = output

    def _call_function(self, call: Call, *, defining: bool = False) -> Flow:
        name = call.words[0]
        self._running.append(name)
        try:
            state = call.state.assign({"@": BREAK.join(call.arguments)})
            flow = self._walk(self._functions[name], replace(call, state=state))
        except Denied as denial:
            # Its folder and its variables are only known where it is called.
            if not defining or denial.why not in (Why.UNCLEAR, Why.OUTSIDE, Why.SIGNAL):
                raise
            return Flow.of(call.state)
        finally:
            self._running.pop()
        old = {"@": call.state.variables["@"]} if "@" in call.state.variables else {}
        return _with_variables(flow, ["@"], old)

    def _assignment(self, word: Word, call: Call) -> tuple[str, str] | None:
        first = word[0]
        if not isinstance(first, Text) or first.quoted or not (found := _ASSIGNMENT.match(first.text)):
            return None
        expander = self._expander(call)
        value = expander.text((Text(first.text[found.end() :], False), *word[1:]))
        if found[2]:
            is_list = found[2] != "+" or any(isinstance(part, Array) for part in word)
            value = (expander.lookup(found[1]) or "") + (BREAK if is_list else "") + value
        return found[1], value

    def _redirect(self, redirects: Sequence[Redirect], call: Call) -> Call:
        for redirect in redirects:
            operator, target = redirect.operator, redirect.target
            if operator.startswith("<") and operator != "<>":
                text = self._expander(call).text(target)
                call = replace(call, stdin=self._input(redirect, text, call))
                continue
            for path in self._fields(target, call):
                if re.match("/dev/(tcp|udp)/", path) and not hosts.is_loopback(path.split("/")[3]):
                    call.refuse(Denied(Why.REMOTE, marks.shown(path)))
                if operator != ">&" or not re.fullmatch(r"\d*-?", path):
                    call.change(path, Change.ADD if operator.endswith(">>") else Change.WRITE)
        return call

    def _input(self, redirect: Redirect, text: str, call: Call) -> str | None:
        if redirect.operator == "<<<":
            return text
        if redirect.operator != "<":
            return call.stdin
        reading.judge_paths([text], call)
        return signals.in_file(text, call) or self.disk.piped(text)

    def _fields(self, word: Word, call: Call) -> list[str]:
        expander = self._expander(call)
        fields = expander.fields(word)
        if Variable("TMPDIR", False) in word or Variable("TMPDIR", True) in word:
            # Where TMPDIR is not set, `$TMPDIR/lib` is `/lib`. That matters if there is such a path.
            for field in expander.without("TMPDIR").fields(word) if expander.lookup("TMPDIR") is None else ():
                if field.startswith("/") and any(map(call.view.has, call.paths(field))):
                    fields.append(field)
        return fields

    def _expander(self, call: Call) -> Expander:
        def capture(substitution: Substitution) -> str:
            stdin = UNKNOWN if substitution.opener == ">(" else call.stdin
            output = self.script(substitution.script, replace(call, stdin=stdin)).output.rstrip("\n")
            return output if substitution.opener == "$(" else self.disk.pipe(output)

        return Expander(call.state, self.setting.environment, capture)

    def _step(self) -> None:
        self._steps += 1
        if self._steps > MOST_STEPS:
            raise Denied(Why.UNCLEAR, f"what a command of more than {MOST_STEPS:,} steps does")


def _with_variables(flow: Flow, names: Sequence[str], old: dict[str, str]) -> Flow:
    """Put back the variables that were set for one command only."""

    def restored(state: State) -> State:
        kept = {name: value for name, value in state.variables.items() if name not in names}
        return replace(state, variables=kept | old)

    return Flow(list(map(restored, flow.passed)), list(map(restored, flow.failed)), flow.output)
