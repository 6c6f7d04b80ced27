"""What is in force: each rule at every level and scope, and how it arrives.

It reads no proposal, so that a damaged one keeps no rule from the agent. `proposals/origins.py`
adds the lessons behind each rule, and when the user last stood behind it.
"""

import hashlib
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, get_args

from hardwon.errors import HardwonError
from hardwon.memory.agents import GENERALIST, ROUTING, Specialist, read_specialists
from hardwon.memory.instructions import InstructionFile, rules
from hardwon.memory.similarity import bare
from hardwon.memory.skills import (
    Purpose,
    Skill,
    is_supporting,
    purpose_path,
    read_purpose,
    skill_files,
    skill_path,
    slug,
    survey_skills,
)
from hardwon.store.files import Files
from hardwon.text import one_line

ListLevel = Literal["routing", "generalist"]
# The levels that are one file, with a rule in each item of its list.
RULE_LISTS: dict[str, str] = {"routing": ROUTING, "generalist": GENERALIST}
SHORT = 600  # Characters of a skill's body. Up to that, it is an item of the agent's list.
# Characters of the rules that a session starts with. Past that, no further one is taken.
MAX_CHARACTERS = 40_000
# While all the skills that the user added fit in this, sessions start with them too.
LIBRARY_CHARACTERS = 5_000
_COUNTED_OF_ONE = 3_000  # A longer skill can go as its description and a path.


@dataclass(frozen=True)
class Rule:
    level: Literal["skill"] | ListLevel
    name: str  # As traces name it. The rules of a list share their list's.
    path: str
    stored: str  # The whole file.
    text: str  # A skill's body, or the list's item.
    heading: str = ""  # What the item stands under.
    skill: Skill | None = None
    purpose: Purpose = field(default_factory=Purpose)
    has_files: bool = False
    is_standing: bool = True  # Every session starts with it.

    @property
    def id(self) -> str:
        """What the user types to name it."""
        return self.name if self.skill else line_id(self.path, self.text)

    @property
    def label(self) -> str:
        return self.name if self.skill else f'"{one_line(bare(self.text), 50)}"'

    @property
    def words(self) -> str:
        """What it says, for comparing it and for quoting it."""
        return (self.text or self.skill.description) if self.skill else bare(self.text)

    @property
    def pinned(self) -> bool:
        return self.purpose.pinned

    @property
    def is_personal(self) -> bool:
        return bool(self.skill and self.skill.is_personal)

    @property
    def host(self) -> str:
        return self.skill.host if self.skill else ""

    @property
    def is_enforced(self) -> bool:
        return bool(self.skill and self.skill.tripwires)

    @property
    def only_for(self) -> list[str]:
        """The files, agent, models and specialist that it is limited to."""
        if not self.skill:
            return []
        return [*self.skill.paths, *self.skill.only_in, *filter(None, [self.skill.agent])]

    @property
    def is_short(self) -> bool:
        return not self.skill or (len(self.text) <= SHORT and not self.has_files)

    @property
    def is_from_library(self) -> bool:
        """The user added it, and has said nothing of it since."""
        is_chosen = self.pinned or self.purpose.proposals or self.is_personal
        return bool(self.skill) and self.purpose.origin == "added" and not is_chosen

    @property
    def as_item(self) -> str:
        """With no name, which would only repeat it. One of several lines stands apart."""
        text = " ".join(self._parts)
        return f"\n{text}\n" if "\n" in text else f"- {text}"

    @property
    def told(self) -> str:
        """As the agent reads it. The user knows a library's skills by name, and may use that."""
        if self.is_short and not self.is_from_library:
            return self.as_item
        return f"\n## Skill: {self.name}\n" + "\n\n".join(self._parts)

    @property
    def _parts(self) -> list[str]:
        if not self.skill:
            return [self.text if "\n" in self.text else self.words]
        return list(filter(None, [files_line(self.skill), self.skill.summary, self.words]))

    @property
    def arrival(self) -> str:
        """When the agent gets it, in words."""
        if self.skill and self.skill.agent:
            return f"when {self.skill.agent} starts"
        if self.is_standing or not self.skill:
            return "at session start"
        moments = ["on a matching prompt"]
        if self.skill.paths:
            moments.append(f"on touching {', '.join(self.skill.paths)}")
        if self.skill.errors:
            moments.append("on an error that it cures")
        return ", or ".join(moments)


class Rulebook:
    def __init__(self, files: Files) -> None:
        self._files = files
        skills, self.damaged = survey_skills(files)  # What is wrong with each, by name.
        self.rules = [*self._of_lists(), *_with_library(list(self._of_skills(skills)))]

    @cached_property
    def specialists(self) -> list[Specialist]:
        """Claude Code itself gives each its prompt."""
        return read_specialists(self._files)

    @property
    def counted(self) -> list[Rule]:
        """Those that count towards `MAX_CHARACTERS`."""
        return [rule for rule in self.rules if rule.is_standing and not rule.is_from_library]

    @property
    def size(self) -> int:
        return sum(min(len(rule.told) + 1, _COUNTED_OF_ONE) for rule in self.counted)

    def get(self, typed: str) -> Rule | None:
        by_id = {rule.id: rule for rule in self.rules}
        return by_id.get(typed) or next((r for r in self.rules if slug(r.id) == slug(typed)), None)

    def _of_lists(self) -> Iterator[Rule]:
        for level in get_args(ListLevel):
            stored = self._files.read(path := RULE_LISTS[level]) or ""
            items = {item.text: item.heading for item in rules(InstructionFile(path, stored))}
            yield from (Rule(level, level, path, stored, *item) for item in items.items())

    def _of_skills(self, skills: list[Skill]) -> Iterator[Rule]:
        paths = skill_files(self._files)
        inside = (path.split("/", 2)[1:] for path in self._files.under("skills"))
        with_files = {name for name, *path in inside if path and is_supporting(path[0])}
        for skill in skills:
            path = paths[skill.name]
            yield Rule(
                "skill",
                skill.name,
                path,
                self._files.read(path) or "",
                skill.body,
                skill=skill,
                purpose=self._purpose(skill.name),
                has_files=skill.name in with_files,
                # A long skill for some files comes before the first write to one of them.
                is_standing=not (skill.agent or (skill.paths and len(skill.body) > SHORT)),
            )

    def _purpose(self, name: str) -> Purpose:
        """A new skill that is being tested has none yet, and must stand as it will if accepted."""
        try:
            is_new = Files(self._files.folder).read(skill_path(name)) is None
            if is_new and self._files.read(purpose_path(name)) is None:
                return Purpose(origin="learned")
            return read_purpose(self._files, name)
        except (HardwonError, OSError):
            return Purpose()


def line_id(path: str, text: str, digits: int = 5) -> str:
    """For a rule with no name. It changes only when the rule's words or its file do."""
    key = ascii([path, bare(unicodedata.normalize("NFKC", text)).split()])
    return hashlib.sha256(key.encode()).hexdigest()[:digits]


def files_line(skill: Skill) -> str:
    globs = one_line(", ".join(f"`{glob}`" for glob in skill.paths), 300)
    return f"For the files {globs}:" if globs else ""


def _with_library(skills: list[Rule]) -> list[Rule]:
    """A library stands whole or not at all, so that no skill of it is silently worse off."""
    library = [rule for rule in skills if rule.is_from_library and rule.is_standing]
    for_any_file = [rule for rule in library if rule.skill and not rule.skill.paths]
    fitting = (
        part
        for part in (library, for_any_file, [])
        if sum(len(rule.told) + 1 for rule in part) <= LIBRARY_CHARACTERS
    )
    matched = {rule.name for rule in library} - {rule.name for rule in next(fitting)}
    return [replace(rule, is_standing=False) if rule.name in matched else rule for rule in skills]
