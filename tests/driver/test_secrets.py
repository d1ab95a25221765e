import json

from leopold_driver.driver.journal.folder import StateFolder
from rig import ask, bash, cast, heard_by, in_turn, report, ruling, states, verdict

IN_FILE = "q7Lm2Xv9Rt4Kp8Zw3Nc6"
IN_ENVIRONMENT = "Hb1Jd5Fg0SyA7uE2iO9p"
BOTH = f"{IN_FILE} {IN_ENVIRONMENT}"
HIDDEN = "[redacted API_KEY] [redacted DEPLOY_TOKEN]"
PRINT = ". ./.env; echo $API_KEY $DEPLOY_TOKEN"
FILES = {".gitignore": ".env\n", "Makefile": "save:\n\tcp .env kept\nmove:\n\tmv kept copy\n"}
PLAN = f"- [ ] quote\n      @check {PRINT}; test -f mended\n- [ ] leak\n"


def test_no_secret_reaches_a_prompt_or_a_stored_file(project, model, monkeypatch, tmp_path):
    monkeypatch.setenv("DEPLOY_TOKEN", IN_ENVIRONMENT)
    here = project(PLAN, "- branch: night\n- max_attempts: 5\n- protect: kept", FILES)
    here.write(".env", f"API_KEY={IN_FILE}\n")
    here.write(".git/hooks/pre-commit", f"#!/bin/sh\n{PRINT}; ! test -f bad\n")
    here.write(".git/hooks/commit-msg", f'#!/bin/sh\n({PRINT}) >> "$1"\n')
    for hook in ("pre-commit", "commit-msg"):
        (here.root / ".git/hooks" / hook).chmod(0o755)
    own = [{"fork": f"Own {BOTH}", "decision": BOTH, "why": BOTH}]
    done = report(summary=BOTH, notes=[BOTH], commit_message=f"Use {BOTH}", decisions=own, refactoring=True)
    quote = [bash(f"git commit -m '{BOTH}'"), ask(f"Is it {BOTH}?", BOTH, "no"), done]
    quote += [bash("touch mended bad"), done, done, bash("rm bad"), done]
    leak = [bash("make save"), report(), bash("make move; echo '[redacted API_KEY]' > conf"), report()]
    leak += [bash("rm copy"), report(), bash(f"echo {BOTH} > copy"), report("blocked", BOTH)]
    model.script = cast(
        {"quote": quote, "leak": leak},
        judge=ruling(BOTH),
        reviewer=in_turn(verdict(False, f"Found {BOTH}"), verdict(), verdict()),
    )

    result = here.drive()
    here.leopold("report", "--html", str(tmp_path / "page.html"))

    assert states(result) == ["verified", "parked"]
    assert here.read(".env") == f"API_KEY={IN_FILE}\n"
    state = StateFolder(here.brief / "PLAN.md")
    stored = [*here.brief.rglob("*"), *state.root.rglob("*"), tmp_path / "page.html"]
    files = [path for path in stored if path.is_file() and "/snapshots-" not in str(path)]
    texts = {str(path): path.read_text(errors="replace") for path in files}
    texts |= {"events": repr(here.events), "commits": here.git("log", "night"), "result": repr(result)}
    # What the model itself said comes back to it in the same conversation.
    messages = [message for request in model.requests for message in request.body["messages"]]
    texts["requests"] = json.dumps([message for message in messages if not is_the_models_own(message)])
    assert [name for name, text in texts.items() if IN_FILE in text or IN_ENVIRONMENT in text] == []
    for name in (state.journal, here.brief / "DECISIONS.md", tmp_path / "page.html", "commits", "requests"):
        assert HIDDEN in texts[str(name)]
    whys = " ".join(event.why for event in here.heard("attempt_failed"))
    for why in (
        "test -f mended",
        "did not approve",
        "pre-commit hook",
        "protected",
        "a secret in",
        "into conf",
    ):
        assert why in whys
    assert "+API_KEY=[redacted API_KEY]" in heard_by(model, "worker", "leak")[2].latest
    assert here.heard("denied")
    assert here.heard("reported")[0].claim.refactoring


def is_the_models_own(message):
    """Claude Code repeats a question beside its answer."""
    return message["role"] == "assistant" or f'Is it {BOTH}?\\"=' in json.dumps(message)
