import shutil
import subprocess
import sys
import threading
import time

from driver.copies.owner_rig import tools

from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.testing import Call, Fail, Hang
from rig import bash, cast, conversations, heard_by, report, states, verdict, wait_for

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


def test_jobs_work_apart_and_land_by_merge_on_the_owners_dirty_tree(project, model):
    here = project(
        "- [ ] a\n- [ ] b\n- [ ] @tool `cp n all` (after: 1, 2)\n",
        "- jobs: 2",
        {"n": LINES},
        verify=["cat n"],
    )
    here.write("n", LINES + "mine\n")
    git_before = {path: path.read_bytes() for path in (here.root / ".git").rglob("*") if path.is_file()}
    workers = side_by_side(here, "perl -pi -e 's/^1$/a/' n", ["perl -pi -e 's/^10$/b/' n; cp n seen"])
    read = Call("Read", {"file_path": "n"})
    model.script = cast(workers, reviewer=[read, verdict()])

    assert states(here.drive()) == ["verified"] * 3

    only_b = LINES.replace("\n10\n", "\nb\n") + "mine\n"
    assert here.read("seen") == only_b
    assert here.read("n") == here.read("all") == only_b.replace("\n1\n", "\na\n")
    assert "\tb\n" in heard_by(model, "reviewer", "b")[1].latest
    assert [event.item for event in here.heard("checked")] == [1, 2, 2, 3, 3]
    assert git_before == {
        path: path.read_bytes() for path in (here.root / ".git").rglob("*") if path.is_file()
    }
    assert not StateFolder(here.brief / "PLAN.md").copies.exists()
    assert "+a" not in here.leopold("diff", "2").stdout.replace("+++ b/seen", "")
    assert here.leopold("undo", "1").returncode == 0
    assert here.read("n") == only_b


def test_a_conflict_goes_back_to_the_worker_on_the_new_base_and_uses_no_attempt(project, model):
    here = project("- [ ] a\n- [ ] b\n", QUICK + "- max_attempts: 1\n- lock: hooks")
    second = ["echo b > README.md; touch other", "echo b >> README.md"]
    read = Call("Read", {"file_path": "README.md"})
    model.script = cast(side_by_side(here, "echo a > README.md", second), reviewer=[read, verdict()])

    assert states(here.drive()) == ["unverified", "unverified"]
    assert "\tb\n" in heard_by(model, "reviewer", "b")[1].latest
    assert conversations(model, "reviewer") == 1
    assert (here.read("README.md"), here.has("other")) == ("a\nb\n", True)
    assert "+b" in heard_by(model, "worker", "b")[2].latest


def test_work_that_fails_only_once_merged_is_not_ticked(project, tmp_path):
    begun, landed = tmp_path / "begun", tmp_path / "landed"
    plan = tools(
        f"until test -e {begun}; do sleep 0.05; done; touch a",
        f"touch b {begun}; until test -e {landed}; do sleep 0.05; done",
    )
    here = project(plan, QUICK, verify=["! test -f a -a -f b"])

    result = here.drive(on_event=lambda event: event.kind == "item_landed" and landed.touch())

    assert states(result) == ["verified", "failed"]
    assert "once merged" in result.items[1].why
    assert not here.has("b")
    assert "b/b" in here.leopold("diff", "2").stdout


def test_checks_test_the_copy_through_an_editable_install_with_ignored_files_at_hand(project):
    check = "cd / && {root}/.venv/bin/python -B -c 'import app; assert app.OK' && grep -q key {root}/.env"
    files = {".gitignore": ".venv/\n.env\nnode_modules/\ndist/\n", "src/app.py": "OK = True\n"}
    build = "mv dist/old dist/new; mkdir node_modules; touch node_modules/dep && cp .leopold/MISSION.md built"
    here = project(tools("echo 'OK = False' > src/app.py", build), QUICK, files)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", here.root / ".venv"], check=True)
    (site,) = (here.root / ".venv/lib").glob("*/site-packages")
    (site / "app.pth").write_text(str(here.root / "src"))
    here.write(".env", "key\n")
    here.write("dist/old", "")
    here.write(
        ".leopold/GUARDRAILS.md",
        here.read(".leopold/GUARDRAILS.md") + "- " + check.format(root=f"'{here.root}'"),
    )

    assert states(here.drive()) == ["failed", "verified"]
    assert here.read("src/app.py") == "OK = True\n"
    assert [here.has(name) for name in ("built", "node_modules/dep", "dist/new")] == [True] * 3


def test_each_jobs_work_survives_a_stop(project, model):
    here = project("- [ ] a\n- [ ] b\n", QUICK)
    both = threading.Barrier(2, action=lambda: here.write(".leopold/STOP", ""), timeout=60)

    def worker(request):
        yield bash(f"echo half > {request.item}")
        both.wait()
        yield Hang()

    model.script = worker
    assert (here.drive().stop_reason, here.has("a")) == ("stopped", False)
    (here.brief / "STOP").unlink()

    model.script = lambda request: [bash(f"echo rest >> {request.item}"), report()]

    assert here.drive(jobs=1).stop_reason == "finished"
    assert (here.read("a"), here.read("b")) == ("half\nrest\n", "half\nrest\n")


def test_after_a_kill_work_goes_on_a_reworded_item_keeps_it_and_a_missing_copy_deletes_nothing(
    project, model, tmp_path
):
    kept = "- [ ] a\n- [ ] b\n"
    here = project(kept + tools(f"echo half-c > c; touch {tmp_path}/c; sleep 60"), "- jobs: 3\n- review: off")
    model.script = lambda request: [bash(f"echo half > {request.item}"), Hang()]
    with here.start() as driver:
        wait_for(lambda: len(model.requests) == 4 and here.has("../c"))
        assert states(here.status()) == ["running"] * 3
        driver.kill()
        driver.communicate()
    assert not here.has("a")
    (made_by_b,) = StateFolder(here.brief / "PLAN.md").copies.rglob("b")
    shutil.rmtree(made_by_b.parent)
    here.write(".leopold/PLAN.md", kept)
    model.script = lambda request: [bash(f"echo rest >> {request.item}"), report()]

    assert here.drive(jobs=1).stop_reason == "finished"

    assert (here.read("a"), here.has("README.md")) == ("half\nrest\n", True)
    (command,) = [str(event).partition("plan: ")[2] for event in here.events if "--git-dir" in str(event)]
    assert "+half-c" in subprocess.run(command, shell=True, capture_output=True, text=True).stdout


def test_jobs_share_one_budget(project, model):
    here = project("- [ ] a\n- [ ] b\n", QUICK)
    model.script = lambda request: bash("true")

    result = here.drive(budget_usd=0.05)

    price = min(event.usd for event in here.heard("spent"))
    assert result.stop_reason == "budget"
    assert len(model.requests) * price <= 0.05 + 2 * price


def test_what_git_ignores_reaches_the_workspace_before_the_tick_and_no_stale_build_earns_one(project):
    build = "test build/out -nt source || cp source build/out"
    plan = (
        tools("mkdir data uploads; touch data/app.db build/extra")
        + "  @check test -f data/app.db -a -d uploads -a -f build/extra\n"
        + "- [ ] @tool `echo new > source` (after: 1)\n"
        + f"- [ ] @tool `{build}; cp build/out seen` (after: 2)\n"
    )
    here = project(plan, QUICK, {".gitignore": "*.db\nbuild/\n", "source": "old\n"}, verify=[build])
    here.write("build/out", "old\n")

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


def test_folders_that_ignore_themselves_are_lent_and_a_copy_that_keeps_its_date_lands(project):
    plan = tools("test build/src/app -ot .leopold/MISSION.md && cp -p app.db backup.db && touch stale")
    here = project(plan + "  @check test -f .venv/lib/big\n", QUICK, {".gitignore": "*.db\n"})
    for name in (".venv/.gitignore", "build/.gitignore"):
        here.write(name, "# Made by a tool.\n*\n")
    for name in (".venv/pyvenv.cfg", ".venv/lib/big", "build/src/app", "app.db"):
        here.write(name, "x")

    assert states(here.drive()) == ["verified"]
    assert (here.has("stale"), here.read("backup.db")) == (True, "x")
