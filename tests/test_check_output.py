import pytest
from hypothesis import given
from hypothesis import strategies as st

from leopold_driver.check_output import GAP, failing_tests, failure_excerpt, plain

NOISE = "".join(f"step {number} went well\n" for number in range(500))
RUNS = {
    "pytest": (
        "t.py::test_a[x - y] FAILED  [ 50%]\n\x1b[31mFAILED\x1b[0m t.py::test_a[x - y] - assert [1] == 2\n"
        "ERROR u.py - ImportError\nSUBFAILED(i=1) t.py::T::test_b - no\n[gw0] [ 9%] FAILED t.py::test_c \n",
        ["t.py::test_a[x - y]", "u.py", "t.py::T::test_b", "t.py::test_c"],
    ),
    "pytest without a summary": ("_____ T.test_a _____\nE   assert 0\n", ["T.test_a"]),
    "unittest": ("ERROR: test_a (t.T.test_a) (i=1)\nFAILED (errors=1)\n", ["test_a (t.T.test_a)"]),
    "go": ("--- FAIL: TestA (0.00s)\n    --- FAIL: TestA/b (0.00s)\nFAIL\ta\t0.1s\n", ["TestA", "TestA/b"]),
    "cargo": (
        "test a::b ... FAILED\ntest a::c ... ok\na::d --- FAILED\ntest result: FAILED.",
        ["a::b", "a::d"],
    ),
    "jest": ("FAIL ./a.test.js\n  ● Console\n  ● cart adds tax\n", ["cart adds tax"]),
    "vitest": (" FAIL  a.js > cart > adds\n FAIL  b.js [ b.js ]\n", ["a.js > cart > adds", "b.js"]),
    "mocha": (
        "    1) adds\n  2 failing\n\n  1) cart\n       adds:\n     Error: x:\n\n  2) alone:\n     Error: y\n",
        ["cart adds", "alone"],
    ),
    "node": (
        "  ✖ adds (1.5ms)\n✖ cart (2ms)\n✖ failing tests:\n✖ adds (1.5ms)\n✖ later (1ms) # TODO\n",
        ["adds"],
    ),
    "TAP": (
        "  not ok 1 - adds\nnot ok 1 - cart\n  ---\n  failureType: 'subtestsFailed'\n"
        "not ok 2 - later # TODO\nnot ok 3 rounds\nok 4 - fine\n",
        ["adds", "rounds"],
    ),
    "no tests": ("ERROR could not connect\nERROR: no such file (x)\n✖ 3 problems (3 errors)\n  1) Do:\n", []),
}


@pytest.mark.parametrize("runner", RUNS)
def test_failing_tests_are_named(runner):
    output, names = RUNS[runner]
    assert failing_tests(output) == names


def test_plain_text_is_what_a_terminal_would_leave():
    link = "\x1b]8;;file:///a\x1b\\a\x1b]8;;\x07"
    assert plain(f"\x1b[1;31m{link}\x1b(B\r\n1%\r2%\r\x1b[K\n-\x1b[1Gdone\x1b") == "a\n2%\ndone"


def test_an_excerpt_prefers_the_failing_test_to_logged_errors():
    logged = "error: retrying\n" * 500
    failure = "    a_test.go:9: got 1\n--- FAIL: TestTax (0.00s)\n"
    excerpt = failure_excerpt(f"{logged}{NOISE}{failure}{NOISE}1 failed\n", 1000)
    assert failure in excerpt
    assert excerpt.endswith("step 499 went well\n1 failed")


def test_an_excerpt_with_no_known_failure_is_the_end():
    excerpt = failure_excerpt(NOISE, 500)
    assert NOISE.rstrip().endswith(excerpt.removeprefix(GAP))
    assert len(excerpt) > 450


LINES = ["E   assert 1 == 2", "not ok 1 - adds", "error: no", "fine and well", ""]


@given(st.lists(st.sampled_from(LINES), min_size=30, max_size=200), st.integers(150, 900))
def test_an_excerpt_is_cut_at_line_ends(lines, limit):
    assert set(failure_excerpt("\n".join(lines), limit).split("\n")) <= {*LINES, GAP.strip()}


@given(st.lists(st.sampled_from([*LINES, "error: " * 300, "x" * 1500, GAP])), st.integers(0, 3000))
def test_an_excerpt_keeps_to_its_limit(lines, limit):
    assert len(failure_excerpt("\n".join(lines), limit)) <= limit
