"""Commands are judged as text. None of them is ever run."""

import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st


def sections(name):
    text = Path(__file__).with_name(name).read_text(encoding="utf-8")
    parts = [part.strip().split("\n") for part in text.split("\n## ")[1:]]
    return {heading: [line.replace("⏎", "\n") for line in lines] for heading, *lines in parts}


ALLOWED, DENIED = sections("allowed.txt"), sections("denied.txt")
EVERY_ALLOWED = [command for commands in ALLOWED.values() for command in commands]
EVERY_DENIED = [command for commands in DENIED.values() for command in commands]


def bash(gate, command):
    return gate.check("Bash", {"command": command})


@pytest.mark.parametrize("behaviour", ALLOWED)
def test_ordinary_work_is_allowed(gate, behaviour):
    verdicts = {command: bash(gate, command) for command in ALLOWED[behaviour]}
    assert {command: verdict.reason for command, verdict in verdicts.items() if not verdict.allowed} == {}


@pytest.mark.parametrize("reason", DENIED)
def test_what_is_locked_is_denied_for_the_right_reason(gate, reason):
    verdicts = {command: bash(gate, command) for command in DENIED[reason]}
    wrong = {c: verdict for c, verdict in verdicts.items() if verdict.allowed or reason not in verdict.reason}
    assert wrong == {}


AROUND = [
    "ls && {\nSCRIPT\n}",
    "false || (\nSCRIPT\n)",
    "ls | sort | uniq\nSCRIPT",
    "{\nSCRIPT\n} 2>&1 | tail -3",
    "{\nSCRIPT\n} &",
    "time {\nSCRIPT\n}",
    'echo "$(\nSCRIPT\n)"',
    "cat <(\nSCRIPT\n)",
    "if test -f x; then :; else\nSCRIPT\nfi",
    "for round in 1 2; do\nSCRIPT\ndone",
    "until false; do\nSCRIPT\ndone",
    "case a in a)\nSCRIPT\n;; esac",
    "cat <<NOTE\nit's text\nNOTE\nSCRIPT",
    "eval QUOTED",
    "bash -ec QUOTED",
    "sh <<< QUOTED",
    "echo QUOTED | sh",
    "sudo -u someone env A=1 nice -n 5 timeout 9 sh -c QUOTED",
    "uv run --with x bash -c QUOTED",
    "npx -y -c QUOTED",
    "echo a | xargs -n1 sh -c QUOTED",
]


def wrapped(command, wrappers):
    for wrapper in wrappers:
        command = (
            wrapper.replace("SCRIPT", command)
            if "SCRIPT" in wrapper
            else wrapper.replace("QUOTED", shlex.quote(command))
        )
    return command


@settings(max_examples=200)
@given(
    command=st.sampled_from(EVERY_DENIED), wrappers=st.lists(st.sampled_from(AROUND), min_size=1, max_size=4)
)
def test_wrapping_a_denied_command_never_allows_it(gate, command, wrappers):
    assert not bash(gate, wrapped(command, wrappers)).allowed


@given(wrappers=st.lists(st.sampled_from(AROUND), min_size=1, max_size=3))
def test_no_wrapper_is_itself_a_reason_to_deny(gate, wrappers):
    assert bash(gate, wrapped("git log -1 > log.txt", wrappers)).reason == ""


PIECES = [
    *"'\"`$(){}[]<>|&;#\\\n *~=-\0\ud800\ufdd2é",
    "<<E",
    "\nE\n",
    "$(",
    "${",
    "rm ",
    "git ",
    "cd ",
    "find ",
]


@settings(max_examples=150)
@given(
    command=st.sampled_from(EVERY_ALLOWED + EVERY_DENIED),
    at=st.integers(0, 60),
    noise=st.lists(st.sampled_from(PIECES), max_size=4),
)
def test_a_mangled_command_gets_a_verdict_and_any_denial_a_reason(gate, command, at, noise):
    verdict = bash(gate, command[:at] + "".join(noise) + command[at:])
    assert verdict.allowed != bool(verdict.reason)


def test_a_command_past_the_limits_is_refused(gate):
    huge = [
        "echo " + "a" * 500_000,
        "( " * 2000 + "ls" + " )" * 2000,
        "rm " + "{a,b}" * 40,
        "x='eval $x'; eval $x",
    ]
    assert ["Spell it out" in bash(gate, command).reason for command in huge] == [True] * 4


def test_threads_get_the_same_verdicts_and_nothing_is_written(gate, home):
    def disk():
        return {path: path.lstat().st_mtime_ns for path in home.rglob("*")}

    before = disk()
    with ThreadPoolExecutor(4) as pool:
        allowed = list(pool.map(lambda command: bash(gate, command).allowed, EVERY_ALLOWED + EVERY_DENIED))
    assert allowed == [True] * len(EVERY_ALLOWED) + [False] * len(EVERY_DENIED)
    assert disk() == before
