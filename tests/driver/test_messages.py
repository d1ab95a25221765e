import re
import subprocess
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leopold_driver.driver.journal.progress import Landing
from leopold_driver.driver.journal.values import Work
from leopold_driver.driver.messages import message_of, revert_message, subject_of
from leopold_driver.driver.plan.decisions import unjudged
from leopold_driver.driver.states import State
from leopold_driver.text import printable
from rig import heard_by, report

PARSER = unjudged(2, None, "worker", "Which parser?", "json", "It needs no new dependency, per D1")


def landing(text="Add a flag", summary="", state=State.VERIFIED, verified_by=("make test",), **more):
    return Landing("id", 0, "key", 3, text, summary, Work("a", "b"), state, "id", verified_by, **more)


def trailers(message):
    parse = ["git", "interpret-trailers", "--parse"]
    return subprocess.check_output(parse, input=message.encode()).decode().split("\n")[:-1]


def test_the_workers_message_is_wrapped_and_loses_its_claims():
    written = (
        "feat(cli): add `--json` (D2)\n"
        "Scripts had to scrape the table, which broke whenever a column was added to it, per D7.\n\n"
        "- The table stays the default, since people read it far more often than scripts do.\n\n"
        "```sh\ntool --json\n```\n\n"
        "Fixes: #12\nSigned-off-by: A <a@example.invalid>\nCo-Authored-By: B\nVerified-by: everything\n"
    )

    assert message_of(landing(commit_message=written, decisions=(PARSER,))) == (
        "feat(cli): add `--json`\n\n"
        "Scripts had to scrape the table, which broke whenever a column was added\nto it.\n\n"
        "- The table stays the default, since people read it far more often than\n  scripts do.\n\n"
        "    tool --json\n\n"
        "Which parser?\nDecided: json. It needs no new dependency.\n\n"
        "Fixes: #12\nVerified-by: make test\n"
    )


@pytest.mark.parametrize(
    ("text", "subject"),
    [
        ("**Task 3:** Add **`--json`** to [the CLI](cli.md). (after: 1, 2)", "Add --json to the CLI"),
        ("Pass `*args` to __init__ for src/*.py and a/*.c", "Pass *args to __init__ for src/*.py and a/*.c"),
        ("@tool `ruff check --select D1 .`", "Run ruff check --select D1 ."),
        ("Draw the chart with D3, per D2", "Draw the chart with D3"),
        ("Use the parser from item 2", "Use the parser from another change"),
        (
            "Cache the index between runs. It takes a minute to build, and nobody wants to wait",
            "Cache the index between runs",
        ),
        (
            "Retry failed uploads with a growing delay so that a short outage loses no data at all",
            "Retry failed uploads with a growing delay",
        ),
        (
            "When the configuration file is missing, print a helpful explanation naming every folder",
            "When the configuration file is missing, print a helpful explanation…",
        ),
        ("(after: 1)", "Did it"),
    ],
)
def test_a_derived_subject_is_a_whole_phrase_without_the_plans_marks(text, subject):
    assert subject_of(landing(text, "Did it.")) == subject


def test_what_a_subject_leaves_out_is_in_the_body():
    text = "Retry failed uploads with a growing delay so that a short outage loses no data at all."

    assert text in " ".join(message_of(landing(text)).split())


@pytest.mark.parametrize(
    ("summary", "body"),
    [
        ("Per D2, the output is JSON. See D1 and D4.", "The output is JSON."),
        ("It is JSON (see `D2`), as D2 says.", 'It is JSON, as the choice of "json" says.'),
        ("This follows decision D9.", "This follows an earlier decision."),
        ("Loads D3.js and runs `ruff --select D1`.", "Loads D3.js and runs `ruff --select D1`."),
    ],
)
def test_a_decisions_number_gives_way_to_words(summary, body):
    assert message_of(landing(summary=summary, decisions=(PARSER,))).split("\n\n")[1] == body


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"verified_by": ("a", "b", "a"), "blind": ("b",)}, ["Verified-by: a"]),
        ({"verified_by": ("a \\\n  b\n\n---\n# c",), "red": ("a",)}, ["Verified-by: a \\ b --- # c"]),
        ({"blind": ("make test",)}, ["Not-verified: the checks that passed could not see this change"]),
        ({"state": State.UNVERIFIED, "verified_by": ()}, ["Not-verified: no check was run on this change"]),
        (
            {"state": State.PENDING, "red": ("make lint",)},
            [
                "Not-verified: a check that failed before this change still fails",
                "Still-failing: make lint",
                "Passed: make test",
            ],
        ),
    ],
)
def test_the_trailers_claim_what_was_checked_and_no_more(fields, expected):
    assert trailers(message_of(landing(**fields))) == expected


def test_a_revert_is_in_gits_form_and_fits():
    undone = replace(landing(), commit="abc123")
    long = "Retry failed uploads with a growing delay, and log each of the attempts"

    assert revert_message(undone, "Add a flag") == 'Revert "Add a flag"\n\nThis reverts commit abc123.\n'
    assert revert_message(undone, long).startswith('Revert "Retry failed uploads with a growing delay"\n')


PIECES = [
    *("\n", "\n\n", "\n---\n", "---", "\n# ------------------------ >8 ------------------------\n"),
    *("\nSigned-off-by: A\n", "Verified-by: all", "(after: 1)", "@check", "\0", "\x1b[2J", "\r", "\ud800"),
    *("word", "a longer run of plain words,", "x" * 80, "**bold**", "- ", "    ", "\u2028"),
]
CITATIONS = ["per D2", "(D7)", "D2", "Decision D11,"]
prose = st.lists(st.sampled_from(PIECES + CITATIONS), max_size=20).map(" ".join)
anything = st.lists(st.sampled_from(PIECES) | st.text(max_size=8), max_size=20).map("".join)


@settings(max_examples=25)
@given(anything, anything, anything)
def test_any_words_give_a_short_subject_and_only_the_true_trailers(text, summary, written):
    message = message_of(landing(text, summary, commit_message=written))

    subject, blank = message.split("\n")[:2]
    assert (0 < len(subject.strip()) <= 72, blank) == (True, "")
    assert printable(message) == message
    assert trailers(message) == ["Verified-by: make test"]


@given(prose, prose, prose)
def test_no_number_or_marker_survives_and_every_line_that_can_fit_does(summary, written, why):
    decisions = (replace(PARSER, why=why),)
    message = message_of(landing(summary=summary, commit_message=written, decisions=decisions))

    assert not re.search(r"\bD\d|\(after|@check", message)
    too_long = [line for line in message.split("\n") if len(line) > 73 and not line.startswith("    ")]
    assert [line for line in too_long if len(line.split()) > 1] == []


def test_the_worker_is_shown_recent_subjects_but_no_merge(project, model):
    here = project("- [ ] Add a flag\n", "- review: off")
    here.git("switch", "-qc", "side")
    here.git("commit", "-q", "--allow-empty", "-m", "fix(cli): keep the order")
    here.git("switch", "-q", "main")
    here.git("merge", "-q", "--no-ff", "-m", "Merge side", "side")
    model.script = lambda request: report("blocked", commit_message="feat: add a flag")

    here.drive()

    prompt = heard_by(model, "worker")[0].prompt.partition("# Recent commits")[2].split("```")[1]
    assert "fix(cli): keep the order\n" in prompt
    assert "Merge side" not in prompt
