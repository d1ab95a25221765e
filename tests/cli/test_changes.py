import subprocess

import pytest
from command_rig import leopold_in

from rig import states

LINES = "".join(f"line {n}\n" for n in range(20))


def replacing(old, new):
    return f"- [ ] @tool `perl -pi -e 's/^{old}$/{new}/' notes`\n"


@pytest.fixture
def driven(project):
    plan = replacing("line 1", "one") + replacing("line 15", "two") + replacing("two", "three")
    here = project(plan + "- [ ] @tool `echo half > draft; false`\n", files={"notes": LINES})
    here.write("notes", LINES + "mine\n")
    here.drive()
    return here


def test_diff_shows_one_items_change_and_set_aside_work_applies_as_a_patch(driven):
    first, aside = (driven.leopold("diff", number).stdout for number in "14")

    assert [line for line in first.splitlines() if line[0] in "+-"][2:] == ["-line 1", "+one"]
    assert "set aside" in aside
    subprocess.run(["git", "apply"], input=aside, text=True, cwd=driven.root, check=True)
    assert driven.read("draft") == "half\n"
    assert driven.leopold("diff").stdout.count("# Item") == 4
    assert driven.leopold("diff", "9").returncode == 2


def test_undo_takes_out_one_item_and_keeps_later_work_and_the_owners(driven):
    assert driven.leopold("undo", "1").returncode == 0

    assert driven.read("notes") == LINES.replace("line 15", "three") + "mine\n"
    assert states(driven.status()) == ["open", "verified", "verified", "failed"]
    assert driven.leopold("undo", "1").returncode == 2
    driven.drive()
    assert "\none\n" in driven.read("notes")


def test_an_undo_that_conflicts_names_the_later_item_and_changes_nothing(driven):
    before = driven.read("notes"), driven.plan

    refused = driven.leopold("undo", "2")

    assert refused.returncode == 1
    assert "item 3 has since changed the same lines of notes" in refused.stderr
    assert (driven.read("notes"), driven.plan) == before
    assert [driven.leopold("undo", number).returncode for number in "32"] == [0, 0]
    assert driven.read("notes") == LINES.replace("line 1\n", "one\n") + "mine\n"


def test_undo_finds_the_brief_by_itself_and_names_the_later_items_that_stand(project):
    driven = project("".join(f"- [ ] @tool `touch {name}`\n" for name in "abc"))
    driven.drive()

    last, first = (leopold_in(driven, "undo", number) for number in "31")

    assert states(driven.status()) == ["open", "verified", "open"]
    assert "came later" not in last.stdout
    [later] = first.stdout.partition("These came later, and may rest on it:\n")[2].splitlines()
    assert later.startswith("  2. @tool")
