import shutil

from command_rig import leopold_in

from leopold_driver.testing import Call, Say
from pty_rig import Pty
from rig import LEOPOLD, ask, bash, cast, report

MISSION = "# Mission: Greet people\n\nSay hello.\n\n## Done means\n\n- It greets.\n"
PLAN = "- [ ] Greet\n      @check grep -q hello greeting.txt\n"


def hand_in(**files):
    return Call("mcp__leopold__hand_in", {"mission": MISSION, "plan": PLAN} | files)


def test_a_goal_becomes_a_brief_beside_the_old_one_and_after_one_yes_a_commit_on_a_branch(project, model):
    made = project("- [ ] Old\n")
    night = cast(
        {
            "Greet": [
                bash("echo no > .leopold/greet-people/MISSION.md"),
                bash("echo hello > greeting.txt"),
                report(),
            ]
        }
    )
    planning = [
        Call("Read", {"file_path": str(made.root.parent / "elsewhere")}),
        ask("Which parser?"),
        hand_in(guardrails="- budget_usd: 900\n- allow: git push\n"),
        Say("I assumed English."),
    ]
    model.script = lambda request: night(request) if request.role else planning
    flags = ("--check", "test -f README.md", "--review", "off", "--final-review", "off")

    with Pty(LEOPOLD, "go", "greet people", *flags, cwd=made.root) as screen:
        screen.expect("It stops at $3.00. Paid by")
        screen.answer("2. orjson", "1")
        screen.expect("Keep output stable.")
        screen.expect("will run test -f README.md grep -q hello greeting.txt")
        screen.expect("A budget of $20.00")
        assert not made.has(".leopold/greet-people")
        screen.answer("Start, or say what to change?", "y")
        screen.expect("Follow it: leopold status")
        assert screen.finish() == 0

    assert set(model.requests[0].tools) == {"Read", "Grep", "Glob", "AskUserQuestion", hand_in().tool}
    assert "Only what is in" in model.requests[1].latest
    assert made.git("diff", "--name-only", "main", "leopold/greet-people") == "greeting.txt\n"
    assert made.git("status", "--porcelain") == ""
    assert made.read(".leopold/greet-people/PLAN.md").startswith("- [x] Greet")
    assert made.read(".leopold/greet-people/MISSION.md") == MISSION
    assert "git push" not in made.read(".leopold/greet-people/GUARDRAILS.md")


def test_with_no_terminal_and_no_yes_the_brief_is_written_and_nothing_runs(project, model):
    made = project("", git=False)
    shutil.rmtree(made.brief)
    made.git("init", "-q")
    assert "no commit yet" in leopold_in(made, "go", "greet").stderr
    assert not model.requests
    made.git("add", "-A")
    made.git("commit", "-qm", "First")
    model.script = lambda request: [hand_in(), Say("Done.")]

    ran = leopold_in(made, "go", "greet", "people")

    assert ran.returncode == 3, ran
    assert f"To start: leopold drive '{made.brief}'" in ran.stdout
    assert "AskUserQuestion" not in model.requests[0].tools
    assert len(model.requests) == 2
    assert made.plan == PLAN
    assert "- branch: on\n- final_review: on\n" in made.read(".leopold/GUARDRAILS.md")
    assert made.git("status", "--porcelain") + made.git("branch", "--list", "leopold/*") == ""


def test_another_tools_plan_is_shown_as_it_stands_on_a_branch_and_under_a_cap(project, model):
    tasks = "# Tasks: Greet\n\n## Phase 1: Setup\n\n- [ ] T001 Greet\n- [ ] T002 [P] Wave\n"
    made = project("- [ ] Old\n", "- deny: make deploy", {"specs/001-greet/tasks.md": tasks})

    ran = leopold_in(made, "go", "specs/001-greet/tasks.md", "--check", "make lint")

    assert ran.returncode == 3, ran
    for words in ("speckit: 2 items", "$20.00", "own branch", "make deploy", "make lint", "add --yes"):
        assert words in ran.stdout
    assert not model.requests
    made.write("specs/001-greet/GUARDRAILS.md", "- budget_usd: 7\n")
    assert "$7.00" in leopold_in(made, "go", "specs/001-greet").stdout


def test_going_on_with_another_tools_plan_does_not_raise_its_cap(project):
    tasks = "# Tasks: Greet\n\n## Phase 1: Setup\n\n- [ ] T001 Greet\n"
    made = project("- [ ] Old\n", "", {"specs/greet/tasks.md": tasks, "specs/greet/STOP": ""})
    assert leopold_in(made, "go", "specs/greet", "--budget-usd", "5", "--yes").returncode == 4

    assert "$5.00" in leopold_in(made, "go", "specs/greet").stdout
