"""The ways in which an attempt ends."""

from dataclasses import dataclass

from leopold_driver.driver.states import State


@dataclass(frozen=True)
class Setback:
    """The attempt failed: in a line for the owner, and in full for the worker."""

    why: str
    feedback: str
    # If so, it uses up no attempt.
    blameless: bool = False


@dataclass(frozen=True)
class Held:
    """The item cannot go on for now, and its work is set aside."""

    state: State
    why: str
    fork: str = ""
    options: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    # Git overwrote files meanwhile, so taking this work up again would wipe the owner's edits.
    spoiled: bool = False


CUT_SHORT = Held(State.OPEN, "begun; its work so far is kept")
