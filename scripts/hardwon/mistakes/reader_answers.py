"""What the reader answered. It was paid for, so it is stored data and no cache.

The file has a line for each batch. A line that a kill tore is passed over, and read again.
"""

import time
from collections.abc import Callable, Collection
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from hardwon.disk import jsonl, locations
from hardwon.errors import HardwonError
from hardwon.masking import mask
from hardwon.mistakes.mistake import SaidAs
from hardwon.store.project import Project

LessonKind = Literal["correction", "request", "preference", "convention"]
Scope = Literal["project", "personal"]


class Lesson(BaseModel):
    id: str
    rule: str = Field("", description="Empty if an earlier batch has it, or it was erased.")
    kind: LessonKind
    scope: Scope
    quotes: dict[str, str] = Field(description="By the ref of each message that teaches it.")
    said_as: dict[str, SaidAs] = Field({}, description="By the same refs, where the reader said.")
    against: list[str] = Field(
        [], description="The ids of lessons, and the keys of rules, that cannot hold beside it."
    )
    exceptions: list[str] = Field([], description="The refs of those that were about one task.")

    def again(self, quotes: dict[str, str], **fields: object) -> "Lesson":
        """For a later batch, which holds only what it adds."""
        same = self.model_dump(include={"id", "kind", "scope"})
        return Lesson.model_validate(same | {"quotes": quotes, **fields})


class Batch(BaseModel):
    v: Literal[1] = 1
    at: float
    model: str
    small: bool = Field(False, description="A small model, whose word replaces no guess.")
    read: list[str] = Field(description="The refs of its messages, but for any that was misquoted.")
    lessons: list[Lesson]
    routines: list[Lesson] | None = Field(None, description="None if it was not asked for them.")


class ReaderAnswers:
    def __init__(self, project: Project) -> None:
        self._path = project.path / "reader.jsonl"
        self.read: set[str] = set()
        self.decided: set[str] = set()  # Those of them that no small model read.
        self.sorted_whole: set[str] = set()  # Those of them that it looked for routines in.
        self.lessons: dict[str, Lesson] = {}
        self.routines: dict[str, Lesson] = {}
        for batch in _only(self._batches(), lambda ref: not project.withholds(ref)):
            self._take(batch)

    def add(self, batch: Batch) -> None:
        jsonl.append(str(self._path), batch.model_dump_json().encode() + b"\n")
        locations.sync_file(self._path)
        self._take(batch)

    def add_exception(self, id: str, session: str, model: str) -> None:
        """A second look has shown that what this session says of a lesson was about one task."""
        known = self.lessons[id]
        quotes = {ref: text for ref, text in known.quotes.items() if ref.startswith(f"{session}/")}
        lesson = known.again(quotes, exceptions=list(quotes), against=known.against)
        self.add(Batch(at=time.time(), model=model, read=list(quotes), lessons=[lesson]))

    def erase(self, sessions: Collection[str]) -> None:
        batches = _only(self._batches(), lambda ref: ref.partition("/")[0] not in sessions)
        if self._path.exists():
            lines = (
                batch.model_dump_json() + "\n" for batch in batches if batch.read or batch.lessons
            )
            locations.replace_file(str(self._path), "".join(lines).encode())

    def opposites(self) -> dict[str, set[str]]:
        """By a lesson's id, all that it is against, whichever of two lessons was read first."""
        found = {id: set(lesson.against) for id, lesson in self.lessons.items()}
        for id, lesson in self.lessons.items():
            for other in found.keys() & lesson.against:
                found[other].add(id)
        return found

    def _take(self, batch: Batch) -> None:
        self.read.update(batch.read)
        self.decided.update(() if batch.small else batch.read)
        self.sorted_whole.update(() if batch.routines is None else batch.read)
        for lesson in batch.lessons:
            _file(lesson, self.lessons)
        for routine in batch.routines or []:
            _file(routine, self.routines)

    def _batches(self) -> list[Batch]:
        found = []
        text = self._path.read_bytes() if self._path.exists() else b""
        for line in text.removeprefix(b"\xef\xbb\xbf").splitlines():
            try:
                found.append(Batch.model_validate_json(line))
            except ValidationError as error:
                if any(fault["loc"] == ("v",) for fault in error.errors()):
                    raise HardwonError(
                        f"{self._path} is from a newer Hardwon. Update Hardwon to read it."
                    ) from error
        return found


def _only(batches: list[Batch], stays: Callable[[str], bool]) -> list[Batch]:
    """Without the other quotations, and each sentence that was written from one of those."""
    erased: set[str] = set()
    for batch in batches:
        batch.read = list(filter(stays, batch.read))
        for lesson in (*batch.lessons, *(batch.routines or [])):
            # A sentence that widens another was written from that one too.
            if not all(map(stays, lesson.quotes)) or lesson.id in erased:
                erased.add(lesson.id)
                lesson.rule, lesson.exceptions = "", list(filter(stays, lesson.exceptions))
                lesson.said_as = {ref: how for ref, how in lesson.said_as.items() if stays(ref)}
                lesson.quotes = {ref: text for ref, text in lesson.quotes.items() if stays(ref)}
        batch.lessons = [lesson for lesson in batch.lessons if lesson.quotes]
        batch.routines = batch.routines and [one for one in batch.routines if one.quotes]
    return batches


def _file(lesson: Lesson, by_id: dict[str, Lesson]) -> None:
    lesson.rule = mask(lesson.rule)
    lesson.quotes = {ref: mask(text) for ref, text in lesson.quotes.items()}
    known = by_id.setdefault(lesson.id, lesson)
    known.rule = lesson.rule or known.rule
    known.said_as.update(lesson.said_as)
    known.quotes.update(lesson.quotes)
    known.exceptions = list(dict.fromkeys([*known.exceptions, *lesson.exceptions]))
    known.against = list(dict.fromkeys([*known.against, *lesson.against]))
