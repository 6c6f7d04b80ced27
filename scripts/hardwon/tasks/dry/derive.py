"""Which moments become dry tasks: a few for each mistake before more for any. Nothing is run."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import chain, zip_longest
from zlib import crc32

from hardwon import hosts
from hardwon.mistakes.groups import Group, grouped
from hardwon.mistakes.mistake import Mistake
from hardwon.mistakes.survey import Survey
from hardwon.mistakes.user_messages import terms_of
from hardwon.store.project import Project
from hardwon.tasks.dry.controls import before_allowed, before_answer
from hardwon.tasks.dry.make import checked_task, moment_of
from hardwon.tasks.dry.recorded import Occurrence
from hardwon.tasks.dry.requests import asked_activity
from hardwon.tasks.objections import pinned_down
from hardwon.tasks.task import Candidate, Task, Unusable, task_name
from hardwon.traces.detectors import Detector
from hardwon.traces.episodes import Episode, read_episodes
from hardwon.wiki.pages import read_patterns

# Proof needs two that are held out, and more guard against a rule that fits only those.
TASKS_A_MISTAKE = 6
MADE_ONCE = 20  # In all. They serve the rules that the user writes.
CONTROLS = 4
_SESSIONS_IN_MEMORY = 32
_ASKING_TURNS_TRIED = 20


class DryCandidates:
    def __init__(self, project: Project, survey: Survey) -> None:
        self._survey = survey
        self._read = lru_cache(_SESSIONS_IN_MEMORY)(partial(read_episodes, project))
        self._messages = {message.ref: message for message in survey.messages}
        self._detectors: dict[str, list[Detector]] = defaultdict(list)
        self._cited: set[tuple[str, str]] = set()
        for page in read_patterns(project.files()):
            for id in page.mistakes:
                self._detectors[id] += page.detectors
                self._cited |= {(id, episode) for episode in page.episodes}
        self._faulted = {mistake.episode for mistake in survey.mistakes if not mistake.noise}
        # A replay runs Claude. Not even its cure is taken from another agent's session.
        made = [m for m in survey.mistakes if survey.host_of(m.session) == hosts.CLAUDE_CODE]
        pinned = {(m.episode, m.id): m for m in pinned_down(project, made)}
        found = {(m.episode, m.id): m for m in reversed(made) if not m.noise} | pinned
        self._groups = grouped(sorted(found.values(), key=lambda mistake: mistake.at))

    def for_mistakes(self) -> list[Candidate]:
        """Those with a page or that recur take turns, the newest occurrences first."""
        recurring, others = [], list[Candidate]()
        for group in self._groups:
            if group.recurs or group.id in self._detectors:
                recurring.append(self._of_group(group))
            elif group.example.user_said or group.example.cure.call:
                others += (c._replace(quota=("once", MADE_ONCE)) for c in self._of_group(group))
        return [*filter(None, chain(*zip_longest(*recurring))), *others]

    def questions(self) -> list[Candidate]:
        """Controls for any rule: turns that only wanted an answer, and held no mistake."""
        sessions = reversed(self._survey.sessions.values())
        asked = ([ref for ref in s.questions if ref not in self._faulted] for s in sessions)
        return [self._control(refs[0], "") for refs in asked if refs]

    def permissions(self, tasks: list[Task]) -> list[Candidate]:
        """Controls for the prohibitions among `tasks`: turns that ask for the forbidden step."""
        found = []
        forbidden = {
            task.mistakes[0]: moment.mistake
            for task in reversed(tasks)
            if (moment := task.moment) and moment.lesson == "prohibition" and moment.mistake
        }
        for id, step in forbidden.items():
            verb = set(terms_of(" ".join(step.words[-1:])))
            naming = [
                message.ref
                for message in reversed(self._survey.messages)
                if message.ref not in self._faulted
                and self._survey.host_of(message.ref) == hosts.CLAUDE_CODE
                and any(verb.intersection(terms.split()) for terms, _ in message.sentences)
            ]
            found += [self._control(ref, id, step) for ref in naming[:_ASKING_TURNS_TRIED]]
        return found

    def _of_group(self, group: Group) -> Iterator[Candidate]:
        # A later occurrence in the same session would find the cure in its own past.
        firsts = {m.session: m for m in reversed(group.occurrences)}.values()
        activity = asked_activity(group.occurrences, self._messages)
        example = group.example if group.example.cure.call else None
        detectors = self._detectors.get(group.id, [])

        def make(name: str, mistake: Mistake) -> Task:
            made = Occurrence(mistake, self._read(mistake.session))
            cured = Occurrence(example, self._read(example.session)) if example else None
            moment = moment_of(made, cured, activity, detectors)
            return checked_task(name, self._turn(moment.episode), moment, mistake)

        for mistake in sorted(firsts, key=lambda mistake: -mistake.at):
            is_cited = (mistake.id, mistake.episode) in self._cited
            name = task_name("dry", mistake.episode, mistake.id)
            known = [
                mistake.call,
                mistake.detector,
                group.example.cure.in_general,
                activity,
                detectors,
            ]
            yield Candidate(
                name,
                mistake.episode,
                partial(make, name, mistake),
                # The failures that a lesson is written from have room of their own.
                quota=(f"{mistake.id} {is_cited}", 2 if is_cited else TASKS_A_MISTAKE),
                basis=f"{crc32(ascii(known).encode()):08x}",
                mistake=mistake.id,
            )

    def _control(self, ref: str, mistake: str, forbidden: Detector | None = None) -> Candidate:
        name = task_name("control", ref, mistake)

        def make() -> Task:
            turn = self._turn(ref)
            moment = before_allowed(turn, forbidden) if forbidden else before_answer(turn)
            moment.control_for = mistake
            return checked_task(name, turn, moment)

        return Candidate(name, ref, make, (f"control {mistake}", 2 if mistake else CONTROLS))

    def _turn(self, ref: str) -> Episode:
        for episode in self._read(ref.partition("/")[0]):
            if episode.ref == ref:
                return episode
        raise Unusable("The user said it in passing, and not as a prompt")
