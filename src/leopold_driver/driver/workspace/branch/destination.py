"""A branch, as what work starts from and lands on. The owner's files, index and HEAD play no part in it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from anyio import to_thread
from msgspec.structs import replace

from leopold_driver.brief import Item, Plan
from leopold_driver.driver.endings import Setback
from leopold_driver.driver.journal.progress import Landing
from leopold_driver.driver.journal.records import BranchStarted, ItemReopened
from leopold_driver.driver.journal.values import NewCommit, Work
from leopold_driver.driver.messages import revert_message, subject_of
from leopold_driver.driver.states import Stop, StopReason
from leopold_driver.driver.workspace.branch.choice import choose_branch
from leopold_driver.driver.workspace.branch.contents import first_lost, merged_tree
from leopold_driver.driver.workspace.branch.files import PERSONAL, Committed, repositories_at, snapshot_of
from leopold_driver.driver.workspace.branch.refs import Refs
from leopold_driver.driver.workspace.destination import Destination
from leopold_driver.driver.workspace.head import Head, read_head
from leopold_driver.driver.workspace.head_watch import HeadWatch
from leopold_driver.driver.workspace.ledger import Ledger
from leopold_driver.driver.workspace.new_commit import Draft, tree_with
from leopold_driver.driver.workspace.progress_bar import with_progress
from leopold_driver.driver.workspace.repository import CannotCommit, Repository
from leopold_driver.driver.workspace.sealing import seal
from leopold_driver.driver.workspace.snapshots import Snapshots
from leopold_driver.driver.workspace.snapshots.entries import within
from leopold_driver.driver.workspace.snapshots.progress import OnProgress
from leopold_driver.errors import UsageError
from leopold_driver.git import split_paths
from leopold_driver.prompts import render
from leopold_driver.text import counted, listed

_WITHOUT = "Or drive with `--branch off`, and the work is merged into the folder itself."


class Branch(Destination):
    """Make it in a worker thread. Until the run has its branch, it stands for HEAD."""

    def __init__(self, ledger: Ledger, root: Path, watch: HeadWatch, name: str, *, exists: bool) -> None:
        if not (root / ".git").exists():
            raise UsageError(
                f"`branch` needs git, and {root} has none. Run `git init` and commit. {_WITHOUT}"
            )
        self._ledger = ledger
        self._watch = watch
        self._repository = Repository(ledger.brief.workspace)
        self._head = read_head(root)
        if not (exists or self._head.commit):
            raise UsageError(f"A branch starts from HEAD, and {root} has no commit yet. Make one. {_WITHOUT}")
        self.branch = name
        self._refs = Refs(root, name) if exists else None
        self._tip = ""
        self._tree = ""
        self._lost: Landing | None = None
        self._unjoinable = ""
        self._repositories: list[Committed] = []
        self._around: dict[Snapshots, str] = {}

    def opening(self, plan: Plan, *, new_run: bool) -> BranchStarted | None:
        try:
            self._repository.require_identity()
        except CannotCommit as refusal:
            raise UsageError(f"No commit could be made: {refusal.cause} {_WITHOUT}") from None
        history = self._ledger.history
        started = None
        if new_run or history.branch is None:
            started = choose_branch(self._ledger.brief, plan, history, self._head, self.branch)
            self.branch = started.name
        self._refs = Refs(self._repository.root, self.branch)
        return started

    def notices(self) -> list[str]:
        status = self._repository.git("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
        root, brief = self._repository.root, self._ledger.brief
        lines = [line for line in split_paths(status) if root / line[3:] not in brief.files]
        seen = [
            line[3:] for line in lines if line[:2] == "??" and (PERSONAL.search(line[3:]) or line[-1] == "/")
        ]
        notices = []
        if unseen := [line[3:] for line in lines if line[3:] not in seen]:
            where = f"are not on {self.branch}, and no item sees them"
            notices.append(f"Your uncommitted changes {where}: {listed(unseen)}")
        if seen:
            notices.append(f"Items see these untracked files, but no commit will hold them: {listed(seen)}")
        if behind := self._commits_behind():
            notices.append(
                f"This goes on with {self.branch}, which lacks {counted(behind, 'commit')} of HEAD."
            )
        return notices

    async def look(self, since: str | None = None) -> str:
        await self._join_owners_commits()
        tip = await to_thread.run_sync(self._settled_tip)
        if tip != self._tip:
            self._tree = await with_progress(
                self._ledger, "reading the branch", lambda report: self._read(tip, report)
            )
            self._tip = tip
            self._lost = await to_thread.run_sync(first_lost, self._repository, tip, self._built_on())
        return self._tree

    def look_around(self, neighbours: Snapshots) -> str:
        if neighbours not in self._around:
            self._around[neighbours] = snapshot_of(self._repositories, neighbours, neighbours.take())
        return self._around[neighbours]

    def heads(self) -> Mapping[Path, Head]:
        heads = {inner.root: Head("", inner.commit) for inner in self._repositories}
        return heads | {self._repository.root: Head(self.branch, self._tip)}

    async def require_ready(self) -> None:
        """Wherever the checkout goes, only the brief in it is affected."""
        await self._watch.look()
        last = self._ledger.history.last_branch
        if self._lost and last:
            raise Stop(
                StopReason.NEEDS_OWNER,
                f"{self.branch} no longer holds the work of item {self._lost.number}. The run's last commit"
                f" was {last.tip}: put the branch back there, or reopen the item with"
                f" `{self._ledger.brief.command('undo', self._lost.number)}`. Then drive again.",
            )

    def objection(self, work: Work, too_large: Sequence[str]) -> Setback | None:
        snapshots, prefix = self._ledger.snapshots, self._repository.prefix
        inner = {*snapshots.surroundings(work.base).repositories}
        inner.update(path.removeprefix(prefix) for path in self._repositories[0].submodules)
        changes = snapshots.changes(work.base, work.tree) if inner else []
        if paths := [
            change.path for change in changes if within(change.path, inner) and not change.is_output
        ]:
            why = f"{listed(paths)} belongs to another repository, and cannot be committed to the branch"
            return Setback(why, render("other_repository", paths=paths))
        ignored = self._repository.ignored([prefix + path for path in too_large]) if too_large else set()
        if paths := [path for path in too_large if prefix + path not in ignored]:
            return Setback(f"{listed(paths)} is too large to be committed", render("outgrown", paths=paths))
        return None

    async def deliver(self, item: Item, work: Work) -> list[str]:
        await self._watch.look()
        if await to_thread.run_sync(self._settled_tip) != self._tip:
            return [self.branch]
        return []

    def parent(self) -> str:
        return self._tip

    async def seal(self, work: Work, draft: Draft | None) -> NewCommit | None:
        commit = None
        if draft:
            commit = NewCommit(
                self.branch, self._tip, await seal(self._repository, draft.tree, self._tip, draft.message)
            )
            self._tip = commit.sha
        self._tree = work.tree
        return commit

    async def undoing(self, record: ItemReopened, work: Work, landing: Landing) -> ItemReopened:
        repository, store = self._repository, self._ledger.snapshots.store
        tree = await to_thread.run_sync(tree_with, repository.root, repository.prefix, self._tip, store, work)
        if tree == repository.tree_of(self._tip):
            return record
        repository.require_identity()
        message = revert_message(landing, repository.subject_of(landing.commit or "") or subject_of(landing))
        return replace(record, revert=await self.seal(work, Draft(self._tip, tree, message)))

    def _built_on(self) -> list[Landing]:
        """The finished work that the plan's open items count on."""
        return [one for one in self._ledger.history.standing_work() if one.branch == self.branch]

    def _commits_behind(self) -> int:
        tip = next(filter(None, reversed(self._refs.tips())), "") if self._refs else ""
        if not (tip and self._head.commit):
            return 0
        return int(self._repository.git("rev-list", "--count", self._head.commit, "--not", tip, "--"))

    async def _join_owners_commits(self) -> None:
        """The owner may have committed on the branch while the run's commits waited on the private ref."""
        refs = self._refs
        tips = await to_thread.run_sync(refs.diverged) if refs else None
        if refs is None or tips is None or tips[0] == self._unjoinable:
            return
        own, spare = tips
        tree = await to_thread.run_sync(merged_tree, self._repository, spare, own)
        if tree is None:
            self._unjoinable = own
            self._ledger.notice(
                f"Your commits on {self.branch} could not be merged with those that wait on {refs.private}."
                " Later items go there too, and do not see yours."
            )
            return
        merge = await seal(self._repository, tree, spare, f"Merge branch '{self.branch}'\n", merging=own)
        await to_thread.run_sync(refs.advance, NewCommit(self.branch, spare, merge))

    def _settled_tip(self) -> str:
        if self._refs is None:
            return self._head.commit
        if tip := self._refs.settle():
            return tip
        last = self._ledger.history.last_branch
        raise Stop(
            StopReason.NEEDS_OWNER,
            f"The branch {self.branch} is gone. To go on, bring it back with `git branch {self.branch}"
            f" {last.tip if last else 'COMMIT'}`, or give --new-run to start a new one from HEAD.",
        )

    def _read(self, tip: str, on_progress: OnProgress) -> str:
        snapshots = self._ledger.snapshots
        # The ignored files are read once, since another branch's rules may not ignore them.
        like = self._tree or snapshots.take(on_progress=on_progress)
        self._repositories = list(repositories_at(self._repository.root, tip))
        self._around = {}
        return snapshot_of(self._repositories, snapshots, like)
