import pytest
from driver.journal_rig import RUN, drive_ended, drive_started, landed, started

from leopold_driver.driver.journal.records import Decided
from leopold_driver.driver.plan.decisions import unjudged
from leopold_driver.driver.plan.live import LivePlan
from leopold_driver.driver.report.status import load_as_driven
from leopold_driver.driver.states import Stop
from leopold_driver.driver.workspace.ledger import Ledger

pytestmark = pytest.mark.anyio

TWO = "- [ ] one\n- [ ] two\n"


class Drive:
    """A drive that has begun, with no item started."""

    def __init__(self, here):
        self.here = here
        brief, folder = load_as_driven(here.brief)
        folder.path.mkdir(parents=True)
        self.ledger = Ledger(brief, folder)
        self.ledger.record(RUN)
        self.ledger.record(drive_started(brief.plan))
        self.live = LivePlan(self.ledger)
        self.first = brief.plan.items[0]

    async def edit(self, text):
        self.here.write(".leopold/PLAN.md", text)
        await self.live.refresh()

    @property
    def states(self):
        return list(self.live.states.values())

    @property
    def notices(self):
        return "\n".join(self.ledger.history.notices)


@pytest.fixture
def begin(project):
    return lambda plan: Drive(project(plan, "- workspace: ..", git=False))


async def test_a_box_that_someone_else_ticks_is_reopened_though_it_was_added_during_the_drive(begin):
    drive = begin("- [ ] one\n")
    await drive.edit(TWO)

    await drive.edit(TWO.replace("[ ]", "[x]"))

    assert (drive.here.plan, drive.states) == (TWO, ["open", "open"])
    assert "only the driver ticks" in drive.notices


@pytest.mark.parametrize(("ended", "expected"), [(True, "done"), (False, "open")])
async def test_a_tick_between_drives_counts_unless_the_first_was_killed(begin, ended, expected):
    drive = begin(TWO)
    if ended:
        drive.ledger.record(drive_ended())
    drive.here.write(".leopold/PLAN.md", "- [x] one\n- [ ] two\n")

    await drive.live.read_before_drive()

    assert (drive.states[0], "[x]" in drive.here.plan) == (expected, ended)


async def test_an_older_brief_gets_its_ticks_and_decisions_back(begin):
    drive = begin("- [ ] one\n  - [ ] a part\n- [ ] two\n")
    older = drive.here.plan
    await drive.ledger.enact(Decided(unjudged(1, drive.first, "owner", "Which?", "This.", "")))
    await drive.ledger.enact(landed(drive.first))
    marked = drive.here.plan, drive.here.decisions
    (drive.here.brief / "DECISIONS.md").unlink()

    await drive.edit(older)
    assert drive.states == ["verified", "open"]
    await drive.live.restore_marks()

    assert (drive.here.plan, drive.here.decisions) == marked


async def test_a_plan_that_is_taken_away_is_driven_from_memory_and_not_written_again(begin):
    drive = begin(TWO)
    (drive.here.brief / "PLAN.md").unlink()

    await drive.ledger.enact(landed(drive.first))
    await drive.live.refresh()
    await drive.live.restore_marks()

    assert (drive.states, drive.here.has(".leopold/PLAN.md")) == (["verified", "open"], False)


async def test_an_added_check_counts_and_a_removed_one_still_does(begin):
    drive = begin("- [ ] one\n  @check old\n")

    await drive.edit("- [ ] one\n  @check new\n")
    await drive.live.refresh()

    assert drive.live.plan.items[0].checks == ("new", "old")
    assert drive.notices.count("A check was taken from this item") == 1


async def test_the_owner_is_told_of_a_check_that_came_too_late_and_of_an_item_that_left(begin):
    drive = begin(TWO)
    drive.ledger.record(started(drive.first))

    await drive.edit("- [ ] one\n  @check late\n")

    assert "after it had started, and is not run: one" in drive.notices
    assert "left the plan during the run: two" in drive.notices


async def test_removing_a_finished_twin_stops_the_drive_and_leaves_the_other_open(begin):
    drive = begin("- [ ] docs\n- [ ] docs\n")
    await drive.ledger.enact(landed(drive.first))
    await drive.live.refresh()
    with pytest.raises(Stop, match='Several boxes say "docs"'):
        await drive.edit("- [ ] docs\n")

    await drive.live.refresh()
    await drive.live.restore_marks()

    assert drive.here.plan == "- [ ] docs\n"
