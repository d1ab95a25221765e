"""Who waits for whom, among the items that share a drive's places."""

import anyio
import pytest

from leopold_driver.driver import scrutiny
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.driver.report.status import load_as_driven
from leopold_driver.driver.workspace.in_copy import InCopy
from leopold_driver.driver.workspace.ledger import Ledger
from leopold_driver.driver.workspace.places import Places
from rig import bash, cast, report, wait_for

PLAN = "- [ ] one\n  @check test -f one\n"


@pytest.fixture
async def places(project):
    here = project(PLAN, "- lock: hooks")
    ledger = Ledger(*load_as_driven(here.brief), keep=False)
    ledger.folder.path.mkdir(parents=True, exist_ok=True)
    return await Places.open(ledger)


@pytest.mark.anyio
async def test_an_item_that_is_to_start_waits_for_the_landing_under_way_and_not_for_the_queue(places):
    order = []

    async def land():
        async with places.landing():
            order.append("queued landing")

    async def start():
        await places.look()
        order.append("start")

    async with anyio.create_task_group() as tasks, places.landing():
        for job in (land, land, start):
            tasks.start_soon(job)
            await anyio.wait_all_tasks_blocked()
        order.append("landing under way")

    assert order == ["landing under way", "start", "queued landing", "queued landing"]


@pytest.mark.anyio
async def test_a_spare_copy_that_cannot_be_made_stops_nothing_and_is_removed(places, monkeypatch):
    spoiled, fill = [], InCopy._fill

    def fail(place, tree, _):
        spoiled.append(place)
        fill(place, tree, None)
        raise OSError("No space left on device")

    monkeypatch.setattr(InCopy, "_fill", fail)
    await places.make_spare(await places.look())

    async with places.borrow() as place:
        assert len(spoiled) == 1
        assert place not in spoiled
        assert not spoiled[0].folder.exists()
    await places.wind_up()


def test_the_copy_for_proof_is_made_while_the_worker_works_but_set_up_only_after(
    project, model, monkeypatch, tmp_path
):
    monkeypatch.setattr(scrutiny, "_WORKERS_HEAD_START_SECONDS", 0)
    log = tmp_path / "log"
    here = project(PLAN, f"- review: off\n\n## Setup commands\n- `echo setup >> {log}`")
    copies = StateFolder(here.brief / "PLAN.md").copies

    def worker(request):
        wait_for(lambda: len(list(copies.glob("**/.git/index"))) == 2)
        yield bash(f"touch one; echo work >> {log}")
        yield report()

    model.script = cast({"one": worker})
    (item,) = here.drive().items

    assert (item.state, item.proof) == ("verified", "red_to_green")
    assert log.read_text().split() == ["setup", "work", "setup"]
