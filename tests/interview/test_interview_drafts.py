from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leopold_driver import Brief, BriefError, LeopoldError
from leopold_driver.brief import Guardrails, parse_guardrails
from leopold_driver.driver.journal.folder import Busy, StateFolder
from leopold_driver.interview.desk import Desk, HandIn, Overtaken
from leopold_driver.interview.draft import revise
from leopold_driver.interview.papers import Papers, find_folder
from leopold_driver.interview.proposal import loosened, proposal
from leopold_driver.interview.record import Record, Remark, open_record
from leopold_driver.interview.template import write_template
from leopold_driver.interview.withheld import Interviewing, restore, withhold

URL = "https://example.invalid/s3cret"
RULES = f"- budget_usd: 5\n- notify: {URL}\n"


@pytest.fixture
def made(project):
    return project("- [x] One\n- [ ] Two\n", RULES)


@pytest.fixture
def desk(made, tmp_path):
    desk = Desk(made.brief, Record(tmp_path / "record.json"))
    desk.show_files()
    return desk


@given(st.permutations(range(4)), *[st.lists(st.sampled_from(" x"), min_size=4, max_size=4)] * 2)
def test_ticks_are_those_on_disk_whatever_the_draft_says(tmp_path, order, real, claimed):
    (tmp_path / ".git").mkdir(exist_ok=True)
    (tmp_path / "PLAN.md").write_text("".join(f"- [{real[n]}] Item {n}\n" for n in range(4)))
    plan = "- [ ] New\n" + "".join(f"- [{claimed[n]}] Item {n}\n" for n in order)
    items = revise(Papers.read(tmp_path), {"PLAN.md": plan}).plan.items
    assert [item.ticked for item in items] == [False, *(real[n] == "x" for n in order)]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"plan": "- [x] One\n- [x] Three"}, "PLAN.md:2: this ticked box is new"),
        ({"plan": "- [ ] Two"}, "missing or reworded; put them back: One"),
        ({"plan": "- [x] One\n- [ ] (after: 7) Two"}, "names no box"),
        ({"mission": " "}, "is empty"),
        ({"charter": "\x1b[2J"}, "control character"),
        ({"guardrails": "- max_atempts: 2"}, "did you mean"),
        ({"guardrails": "- budget_usd: 9"}, "WITHHELD"),
        ({"guardrails": "Post to WITHHELD-1"}, "WITHHELD"),
        ({"guardrails": "<!-- - notify: WITHHELD-1 -->"}, "WITHHELD"),
        ({"guardrails": "- notify: WITHHELD-1\n- workspace: nowhere"}, "is not a folder"),
    ],
)
def test_a_bad_draft_is_refused_with_its_cause(desk, files, cause):
    with pytest.raises(BriefError, match=cause) as refusal:
        desk.take(HandIn(**files))
    assert "s3cret" not in str(refusal.value)
    assert not desk.revision().shown


def test_finished_items_go_only_on_purpose_and_in_plain_sight(desk):
    shown = proposal(desk.take(HandIn(plan="- [ ] Two", remove_finished=True)))
    assert "Finished items that this removes\n\n```\nOne\n" in shown


def test_drafts_add_up_and_each_file_keeps_its_name_bom_and_line_ends(made, desk):
    (made.brief / "PLAN.md").unlink()
    (made.brief / "plan.md").write_bytes(b"\xef\xbb\xbf- [x] One\r\n- [ ] Two\r\n")
    (made.brief / "CHARTER.md").write_bytes(mixed := b"- One rule\r\n- Another\n\n")
    desk.show_files()
    desk.take(HandIn(plan="- [ ] One\n- [ ] Three", charter="- One rule\n- Another"))
    assert desk.write(desk.take(HandIn(guardrails="- notify: WITHHELD-1\n- jobs: 1")))
    assert (made.brief / "plan.md").read_bytes() == b"\xef\xbb\xbf- [x] One\r\n- [ ] Three\r\n"
    assert (made.brief / "CHARTER.md").read_bytes() == mixed
    assert Brief.load(made.brief).guardrails.notify == URL


def test_a_draft_of_a_file_that_the_owner_has_edited_goes_back_with_the_edit(made, desk):
    made.write(".leopold/MISSION.md", "My own words.\n")
    with pytest.raises(Overtaken, match="My own words"):
        desk.take(HandIn(mission="Theirs."))
    assert desk.take(HandIn(mission="My own words. Theirs.")).shown


def test_nothing_is_written_under_a_drive(made, desk):
    revision = desk.take(HandIn(mission="New."))
    with StateFolder(made.brief / "PLAN.md").claim(made.root, "drive"), pytest.raises(Busy):
        desk.write(revision)
    assert "New." not in made.read(".leopold/MISSION.md")


def test_a_write_that_was_cut_short_can_be_finished(made, desk):
    desk.take(HandIn(mission="New.", plan="- [x] One\n- [ ] Three"))
    made.write(".leopold/MISSION.md", "New.\n")
    assert desk.write(desk.revision())
    assert "Three" in made.plan


@pytest.mark.parametrize(
    "line",
    [
        f"- notify: {URL}  # mine",
        f"* **Notify:** `{URL}`",
        f"- notify:\n  - {URL}",
        f"- notify:\n\n  {URL}",
        f"- notify: curl -d done\n{URL}",
        f"- notify {URL}",
        f"| notify | {URL} |",
        f"<!-- - notify: {URL} -->",
        f"<!--\n- notify: {URL}\n-->",
        f"- notify: leo  # was {URL}",
    ],
)
def test_a_notify_value_is_withheld_however_it_is_written_and_comes_back_whole(line):
    text = f"- jobs: 1\n\n{line}\n\n- budget_usd: 5\n"
    shown, secrets = withhold(text)
    assert "s3cret" not in shown
    assert parse_guardrails(shown, Path("GUARDRAILS.md")).budget_usd == 5
    assert restore(shown, secrets) == text


@pytest.mark.parametrize(
    ("tool", "fields", "allowed"),
    [
        ("Read", {"file_path": "README.md"}, True),
        ("Read", {"file_path": ".leopold/../.leopold/GUARDRAILS.md"}, False),
        ("Grep", {"output_mode": "content"}, False),
        ("Grep", {"output_mode": "content", "glob": "*.md"}, False),
        ("Grep", {"output_mode": "content", "glob": "**/*.py"}, True),
        ("Grep", {}, True),
        ("Write", {"file_path": "a"}, False),
    ],
)
def test_the_interviewer_reads_all_but_the_secret(made, tool, fields, allowed):
    assert Interviewing(made.root, made.brief / "GUARDRAILS.md").check(tool, fields).allowed is allowed


def test_every_loosening_is_named_and_no_tightening():
    tight = Guardrails(budget_usd=5.0, protect=("a",), deny=("b",), verification=("c",), lock="kernel")
    loose = Guardrails(allow=("git push",), auto_commit=True, notify="leo", review=False, overage="allow")
    named = " ".join(sorted(line.partition(":")[0] for line in loosened(tight, loose)))
    assert named == "allow auto_commit budget_usd deny lock notify overage protect review verification"
    assert not list(loosened(loose, tight))
    assert list(loosened(Guardrails(), Guardrails(workspace=".."))) == ["workspace: .. (was none)"]


def test_a_new_brief_goes_to_the_repositorys_root(tmp_path, monkeypatch):
    for name in (".git", "src"):
        (tmp_path / name).mkdir()
    (tmp_path / "TODO.md").write_text("- [ ] One\n")
    monkeypatch.chdir(tmp_path / "src")
    assert find_folder(None) == find_folder(tmp_path) == tmp_path / ".leopold"
    assert find_folder(Path("night")) == tmp_path / "src" / "night"
    with pytest.raises(BriefError, match="--from"):
        find_folder(tmp_path / "TODO.md")
    for below in ("x", "x/y", "PLAN.md"):
        with pytest.raises(BriefError, match=r"TODO\.md: is a file"):
            find_folder(tmp_path / "TODO.md" / below)


def test_the_template_overwrites_nothing_and_cannot_be_driven_until_it_has_an_item(tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / "mission.md").write_text("Mine.")
    assert list(write_template(tmp_path).values()) == [False, True, True, True]
    with pytest.raises(BriefError, match="no task boxes"):
        Brief.load(tmp_path)
    with (tmp_path / "PLAN.md").open("a") as plan:
        plan.write("- [ ] Mine\n")
    brief = Brief.load(tmp_path)
    assert (brief.mission, len(brief.plan.items), brief.notices) == ("Mine.", 1, ())
    assert brief.guardrails.lines == {"branch": 3, "final_review": 4}
    assert (brief.guardrails.verification, brief.guardrails.verification_is_none) == ((), False)


def test_the_templates_settings_are_the_real_defaults(tmp_path):
    write_template(tmp_path)
    text = (tmp_path / "GUARDRAILS.md").read_text()
    settings = "\n".join(line for line in text.split("\n") if line.startswith("- ") and "#" in line)
    rules = parse_guardrails(settings, tmp_path)
    assert rules == Guardrails(branch="off", final_review=True, budget_usd=50, text=rules.text)
    assert not withhold(text)[1]


def test_a_record_has_one_holder_and_one_from_the_future_is_not_overwritten(tmp_path):
    state = StateFolder(tmp_path / "PLAN.md")
    with open_record(state, fresh=False) as record:
        record.add(Remark(by="owner", text="Mine."))
        with pytest.raises(LeopoldError, match="Another"), open_record(state, fresh=True):
            pass
    (state.path / "interview.json").write_text('{"version": 2}')
    with pytest.raises(LeopoldError, match="--fresh"), open_record(state, fresh=False):
        pass
    with open_record(state, fresh=True) as record:
        assert not record.progress.remarks
    assert (state.path / "interview.previous.json").read_text() == '{"version": 2}'
