"""A skill that the agent writes for the owner, kept in Leo's workspace."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

import yaml

from leopold_driver.errors import UsageError
from leopold_driver.files import real_path
from leopold_driver.leo.config import Config
from leopold_driver.leo.config.env import claude_of
from leopold_driver.leo.memory.watched import content_of
from leopold_driver.leo.permissions import skills
from leopold_driver.leo.permissions.skills import FILE_NAME, Skill
from leopold_driver.leo.preferences.proposal import CHANGED_MEANWHILE, Proposal, shown_change
from leopold_driver.text import fenced, one_line

_NAME = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")
_LONGEST_NAME = 64
# Arguments are filled in first, and an empty one would close the gap.
_INLINE_SHELL = re.compile(r"!(\$\S*?)?`|(```|~~~)(\$\S*?)?!")


@dataclass(frozen=True)
class NewSkill(Proposal):
    skill: Skill
    replaces: bytes | None

    @property
    def question(self) -> str:
        name, text = self.skill.name, self.skill.content.decode()
        paragraphs = [f"**May I save the skill `{name}`?**"]
        if self.replaces not in (None, self.skill.content):
            before = (self.replaces or b"").decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
            paragraphs = [
                f"**May I change the skill `{name}`?**",
                shown_change(before, text),
                "It will read:",
            ]
        where = f"It goes in `.claude/skills/{name}/` in my workspace, for your private chats and tasks."
        return "\n\n".join([*paragraphs, fenced(text), where])

    def apply(self, config: Config) -> str:
        path = self.skill.path
        if _place_for(config, self.skill.name) != path or content_of(path) != self.replaces:
            raise UsageError(CHANGED_MEANWHILE)
        skills.install_skill(config, self.skill)
        return f"Saved as {self.skill.name}. It can be used from the next turn, in the owner's private chats."


def skill_text(name: str, description: str, instructions: str) -> str:
    """The whole file. Its front matter is ours, so that it grants nothing."""
    if len(name) > _LONGEST_NAME or not _NAME.fullmatch(name):
        raise UsageError(
            f"A skill's name is up to {_LONGEST_NAME} small letters, digits and hyphens, as in weekly-review."
        )
    description, instructions = one_line(description), instructions.replace("\r\n", "\n").strip()
    if not (description and instructions):
        raise UsageError("A skill needs both a description and instructions.")
    if "---" in description or instructions.startswith("---"):
        raise UsageError("Give no front matter, and no `---` in the description. It is written for you.")
    fields = {"name": name, "description": description}
    front = yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, width=math.inf)
    text = f"---\n{front}---\n\n{instructions}\n"
    if _INLINE_SHELL.search(text):
        raise UsageError(
            "An exclamation mark beside a backtick runs a command as the skill loads, with nobody asked."
            " Say in words which command to run."
        )
    return text


def propose_skill(config: Config, name: str, text: str) -> NewSkill:
    path = _place_for(config, name)
    skill = Skill(name, path, text.encode(errors="replace"))
    replaces = content_of(path)
    if replaces == skill.content and skills.is_owners(config, skill):
        raise UsageError("That skill is saved already, in those very words.")
    return NewSkill(skill, replaces)


def _place_for(config: Config, name: str) -> Path:
    claude, folder = claude_of(config), config.workspace / ".claude/skills"
    path = folder / name / FILE_NAME
    if real_path(folder) == real_path(claude / "skills"):
        raise UsageError(
            f"{folder} holds the owner's skills for all their projects, so nothing is saved there."
            " The owner can give Leo a folder of its own as `agent.workspace` in leo.yaml."
        )
    if real_path(path) != real_path(folder) / name / FILE_NAME:
        raise UsageError(f"{path} is a link to a skill that is kept elsewhere. Choose another name.")
    if any(skill.answers_to(name) for skill in skills.find_skills(claude, [])):
        raise UsageError("One of the owner's skills for all their projects has that name. Choose another.")
    return path
