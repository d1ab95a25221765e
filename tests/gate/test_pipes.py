import subprocess
import sys

import pytest

from leopold_driver.gate.shell.pipes import exposing_failures

BAD = "bad() { echo one; echo two; return 3; }; "
PYTHON = f"{sys.executable} -IS -c"


def run(command, folder):
    script = exposing_failures(BAD + command)
    return subprocess.run(["bash", "-c", script], cwd=folder, capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("bad 2>&1 | tee out.log", 3),
        ("echo é | tee out.log", 0),
        ("echo | tee no/such/log", 1),
        ("bad | /usr/bin/env LC_ALL=C tee log | /bin/cat | tail -1 >log2 # why", 3),
        ("bad | # why\n  tee >/dev/null log", 3),
        ("bad \\\n  | sed 's/^/ /'\n", 3),
        ("true && bad 2>&1 | tee log >/dev/null && echo no", 3),
        ("false && true 2>&1 | tee log || exit 4", 4),
        ("cd / && true 2>&1 | cat; [ $PWD = / ]", 0),
        ("! bad | tee log", 0),
        ("! true 2>&1 | tee log", 1),
        ("! { bad | cat; }", 0),
        ("time bad | cat", 3),
        ("if bad | tail -1; then exit 0; else exit 5; fi", 5),
        ("(bad|cat)|cat", 3),
        ("for n in 1; do bad | cat; done | cat", 3),
        ("case a in a|cat) bad | cat;; esac", 3),
        ('x="$(bad | tail -1)"', 3),
        ("x=`bad | tail -1`", 3),
        ("bash <<END | tee log\nexit 3\nEND", 3),
        ("bash -c 'false | tee log'", 1),
        ("cat missing | head", 1),
        ("bad | grep -q one | tee log", 0),
        ("echo a | cat 2>&1 | grep b 2>&1 | tee log", 1),
        ("set -o pipefail; bad | grep one | tee log", 3),
        ("set -eu; { bad; true; } | cat; true", 3),
        ("set -e; yes | head -1; exit 6", 6),
        ("yes | bad | head -1", 3),
        ("{ seq 100000; exit 3; } | tee log | head -5", 3),
        (f"{PYTHON} 'for n in range(50000): print(n)' | head -1", 0),
        (f"{PYTHON} 'while True: print(9999999 * \"x\")' | head -c 1", 0),
        ("(exit 3) | cat <>log", 3),
    ],
)
def test_a_pipeline_is_decided_by_its_last_stage_that_is_no_viewer(command, code, tmp_path):
    ran = run(command, tmp_path)
    assert ran.returncode == code, ran.stderr


def test_what_is_shown_and_saved_stays_the_same(tmp_path):
    ran = run('bad | tee log | tail -1; echo "exit $?" | cat', tmp_path)
    assert (ran.stdout, ran.stderr) == ("two\nexit 3\n", "")
    assert (tmp_path / "log").read_text() == "one\ntwo\n"


@pytest.mark.parametrize(
    "command",
    [
        "make test || cat log",
        "tool --help | grep -q usage",
        "make | tee log | grep -q ok",
        "echo 'a | tee' # | tail",
        "cat <<'END'\na | tee\nEND",
        "ls | sort -c",
        "ls | sed '/bad/q1'",
        "ls | while read name; do cat $name; done",
        "make | tee log; exit ${PIPESTATUS[1]}",
        "tail -f log | grep ready | head -1",
        "while true; do date; sleep 1; done | head -2",
    ],
)
def test_other_commands_are_left_alone(command):
    assert exposing_failures(command) == command
