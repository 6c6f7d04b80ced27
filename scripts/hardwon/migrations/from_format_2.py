"""What a project of format 2 lacks, or must not be trusted for."""

import os

from hardwon.disk import locations
from hardwon.memory.rulebook import Rulebook
from hardwon.migrations.stored import Fields, change_files, changed_lines
from hardwon.mistakes.quotations import says_something
from hardwon.proposals.proposal import PROPOSALS
from hardwon.store.files import Files
from hardwon.store.news import leave_news
from hardwon.store.project import Project
from hardwon.traces.fingerprints import FORGOTTEN, forgotten

# A session started with this many characters, and each skill had a heading.
_ROOM_THEN = 4_920
_HEADING_THEN = len("## Skill: \n\n\n")
# Nothing but its summary told a retirement that followed another project from the user's own.
_FOLLOWED = ("retire", "It is no longer one of your personal rules.")


def convert(files: Files) -> None:
    change_files(files, PROPOSALS, _proposal)


def reopen_messages(project: Project) -> None:
    """The reader's "no lesson" may stand for a misquotation, and one letter for a quotation."""
    path = str(project.path / "reader.jsonl")
    if answers := locations.read_line(path):
        locations.replace_file(path, os.fsencode(changed_lines(answers, _batch)))


def join_forgotten(project: Project) -> None:
    """The fingerprints of erased events were apart from their sessions' ids. Any id will do."""
    apart, path = project.path / "forgotten-events", str(project.path / FORGOTTEN)
    marks, sessions = locations.read_line(str(apart)).split(), sorted(forgotten(project))
    if marks and sessions:
        text = f"{locations.read_line(path)}\n{sessions[0]} {' '.join(marks)}\n"
        locations.replace_file(path, os.fsencode(text))
        apart.unlink(missing_ok=True)


def tell_of_rules_that_are_back(project: Project) -> None:
    rules = Rulebook(Files(project.path)).counted
    size = sum(len(r.told) + (_HEADING_THEN + len(r.name) - 2 if r.skill else 1) for r in rules)
    if size > _ROOM_THEN:
        leave_news(
            project,
            f"every session now starts with all {len(rules):,} of your rules. Some of them had "
            "been left out for lack of room, and are back: /hardwon:skills",
        )


def _proposal(proposal: Fields) -> Fields:
    is_followed = (proposal.get("action"), proposal.get("summary")) == _FOLLOWED
    return proposal | {"is_own": False} if is_followed else proposal


def _batch(batch: Fields) -> Fields:
    if batch.get("small"):
        return batch
    lessons = [
        lesson
        | {"quotes": {r: text for r, text in lesson["quotes"].items() if says_something(text)}}
        for lesson in batch["lessons"]
    ]
    return batch | {"lessons": lessons, "read": [r for lesson in lessons for r in lesson["quotes"]]}
