from hypothesis import example, given
from hypothesis import strategies as st

from leopold_driver.brief import read_plan, set_boxes
from leopold_driver.brief.plan_file import PlanFile

LINES = ["- [ ] a", "- [ ] (after: 1) b", "* [x] c", "  - [ ] inner", "", "# Title", "- [ ] d\n  @check true"]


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
