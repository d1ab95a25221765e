import subprocess
from pathlib import Path

import pytest

from leopold_driver.brief import Brief, Guardrails, parse_guardrails
from leopold_driver.brief.branch_names import as_branch_part, is_branch_name
from leopold_driver.brief.guardrails import with_overrides
from leopold_driver.errors import BriefError


def parse(text):
    return parse_guardrails(text, Path("GUARDRAILS.md"))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("- jobs: 2", None),
        ("- **Branch:** Yes", "on"),
        ("- branch: OFF.", "off"),
        ("- branch: none", "off"),
        ("- branch: `Night/JIRA-12_`  # why", "Night/JIRA-12_"),
    ],
)
def test_branch_is_a_switch_or_a_name(text, value):
    assert parse(text).branch == value


def test_pythons_booleans_are_switches():
    assert with_overrides(parse(""), {"branch": True}).branch == "on"
    assert with_overrides(parse("- branch: on"), {"branch": False}).branch == "off"


@pytest.mark.parametrize(
    ("text", "notices"),
    [
        ("- Branch: do not create one", 0),
        ("- Branches: no", 0),
        ("- Branch: main", 1),
        ("- branch: stay on this one", 1),
        ("- branch: never.", 1),
        ("- branch: not\xa0tonight", 1),
    ],
)
def test_prose_about_branches_stays_prose(text, notices):
    rules = parse(text)
    assert rules == Guardrails(text=text, notices=rules.notices)
    assert len(rules.notices) == notices


@pytest.mark.parametrize("name", ["HEAD", "-f", "a..b", "night/"])
def test_a_bad_name_is_refused_in_the_file_and_as_a_flag(name):
    with pytest.raises(BriefError, match=r"md:1: .*a name that git takes"):
        parse(f"- branch: {name}")
    with pytest.raises(BriefError, match="a name that git takes"):
        with_overrides(parse(""), {"branch": name})


def test_names_are_judged_as_git_judges_them():
    names = ["a/b", "é", "a@b", "a./b", "a/-b", "a/HEAD", "a]", "", "a b", "a\n", "a.", "/a", "a//b", "a/.b"]
    names += ["a.lock", "a.lock/b", "a@{b", "a\\b", "a~", "a^", "a:", "a?", "a*", "a[", "a\x7f"]
    for name in names:
        asked = subprocess.run(["git", "check-ref-format", f"refs/heads/{name}"], check=False)
        assert is_branch_name(name) == (asked.returncode == 0), name
        assert is_branch_name(f"leopold/{as_branch_part(name)}"), name


def test_a_branch_cannot_be_worked_in_place():
    with pytest.raises(BriefError, match=r"md:2: .*turn one of the two off"):
        parse("- branch: night\n- in_place: on")
    with pytest.raises(BriefError, match="turn one of the two off"):
        with_overrides(parse("- branch: on"), {"in_place": "on"})
    assert with_overrides(parse("- branch: on"), {"in_place": "on", "branch": "off"}).in_place


@pytest.mark.parametrize(
    ("plan", "branch", "name"),
    [
        ("Shop/.leopold/PLAN.md", "on", "leopold/Shop"),
        ("briefs/new search (v1.2)/plan.md", "on", "leopold/new-search-v1.2"),
        (".leopold/todo.md", "on", "leopold/todo"),
        ("!!/PLAN.md", "on", "leopold/brief"),
        ("a/PLAN.md", "Night", "Night"),
        ("a/PLAN.md", "off", None),
        ("a/PLAN.md", None, None),
    ],
)
def test_the_branch_is_named_after_the_brief(tmp_path, plan, branch, name):
    path = tmp_path / "project" / plan
    path.parent.mkdir(parents=True)
    path.write_text("- [ ] Work\n")
    assert Brief.load(path, workspace=path.parent, branch=branch).branch_name == name
