import datetime
import os
from pathlib import Path

import pytest

from leopold_driver.brief import Brief, locate_plan
from leopold_driver.errors import BriefError


@pytest.fixture
def folder(tmp_path, monkeypatch):
    folder = tmp_path.resolve() / "project/.leopold"
    folder.mkdir(parents=True)
    (folder.parent / ".git").mkdir()
    (folder.parent / "src").mkdir()
    (folder / "plan.md").write_text("- [ ] Work\n")
    (folder / "Charter.MD").write_bytes(b"\xef\xbb\xbfBe plain.\r\n")
    (folder / "guardrails.md").write_text("- budget_usd: 5\n")
    monkeypatch.chdir(folder.parent / "src")
    return folder


@pytest.mark.parametrize("path", [None, "..", "../.leopold", "../.leopold/plan.md", "../.leopold/Charter.MD"])
def test_every_way_to_name_a_brief_loads_all_of_it(folder, path):
    brief = Brief.load(path)
    assert (brief.folder, brief.workspace, brief.plan_path) == (folder, folder.parent, folder / "plan.md")
    assert (brief.mission, brief.charter, brief.guardrails.budget_usd) == ("", "Be plain.\n", 5)
    names = "plan.md MISSION.md Charter.MD guardrails.md DECISIONS.md REPORT.md STOP ALLOW_GIT"
    assert brief.files == tuple(folder / name for name in names.split())


def test_a_lone_checklist_keeps_to_the_guardrails_and_charter_beside_it_but_not_the_mission(folder):
    (folder / "todo.md").write_text("- [ ] Other\n")
    (folder / "MISSION.md").write_text("Ship the other plan.")
    (folder / "guardrails.md").write_text("- budget_usd: 5\n- protect: a\n## Verification commands\n- b")
    brief = Brief.load(folder / "todo.md")
    rules = brief.guardrails
    assert (rules.budget_usd, rules.protect, rules.verification) == (5, ("a",), ("b",))
    assert (brief.plan.items[0].text, brief.charter, brief.mission) == ("Other", "Be plain.\n", "")
    names = "todo.md Charter.MD guardrails.md DECISIONS.md REPORT.md STOP ALLOW_GIT"
    assert brief.files == tuple(folder / name for name in names.split())
    assert brief.notices[0].endswith("so MISSION.md beside it is not read")


def test_with_no_guardrails_a_lone_checklist_has_no_charter_and_the_agent_may_write_none(folder):
    (folder / "todo.md").write_text("- [ ] Other\n")
    (folder / "guardrails.md").unlink()
    brief = Brief.load(folder / "todo.md")
    assert (brief.charter, brief.charter_path) == ("", None)
    assert "Charter.MD" in brief.notices[0]
    assert folder / "GUARDRAILS.md" in brief.files


def test_the_plan_of_a_broken_brief_can_be_located(folder):
    (folder / "plan.md").write_bytes(b"\xff")
    assert locate_plan(None) == folder / "plan.md"


@pytest.mark.parametrize(("path", "cause"), [("nowhere", "no such brief"), (".", "has no PLAN.md")])
def test_a_missing_brief_is_refused(folder, path, cause):
    with pytest.raises(BriefError, match=cause):
        Brief.load(path)


def test_overrides_take_strings_and_python_values(folder):
    rules = Brief.load(
        budget_usd=None,
        time_budget="90m",
        item_timeout=datetime.timedelta(hours=2),
        check_timeout=30,
        review=False,
        jobs=2,
        protect=[Path("my docs"), "a,b"],
    ).guardrails
    assert (rules.budget_usd, rules.time_budget, rules.item_timeout, rules.check_timeout) == (
        5,
        5400,
        7200,
        30,
    )
    assert (rules.review, rules.jobs, rules.protect) == (False, 2, ("my docs", "a,b"))


@pytest.mark.parametrize(
    "override", [{"jobs": True}, {"jobs": 1.5}, {"budget_usd": float("nan")}, {"budget": 5}]
)
def test_a_bad_override_is_refused(folder, override):
    with pytest.raises(BriefError, match=next(iter(override))):
        Brief.load(**override)


def test_the_workspace_key_starts_at_the_brief_and_the_override_at_the_current_folder(folder):
    (folder / "guardrails.md").write_text("- workspace: .\n")
    assert Brief.load().workspace == folder
    assert Brief.load(workspace=".").workspace == folder.parent / "src"


@pytest.mark.parametrize(("workspace", "cause"), [("~", "home"), ("/", "home"), ("gone", "not a folder")])
def test_an_unfit_workspace_is_refused_at_its_line(folder, monkeypatch, workspace, cause):
    monkeypatch.setenv("HOME", str(folder.parent / "src"))
    (folder / "guardrails.md").write_text(f"\n- workspace: {workspace}\n")
    with pytest.raises(BriefError, match=f"guardrails.md:2: .*{cause}"):
        Brief.load()


def test_a_home_folder_kept_in_git_is_not_the_workspace(folder, monkeypatch):
    monkeypatch.setenv("HOME", str(folder.parent))
    assert Brief.load().workspace == folder.parent / "src"


def test_with_no_path_a_later_brief_inside_the_first_is_not_passed_over(project, monkeypatch):
    here = project("- [ ] first\n", git=False)
    os.utime(here.brief / "PLAN.md", (0, 0))
    here.write(".leopold/later/PLAN.md", "- [ ] second\n")
    here.write(".leopold/later/.gitignore", "*\n")
    monkeypatch.chdir(here.root)

    with pytest.raises(BriefError, match="holds a later brief"):
        Brief.load()
