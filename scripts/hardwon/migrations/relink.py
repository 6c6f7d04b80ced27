"""Keeping pages, proposals and tasks linked to a mistake whose id has changed.

That happens to every link of format 1, which was a sentence; when the reader takes over from a
guess; and when an update groups causes anew. Each link cites an episode, and what went wrong there
is still the same.
"""

import re
from collections import defaultdict
from collections.abc import Iterable

from hardwon.memory.similarity import words
from hardwon.mistakes.mistake import Mistake, mistake_id
from hardwon.mistakes.survey import Survey
from hardwon.proposals.proposal import Proposal, read_proposals, save
from hardwon.store.files import Files
from hardwon.store.project import Project
from hardwon.store.records import write_record
from hardwon.tasks.task import read_tasks, task_path
from hardwon.traces import cache
from hardwon.wiki.pages import Pattern, read_patterns, write_pattern
from hardwon.wiki.read_log import readings, write_readings

# How the sentence begins for a mistake that the user pointed out.
_POINTED_OUT = re.compile(
    r"said that the work was done.*|the user (?:said:|objects to)|(?:corrected|noted|disputed):"
)
_SAME = 0.5


def relink(project: Project, survey: Survey) -> None:
    """One commit, or none if all links hold."""
    if (project.path / "wiki").is_dir():
        with project.change("Link mistakes by their ids") as files:
            _relink(files, survey)
        cache.mark(project, "linked")


def _relink(files: Files, survey: Survey) -> None:
    made: dict[str, list[Mistake]] = defaultdict(list)
    for mistake in survey.mistakes:
        made[mistake.episode].append(mistake)
    current = {mistake.id for mistake in survey.mistakes}
    moved: dict[str, dict[str, None]] = defaultdict(dict)  # One sentence may have hid many causes.

    def follow(id: str, sentence: str, episodes: Iterable[str]) -> str:
        found = ""
        for there in (made.get(episode, []) for episode in episodes if id):
            if all(m.id != id for m in there) and (successor := _successor(sentence, there)):
                moved[id][found := successor.id] = None
        return found or id

    log = readings(files)
    for reading in log:
        reading.mistake = follow(reading.mistake, reading.signature, [reading.episode])
    if moved:
        write_readings(files, log)

    pages, proposals, tasks = read_patterns(files), read_proposals(files), read_tasks(files)
    records: list[Pattern | Proposal] = [*pages, *proposals]
    for record in records:
        for sentence in record.signatures:
            id = mistake_id(sentence)
            if id in record.mistakes and id not in moved and id not in current:
                follow(id, sentence, record.episodes)

    def anew(ids: list[str]) -> list[str]:
        """An id stays for as long as some occurrence has it."""
        kept = [id for id in ids if id in current or id not in moved]
        return list(dict.fromkeys([*kept, *(new for id in ids for new in moved.get(id, ()))]))

    for page in pages:
        if (ids := anew(page.mistakes)) != page.mistakes:
            write_pattern(files, page.model_copy(update={"mistakes": ids}))
    for proposal in proposals:
        if (ids := anew(proposal.mistakes)) != proposal.mistakes:
            save(files, proposal.model_copy(update={"mistakes": ids}))
    for task in tasks:
        # A task is about its own episode, whatever became of the id elsewhere.
        is_lost = not current.issuperset(task.mistakes)
        if is_lost or moved.keys() & task.mistakes:
            own = (_successor(sentence, made.get(task.episode, [])) for sentence in task.signatures)
            ids = list(dict.fromkeys(mistake.id for mistake in own if mistake))
            if ids and ids != task.mistakes and (is_lost or set(ids) <= set(anew(task.mistakes))):
                task.mistakes = ids
                write_record(files, task_path(task.name), task)


def _successor(sentence: str, made: list[Mistake]) -> Mistake | None:
    """The mistake of an episode that `sentence` was about."""
    pointed_out = _POINTED_OUT.match(sentence)
    sought = set(words(sentence[pointed_out.end() :] if pointed_out else sentence))
    subject = set(words(sentence.partition(": ")[0]))

    def fit(mistake: Mistake) -> float:
        # All noise of one sort shares an id, and lint rules differ by their name alone.
        if mistake.signature == mistake.noise or mistake.lint_rule not in sentence:
            return 0
        text = f"{mistake.signature} {mistake.failed} {mistake.error} {mistake.user_said}"
        share = len(sought.intersection(words(text))) / max(len(sought), 1)
        if pointed_out:
            return share + _SAME if mistake.user_said or mistake.kind == "rejection" else 0
        is_its_call = mistake.kind == "command" and subject <= set(words(mistake.failed))
        if not mistake.error:
            return 0
        return share + _SAME if is_its_call else share

    best = max(made, key=lambda mistake: (fit(mistake), not mistake.noise), default=None)
    return best if best and fit(best) >= _SAME else None
