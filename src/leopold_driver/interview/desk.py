"""The draft's way from the interviewer to the disk."""

from pathlib import Path

from pydantic import Field

from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.errors import BriefError, LeopoldError
from leopold_driver.interview.draft import Revision, lost_ticks, revise
from leopold_driver.interview.papers import NAMES, PLAN, Papers
from leopold_driver.interview.record import DraftFile, Record
from leopold_driver.prompts import render
from leopold_driver.session.tool_input import ToolInput

HAND_IN = "Hand in a draft of the brief, to be validated and then shown to the owner."


class HandIn(ToolInput):
    mission: str | None = Field(default=None, description="The whole of MISSION.md.")
    charter: str | None = Field(default=None, description="The whole of CHARTER.md.")
    guardrails: str | None = Field(default=None, description="The whole of GUARDRAILS.md.")
    plan: str | None = Field(default=None, description="The whole of PLAN.md.")
    remove_finished: bool = Field(
        default=False, description="True only if the owner wants ticked items removed."
    )


class Overtaken(LeopoldError):
    """The owner has edited files that the draft would replace."""

    def __init__(self, files: dict[str, str]) -> None:
        super().__init__(render("interview_edited", files=files))
        self.names = list(files)


class Desk:
    def __init__(self, folder: Path, record: Record) -> None:
        self._folder = folder
        self._record = record
        self._seen: dict[str, str] = {}

    def show_files(self) -> dict[str, str]:
        """The files for a conversation's opening. Its drafts are taken to build on these."""
        self._seen = Papers.read(self._folder).shown
        return {name: text for name, text in self._seen.items() if text}

    def take(self, hand_in: HandIn) -> Revision:
        """Keep this on top of the draft so far, or raise what is wrong with it."""
        progress, papers = self._record.progress, Papers.read(self._folder)
        texts = (hand_in.mission, hand_in.charter, hand_in.guardrails, hand_in.plan)
        draft = progress.draft | {
            name: DraftFile(text=text, base=self._seen[name])
            for name, text in zip(NAMES, texts, strict=True)
            if text is not None
        }
        revision = self._lay_over(papers, draft)
        lost = lost_ticks(hand_in.plan, papers.text(PLAN)) if hand_in.plan else []
        if lost and not hand_in.remove_finished:
            cause = f"these finished items are missing or reworded; put them back: {'; '.join(lost)}"
            raise BriefError(cause, Path(PLAN))
        base = papers.shown
        progress.draft = {name: DraftFile(text=new, base=base[name]) for name, new in revision.shown.items()}
        progress.awaiting = True
        self._record.save()
        return revision

    def revision(self) -> Revision:
        """The draft against the files as they are now."""
        return self._lay_over(Papers.read(self._folder), self._record.progress.draft)

    def write(self, shown: Revision) -> bool:
        """Write what the owner accepted. False if the files have changed since it was shown."""
        with StateFolder(shown.papers.paths[PLAN]).claim(shown.workspace, "brief"):
            if Papers.read(self._folder) != shown.papers:
                return False
            shown.papers.write(shown.whole)
        self._record.close()
        return True

    def _lay_over(self, papers: Papers, draft: dict[str, DraftFile]) -> Revision:
        now = papers.shown
        # A file that equals its draft was written just before a crash.
        edited = {name: now[name] for name, file in draft.items() if now[name] not in (file.base, file.text)}
        if edited:
            self._seen |= edited
            raise Overtaken(edited)
        return revise(papers, {name: file.text for name, file in draft.items()})
