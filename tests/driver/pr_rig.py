"""A run on a branch, with its journal and commits made by hand; a bare remote; and a stand-in for gh."""

import json
import os
import shlex

from driver.journal_rig import about, drive_started, started
from git_rig import sh

from leopold_driver.brief import Brief, Decision
from leopold_driver.driver.control.pr import propose, publish
from leopold_driver.driver.journal import records as r
from leopold_driver.driver.journal.file import Journal
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.driver.journal.values import Check, NewCommit, Work
from leopold_driver.driver.states import EARNED, State

BRANCH = "leopold/night"
_GH = """#!/bin/sh
here=$(dirname "$0")
printf '%s\\t' "$@" >> "$here/calls"; echo >> "$here/calls"
if [ -f "$here/exit" ]; then echo "gh says no" >&2; exit "$(cat "$here/exit")"; fi
case $2 in
  list) cat "$here/open.json" ;;
  create) echo https://github.com/acme/till/pull/7 ;;
esac
while [ $# -gt 0 ]; do
  if [ "$1" = --body-file ]; then cp "$2" "$here/body"; fi
  shift
done
"""


def decision(number=1, **fields):
    usual = {"title": "", "item": "", "time": 0.0, "by": "judge", "reversible": True, "clause": ""}
    words = {"fork": "Round up?", "decision": "Round half up.", "why": "", "reversal": "", "review": True}
    return Decision(number=number, **usual | words | fields)


class Gh:
    def __init__(self, folder, monkeypatch):
        self.folder = folder
        folder.mkdir()
        (folder / "gh").write_text(_GH)
        (folder / "gh").chmod(0o755)
        (folder / "calls").touch()
        (folder / "open.json").write_text("[]")
        monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")

    def has_open(self, body, owner="acme"):
        request = {"number": 7, "url": "URL", "body": body, "headRepositoryOwner": {"login": owner}}
        (self.folder / "open.json").write_text(json.dumps([request]))

    @property
    def calls(self):
        return [line.split("\t")[:-1] for line in (self.folder / "calls").read_text().splitlines()]

    def option(self, name):
        return self.calls[-1][self.calls[-1].index(name) + 1]

    @property
    def body(self):
        return (self.folder / "body").read_bytes().decode()


class Night:
    def __init__(self, folder, plan=("Add a total", "Add tax"), mission="", files=(), before="", push=True):
        self.root = folder / "till"
        texts = {".leopold/PLAN.md": "".join(f"- [ ] {line}\n" for line in plan), ".gitignore": ".leopold\n"}
        for name, text in (texts | {".leopold/MISSION.md": mission} | dict(files)).items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)
        self.sh("git init -q; git add -A; git commit -qm Begin")
        self.remote = self.add_remote("origin", "https://github.com/acme/till.git")
        self.sh(f"{'git push -qu origin main' * push}\n{before}\ngit branch {BRANCH}")
        self.base = self.tip
        self.brief = Brief.load(self.root)
        self.items = self.brief.plan.items
        self.folder = StateFolder(self.brief.plan_path)
        self.folder.path.mkdir(parents=True)
        self.journal = Journal(self.folder.journal)
        self.begin_run(NewCommit(BRANCH, "", self.base))

    def sh(self, script):
        return sh(script, self.root).strip()

    def add_remote(self, name, url):
        """Git takes the URL to mean a bare repository beside the project."""
        bare = self.root.with_name(f"{name}.git")
        self.sh(f"git init -q --bare {bare}; git remote add {name} {url}")
        self.sh(f"git config url.file://{bare}.insteadOf {url}")
        return bare

    @property
    def tip(self):
        return self.sh(f"git rev-parse {BRANCH}")

    def record(self, *records):
        for record in records:
            self.journal.append(record)

    def begin_run(self, start=None):
        self.record(r.RunStarted(str(self.brief.plan_path), str(self.root)))
        self.record(r.BranchStarted(BRANCH, "main", self.base, start), drive_started(self.brief.plan))

    def commit(self, subject, ref=f"refs/heads/{BRANCH}"):
        made = f"git commit-tree -p {BRANCH} -m {shlex.quote(subject)} {BRANCH}^{{tree}}"
        return self.sh(f"sha=$({made}); git update-ref {ref} $sha; echo $sha")

    def land(self, number, *records, sha=None, **more):
        item = self.items[number - 1]
        sha = sha or self.commit(item.text)
        self.record(*landing(item, sha, *records, **more))
        return sha

    def propose(self, offline=True):
        return propose(self.brief, self.folder, offline=offline)

    def text(self):
        return self.propose().description.body()

    def publish(self):
        proposal = self.propose(offline=False)
        said = list(proposal.warnings)
        publish(proposal, self.folder, said.append)
        return "\n".join(said)


def landing(item, sha, *records, state=State.VERIFIED, summary="", green=("pytest",), red=(), blind=()):
    yield started(item)
    yield r.Reported("done", summary, **about(item))
    for command in (*green, *red, *blind):
        yield r.Checked(Check(command, command not in red, "exit"), **about(item))
    yield from records
    boxes = (item.key,) if state in EARNED else ()
    terms = (item.text, item.fingerprint, Work("base", sha), "", green, boxes)
    commit = NewCommit(BRANCH, "", sha)
    yield r.ItemLanded(state, "", sha, *terms, blind=blind, branch=BRANCH, commit=commit, **about(item))
