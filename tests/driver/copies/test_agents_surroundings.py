"""To the agent the copy feels like the checkout, and the owner is shown the checkout's paths."""

import json
import re
import subprocess
import sys

from driver.copies.owner_rig import both_locks, report_of

from leopold_driver.driver.journal.folder import StateFolder, state_root
from leopold_driver.testing import Say
from rig import bash, cast, heard_by, report, states

SERVER = """
import json, sys
for line in sys.stdin:
    asked = json.loads(line)
    result = {
        "protocolVersion": "2024-11-05",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "local", "version": "1"},
        "tools": [{"name": "look_up", "inputSchema": {"type": "object"}}],
    }
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": result}), flush=True)
"""
OWNERS_FILES = {
    "../CLAUDE.md": "MARK_parent",
    "../server.py": SERVER,
    "CLAUDE.local.md": "MARK_local",
    ".claude/skills/mine/SKILL.md": "---\ndescription: MARK_skill\n---\nText.",
    ".claude/settings.local.json": '{"env": {"FROM_SETTINGS": "MARK_settings"}}',
    ".env": "MARK_env\n",
    "node_modules/dep/index.js": "MARK_dependency\n",
    "README.md": "MARK_uncommitted\n",
}


@both_locks
def test_the_worker_has_the_owners_context_and_its_conversation_outlives_the_copy(project, model, home, lock):
    files = {".gitignore": ".env\nnode_modules/\n*.local.*\n", "CLAUDE.md": "MARK_project"}
    here = project("- [ ] look\n", f"- lock: {lock}\n- review: off", files)
    for name, text in OWNERS_FILES.items():
        here.write(name, text)
    server = {"command": sys.executable, "args": ["-S", str(here.root.parent / "server.py")]}
    config = {"projects": {str(here.root): {"mcpServers": {"local": server}}}}
    (home / ".claude.json").write_text(json.dumps(config))

    def worker(request):
        yield bash("cat .env README.md node_modules/dep/index.js; echo $FROM_SETTINGS; touch made")
        cwd = re.search(r"orking directory: (.*)", request.text)[1]
        yield report(summary=f"Wrote {cwd}/made.")

    model.script = cast({"look": worker})

    assert states(here.drive()) == ["unverified"]

    last = heard_by(model, "worker")[-1]
    marks = {"parent", "project", "local", "skill", "settings", "env", "dependency", "uncommitted"}
    assert set(re.findall(r"MARK_([a-z]+)", last.text)) == marks
    assert "mcp__local__look_up" in json.dumps(last.body)
    assert not StateFolder(here.brief / "PLAN.md").copies.exists()
    model.script = lambda request: Say("Here again.")
    resume = re.search(r"cd .* --resume [\w-]+", report_of(here))[0]
    subprocess.run(
        f"{resume} -p 'Go on.'", shell=True, stdin=subprocess.DEVNULL, capture_output=True, check=True
    )
    assert "MARK_dependency" in model.requests[-1].text
    shown = "\n".join([report_of(here).replace("\\", ""), *map(str, here.events)])
    assert str(state_root()) not in shown
