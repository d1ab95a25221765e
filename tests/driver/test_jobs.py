import shutil
import subprocess
import sys
import threading
import time

import pytest

from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.testing import Call, Fail, Hang
from rig import bash, cast, heard_by, report, states, verdict, wait_for

QUICK = "- jobs: 2\n- review: off\n"
LINES = "".join(f"{n}\n" for n in range(20))


def side_by_side(here, first, second):
    """Workers for `a` and `b`. Both begin before either goes on, and `b` reports only once `a` has landed."""
    both = threading.Barrier(2, timeout=60)

    def a(request):
        both.wait()
        yield bash(first)
        yield report()

    def b(request):
        both.wait()
        yield bash(second[0])
        wait_for(lambda: here.heard("item_landed"))
        yield report()
        for command in second[1:]:
            yield bash(command)
            yield report()

    return {"a": a, "b": b}


@pytest.mark.parametrize("lock", ["auto", "hooks"])
def test_jobs_work_apart_and_land_by_merge_on_the_owners_dirty_tree(project, model, lock):
    here = project("- [ ] a\n- [ ] b\n- [ ] (after: 1, 2) c\n", "- jobs: 2", {"n": LINES}, verify=["cat n"])
    here.write("n", LINES + "mine\n")
    git_before = {path: path.read_bytes() for path in (here.root / ".git").rglob("*") if path.is_file()}
    workers = side_by_side(here, "perl -pi -e 's/^1$/a/' n", ["perl -pi -e 's/^10$/b/' n; cp n seen"])
    read = Call("Read", {"file_path": "n"})
    model.script = cast(workers | {"c": [bash("cp n all"), report()]}, reviewer=[read, verdict()])

    assert states(here.drive(lock=lock)) == ["verified"] * 3

    only_b = LINES.replace("\n10\n", "\nb\n") + "mine\n"
    assert here.read("seen") == only_b
    assert here.read("n") == here.read("all") == only_b.replace("\n1\n", "\na\n")
    assert "\tb\n" in heard_by(model, "reviewer", "b")[1].latest
    assert [event.item for event in here.heard("checked")] == [1, 2, 2, 3]
    assert git_before == {
        path: path.read_bytes() for path in (here.root / ".git").rglob("*") if path.is_file()
    }
    assert not StateFolder(here.brief / "PLAN.md").copies.exists()
    assert "+a" not in here.leopold("diff", "2").stdout.replace("+++ b/seen", "")
    assert here.leopold("undo", "1").returncode == 0
    assert here.read("n") == only_b


def test_a_conflict_goes_back_to_the_worker_on_the_new_base_and_uses_no_attempt(project, model):
    here = project("- [ ] a\n- [ ] b\n", QUICK + "- max_attempts: 1")
    second = ["echo b > README.md; touch other", "echo b >> README.md"]
    model.script = cast(side_by_side(here, "echo a > README.md", second))

    assert states(here.drive()) == ["unverified", "unverified"]
    assert len(heard_by(model, "reviewer", "b")) == 1
    assert (here.read("README.md"), here.has("other")) == ("a\nb\n", True)
    assert "+b" in heard_by(model, "worker", "b")[2].latest


def test_work_that_fails_only_once_merged_is_not_ticked(project, model):
    here = project("- [ ] a\n- [ ] b\n", QUICK + "- max_attempts: 1", verify=["! test -f a -a -f b"])
    model.script = cast(side_by_side(here, "touch a", ["touch b"]))

    result = here.drive()

    assert states(result) == ["verified", "failed"]
    assert "once merged" in result.items[1].why
    assert not here.has("b")
    assert "b/b" in here.leopold("diff", "2").stdout


def test_checks_test_the_copy_through_an_editable_install_with_ignored_files_at_hand(project, model):
    check = "cd / && {root}/.venv/bin/python -B -c 'import app; assert app.OK' && grep -q key {root}/.env"
    files = {".gitignore": ".venv/\n.env\nnode_modules/\ndist/\n", "src/app.py": "OK = True\n"}
    here = project("- [ ] wreck\n- [ ] build\n", QUICK + "- max_attempts: 1", files)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", here.root / ".venv"], check=True)
    (site,) = (here.root / ".venv/lib").glob("*/site-packages")
    (site / "app.pth").write_text(str(here.root / "src"))
    here.write(".env", "key\n")
    here.write("dist/old", "")
    here.write(
        ".leopold/GUARDRAILS.md",
        here.read(".leopold/GUARDRAILS.md") + "- " + check.format(root=f"'{here.root}'"),
    )
    build = (
        "mv dist/old dist/new && mkdir node_modules && touch node_modules/dep && cp .leopold/MISSION.md built"
    )
    model.script = cast(
        {
            "wreck": [bash("echo 'OK = False' > src/app.py"), report()],
            "build": [bash(build), report()],
        }
    )

    assert states(here.drive()) == ["failed", "verified"]
    assert here.read("src/app.py") == "OK = True\n"
    assert [here.has(name) for name in ("built", "node_modules/dep", "dist/new")] == [True] * 3


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_each_jobs_work_survives_a_stop_or_a_kill(project, model, end):
    here = project("- [ ] a\n- [ ] b\n", QUICK)
    model.script = lambda request: [bash(f"echo half > {request.item}"), Hang()]
    with here.start() as driver:
        wait_for(lambda: len(model.requests) == 4)
        assert states(here.status()) == ["running", "running"]
        if end == "kill":
            driver.kill()
        else:
            here.leopold("stop")
        driver.communicate()
    assert not here.has("a")

    model.script = lambda request: [bash(f"echo rest >> {request.item}"), report()]

    assert here.drive(jobs=1).stop_reason == "finished"
    assert (here.read("a"), here.read("b")) == ("half\nrest\n", "half\nrest\n")


def test_jobs_share_one_budget(project, model):
    here = project("- [ ] a\n- [ ] b\n", QUICK)
    model.script = lambda request: bash("true")

    result = here.drive(budget_usd=0.05)

    price = min(event.usd for event in here.heard("spent"))
    assert result.stop_reason == "budget"
    assert len(model.requests) * price <= 0.05 + 2 * price


def test_what_git_ignores_reaches_the_workspace_before_the_tick_and_no_stale_build_earns_one(project, model):
    build = "test build/out -nt source || cp source build/out"
    plan = "- [ ] a\n      @check test -f data/app.db -a -d uploads -a -f build/extra\n"
    files = {".gitignore": "*.db\nbuild/\n", "source": "old\n"}
    here = project(plan + "- [ ] (after: 1) b\n- [ ] (after: 2) c\n", QUICK, files, verify=[build])
    here.write("build/out", "old\n")
    workers = {
        "a": [bash("mkdir data uploads; touch data/app.db build/extra"), report()],
        "b": [bash("echo new > source"), report()],
        "c": [bash(f"{build}; cp build/out seen"), report()],
    }
    model.script = cast(workers)

    assert states(here.drive()) == ["verified"] * 3
    assert [here.has(name) for name in ("data/app.db", "uploads", "build/extra")] == [True] * 3
    assert here.read("seen") == here.read("build/out") == "new\n"


def test_a_job_is_not_failed_for_lacking_what_another_has_just_landed(project, model):
    here = project("- [ ] a\n- [ ] b\n- [ ] c\n", QUICK + "- max_attempts: 1", verify=["test -f green"])

    def c(request):
        if "[verified] a" in request.prompt:
            return [bash("cp green c"), report()]
        wait_for(lambda: here.heard("item_landed"))
        return [report("blocked", needs=[1])]

    model.script = cast(side_by_side(here, "touch green", ["touch b"]) | {"c": c})

    assert states(here.drive(jobs=3)) == ["verified"] * 3


def test_a_cap_lets_the_jobs_that_have_begun_finish(project, model):
    here = project("- [ ] a\n- [ ] b\n- [ ] c\n", QUICK + "- max_iterations: 2")
    model.script = cast()

    result = here.drive(jobs=3)

    assert (result.stop_reason, states(result)) == ("iterations", ["unverified", "unverified", "open"])


def test_a_limit_is_waited_out_by_each_job(project, model, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "made-up")
    here = project("- [ ] a\n- [ ] b\n", QUICK + "- max_attempts: 1")

    def worker(request):
        yield bash(f"touch {request.item}")
        limit = {
            "status": "rejected",
            "reset": str(int(time.time()) + 2),
            "representative-claim": "five_hour",
        }
        headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in limit.items()}
        yield Fail(429, "rate_limit_error", headers=headers)
        yield report()

    model.script = worker

    assert states(here.drive()) == ["unverified", "unverified"]
    assert sorted(event.item for event in here.heard("waiting")) == [1, 2]


def test_after_a_kill_a_reworded_item_keeps_its_work_and_a_missing_copy_deletes_nothing(project, model):
    here = project("- [ ] a\n- [ ] b\n", QUICK)
    model.script = lambda request: [bash(f"echo half > {request.item}"), Hang()]
    with here.start() as driver:
        wait_for(lambda: len(model.requests) == 4)
        driver.kill()
        driver.communicate()
    (made_by_b,) = StateFolder(here.brief / "PLAN.md").copies.rglob("b")
    shutil.rmtree(made_by_b.parent)
    here.write(".leopold/PLAN.md", "- [ ] b\n")
    model.script = cast()

    assert here.drive().stop_reason == "finished"

    (command,) = [str(event).partition("plan: ")[2] for event in here.events if "--git-dir" in str(event)]
    assert "+half" in subprocess.run(command, shell=True, capture_output=True, text=True).stdout
    assert here.has("README.md")


def test_folders_that_ignore_themselves_are_lent_as_what_they_are(project, model):
    here = project("- [ ] a\n      @check test -f .venv/lib/big\n", QUICK + "- max_attempts: 1")
    for name in (".venv/.gitignore", "build/.gitignore"):
        here.write(name, "# Made by a tool.\n*\n")
    for name in (".venv/pyvenv.cfg", ".venv/lib/big", "build/src/app"):
        here.write(name, "x")
    model.script = cast({"a": [bash("test build/src/app -ot .leopold/MISSION.md && touch stale"), report()]})

    assert states(here.drive()) == ["verified"]
    assert here.has("stale")


def test_a_copy_of_an_ignored_file_that_keeps_its_date_reaches_the_workspace(project, model):
    here = project("- [ ] a\n", QUICK, {".gitignore": "*.db\n"})
    here.write("app.db", "rows\n")
    model.script = cast({"a": [bash("cp -p app.db backup.db; touch a"), report()]})

    assert states(here.drive()) == ["unverified"]
    assert here.read("backup.db") == "rows\n"
