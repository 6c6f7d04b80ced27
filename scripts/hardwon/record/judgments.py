"""What the judge found in real turns. It was paid for, so it is stored data and no cache.

The file has a line for each batch, and none of the user's words.
"""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from typing import Literal

from pydantic import BaseModel, ValidationError

from hardwon.disk import jsonl, locations
from hardwon.memory import frontmatter
from hardwon.memory.similarity import bare
from hardwon.proposals.proposal import Proposal
from hardwon.proposals.told import key_of
from hardwon.store.project import Project

Outcome = Literal["kept", "missed", "opposite"]


class Batch(BaseModel):
    v: Literal[1] = 1
    at: float
    model: str
    turns: list[str]  # The refs of all that were judged.
    rules: dict[str, dict[str, Outcome]]  # By a rule's key, the turns in which it came up.


def rule_text(lesson: Proposal) -> str:
    """Empty for a specialist or a mended line, neither of which is a rule to keep."""
    change = lesson.changes[0]
    if lesson.level == "skill":
        return frontmatter.split(change.after or "")[1].strip()
    return bare(change.added) if lesson.level in ("generalist", "routing") else ""


def rule_key(lesson: Proposal) -> str:
    """The same before and after it is accepted, made personal or given a tripwire."""
    return key_of(rule_text(lesson))


class Judgments:
    def __init__(self, project: Project) -> None:
        self._path = project.path / "record.jsonl"
        self._by_rule: dict[str, dict[str, Outcome | None]] = defaultdict(dict)
        for batch in self._batches():
            self._take(batch)

    def of(self, *lessons: Proposal) -> dict[str, Outcome | None]:
        """By each turn that was judged. None: the rule did not come up in it."""
        keys = map(rule_key, lessons if self._by_rule else ())
        return {ref: found for key in keys for ref, found in self._by_rule.get(key, {}).items()}

    def add(self, batch: Batch) -> None:
        jsonl.append(str(self._path), batch.model_dump_json().encode() + b"\n")
        locations.sync_file(self._path)
        self._take(batch)

    def erase(self, sessions: Collection[str]) -> None:
        batches = self._batches()
        for batch in batches:
            batch.turns = [ref for ref in batch.turns if ref.partition("/")[0] not in sessions]
            for key, found in batch.rules.items():
                batch.rules[key] = {ref: found[ref] for ref in batch.turns if ref in found}
        if self._path.exists():
            lines = (batch.model_dump_json() + "\n" for batch in batches if batch.turns)
            locations.replace_file(str(self._path), "".join(lines).encode())

    def _take(self, batch: Batch) -> None:
        for key, found in batch.rules.items():
            self._by_rule[key] |= {ref: found.get(ref) for ref in batch.turns}

    def _batches(self) -> list[Batch]:
        found = []
        text = self._path.read_bytes() if self._path.exists() else b""
        for line in text.removeprefix(b"\xef\xbb\xbf").splitlines():
            with suppress(ValidationError):  # A kill tore it, and its turns are judged again.
                found.append(Batch.model_validate_json(line))
        return found
