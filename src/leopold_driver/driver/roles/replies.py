"""What each role hands in. The descriptions are part of the prompt."""

from typing import Literal

from pydantic import BaseModel, Field

_KIND_OF_FORK = (
    "The general form of this fork, without this item's names and favouring no option, as a clause that"
    ' starts with "When": "When a library could replace a little code of our own". If the owner overrules'
    " you, it and their choice become a line of the charter."
)


class OwnDecision(BaseModel):
    fork: str = Field(description="The question, with the options that you saw.")
    decision: str
    why: str
    kind_of_fork: str | None = Field(default=None, description=_KIND_OF_FORK)


class WorkerReport(BaseModel):
    status: Literal["done", "blocked", "sleeping"]
    summary: str = Field(
        description="Done: what you changed and how you checked it. Blocked: what stops you, as a question"
        " that the owner can answer. Sleeping: the job that you are waiting for."
    )
    commit_message: str | None = Field(
        default=None,
        description="Done: the message for the commit of all your work on this item. A subject, a blank line,"
        " and a body that says why.",
    )
    refactoring: bool | None = Field(
        default=None,
        description="Done: true only if the item changes no behaviour, so that no test could fail"
        " without it.",
    )
    notes: str | list[str] | None = Field(
        default=None, description="What the workers of later items should know and could not easily find."
    )
    found: list[str] | None = Field(
        default=None,
        description="Real faults that you noticed outside this item and left alone, and that no other item"
        " covers. The owner may add one to the plan as it stands, so write each as a task of one or two"
        " sentences: what to mend, where, and why. Usually there are none.",
    )
    decisions: list[OwnDecision] | None = Field(
        default=None, description="Forks that you settled yourself. Leave out those that you asked about."
    )
    needs: list[int] | None = Field(
        default=None, description="Blocked: the numbers of unfinished plan items that must come first."
    )
    sleep_seconds: float | None = Field(default=None, description="Sleeping: the longest time to wait.")


class Ruling(BaseModel):
    choice: str = Field(description="The option's label, or a better course in a sentence.")
    why: str
    clause: str = Field(description="The deciding words, copied exactly from the charter; empty if none.")
    reversible: bool
    charter_clear: bool = Field(description="Whether the clause settles this very fork.")
    reversal: str | None = Field(default=None, description="How the owner would undo the choice.")
    kind_of_fork: str | None = Field(default=None, description=_KIND_OF_FORK)
    ask_owner: bool | None = Field(
        default=None,
        description="True if the owner keeps this fork for themselves and has not yet answered it."
        " The item then waits for them.",
    )


class Review(BaseModel):
    approved: bool
    findings: list[str] = Field(description="Each fault: where it is, and what would mend it.")
    notes: list[str] | None = Field(
        default=None,
        description="Real faults that are no reason to refuse this change, such as one that was there before"
        " it. The owner may add one to the plan as it stands, so write each as a task of one or two"
        " sentences: what to mend, where, and why. No praise or matters of taste. Usually there are none.",
    )
