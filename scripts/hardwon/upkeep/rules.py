"""The rules of Hardwon's own memory, one by one: each skill, and each line of the two lists."""

from dataclasses import dataclass

from hardwon.gate.experiment import Experiment
from hardwon.memory.similarity import bare
from hardwon.memory.skills import Skill, read_purpose, read_skills
from hardwon.proposals.decisions import apply
from hardwon.proposals.proposal import RULE_LISTS, Change, Level, Proposal, read_proposals
from hardwon.proposals.retiring import lessons_of, skill_files
from hardwon.store.files import Files
from hardwon.text import one_line


@dataclass(frozen=True)
class Rule:
    level: Level
    name: str  # As hooks name it. The lines of a list share their list's.
    path: str
    stored: str  # The whole file.
    text: str  # A skill's body, or the line.
    lessons: list[Proposal]
    model: str = ""  # The one that it was written for.
    skill: Skill | None = None
    pinned: bool = False

    @property
    def label(self) -> str:
        return self.name if self.skill else f'"{one_line(bare(self.text), 50)}"'

    @property
    def removal(self) -> Change:
        kept = [] if self.skill else [x for x in self.stored.splitlines() if x != self.text]
        after = "\n".join(kept) + "\n" if any(kept) else None
        return Change(path=self.path, before=self.stored, after=after)

    def experiment(self, files: Files, model: str = "") -> Experiment:
        """Today's memory without the rule, and with it."""
        without = files.copy()
        apply(without, [self.removal])
        written = max((lesson.created for lesson in self.lessons), default=0)
        return Experiment(
            before=without,
            after=files,
            mistakes={id for lesson in self.lessons for id in lesson.mistakes},
            detectors=[detector for lesson in self.lessons for detector in lesson.detectors],
            written=written,
            rules=[self.name],
            about=self.text,
            model=model,
        )


def rules_in_force(files: Files) -> list[Rule]:
    proposals, paths = read_proposals(files), skill_files(files)
    found = []
    for level, path in RULE_LISTS.items():
        stored = files.read(path) or ""
        added = [(p, p.added.splitlines()) for p in lessons_of(level, proposals)]
        for line in dict.fromkeys(stored.splitlines()):
            if line.strip() and not line.startswith("#"):
                lessons = [lesson for lesson, lines in added if line in lines]
                model = lessons[-1].model if lessons else ""
                found.append(Rule(level, level, path, stored, line, lessons, model))
    for skill in read_skills(files):
        path, purpose = paths[skill.name], read_purpose(files, skill.name)
        stored, lessons = files.read(path) or "", lessons_of(skill.name, proposals)
        fields = skill.name, path, stored, skill.body, lessons, purpose.model
        found.append(Rule("skill", *fields, skill=skill, pinned=purpose.pinned))
    return found
