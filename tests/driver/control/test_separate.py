"""A file's content here is a word, and its letters merge as lines do."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leopold_driver.driver.control.commits.edits import Edit
from leopold_driver.driver.control.commits.separate import Sorted, apply, move_index, sort_edits
from leopold_driver.driver.journal.progress import Landing
from leopold_driver.driver.journal.values import Work
from leopold_driver.driver.states import State
from leopold_driver.driver.workspace.repository import CannotCommit
from leopold_driver.driver.workspace.snapshots import Entry, combine


def merge_letters(base, ours, theirs):
    merged = ""
    for old, mine, other in zip(base, ours, theirs, strict=True):
        if len({old, mine, other}) == 3:
            return None
        merged += other if mine == old else mine
    return merged


def merge(base, ours, theirs):
    return combine.merge(base, ours, theirs, merge_letters)


def version(word):
    return word and Entry(0o644, word)


def tree(word, path="f"):
    return {path: version(word)} if word else {}


def edit(old, new, order=0, path="f"):
    return Edit(order, path, version(old), version(new))


def landing(number):
    return Landing("id", number - 1, "key", number, "", "", Work("a", "b"), State.VERIFIED, "id")


FIRST, SECOND = edit("...", "a..", 0), edit("a..", "ab.", 1)


@pytest.mark.parametrize(
    ("head", "disk", "expected"),
    [
        ("...", "ab.", Sorted(due=[FIRST, SECOND])),
        ("..m", "abm", Sorted(due=[FIRST, SECOND])),
        ("a.m", "abm", Sorted(held=[FIRST], due=[SECOND])),
        ("ab.", "ab.", Sorted(held=[FIRST, SECOND])),
        ("...", "...", Sorted(gone=[FIRST, SECOND])),
        ("...", "..m", Sorted(gone=[FIRST, SECOND])),
    ],
)
def test_edits_are_due_unless_the_owner_has_committed_or_dropped_them(head, disk, expected):
    assert sort_edits([FIRST, SECOND], tree(head), {"f": version(disk)}, merge) == expected


def test_a_file_that_came_and_went_is_committed_unless_the_owner_has_committed_its_item():
    trip = [edit(None, "x", 0, "scratch"), edit("x", None, 1, "scratch")]
    disk = {"f": version("a.."), "scratch": None}

    assert sort_edits([FIRST, *trip], tree("..."), disk, merge) == Sorted(due=[FIRST, *trip])
    assert sort_edits([FIRST, *trip], tree("a.."), disk, merge) == Sorted(held=[FIRST, *trip])


@pytest.mark.parametrize(
    ("edits", "head", "renames", "unfinished", "words"),
    [
        ([edit("m..", "a..")], "...", {}, {}, "item 2 changed f, where it also has changes of yours"),
        ([edit("m..", "ma.")], None, {}, {}, "f, a file that you have not committed"),
        ([edit("m..", "a..")], "...", {}, {"f": landing(1)}, "on top of the work of item 1"),
        ([edit("m", None), edit(None, "m", path="g")], None, {"f": "g"}, {}, "moved f, which is not"),
        ([edit("m", None), edit(None, "m", path="g")], None, {"f": "g"}, {"f": landing(1)}, "of item 1"),
    ],
)
def test_work_that_is_tangled_with_uncommitted_work_is_refused(edits, head, renames, unfinished, words):
    with pytest.raises(CannotCommit, match=words):
        apply(landing(2), edits, tree(head), renames, unfinished, merge)


@given(st.lists(st.sampled_from(["staged", "unstaged", "1", "2", "3"]), min_size=1, max_size=8))
def test_commits_hold_only_the_items_lines_and_the_owners_stay_staged_or_not(authors):
    def having(*some):
        return "".join("x" if author in some else "." for author in authors)

    items = sorted(set(authors) - {"staged", "unstaged"})
    on_disk = [having("staged", "unstaged", *items[:count]) for count in range(len(items) + 1)]
    edits = [edit(on_disk[order], on_disk[order + 1], order) for order in range(len(items))]
    versions, disk = [tree(having())], {"f": version(on_disk[-1])}

    for due in sort_edits(edits, versions[0], disk, merge).due:
        versions.append(dict(apply(landing(1), [due], versions[-1], {}, {}, merge)))
    moves = move_index(tree(having("staged")), versions, disk, merge)

    assert versions == [tree(having(*items[:count])) for count in range(len(items) + 1)]
    assert moves == ({"f": (version(having("staged")), version(having("staged", *items)))} if items else {})


def test_the_index_needs_only_the_work_that_the_owner_has_not_staged():
    versions, disk = [tree("..."), tree("a.."), tree("b..")], {"f": version("b.m")}

    assert move_index(tree("a.m"), versions, disk, merge) == {"f": (version("a.m"), version("b.m"))}
    assert move_index(tree("b.m"), versions, disk, merge) == {}


def test_a_staged_change_in_the_way_is_refused():
    with pytest.raises(CannotCommit, match="staged for f overlaps"):
        move_index(tree("m.."), [tree("..."), tree("a..")], {"f": version("a..")}, merge)
    with pytest.raises(CannotCommit, match="staged for f overlaps"):
        move_index(tree("m"), [{}, tree("a", "f/inner")], {"f/inner": version("a")}, merge)
