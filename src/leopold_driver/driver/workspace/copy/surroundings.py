"""What a process in a copy finds around it: git, the lock, the gate and its variables."""

import os
from collections.abc import Mapping
from pathlib import Path

from leopold_driver.brief import Brief
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.driver.workspace.copy.claude_context import ProjectOptions, project_options
from leopold_driver.driver.workspace.copy.clone import Clone
from leopold_driver.driver.workspace.copy.layout import Layout
from leopold_driver.driver.workspace.copy.left_out import LeftOutFiles
from leopold_driver.driver.workspace.copy.redirect import (
    as_in_checkout,
    environment_for,
    redirect_command,
    repair_environments,
)
from leopold_driver.driver.workspace.head import Head
from leopold_driver.gate import Gate, gate_for_copy
from leopold_driver.gate.lock import Audit, Barrier, Findings, Lock, brief_places


class Surroundings:
    """Under bubblewrap the copy is mounted over the checkout, and processes run at that path.

    Otherwise they run at the copy's own, and whatever names the checkout has to be pointed at the copy.
    """

    barrier: Barrier
    gate: Gate
    project: ProjectOptions

    def __init__(self, layout: Layout, brief: Brief, state: StateFolder, lock: Lock) -> None:
        self._layout = layout
        self._brief = brief
        self._state = state
        self._lock = lock
        self._roots = (layout.checkout_root, layout.root)
        self._clone = Clone(lock.repositories, *self._roots)
        self._brief_places = brief_places(brief.folder, brief.files, brief.workspace)
        self._is_furnished = False
        self._audit: Audit | None = None
        self._findings = Findings()
        self.cwd = brief.workspace
        if not lock.mounts_copy:
            self.cwd = layout.workspace
        seen_at = layout.checkout_root if lock.mounts_copy else layout.root
        self.environment = environment_for(os.environ, layout.checkout_root, seen_at, _commands_of(brief))

    def follow_checkout(self, left_out: LeftOutFiles, heads: Mapping[Path, Head] | None = None) -> None:
        """Call it once the copy's files are up to date."""
        # Syncing would wipe out the traces of a change to the clone.
        self._findings = self.audit()
        git_is_new = self._clone.sync(heads)
        if git_is_new:
            self._clone.refresh()
        self.barrier = self._lock.in_copy(
            *self._roots,
            self._layout.git_lock,
            read_only=left_out.read_only,
            locked=self._brief_places,
        )
        if git_is_new or self._audit is None:
            # Under the kernel layer nothing can write to the clone.
            watched = () if self._lock.kernel else self.barrier.repositories
            self._audit = Audit(watched, self._layout.git_lock, keep_index=False)
        if not self._is_furnished:
            self._is_furnished = True
            self.gate = self._make_gate()
            self.project = project_options(self._brief.workspace, self.cwd, self._layout.folder)

    def audit(self) -> Findings:
        findings, self._findings = self._findings, Findings()
        if self._audit:
            findings += self._audit.look()
        return findings

    def redirected(self, command: str) -> str:
        if self._lock.mounts_copy:
            return command
        return redirect_command(command, *self._roots)

    def for_owner(self, text: str) -> str:
        return as_in_checkout(text, *self._roots)

    def repair(self) -> None:
        """Point back at the checkout whatever an install in the copy has pointed here."""
        if not self._lock.mounts_copy:
            repair_environments(os.environ, *self._roots)

    def _make_gate(self) -> Gate:
        rules = self._brief.guardrails
        return gate_for_copy(
            self._layout.workspace,
            copy_root=self._layout.root,
            checkout_root=self._layout.checkout_root,
            mounted=self._lock.mounts_copy,
            protect=rules.protect,
            allow=rules.allow,
            deny=rules.deny,
            credentials=rules.credentials,
            own_pids=self._lock.mounts_copy,
            locked=(*self._brief.files, self._state.root),
        )


def _commands_of(brief: Brief) -> list[str]:
    own = [command for item in brief.plan.items for command in (*item.checks, item.tool or "")]
    return [*brief.guardrails.verification, *brief.guardrails.final_checks, *own]
