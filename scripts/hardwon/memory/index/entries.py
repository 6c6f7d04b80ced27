"""From memory to the entries of the index. All that hooks would be slow at is done here."""

import math
from pathlib import Path
from typing import Any

from hardwon.errors import HardwonError
from hardwon.live import handover
from hardwon.live.context_window import HEADER, HOOK_ROOM, SEPARATOR, START_ROOM, checksum
from hardwon.memory.agents import GENERALIST, ROUTING
from hardwon.memory.export import rule_format
from hardwon.memory.index.for_calls import compile_tripwire, with_pieces
from hardwon.memory.index.handouts import RULES
from hardwon.memory.index.weights import term_weights
from hardwon.memory.skills import (
    Purpose,
    Skill,
    purpose_path,
    read_purpose,
    read_supporting,
    skill_path,
    survey_skills,
)
from hardwon.store.files import Files
from hardwon.text import one_line

# A longer skill also gets a short form, for when several have to share one hook's room.
_ALWAYS_WHOLE = 1_500
_NOTES = {
    handover.ROUTING: (ROUTING, "Splitting and delegating work"),
    handover.GENERALIST: (GENERALIST, "Working habits"),
}


class Compiled:
    """The index's entries, by key:

    - `rule:NAME`: the rule's `forms` as (size, text), longest first, who may have it, and
      the path and checksum of the `native` copy that an export makes in `.claude/rules`
    - `start`: the standing skills, and the room that they have
    - `own:AGENT`: a specialist's skills
    - `calls`: all that is needed before a tool call. `errors`: all that is needed after one
    - `names`, `term:TERM`: the skills that prompts are matched with, and a term's weight in each
    """

    def __init__(self, files: Files, handouts: Path, all_at_start: bool) -> None:
        self._files = files
        self._handouts = handouts
        self.entries: dict[str, Any] = {}
        self.copies: dict[str, bytes] = {}
        skills, damaged = survey_skills(files)
        self.damaged = list(damaged.values())

        room = START_ROOM - _size(HEADER)
        room -= self._add_notes(room)
        for skill in skills:
            self._add_skill(skill)
        shared = [skill for skill in skills if not skill.agent]
        standing = shared if all_at_start else self._standing(shared, room)
        self.entries["start"] = {
            "skills": [skill.name for skill in standing],
            # No call brings the first kind, and the user expects the second at once.
            "by_prompt": [
                s.name for s in standing if s.paths or self._purpose(s.name).origin == "remembered"
            ],
            "room": HOOK_ROOM if all_at_start else START_ROOM,
        }
        self.entries["calls"] = {
            "files": [[skill.name, with_pieces(skill.paths)] for skill in skills if skill.paths],
            "at_start": [skill.name for skill in standing if skill.paths],
            "by_model": [skill.name for skill in standing if skill.only_models]
            + [skill.name for skill in skills if skill.agent and skill.only_models],
            "tripwires": [compile_tripwire(s, wire) for s in skills for wire in s.tripwires],
            "needs_model": any(skill.only_models for skill in skills),
        }
        self.entries["errors"] = [[skill.name, skill.errors] for skill in skills if skill.errors]
        self.entries["names"] = [skill.name for skill in shared]
        self.entries |= {f"term:{term}": row for term, row in term_weights(shared).items()}

    def _add_notes(self, room: int) -> int:
        """Add the routing notes and the generalist prompt. Returns the room that they take."""
        texts = {
            rule: f"## {title}\n{text}"
            for rule, (path, title) in _NOTES.items()
            if (text := (self._files.read(path) or "").strip())
        }
        taken = 0
        # The shorter one goes first, and leaves to the other what it does not need of its half.
        for done, rule in enumerate(sorted(texts, key=lambda rule: _size(texts[rule]))):
            text, share = texts[rule], (room - taken) // (len(texts) - done)
            forms = [text]
            if _size(text) > share:
                rest = f"\nThis goes on in {self._copy(f'{rule[1:]}.md', text.encode())}. Read it."
                forms.append(_head(text, share - _size(rest)) + rest)
            self._add_rule(rule, forms, rule_format.of_notes(self._files, _NOTES[rule][0]))
            taken += _size(forms[-1])
        return taken

    def _add_skill(self, skill: Skill) -> None:
        title = f"## Skill: {skill.name}\n"
        title += f"For the files {one_line(', '.join(skill.paths), 300)}\n" if skill.paths else ""
        whole = title + "\n\n".join(filter(None, [skill.summary, skill.body]))
        forms = [whole]
        supporting = read_supporting(self._files, skill.name)
        if supporting or _size(whole) > _ALWAYS_WHOLE:
            copy = self._copy(f"skills/{skill.name}/SKILL.md", skill.render().encode())
            for path, content in supporting.items():
                self._copy(f"skills/{skill.name}/{path}", content)
            forms = [
                whole + (f"\n\nThis skill's files are in {copy.parent}" if supporting else ""),
                f"{title}{one_line(skill.description, 1024)}\nWhen this applies, read {copy}",
            ]
        exported = rule_format.of_skill(skill, bool(supporting))
        self._add_rule(skill.name, forms, exported, agent=skill.agent, models=skill.only_models)
        if skill.agent:
            self.entries.setdefault(f"own:{skill.agent}", []).append(skill.name)

    def _add_rule(
        self, name: str, forms: list[str], exported: rule_format.RuleFile | None, **limits: object
    ) -> None:
        sized = sorted(([_size(form), form] for form in forms), reverse=True)
        fitting = [form for form in sized if _size(HEADER) + _size(str(form[1])) <= HOOK_ROOM]
        # The host drops comments from a rule's file, so the agent would not have all of it.
        is_whole = exported and "<!--" not in exported.text
        native = (
            [exported.path, checksum(exported.text.encode())] if exported and is_whole else None
        )
        self.entries[f"rule:{name}"] = {"forms": fitting or sized[-1:], "native": native, **limits}

    def _copy(self, path: str, content: bytes) -> Path:
        self.copies[f"{RULES}/{path}"] = content
        return self._handouts / RULES / path

    def _standing(self, skills: list[Skill], room: int) -> list[Skill]:
        """Short skills for some files get what room is left, to be there before the first write."""
        sizes = {skill.name: self.entries[f"rule:{skill.name}"]["forms"][0][0] for skill in skills}
        standing = self._fitting([skill for skill in skills if not skill.paths], sizes, room)
        room -= sum(sizes[skill.name] for skill in standing)
        short = [skill for skill in skills if skill.paths and rule_format.is_short(skill)]
        return standing + self._fitting(short, sizes, room)

    def _fitting(self, skills: list[Skill], sizes: dict[str, int], room: int) -> list[Skill]:
        if sum(sizes[skill.name] for skill in skills) <= room:
            return skills
        # A prompt seldom has the words of a step that the agent tends to leave out, and may be in
        # another language. So skills that a call or an error would still bring give way first.
        ranked = [
            (
                purpose.pinned or purpose.origin == "remembered",
                not (skill.errors or skill.tripwires),
                self._written_at(skill.name),
                skill,
            )
            for skill in skills
            if (purpose := self._purpose(skill.name)).pinned or purpose.origin != "added"
        ]
        standing = []
        for *_, skill in sorted(ranked, key=lambda rank: rank[:3], reverse=True):
            if sizes[skill.name] <= room:
                room -= sizes[skill.name]
                standing.append(skill)
        return standing

    def _purpose(self, name: str) -> Purpose:
        """A new skill that is being tested has none yet, and must stand as it will if accepted."""
        try:
            is_new = Files(self._files.folder).read(skill_path(name)) is None
            if is_new and self._files.read(purpose_path(name)) is None:
                return Purpose(origin="learned")
            return read_purpose(self._files, name)
        except (HardwonError, OSError):
            return Purpose()

    def _written_at(self, name: str) -> float:
        """An edit that is not on disk yet is the newest of all."""
        folder, path = self._files.folder, skill_path(name)
        on_disk = Files(folder).read(path)
        is_stored = on_disk is not None and on_disk == self._files.read(path)
        return (folder / path).stat().st_mtime if is_stored else math.inf


def _size(text: str) -> int:
    """The room that a text takes: the host counts UTF-16 units."""
    return len((text + SEPARATOR).encode("utf-16-le", "replace")) // 2


def _head(text: str, room: int) -> str:
    """The first whole lines that fit."""
    head = text[:room]
    return head[: len(head) - max(0, _size(head) - room)].rpartition("\n")[0]
