"""What real sessions show of each rule, counted by code.

It is observation, not proof: the work, the code and the model all change while a rule is in force.
"""

import math
from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple
from zlib import crc32

from hardwon.memory.export.exporting import native_names
from hardwon.memory.skills import read_skills, skill_path, slug
from hardwon.mistakes.mistake import Mistake
from hardwon.mistakes.survey import Survey, read_survey
from hardwon.proposals.proposal import RULE_LISTS, Proposal, read_proposals
from hardwon.proposals.retiring import lessons_of, retired
from hardwon.store.files import Files
from hardwon.store.project import Project
from hardwon.text import count
from hardwon.traces import cache
from hardwon.traces.detectors import Detector
from hardwon.traces.episodes import Episode, episodes
from hardwon.traces.events import Handover
from hardwon.traces.raw_files import versions
from hardwon.traces.trace import read_trace

CAVEAT = "This is observation, not proof."
# "Before" is this many sessions, so that a new rule never has years of traces read again.
SESSIONS_BEFORE = 200
_CHANCE_DETECTORS = 3


@dataclass
class TrackRecord:
    """A chance is an episode in which the mistake could have been made, or was."""

    name: str
    accepted_at: float = 0
    has_mistake: bool = False  # False for a rule that the user brought: nothing says what it cures.
    exported: bool = False  # Then Claude Code hands it over, where no hook sees that.
    sessions_since: int = 0
    handed_over: int = 0
    last_handed_over: float = 0
    last_needed: float = 0  # The last sign that the work still calls for it.
    tripped: int = 0  # The times that a tripwire of its fired.
    chances_before: int = 0
    recurrences_before: int = 0
    chances_after: int = 0
    recurrences_after: int = 0
    chances_delivered: int = 0  # Of the chances after, those at which the agent had the rule.
    ignored: int = 0  # Of the recurrences after, those at which the agent had the rule.
    undelivered: int = 0  # And those at which it is known that it did not.

    def describe(self) -> str:
        return f"{self.delivery()} {self.effect()} {CAVEAT}" if self.effect() else self.delivery()

    def delivery(self) -> str:
        since = f"since {date.fromtimestamp(self.accepted_at)}"
        tripped = f" Its tripwire fired {count(self.tripped, 'time')}." if self.tripped else ""
        if self.exported:
            return f"It is exported: Claude Code loads it by itself, which is not counted.{tripped}"
        if not self.sessions_since:
            return f"There has been no session {since}, when it came into force."
        often = "Never handed over"
        if self.handed_over:
            often = f"Handed over {count(self.handed_over, 'time')}"
        return f"{often} in {count(self.sessions_since, 'session')} {since}.{tripped}"

    def effect(self) -> str:
        if not (self.chances_before or self.chances_after):
            return ""
        before = _rate(self.recurrences_before, self.chances_before)
        after = _rate(self.recurrences_after, self.chances_after)
        if not self.chances_after:
            return f"Before the rule, the mistake was made {before}; since, it has not come up."
        text = f"Before the rule, the mistake was made {before}; since, {after}."
        if not self.chances_before:
            text = f"Since the rule came into force, the mistake was made {after}."
        if self.ignored:
            text += f" The agent had the rule and ignored it {count(self.ignored, 'time')}."
        if self.undelivered:
            text += f" The rule had not reached the agent {count(self.undelivered, 'time')}."
        return text


class _WatchedRule(NamedTuple):
    """One rule, and the lessons that say which mistakes it should cure."""

    rule: str
    since: float
    lessons: list[Proposal]
    until: float = math.inf


def field_records(
    project: Project, files: Files, survey: Survey | None = None, only: list[str] | None = None
) -> dict[str, TrackRecord]:
    """By rule name: every skill, `generalist`, `routing`, and whatever else a lesson put in force.

    A retired skill's record ends at its retirement.
    """
    watches = {name: w for name, w in _watches(files).items() if only is None or name in only}
    return _records(project, survey or read_survey(project), watches)


def lesson_records(
    project: Project, lessons: list[Proposal], survey: Survey | None = None
) -> dict[str, TrackRecord]:
    """By proposal id. This tells apart the lines of the generalist prompt or the routing notes."""
    watches = {
        p.id: _WatchedRule(p.name, p.decided, [p]) for p in lessons if p.status == "accepted"
    }
    return _records(project, survey or read_survey(project), watches) if watches else {}


def had_rule(episode: Episode, rule: str, at: float) -> bool:
    """A skill that a failure brings comes too late to prevent that failure."""
    return rule in episode.handed_over and _late(episode).get(rule, 0) < at


def _late(episode: Episode) -> dict[str, float]:
    handovers = [event for event in reversed(episode.events) if isinstance(event, Handover)]
    return {rule: h.at for h in handovers if h.via in ("file", "failure") for rule in h.rules}


def _watches(files: Files) -> dict[str, _WatchedRule]:
    accepted = [p for p in read_proposals(files) if p.status == "accepted"]
    paths = {skill.name: skill_path(skill.name) for skill in read_skills(files)}
    paths |= {name: path for name, path in RULE_LISTS.items() if files.read(path)}
    watches, ended = {}, {name: p.decided for name, p in retired(files).items()}
    for name in dict.fromkeys([*paths, *(p.name for p in accepted if p.action == "lesson")]):
        lessons = lessons_of(name, accepted)
        since = min(p.decided for p in lessons) if lessons else _written(files, paths[name])
        watches[name] = _WatchedRule(name, since, lessons, ended.get(name, math.inf))
    return watches


def _written(files: Files, path: str) -> float:
    file = files.folder / path
    return (file if file.exists() else files.folder).stat().st_mtime


class _WatchedMistake(NamedTuple):
    """How one mistake shows in a trace."""

    since: float  # When the first lesson against it was accepted.
    made: dict[str, float]  # By episode, when the survey found it.
    detectors: dict[str, Detector]
    chances: dict[str, Detector]  # With none, every episode is a chance.
    sessions: list[str]


def _records(
    project: Project, survey: Survey, watches: dict[str, _WatchedRule]
) -> dict[str, TrackRecord]:
    by_id: dict[str, list[Mistake]] = {}
    for mistake in survey.mistakes:
        by_id.setdefault(mistake.id, []).append(mistake)
    signs = {key: _signs(watch, survey, by_id) for key, watch in watches.items()}
    rows = _scan(project, [sign for same in signs.values() for sign in same])
    handovers: dict[str, list[Handover]] = {}
    for handover in (h for session in survey.sessions.values() for h in session.handovers):
        for rule in handover.rules:
            handovers.setdefault(rule, []).append(handover)

    worked = [(s.started_at, s.ended_at) for s in survey.sessions.values() if s.episodes]
    records, native = {}, native_names(project.root)
    for key, watch in watches.items():
        record = records[key] = TrackRecord(watch.rule, watch.since, bool(watch.lessons))
        record.exported = watch.until == math.inf and slug(watch.rule) in native
        during = [h for h in handovers.get(watch.rule, []) if watch.since <= h.at < watch.until]
        ways = Counter(handover.via == "tripwire" for handover in during)
        record.handed_over, record.tripped = ways[False], ways[True]
        record.last_handed_over = max((handover.at for handover in during), default=0)
        # Every session gets a standing rule, so where chances can be told, they say more.
        can_tell = bool(signs[key]) and all(sign.chances for sign in signs[key])
        sought = (h.at for h in during if not (can_tell and h.via in ("start", "subagent")))
        record.last_needed = max(sought, default=0)
        since, until = watch.since, watch.until
        record.sessions_since = sum(since <= end and start < until for start, end in worked)
        for sign in signs[key]:
            _count(record, sign, rows, until)
    return records


def _signs(
    watch: _WatchedRule, survey: Survey, by_id: dict[str, list[Mistake]]
) -> list[_WatchedMistake]:
    """One for each mistake: lessons that share one are revisions of one cure."""
    cures: list[list[Proposal]] = []
    for lesson in sorted(watch.lessons, key=lambda lesson: lesson.decided):
        same = (c for c in cures if any({*p.mistakes} & {*lesson.mistakes} for p in c))
        if (cure := next(same, None)) is None:
            cures.append(cure := [])
        cure.append(lesson)
    sessions = list(survey.sessions.values())
    found = []
    for cure in cures:
        since = cure[0].decided
        ids = dict.fromkeys(id for p in cure for id in p.mistakes)
        mistakes = [m for id in ids for m in by_id.get(id, [])]
        chances = list(_by_key([m.chance for m in mistakes if m.chance]).items())
        first = max(0, bisect_left(sessions, since, key=lambda s: s.started_at) - SESSIONS_BEFORE)
        found.append(
            _WatchedMistake(
                since,
                {mistake.episode: mistake.at for mistake in reversed(mistakes)},
                _by_key([detector for p in cure for detector in p.detectors]),
                dict(chances[:_CHANCE_DETECTORS]),
                [session.id for session in sessions[first:]],
            )
        )
    return found


def _by_key(detectors: list[Detector]) -> dict[str, Detector]:
    return {f"{crc32(d.model_dump_json().encode()):08x}": d for d in detectors}


def _scan(project: Project, signs: list[_WatchedMistake]) -> dict[str, Any]:
    """By session: its episodes, and when each detector first matched in each. No user's text."""
    path = project.cache / "traces" / "field"
    current = versions(project)
    cached = cache.load(path)
    rows = {session: row for session, row in cached.items() if row["v"] == current.get(session)}
    wanted: dict[str, dict[str, Detector]] = {}
    for sign in signs:
        detectors = sign.detectors | sign.chances
        for session in sign.sessions:
            wanted.setdefault(session, {}).update(detectors)
    changed = len(rows) != len(cached)
    for session, detectors in wanted.items():
        tried = set(rows[session]["tried"].split()) if session in rows else set()
        if session in rows and detectors.keys() <= tried:
            continue
        parts, changed = episodes(read_trace(project, session)), True
        row = rows.setdefault(session, {"v": current.get(session), "hits": {}})
        row["episodes"] = [[e.ref, e.at, "\n".join(e.handed_over), _late(e)] for e in parts]
        row["tried"] = " ".join(tried | detectors.keys())
        for key in detectors.keys() - tried:
            matches = detectors[key].matches
            if hits := {e.ref: c.at for e in parts for c in reversed(e.calls) if matches(c)}:
                row["hits"][key] = hits
    if changed:
        cache.save(path, rows)
    return rows


def _count(record: TrackRecord, sign: _WatchedMistake, rows: dict[str, Any], until: float) -> None:
    keys = {*sign.detectors, *sign.chances}
    made_in = {ref.partition("/")[0] for ref in sign.made}
    for session in sign.sessions:
        hits = rows[session]["hits"]
        if sign.chances and session not in made_in and keys.isdisjoint(hits):
            continue
        fired = {ref: at for key in sign.detectors if key in hits for ref, at in hits[key].items()}
        could = {ref: at for key in sign.chances if key in hits for ref, at in hits[key].items()}
        for ref, began, handed_over, late in rows[session]["episodes"]:
            made = sign.made.get(ref) or fired.get(ref)
            at = made or (could.get(ref) if sign.chances else began)
            if not at or at >= until:
                continue
            if at < sign.since:
                record.chances_before += 1
                record.recurrences_before += bool(made)
                continue
            had = record.name in handed_over.split("\n") and late.get(record.name, 0) < at
            record.chances_after += 1
            if made or sign.chances:
                record.last_needed = max(record.last_needed, at)
            record.chances_delivered += had
            record.recurrences_after += bool(made)
            record.ignored += bool(made) and had
            record.undelivered += bool(made) and not (had or record.exported)


def _rate(recurrences: int, chances: int) -> str:
    return f"at {recurrences:,} of {count(chances, 'chance')}"
