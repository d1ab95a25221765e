import re
from pathlib import Path

import pytest
from driver.journal_rig import RUN, about, drive_started, plan_of, set_aside
from driver.pr_rig import BRANCH, Night, decision, landing
from markdown_it import MarkdownIt

from leopold_driver.driver.journal import records as r
from leopold_driver.driver.journal.fold import fold
from leopold_driver.driver.journal.values import Flag, NewCommit
from leopold_driver.driver.report.pull_request import Description
from leopold_driver.driver.report.pull_request.facts import facts_of
from leopold_driver.driver.report.pull_request.layout import laid_out, refreshed
from leopold_driver.driver.report.pull_request.public import Public
from leopold_driver.driver.states import State

TEMPLATE = """\
## Description
<!-- Say why.
## Testing is further down -->

Fixes # (issue)

## Type of change
- [ ] Bug fix

## How has this been tested?
- [ ] Unit tests

## Checklist
- [ ] I have read the guide
"""


def part(text, name):
    return re.search(f"<!-- leopold:{name} .*?-->(.*)<!-- /leopold:{name}", text, re.DOTALL)[1]


def test_each_change_has_its_evidence_and_no_more(tmp_path):
    night = Night(tmp_path, ["Total", "Tax (after: 1)", "Docs", "Refunds", "Tips"])
    total, tax, _, refunds, _ = night.items
    flagged = r.Flagged((Flag("test_till.py", "an assertion was removed"),), **about(total))
    sha = night.land(1, flagged, r.Reviewed(True, (), **about(total)), blind=("make e2e",))
    night.land(2, r.Decided(decision(), **about(tax)), state=State.PENDING, green=(), red=("mypy",))
    night.land(3, summary="Rounded, per D1.", state=State.UNVERIFIED, green=())
    night.record(set_aside(refunds, State.FAILED))

    text = night.text()

    failing, unchecked = part(text, "evidence").partition("- **Verified")[0].split("- **Not verified")[1:]
    assert f"**Verified:** Total ({sha[:7]})\n  - Passed: `pytest`\n" in text
    assert "changed code: `make e2e`" in text
    assert "`test_till.py` (an assertion was removed)" in text
    assert text.count("agent: approved") == 1
    assert "**Failed**, as before this work began: `mypy`" in failing
    assert "Passed" not in failing + unchecked
    assert "1 of 3 changes verified" in text
    assert "Round half up." in part(text, "decisions")
    assert re.findall(r":\*\* (\w+)", part(text, "not-done")) == ["Refunds", "Tax", "Tips"]
    assert not re.search(r"\bD1\b|after: 1", text)


def test_an_earlier_runs_work_counts_while_it_is_on_the_branch(tmp_path):
    night = Night(tmp_path, ["Dropped", "Kept", "Undone", "Latest"])
    night.land(1)
    night.sh(f"git branch -f {BRANCH} main")
    night.begin_run(NewCommit(BRANCH, "", night.base))
    night.land(2, r.Decided(decision(), **about(night.items[1])))
    undone = night.land(3)
    revert = NewCommit(BRANCH, undone, night.commit("Revert it"))
    night.record(r.ItemReopened((), (undone,), revert=revert, **about(night.items[2])))
    night.begin_run()
    night.land(4)

    text = night.text()

    assert re.findall(r"Verified:\*\* (\w+)", text) == ["Kept", "Latest"]
    assert "Revert it" in part(text, "changes")
    assert "Round up?" in text
    assert night.propose().description.title == "Kept (and 1 more change)"


def test_a_rewritten_commit_is_not_called_verified(tmp_path):
    night = Night(tmp_path)
    night.land(1)
    night.sh(f"git branch -f {BRANCH} main")
    night.commit("Inserted")
    night.commit(night.items[0].text)

    assert "0 of 1 change verified" in night.text()
    assert "Passed" not in night.text()


def test_nothing_local_or_secret_is_published(tmp_path, home, monkeypatch):
    secret = "sk_<live>_*1x9Qz7Lm2Vb8"
    monkeypatch.setenv("SHOP_TOKEN", secret)
    mission = f"# Mission: rotate {secret}\n\nUse {secret}.\n\n## Done means\n\nAll is perfect.\n"
    night = Night(tmp_path, [f"Drop {secret}"], mission)
    summary = f"Edited {night.root}/src/a.py, {home}/.cache and {night.folder.path}/x. {'a' * 840} {secret}"
    night.land(1, summary=summary, green=(f"cd {night.root} && KEY={secret} make",))

    description = night.propose().description
    text = description.body()

    assert description.title == "rotate [redacted SHOP_TOKEN]"
    assert "Edited src/a.py, \\~/.cache and STATE/x." in text
    assert "`cd . && KEY=[redacted SHOP_TOKEN] make`" in text
    assert not re.search(f"sk|perfect|{tmp_path.parent}", text.replace("asked", ""))


@pytest.mark.parametrize(
    "said",
    [
        "Thanks @ann, (@acme/team) and _@bob",
        "Fixes #12, closes: acme/till#3, resolved https://github.com/acme/till/issues/4, fix GH-5",
        "<img src=x> ![x](y) <!-- /leopold:changes -->\n\n# Heading",
        "- [x] done",
        f"`@ann {'x' * 99}`",
    ],
)
def test_what_a_model_wrote_is_only_ever_text(said):
    page = MarkdownIt().render(Public(str, {}).prose(said, 100))

    assert re.findall("<.*?>", page) == ["<p>", "</p>"]
    assert not re.search(r"@\w|(?i:fix|fixes|closes:|resolved) (#|acme|http|GH)", page)


def test_code_and_neighbouring_paths_are_left_alone():
    public = Public(str, {Path("/work/till"): ".", Path("/"): "~"})
    said = "Use `@cache` in /work/till-old or /srv/work/till, ann@example.org, see #4"

    assert public.prose(said, 100) == said


@pytest.mark.parametrize(
    "path",
    [".github/PULL_REQUEST_TEMPLATE.md", "pull_request_template.txt", "docs/Pull_Request_Template/a.md"],
)
def test_the_bases_template_is_filled_in_and_kept(tmp_path, path):
    night = Night(tmp_path, files={path: TEMPLATE})
    night.land(1)
    (night.root / path).write_text("Not committed")

    text = night.text()

    lines = iter(text.splitlines())
    assert all(line in lines for line in TEMPLATE.splitlines())
    assert re.search(r"further down -->\s+<!-- leopold:summary", text)
    assert re.search(r"tested\?\s+<!-- leopold:evidence", text)
    assert text.index("## What changed") < text.index("## Type of change")


def test_a_deleted_mark_never_costs_what_someone_wrote():
    text = laid_out("", {"summary": "Old"}).replace("<!-- /leopold:summary -->", "Mine")

    text = refreshed(refreshed(text, {"summary": "New"}), {"summary": "Newest"})

    assert "Mine" in text
    assert text.count("New") == 1


@pytest.mark.parametrize(("count", "all_fit"), [(100, True), (400, False)])
def test_a_long_night_fits_and_what_needs_the_reader_stays(count, all_fit):
    plan = plan_of(*(f"[ ] Step {number} {'é*' * 20}" for number in range(count)))
    records = [RUN, r.BranchStarted(BRANCH, "main", "base"), drive_started(plan)]
    commits = {f"{item.number:07}": item.text for item in plan.items}
    for item, sha in zip(plan.items, commits, strict=True):
        state = State.UNVERIFIED if item.number == count else State.VERIFIED
        records += landing(item, sha, state=state, summary="word " * 200)
    facts = facts_of(plan, "", fold(records), commits, running=False)

    text = Description(facts, Public(str, {}), "").body("Theirs. " * 1000)

    assert len(text) < 65_536
    assert part(text, "evidence").split("\n- ")[1].startswith("**Not verified")
    assert all(sha in text for sha in commits) == all_fit
    assert ("no room here" in text) != all_fit
