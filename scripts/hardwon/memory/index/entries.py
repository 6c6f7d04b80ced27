"""From the rulebook to the entries of the index. All that hooks would be slow at is done here."""

from pathlib import Path
from typing import Any
from zlib import crc32

from hardwon.live.context_window import HEADER, HOOK_ROOM, size_of
from hardwon.live.handover import PARTS
from hardwon.memory.export import rule_format
from hardwon.memory.index.for_calls import compile_tripwire
from hardwon.memory.index.handouts import RULES
from hardwon.memory.index.weights import term_weights
from hardwon.memory.path_patterns import as_meant, as_paths
from hardwon.memory.rulebook import Rule, Rulebook
from hardwon.memory.skills import read_supporting
from hardwon.store.files import Files
from hardwon.text import one_line

# A longer rule also gets a short form, for when several have to share one hook's room.
_ALWAYS_WHOLE = 1_500
_ROOM = HOOK_ROOM - size_of(HEADER)
_ROOM_OF_A_PATH = 400
_QUOTED = 300


class Compiled:
    """The index's entries, by key:

    - `rule:KEY`: the rule's `name`, its `forms` as (size, text), longest first, a checksum and a
      quotation of its text, who may have it, and its `native` copy, which an export makes. The key
      of a skill is its name. Other keys begin with a slash, which no skill's name has
    - `standing`: the checksum of each rule that a session starts with, by key
    - `parts:AGENT`: the keys for each hook at a start. AGENT is a specialist, or empty
    - `calls`: all that is needed before a tool call. `errors`: all that is needed after one
    - `names`, `term:TERM`: the skills that prompts are matched with, and a term's weight in each
    """

    def __init__(self, files: Files, handouts: Path, all_at_start: bool) -> None:
        self._files = files
        self._handouts = handouts
        self.entries: dict[str, Any] = {}
        self.copies: dict[str, bytes] = {}
        self.parts = 1  # The most hooks that a start needs.
        book = Rulebook(files)
        self.damaged = list(book.damaged.values())

        standing: list[str] = []
        own: dict[str, list[str]] = {"": []}
        heading = ""
        # What has a heading comes last, so that no other rule seems to stand under it.
        for rule in sorted(
            book.rules, key=lambda rule: (rule.told.startswith("\n## "), bool(rule.heading))
        ):
            key = self._add(rule, rule.heading if rule.heading != heading else "")
            heading = rule.heading
            if rule.skill and rule.skill.agent:
                own.setdefault(rule.skill.agent, []).append(key)
            elif rule.is_standing or all_at_start:
                standing.append(key)
        self.entries["standing"] = {key: self.entries[f"rule:{key}"]["sum"] for key in standing}
        for agent, keys in own.items():
            self.entries[f"parts:{agent}"] = self._parts(standing + keys)

        skills = [rule.skill for rule in book.rules if rule.skill]
        shared = [skill for skill in skills if not skill.agent]
        self.entries["calls"] = {
            "files": [[s.name, as_meant(as_paths(s.paths))] for s in skills if s.paths],
            "at_start": [skill.name for skill in skills if skill.paths and skill.name in standing],
            "by_model": [
                s.name for s in skills if s.only_models and (s.agent or s.name in standing)
            ],
            "tripwires": [compile_tripwire(s, wire) for s in skills for wire in s.tripwires],
            "needs_model": any(skill.only_models for skill in skills),
        }
        self.entries["errors"] = [[skill.name, skill.errors] for skill in skills if skill.errors]
        self.entries["names"] = [skill.name for skill in shared]
        self.entries |= {f"term:{term}": row for term, row in term_weights(shared).items()}

    def _add(self, rule: Rule, heading: str) -> str:
        """Returns its key."""
        key = rule.name if rule.skill else f"/{rule.name}/{crc32(rule.text.encode()):08x}"
        whole = (f"\n## {heading}\n" if heading else "") + rule.told
        forms = [whole]
        if rule.has_files or size_of(whole) > _ALWAYS_WHOLE:
            copy = self._copy_of(rule)
            about = one_line(rule.skill.description if rule.skill else rule.words, 1_024)
            forms = [
                whole + (f"\n\nThis skill's files are in {copy.parent}" if rule.has_files else ""),
                f"\n## Skill: {rule.id}\n{about}\nWhen this applies, read {copy}",
            ]
        said = (
            [rule.words, rule.skill.summary, rule.skill.paths]
            if rule.skill
            else [rule.words, "", []]
        )
        limits = {"agent": rule.skill.agent, "models": rule.skill.only_models} if rule.skill else {}
        self.entries[f"rule:{key}"] = {
            "name": rule.name,
            "forms": _sized(forms),
            "sum": f"{crc32(ascii(said).encode()):08x}",
            "quote": one_line(rule.told.strip().removeprefix("- ").removeprefix("## "), _QUOTED),
            "native": rule_format.native_copy(rule),
            "host": rule.host,
            "main_only": rule.level == "routing",
            **limits,
        }
        return key

    def _copy_of(self, rule: Rule) -> Path:
        if not rule.skill:
            return self._copy(f"{rule.name}-{rule.id}.md", rule.text.encode())
        for path, content in read_supporting(self._files, rule.name).items():
            self._copy(f"skills/{rule.name}/{path}", content)
        return self._copy(f"skills/{rule.name}/SKILL.md", rule.skill.render().encode())

    def _copy(self, path: str, content: bytes) -> Path:
        self.copies[f"{RULES}/{path}"] = content
        return self._handouts / RULES / path

    def _parts(self, keys: list[str]) -> list[list[str]]:
        """Whole if they fit, and else with the long ones short. None is left out."""
        for form in (0, -1):
            parts = self._packed(keys, form)
            if len(parts) <= PARTS:
                break
        else:  # An older store, or personal rules, can bring more than a project takes.
            rest = [key for part in parts[PARTS:] for key in part]
            parts = [*parts[: PARTS - 1], [*parts[PARTS - 1], self._add_rest(rest)]]
        self.parts = max(self.parts, len(parts))
        return parts

    def _packed(self, keys: list[str], form: int) -> list[list[str]]:
        parts: list[list[str]] = [[]]
        room = _ROOM - _ROOM_OF_A_PATH
        for key in keys:
            size = self.entries[f"rule:{key}"]["forms"][form][0]
            if size > room and parts[-1]:
                parts.append([])
                room = _ROOM - _ROOM_OF_A_PATH
            parts[-1].append(key)
            room -= size
        return parts

    def _add_rest(self, keys: list[str]) -> str:
        text = "\n".join(self.entries[f"rule:{key}"]["forms"][0][1] for key in keys).encode()
        checksum = f"{crc32(text):08x}"
        path = self._copy(f"more-{checksum}.md", text)
        forms = _sized([f"\nMore of the user's rules are in {path}. Read it before you start."])
        self.entries[f"rule:/{checksum}"] = {"forms": forms, "sum": checksum}
        return f"/{checksum}"


def _sized(forms: list[str]) -> list[tuple[int, str]]:
    sized = sorted(((size_of(form), form) for form in forms), reverse=True)
    return [form for form in sized if form[0] <= _ROOM] or sized[-1:]
