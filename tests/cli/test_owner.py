import json
import threading
from http.server import BaseHTTPRequestHandler
from socketserver import TCPServer

import pytest
from command_rig import leopold_in

from leopold_driver.brief import has_clause, read_decisions
from rig import ask, bash, cast, heard_by, in_turn, report, ruling, states, wait_for

UNSETTLED = ruling(clause="", reversible=False, clear=False)


def logged(here):
    return [(d.by, d.decision) for d in read_decisions(here.brief / "DECISIONS.md")]


def test_an_answer_after_the_run_lets_the_item_go_on_from_its_work(project, model):
    here = project("- [ ] drop\n- [ ] @human Sign\n- [ ] (after: 2) @tool true\n", "- review: off")
    model.script = cast({"drop": [bash("echo more >> half"), ask(), report()]}, judge=UNSETTLED)
    assert states(here.drive()) == ["parked", "parked", "waiting"]

    assert here.leopold("answer", "3", "Go").returncode == 2
    assert here.leopold("answer", "1", " ").returncode == 2
    assert here.leopold("answer", "1", "…").returncode == 2
    assert here.leopold("answer", "1", "Use orjson").returncode == 0
    assert "`leopold overrule` changes it" in here.leopold("answer", "1", "Use json").stderr
    assert "Drive again to go on with your answer." in here.leopold("status").stdout
    assert here.leopold("answer", "2", "Signed").returncode == 0
    model.requests.clear()

    assert states(here.drive()) == ["unverified", "done", "verified"]
    assert here.read("half") == "more\nmore\n"
    assert "Use orjson" in heard_by(model, "worker")[0].prompt
    assert heard_by(model, "judge") == []
    assert logged(here) == [("owner", "Use orjson"), ("owner", "Signed")]


def test_an_answer_during_the_run_is_taken_up_by_it(project, model, tmp_path):
    begun, go = tmp_path / "begun", tmp_path / "go"
    waits = f"touch {begun}; until test -f {go}; do sleep 0.05; done"
    here = project(f"- [ ] stuck\n- [ ] @tool `{waits}`\n", "- review: off")
    model.script = cast({"stuck": in_turn([report("blocked", "Which?")], [bash("touch a"), report()])})

    with here.start() as driver:
        wait_for(begun.exists)
        assert states(here.status()) == ["parked", "running"]
        answered, refused = here.leopold("answer", "1", "That one"), here.leopold("undo", "1")
        go.touch()
        driver.communicate()

    assert "running drive has it" in answered.stdout
    assert (refused.returncode, "in use" in refused.stderr) == (1, True)
    assert driver.returncode == 0
    assert logged(here) == [("owner", "That one")]


@pytest.mark.parametrize(("later", "reply"), [("touch other", "y\n"), ("echo later > parser", "")])
def test_overrule_reopens_the_item_with_the_ruling_binding(project, model, later, reply):
    here = project(f"- [ ] parse\n- [ ] @tool `{later}`\n", "- review: off")
    model.script = cast({"parse": [ask(), bash("echo json > parser"), report()]})
    here.drive()
    conflicts = "parser" in later

    assert here.leopold("overrule", "D9", "No").returncode == 2
    overruled = here.leopold("overrule", "d1", "Take orjson, it is faster", stdin=reply)

    assert overruled.returncode == 0
    assert "2. @tool" in overruled.stdout
    assert here.has("parser") == conflicts
    assert has_clause(here.read(".leopold/CHARTER.md"), "Take orjson, it is faster") == bool(reply)
    model.requests.clear()
    assert states(here.drive()) == ["unverified", "verified"]
    first, second, _ = heard_by(model, "worker")
    assert ("could not be taken out" in first.prompt) == conflicts
    assert "D1," not in first.prompt
    assert "Take orjson, it is faster" in second.latest
    assert logged(here) == [("judge", "json"), ("owner", "Take orjson, it is faster")]


def test_questions_and_the_end_go_to_a_url(project):
    received = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_error(500)

    with TCPServer(("127.0.0.1", 0), Hook) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        here = project("- [ ] @human Sign\n- [ ] @tool true\n")
        result = here.drive(notify=f"http://127.0.0.1:{server.server_address[1]}/s3cret")
        server.shutdown()

    assert states(result) == ["parked", "verified"]
    assert "item 1 needs you" in received[0]["title"]
    assert "leopold answer" in received[0]["body"]
    assert "1 verified, 1 parked" in received[-1]["title"]
    assert any("HTTP 500" in str(event) for event in here.events)
    assert not any("s3cret" in str(event) for event in here.events)


def test_news_reaches_a_command_as_json_and_never_as_shell(project, tmp_path):
    here = project("- [ ] @human Sign $(touch pwned)\n")

    here.drive(notify=f"(cat; echo) >> {tmp_path}/news")

    news = [json.loads(line) for line in (tmp_path / "news").read_text().splitlines() if line]
    assert "$(touch pwned)" in news[0]["body"]
    assert news[-1]["stop_reason"] == "needs_owner"
    assert not here.has("pwned")


def test_the_diff_of_an_inner_box_is_that_of_the_item_that_held_it(project):
    here = project("- [ ] @tool `echo hello > made`\n  - [ ] a part\n")
    here.drive()

    assert "+hello" in here.leopold("diff", "2").stdout


def test_answer_and_overrule_find_the_brief_by_themselves(project):
    here = project("- [ ] @human Choose a colour\n")
    here.drive()

    unquoted = leopold_in(here, "answer", "1", "Dark", "sea", "green")
    assert (unquoted.returncode, "quotation marks" in unquoted.stderr) == (2, True)
    assert leopold_in(here, "answer", "1", "Dark green").returncode == 0
    assert "[x]" in here.plan
    assert leopold_in(here, "overrule", "D1", "Light blue").returncode == 0
    assert "[x]" not in here.plan
    assert logged(here) == [("owner", "Dark green"), ("owner", "Light blue")]
