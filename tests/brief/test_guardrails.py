import datetime
import re
from dataclasses import fields
from pathlib import Path

import pytest

from leopold_driver.brief import KEYS, Guardrails, decisions, markdown, parse_guardrails, parse_plan, plan
from leopold_driver.brief.guardrails import with_overrides
from leopold_driver.errors import BriefError

MANUAL = (Path(__file__).parents[2] / "docs/brief.md").read_text()


def parse(text):
    return parse_guardrails(text, Path("GUARDRAILS.md"))


@pytest.mark.parametrize(
    ("text", "name", "value"),
    [
        ("- max_attempts: 5  # why\n    # and more", "max_attempts", 5),
        ("* **Max Attempts:** `5`\r\n", "max_attempts", 5),
        ("1. `max-attempts`: 5 <!-- why -->", "max_attempts", 5),
        ("budget_usd = $7.50", "budget_usd", 7.5),
        ("| budget_usd | 20 |", "budget_usd", 20),
        ("- jobs: 2\nbudget_usd: 20", "budget_usd", 20),
        ("- time_budget: 1h 30 min", "time_budget", 5400),
        ("- time_budget: None", "time_budget", None),
        ("- until: 7:05 pm", "until", datetime.time(19, 5)),
        ("- until: 12am", "until", datetime.time(0)),
        ("- Review: OFF", "review", False),
        ("- autonomy: ask", "on_escalation", "stop"),
        ("- on_escalation: park\n- autonomy: ask", "on_escalation", "park"),
        (
            "- protect: **/*.{a,b}, `my docs`,\n  __x__\n- protect: c",
            "protect",
            ("**/*.{a,b}", "my docs", "__x__", "c"),
        ),
        ("- deny:\n  - npm publish # why\n  - `a, b`", "deny", ("npm publish", "a, b")),
        ('- deny: ["a b", c]', "deny", ("a b", "c")),
        ("- **deny:** curl", "deny", ("curl",)),
        ("- allow: none", "allow", ()),
        ("- notify: https://host/a#b # why", "notify", "https://host/a#b"),
        ("- notify: say 'a # b'", "notify", "say 'a # b'"),
        ("<!-- - jobs: 2 -->\n```\n- jobs: 3\n```", "jobs", 1),
        ("- in_place: on", "in_place", True),
        ("- **In place:** Yes", "in_place", True),
        (
            "- copy: fixtures, `my data`\n- Copy: *.db, .cache",
            "copy",
            ("fixtures", "my data", "*.db", ".cache"),
        ),
        ("- copy:\n  - data/**\n  - dev.db", "copy", ("data/**", "dev.db")),
    ],
)
def test_a_setting_is_read_as_people_write_it(text, name, value):
    assert getattr(parse(text), name) == value


def test_prose_stays_prose():
    text = (
        "- Commit: locked\n- Gated (locked): push\n- Locked: git push\n- Allowed: edits\n\nReview: with care"
    )
    assert parse(text) == Guardrails(text=text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("- max_atempts: 5", 'unknown key "max_atempts"; did you mean "max_attempts"'),
        ("- Budget: $20", 'did you mean "budget_usd"'),
        ("- Protected: db/**", 'did you mean "protect"'),
        ("- token/time budget: 2h", "sets no limit"),
        ("- max_attempts: 0", "1 or more"),
        ("- max_attempts:", "1 or more"),
        ("- budget_usd: 1,500", "above 0"),
        ("- budget_usd: nan", "above 0"),
        ("- time_budget: 90", "with its unit"),
        ("- until: 25:00", "time of day"),
        ("- lock: maybe", "auto, kernel or hooks"),
        ("- protect: a b", "commas"),
        ("- in_place: on", 'set "jobs" to 1'),
        ("- in_place: maybe", "on or off"),
        ("- inplace: on", 'did you mean "in_place"'),
        ("- cpy: data/**", 'did you mean "copy"'),
        ("- jobs: 3", "already set on line 1"),
        ("<!--\n- budget_usd: 5", "never closed"),
        ("## Verfication commands\n- make", "would not run"),
        ("**Verification commands**\n- make", "would not run"),
    ],
)
def test_a_mistake_is_refused_with_its_line_and_cause(text, cause):
    with pytest.raises(BriefError, match=cause) as refusal:
        parse(f"- jobs: 2\n\n{text}\n")
    assert refusal.value.line == 3


@pytest.mark.parametrize(
    ("text", "notices"),
    [
        ("- Copy: keep the marketing copy as it is", 0),
        ("- **Copy**: follow docs/voice.md, always", 0),
        ("- In place: edit files, and make no new ones", 0),
        ("In-place: never sort that way", 0),
        ("- cope: with bad input", 0),
        ("- Copy: short, friendly", 1),
        ("Copy: docs/voice.md", 1),
        ("- copy: data/** dev.db", 1),
        ("## Setup\n- Ask Ana for a key\n  and wait", 0),
        ("## Setup\n```\ncd web\nnpm ci\n```", 1),
        ("## Set-up comands\n- `npm ci`", 1),
        ("**Setup commands**\n- `npm ci`", 1),
    ],
)
def test_prose_that_is_like_a_setting_for_copies_stays_prose(text, notices):
    rules = parse(text)
    assert rules == Guardrails(text=text, notices=rules.notices)
    assert len(rules.notices) == notices


def test_a_command_is_in_the_list_of_the_nearest_heading_over_it():
    rules = parse(
        "# Verification commands\n- a\n## Setup commands\n- b\n### Web\n- c\n## Lint\n- d\n# End\n- e"
    )
    assert (rules.verification, rules.setup) == (("a", "d"), ("b", "c"))


def test_verification_commands_under_a_near_title_are_not_taken_for_setup():
    with pytest.raises(BriefError, match=r"md:4: .*Verification commands"):
        parse("## Setup commands\n- npm ci\n\n**Verification commands**\n- npm test")


@pytest.mark.parametrize(
    ("text", "flags"), [("- in_place: on", {"jobs": "2"}), ("- jobs: 2", {"in_place": "on"})]
)
def test_no_flag_makes_several_jobs_work_in_place(text, flags):
    with pytest.raises(BriefError, match='set "jobs" to 1'):
        with_overrides(parse(text), flags)
    assert with_overrides(parse(text), flags | {"jobs": 1}).in_place


def test_the_typescript_leopolds_keys_get_one_notice():
    (notice,) = parse("- max_windows: 10\n- token/time budget: none\n- best_of_k: 1\n").notices
    assert notice.endswith("max_windows, token/time budget, best_of_k")


@pytest.mark.parametrize(
    "section",
    [
        "> Prose\n<!-- - no -->\n- `make a_*_` — why\n- b \\* && c\n- jobs: 2",
        "1. Tests: `make a_*_`\n### More\n* [ ] b \\* &&\n  c",
        "Prose\n```sh\n# why\n$ make a_*_\n\nb \\* &&\n  c\n```",
    ],
)
def test_verification_commands_are_kept_as_written(section):
    text = f"- before\n## VERIFICATION Commands:\n{section}\n## Next\n- after\n"
    assert parse(text).verification == ("make a_*_", "b \\* && c")


@pytest.mark.parametrize(
    "section",
    [
        "```\ncd web\nnpm test\n```",
        "- a\n  b",
        "-\xa0make",
        "- `a` and `b`",
        "```\nfor a in b; do\n  c\ndone\n```",
    ],
)
def test_an_unclear_verification_command_is_refused(section):
    with pytest.raises(BriefError, match=r"md:[23]: .*(one line|&&|backticks|plain space)"):
        parse(f"## Verification commands\n{section}\n")


@pytest.mark.parametrize(
    "text",
    [
        "- **Notify**: https://host/SECRET",
        "- notify: curl -H\n  Token: SECRET",
        "- notify:\n  - https://host/SECRET",
        "<!-- - notify: https://host/SECRET -->",
        "# - notify: https://host/SECRET",
        "```\nnotify: https://host/SECRET\n```",
        "- notfy: https://host/SECRET",
        "- notify https://host/SECRET",
        "- notify: leo\n- notify: https://host/SECRET",
        "## Verification commands\n- notify: https://host/SECRET",
    ],
)
def test_the_notify_target_is_in_no_prose_error_or_repr(text):
    try:
        shown = repr(parse(text))
    except BriefError as error:
        shown = str(error)
    assert "SECRET" not in shown


def test_every_key_is_a_field():
    assert [key.name for key in KEYS] == [field.name for field in fields(Guardrails)][: len(KEYS)]


def test_the_manuals_table_matches_the_keys():
    rows = re.findall(r"^\| `(\w+)` \| `(\w+)` \| (.*) \|$", MANUAL, re.MULTILINE)
    assert [(name, meaning) for name, _, meaning in rows] == [(key.name, key.help) for key in KEYS]
    for key, (_, default, _) in zip(KEYS, rows, strict=True):
        unset = vars(Guardrails()) | {"branch": "off", "budget_usd": Guardrails().budget(is_billed=True)}
        assert key.parse(default) == unset[key.name]


def test_the_manuals_limits_match_the_code():
    limits = re.findall(r"\| ([\d,]+(?: MB)?) \|", MANUAL.partition("## Size limits")[2])
    megabytes = [f"{size // 10**6} MB" for size in (markdown.MAX_BYTES, decisions.MAX_LOG_BYTES)]
    assert limits == [megabytes[0], f"{plan.MAX_BOXES:,}", str(markdown.MAX_DEPTH), megabytes[1]]


def test_the_manuals_examples_read_as_it_says():
    checklist, rules, for_copies = re.findall(r"```markdown\n(.*?)```", MANUAL, re.DOTALL)
    assert parse_plan(checklist, Path("PLAN.md")).numbered(5).tool == "make docs"
    assert (parse(rules).budget_usd, parse(rules).verification) == (20, ("make test", "make lint"))
    assert parse(for_copies).copy == ("fixtures/*.db", ".secrets/**")
    assert parse(for_copies).setup == ("npm ci", "cmake --fresh -B build")
