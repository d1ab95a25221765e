import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from leopold_driver.brief import read_plan, set_boxes
from leopold_driver.brief.plan_file import PlanFile
from leopold_driver.errors import BriefError

LINES = ["- [ ] a", "- [ ] (after: 1) b", "* [x] c", "  - [ ] inner", "", "# Title", "- [ ] d\n  @check true"]


@settings(max_examples=40)
@example(["* [x] c", "  - [ ] inner"], "\n", False)
@given(st.lists(st.sampled_from(LINES), max_size=8), st.sampled_from(["\n", "\r\n"]), st.booleans())
def test_remembering_the_plan_changes_neither_the_file_nor_what_is_read(tmp_path, lines, end, owner_edits):
    remembered, plain = tmp_path / "remembered.md", tmp_path / "plain.md"
    for path in (remembered, plain):
        path.write_bytes("\n".join(["- [ ] first", *lines]).replace("\n", end).encode())
    file = PlanFile(remembered)

    for item in file.read().items:
        for path in (remembered, plain) if owner_edits else ():
            path.write_bytes(b"A note.\n\n" + path.read_bytes())
        file.tick([item.key, *item.inner])
        set_boxes(plain, [item.key, *item.inner], ticked=True)

        assert remembered.read_bytes() == plain.read_bytes()
        now = [(box.key, box.ticked, box.nested, box.inside, box.line) for box in file.read().boxes]
        assert now == [
            (box.key, box.ticked, box.nested, box.inside, box.line)
            for box in read_plan(plain, strict=False).boxes
        ]


def test_a_line_that_may_hide_work_is_refused_only_when_the_rest_is_done(tmp_path):
    path = tmp_path / "PLAN.md"
    path.write_text("- [ ] a\n- [~] b\n  @check x\n- [ ] c\n  - [ ] d\n")
    file = PlanFile(path)
    for item in file.read().items:
        assert not file.read().find(item.key).ticked
        file.tick([item.key, *item.inner])
    with pytest.raises(BriefError, match=r"PLAN\.md:2: .*is not a box"):
        file.read()
    path.write_text(path.read_text().replace("~", " "))
    assert [item.text for item in file.read().items if not item.ticked] == ["b"]


def test_such_a_line_does_not_hide_a_tick_that_someone_else_made(tmp_path):
    path = tmp_path / "PLAN.md"
    path.write_text("- [ ] a\n")
    file = PlanFile(path)
    file.read()
    path.write_text("- [x] a\n- [~] b\n")
    assert file.read().items[0].ticked
