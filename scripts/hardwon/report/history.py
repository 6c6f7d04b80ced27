"""A project's mistakes, pages, proposals and rules, with the links between them."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Literal, TypeVar

from hardwon.errors import HardwonError
from hardwon.memory import frontmatter
from hardwon.memory.agents import GENERALIST, ROUTING
from hardwon.memory.commands import COMMANDS, Command, command_texts
from hardwon.memory.rulebook import Rulebook
from hardwon.memory.skills import Purpose, Skill, purpose_path, read_purpose
from hardwon.mistakes.groups import Group, grouped
from hardwon.mistakes.mistake import Mistake
from hardwon.mistakes.survey import read_survey
from hardwon.proposals.origins import Origins
from hardwon.proposals.proposal import PROPOSALS, Proposal, read_proposal
from hardwon.record.counting import field_records, lesson_records
from hardwon.record.times_made import SEEN_BY_THE_RECORD, as_mistakes, recounted
from hardwon.record.track_record import TrackRecord
from hardwon.report.shown_files import ShownFiles
from hardwon.store.project import Project
from hardwon.text import one_line
from hardwon.traces.call_text import call_line
from hardwon.traces.episodes import read_episodes
from hardwon.wiki.pages import ARCHIVE, PATTERNS, Pattern, read_pattern

Kind = Literal["skill", "specialist", "command", "generalist", "routing"]
_T = TypeVar("_T")
_NOTES: dict[str, tuple[Kind, str]] = {
    GENERALIST: ("generalist", "Working habits that every agent is given."),
    ROUTING: ("routing", "Notes on splitting and delegating work, for the main agent."),
}


@dataclass
class RuleHistory:
    """Anything that agents are told, or were, or that was proposed for them."""

    kind: Kind
    name: str
    description: str = ""
    text: str = ""
    in_force: bool = False
    skill: Skill | None = None
    purpose: Purpose | None = None
    arrival: str = ""
    proposals: list[Proposal] = field(default_factory=list)  # Oldest first.
    # The ids of those that the user turned against.
    outdated: set[str] = field(default_factory=set)

    @property
    def state(self) -> str:
        statuses = {proposal.status for proposal in self.proposals}
        if self.in_force:
            return "in force"
        named = {"accepted": "retired", "undone": "undone", "pending": "proposed"}
        return next((state for status, state in named.items() if status in statuses), "rejected")

    @property
    def was_in_force(self) -> bool:
        return self.state not in ("proposed", "rejected")

    @property
    def title(self) -> str:
        return f"/{self.name}" if self.kind == "command" else self.name

    @property
    def is_learned(self) -> bool:
        if self.purpose:
            return self.purpose.origin == "learned"
        return any(p.action == "lesson" and p.author != "user" for p in self.causes)

    @property
    def accepted_at(self) -> float:
        return max((p.decided for p in self.causes), default=0)

    @property
    def is_counted(self) -> bool:
        return self.state in ("in force", "retired") and self.kind != "command"

    @property
    def causes(self) -> list[Proposal]:
        """The proposals that made it what it is or was; if it never was, those that would have."""
        accepted = [proposal for proposal in self.proposals if proposal.status == "accepted"]
        accepted = [p for p in accepted if not (self.in_force and p.id in self.outdated)]
        return accepted if accepted or self.in_force else self.proposals


Subject = RuleHistory | Proposal | Pattern


class History:
    """A file that cannot be read is named in `damaged`, and all else is read as if it were gone."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.files = ShownFiles(project.files().folder)
        self.damaged: list[str] = []
        self.survey = read_survey(project)
        self._episodes = functools.lru_cache(1)(lambda id: read_episodes(project, id))
        self._done: dict[tuple[str, str], str] = {}
        self._records: dict[str, TrackRecord] = {}
        self._moved: dict[str, str] = {}
        self.patterns = {page.name: page for page in self._read_patterns()}
        paths = [path for path in self.files.under(PROPOSALS) if path.endswith(".json")]
        read = (
            self._whole(path, functools.partial(read_proposal, self.files, path)) for path in paths
        )
        self.proposals = {p.id: p for p in sorted(filter(None, read), key=lambda p: p.created)}
        self.rules = {(rule.kind, rule.name): rule for rule in self._rules_in_force()}
        # What is noise counts only where a page or a proposal cites nothing else of its kind.
        lessons = [mistake for mistake in self.survey.mistakes if not mistake.noise]
        found = {g.id: g for g in grouped(lessons)}
        found |= {g.id: g for g in grouped(self.survey.mistakes) if g.id not in found}
        counted = recounted(project, self.files, self.survey, list(found.values()))
        self.groups = {group.id: group for group in counted}
        self._by_pattern: dict[str, list[Proposal]] = {}
        self._by_mistake: dict[str, list[Proposal]] = {}
        for proposal in self.proposals.values():
            self._link(proposal)
        everything = list(self.proposals.values())
        origins = Origins(everything)
        for rule in self.rules.values():
            # A merge or a new name brings the lessons of the other skill with it.
            ids = {p.id for p in (*rule.proposals, *origins.lessons_of(rule.name))}
            rule.proposals = [proposal for proposal in everything if proposal.id in ids]
            rule.outdated = origins.outdated

    @functools.cached_property
    def records(self) -> dict[str, TrackRecord]:
        self._records = field_records(self.project, self.files, self.survey)
        return self._records

    @functools.cached_property
    def lesson_records(self) -> dict[str, TrackRecord]:
        lessons = [p for p in self.proposals.values() if p.action == "lesson"]
        return lesson_records(self.project, lessons, self.survey)

    def record_of(self, rule: RuleHistory) -> TrackRecord | None:
        return self.records.get(rule.name) if rule.is_counted else None

    def records_of(self, rules: list[RuleHistory]) -> list[TrackRecord]:
        """For a few rules, without counting for all the others."""
        names = [rule.name for rule in rules if rule.is_counted]
        if new := [name for name in names if name not in self._records]:
            self._records |= field_records(self.project, self.files, self.survey, only=new)
        return [self._records[name] for name in names if name in self._records]

    def page(self, name: str) -> Pattern | None:
        """A page by its name, or by one that it had before a merge."""
        for _ in range(len(self._moved)):
            if name in self.patterns or name not in self._moved:
                break
            name = self._moved[name]
        return self.patterns.get(name)

    def pages_by_any_name(self) -> dict[str, Pattern]:
        return {name: page for name in self._moved if (page := self.page(name))} | self.patterns

    def patterns_of(self, source: RuleHistory | Proposal) -> list[Pattern]:
        if isinstance(source, Proposal):
            names = source.patterns
        else:
            names = [name for proposal in source.causes for name in proposal.patterns]
            names += source.purpose.patterns if source.purpose else []
        return list({page.name: page for page in map(self.page, names) if page}.values())

    def groups_of(self, source: Subject) -> list[Group]:
        return [self.groups[id] for id in dict.fromkeys(self._ids(source)) if id in self.groups]

    def mistakes_of(self, source: Subject) -> list[Mistake]:
        """Every occurrence, oldest first. For what has a record, exactly those that it counts."""
        found = [mistake for group in self.groups_of(source) for mistake in group.occurrences]
        record = None
        if isinstance(source, RuleHistory):
            record = next(iter(self.records_of([source])), None)
        elif isinstance(source, Proposal):
            record = self.lesson_records.get(source.id)
        found.sort(key=lambda mistake: mistake.at)
        if record and record.has_mistake:
            found = as_mistakes(record.made, found)
        return list(map(self.opened, found))

    def opened(self, mistake: Mistake) -> Mistake:
        """With what the agent did, if nothing failed there and only the record saw it."""
        if mistake.signature != SEEN_BY_THE_RECORD:
            return mistake
        if (key := (mistake.episode, mistake.call)) not in self._done:
            episode = next(e for e in self._episodes(mistake.session) if e.ref == mistake.episode)
            did = f'the turn for "{episode.typed}"'
            if call := next((call for call in episode.calls if call.id == mistake.call), None):
                wrote = "" if call.action.line else call.action.new_text
                did = f"{call_line(call, episode.worktree)} {wrote}"
            self._done[key] = one_line(did, 300)
        return mistake.model_copy(update={"failed": self._done[key]})

    def proposals_of(self, source: Pattern | Group) -> list[Proposal]:
        if isinstance(source, Pattern):
            return self._by_pattern.get(source.name, [])
        return self._by_mistake.get(source.id, [])

    def rules_of(self, proposals: Iterable[Proposal]) -> list[RuleHistory]:
        keys = (_rule_key(c.path) for p in proposals for c in p.changes if not c.is_passage)
        return [self.rules[key] for key in dict.fromkeys(keys)]

    def _ids(self, source: Subject) -> list[str]:
        if isinstance(source, Pattern):
            return source.mistakes
        proposals = source.causes if isinstance(source, RuleHistory) else [source]
        own = [id for proposal in proposals for id in proposal.mistakes]
        return own or [id for page in self.patterns_of(source) for id in page.mistakes]

    def _link(self, proposal: Proposal) -> None:
        for page in self.patterns_of(proposal):
            self._by_pattern.setdefault(page.name, []).append(proposal)
        for group in self.groups_of(proposal):
            self._by_mistake.setdefault(group.id, []).append(proposal)
        for change in (change for change in proposal.changes if not change.is_passage):
            rule = self.rules.setdefault(key := _rule_key(change.path), RuleHistory(*key))
            rule.proposals.append(proposal)
            is_latest = proposal.status == "accepted" or rule.state != "retired"
            if not rule.in_force and is_latest and _holds_the_text(change.path):
                fields, rule.text = frontmatter.split(change.after or change.before or "")
                rule.description = frontmatter.text_of(fields.get("description"))

    def _read_patterns(self) -> Iterable[Pattern]:
        for path in (p for top in (ARCHIVE, PATTERNS) for p in self.files.under(top)):
            if not path.lower().endswith(".md"):
                continue
            if page := self._whole(path, functools.partial(read_pattern, self.files, path)):
                yield page
            elif target := frontmatter.split(self.files.read(path) or "")[0].get("moved_to"):
                name = PurePosixPath(str(target)).name.removesuffix(".md")
                if name != PurePosixPath(path).stem:
                    self._moved[PurePosixPath(path).stem] = name

    def _rules_in_force(self) -> Iterable[RuleHistory]:
        book = Rulebook(self.files)
        self.damaged += book.damaged.values()
        for rule in {rule.name: rule for rule in book.rules}.values():
            if skill := rule.skill:
                read = functools.partial(read_purpose, self.files, skill.name)
                self._whole(purpose_path(skill.name), read)  # The rulebook does without one.
                texts = skill.description, skill.body
                yield RuleHistory(
                    "skill", skill.name, *texts, True, skill, rule.purpose, rule.arrival
                )
            else:
                texts = _NOTES[rule.path][1], rule.stored.strip()
                yield RuleHistory(rule.level, rule.name, *texts, True, arrival=rule.arrival)
        for agent in book.specialists:
            texts = agent.description, agent.prompt
            yield RuleHistory(
                "specialist", agent.name, *texts, True, arrival="when it is delegated to"
            )
        for name, text in command_texts(self.files).items():
            command = Command.parse(text, name)
            texts = command.description, command.body
            yield RuleHistory("command", name, *texts, True, arrival=f"when you type /{name}")

    def _whole(self, path: str, read: Callable[[], _T]) -> _T | None:
        try:
            return read()
        except (HardwonError, OSError) as error:
            self.damaged.append(str(error) if path in str(error) else f"{path}: {error}")
            self.files.leave_out(path)
            return None


def _holds_the_text(path: str) -> bool:
    return not path.startswith("skills/") or path.lower().endswith("/skill.md")


def _rule_key(path: str) -> tuple[Kind, str]:
    if path in _NOTES:
        return _NOTES[path][0], _NOTES[path][0]
    top, name, *_ = path.split("/")
    kind: Kind = "command" if top == COMMANDS else "specialist"
    return ("skill", name) if top == "skills" else (kind, name.removesuffix(".md"))
