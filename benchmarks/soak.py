"""Drive one plan twice, once in peace and once through API faults and kill -9, and compare the two ends.

The seed fixes the plan, the faults and the kills' draws. Where a kill lands also depends on the machine.
"""

import argparse
import json
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil

from leopold_driver.testing import Call, Drop, Fail, ScriptedModel

LEOPOLD = Path(sys.executable).with_name("leopold")
BRANCH = "soak"
DESTINATIONS = {"branch": BRANCH, "checkout": "off"}
CLAUSE = "Prefer the standard library to a new dependency."
FAULTS = (Fail(429, "rate_limit_error"), Fail(500), Fail(529, "overloaded_error"), Drop())
# Claude Code rides out two faults in a row by itself; the third is the driver's.
BURSTS = (1, 1, 2, 3, 4)
FAULT_CHANCE = 0.04
QUIRKS = {"plain": 5, "fork": 2, "own decision": 1, "false done": 1, "server": 1}


def draw_plan(seed, count):
    draw = random.Random(seed)
    return {f"part-{n}": draw.choices([*QUIRKS], [*QUIRKS.values()])[0] for n in range(1, count + 1)}


def reply(**fields):
    return Call("StructuredOutput", fields)


def worker(name, quirk, request):
    """Like a real worker, it looks before it adds: a fresh one may find the item half done."""
    if (
        quirk == "false done"
        and "# Work so far" not in request.prompt
        and "# What went" not in request.prompt
    ):
        yield reply(status="done", summary="Too soon.")
    if quirk == "fork":
        options = [{"label": label, "description": label} for label in ("json", "orjson")]
        fork = {"question": f"Which for {name}?", "header": "Fork", "options": options, "multiSelect": False}
        yield Call("AskUserQuestion", {"questions": [fork]})
    server = "(setsid sleep 3600 >/dev/null 2>&1 &); " if quirk == "server" else ""
    edit = f"echo {name} > {name}.txt; grep -qx {name} index || echo {name} >> index"
    yield Call("Bash", {"command": server + edit})
    own = [{"fork": f"Which for {name}?", "decision": "txt", "why": "Plain."}]
    yield reply(status="done", summary="Made it.", decisions=own if quirk == "own decision" else [])


class Night:
    def __init__(self, folder, plan, seed, *, rough, branch):
        self.folder, self.plan, self.rough, self.branch = folder, plan, rough, branch
        self.workspace, self.home = folder / "workspace", folder / "home"
        self.faults = self.kills = 0
        self.redone = []
        self._fault_draw, self._kill_draw = random.Random(f"faults {seed}"), random.Random(f"kills {seed}")

    def run(self, kills):
        began = time.monotonic()
        with ScriptedModel(self._script) as model, (self.folder / "log").open("w") as log:
            self._lay_out(environment := model.environment(self.home))
            command = [LEOPOLD, "drive", self.workspace / ".leopold", "--branch", self.branch]
            while self.kills < kills:
                with subprocess.Popen(command, env=environment, stdout=log, stderr=log) as driver:
                    self._await_moment(driver, kills - self.kills)
                    driver.kill()
                if driver.returncode >= 0:
                    break
                self.kills += 1
            last = subprocess.run([*command, "--json"], env=environment, stdout=subprocess.PIPE, stderr=log)
        self.status, self.seconds = json.loads(last.stdout), time.monotonic() - began

    def _await_moment(self, driver, kills_left):
        """Wait for some ticks, so that the kills spread over the plan, and then for a random while."""
        ticked = len(self.ticked())
        share = (len(self.plan) - ticked) // (kills_left + 2)
        target = ticked + self._kill_draw.randint(0, max(2 * share - 1, 0))
        while len(self.ticked()) < target and driver.poll() is None:
            time.sleep(0.05)
        with suppress(subprocess.TimeoutExpired):
            driver.wait(self._kill_draw.uniform(0, 4))

    def _lay_out(self, environment):
        items = (f"- [ ] {name}\n      @check grep -qx {name} {name}.txt\n" for name in self.plan)
        files = {
            ".leopold/PLAN.md": "".join(items),
            ".leopold/CHARTER.md": f"- {CLAUSE}\n",
            ".leopold/GUARDRAILS.md": '## Verification commands\n- `test -z "$(sort index | uniq -d)"`\n',
            "index": "",
        }
        (self.workspace / ".leopold").mkdir(parents=True)
        self.home.mkdir()
        for name, text in files.items():
            (self.workspace / name).write_text(text)
        (self.home / ".gitconfig").write_text("[user]\nname = Soak\nemail = soak@example.invalid\n")
        for step in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "First"]):
            subprocess.run(["git", *step], cwd=self.workspace, env=environment, check=True)
        (self.workspace / "owners-draft").write_text("Never committed.\n")

    def _script(self, request):
        if request.item in self.ticked():
            self.redone.append(request.item)
        steps = {
            "worker": worker(request.item, self.plan[request.item], request),
            "judge": [reply(choice="json", why="Plain.", clause=CLAUSE, reversible=True, charter_clear=True)],
            "reviewer": [reply(approved=f"+++ b/{request.item}.txt" in request.prompt, findings=[])],
        }
        for step in steps[request.role]:
            if self.rough and self._fault_draw.random() < FAULT_CHANCE:
                for fault in self._fault_draw.choices(FAULTS, k=self._fault_draw.choice(BURSTS)):
                    self.faults += 1
                    yield fault
            yield step

    def ticked(self):
        return re.findall(r"\[x\] (\S+)", (self.workspace / ".leopold/PLAN.md").read_text())

    def tree(self):
        """Every file, the plan among them, but for git's and the two logs that hold times."""
        files = (path.relative_to(self.workspace) for path in self.workspace.rglob("*") if path.is_file())
        return {
            path: (self.workspace / path).read_bytes()
            for path in files
            if path.parts[0] != ".git" and path.name not in ("DECISIONS.md", "REPORT.md")
        }

    def commits(self):
        """The tree and the subject of each commit that HEAD lacks."""
        command = ["git", "log", "--format=%T %s", "--all", "--not", "HEAD"]
        return subprocess.check_output(command, cwd=self.workspace, text=True).splitlines()

    def decisions(self):
        log = self.workspace / ".leopold/DECISIONS.md"
        return re.findall(r"^## D(\d+) — Which for (\S+)\?", log.read_text() if log.exists() else "", re.M)

    def processes(self):
        everyone = psutil.process_iter(["environ"])
        return [one for one in everyone if (one.info["environ"] or {}).get("HOME") == str(self.home)]


def verdicts(clean, rough, kills):
    forks = Counter(name for name, quirk in clean.plan.items() if quirk in ("fork", "own decision"))
    commits = len(clean.plan) if clean.branch == BRANCH else 0
    states = {item["state"] for night in (clean, rough) for item in night.status["items"]}
    return {
        f"{kills} kills landed": rough.kills == kills,
        "every item is verified": states == {"verified"},
        "the trees and plans are the same": clean.tree() == rough.tree(),
        "the commits are the same": clean.commits() == rough.commits(),
        f"there are {commits} new commits": len(rough.commits()) == commits,
        "each decision is logged once": Counter(name for _, name in rough.decisions()) == forks,
        "the decisions have the same numbers": clean.decisions() == rough.decisions(),
        "no ticked item went to a model again": not rough.redone,
        "no process is left": not clean.processes() and not rough.processes(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"--seed": 1, "--items": 100, "--kills": 30}.items():
        parser.add_argument(name, type=int, default=default)
    parser.add_argument("--destination", choices=DESTINATIONS, help="Both, by default.")
    options = parser.parse_args()
    for destination in [options.destination] if options.destination else DESTINATIONS:
        print(f"Landing on the {destination}.")
        soak(options, DESTINATIONS[destination])


def soak(options, branch):
    plan, folder = draw_plan(options.seed, options.items), Path(tempfile.mkdtemp(prefix="leopold-soak-"))
    clean = Night(folder / "clean", plan, options.seed, rough=False, branch=branch)
    rough = Night(folder / "rough", plan, options.seed, rough=True, branch=branch)
    for night in (clean, rough):
        night.folder.mkdir()
    print(f"Driving in {folder}, which is kept if the soak fails.", flush=True)
    with ThreadPoolExecutor() as pool:
        list(pool.map(Night.run, (clean, rough), (0, options.kills)))
    for night in (clean, rough):
        print(
            f"{night.folder.name}: {len(night.ticked())} ticks, {len(night.decisions())} decisions,"
            f" {night.faults} API faults, {night.kills} kills, ${night.status['cost_usd']:.2f},"
            f" {night.seconds:.0f} s"
        )
    results = verdicts(clean, rough, options.kills)
    for claim, held in results.items():
        print("ok    " if held else "FAILED", claim)
    if not all(results.values()):
        sys.exit(1)
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
