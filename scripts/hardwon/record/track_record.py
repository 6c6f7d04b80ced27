"""What real sessions show of each rule: by its detectors, or else as the judge found.

It is observation, not proof: the work, the code and the model all change while a rule is in force.
"""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from typing import Any, NamedTuple
from zlib import crc32

from hardwon.memory.agent_context import export_paths
from hardwon.memory.rulebook import Rulebook
from hardwon.mistakes.mistake import Mistake
from hardwon.mistakes.occasions import occasions
from hardwon.mistakes.survey import Survey, read_survey
from hardwon.proposals.origins import Origins, TracedRule
from hardwon.proposals.proposal import Proposal, read_proposals
from hardwon.record.judgments import Judgments, Outcome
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
_LATELY = 7 * 86_400


@dataclass(frozen=True)
class Made:
    """One turn in which a rule's mistake was made. Every count of a rule is a count of these."""

    episode: str
    at: float
    call: str  # Its id, if a detector saw it.
    is_after: bool
    had_rule: bool


@dataclass
class TrackRecord:
    """A chance is an episode in which the mistake could have been made, or was."""

    name: str
    accepted_at: float = 0
    has_mistake: bool = False  # False for a rule that the user brought: nothing says what it cures.
    exported: bool = False
    is_waiting: bool = False  # It is only proposed, so all that it counts is "before".
    is_observable: bool = True  # False: only the user's words show the mistake.
    is_judged: bool = False  # A model found its chances, since no detector can.
    asked: list[str] = field(default_factory=list)  # The user's words each time, oldest first.
    occasions: int = 0  # The sessions that the mistake was found in, without messages sent again.
    opposed: int | None = None  # The times that they asked for the opposite, if that was judged.
    sessions_since: int = 0
    handed_over: int = 0
    last_handed_over: float = 0
    last_needed: float = 0  # The last sign that the work still calls for it.
    tripped: int = 0  # The times that a tripwire of its fired.
    overridden: int = 0  # Of those, the times that the agent went ahead.
    chances_before: int = 0
    recurrences_before: int = 0
    chances_after: int = 0
    recurrences_after: int = 0
    chances_delivered: int = 0  # Of the chances after, those at which the agent had the rule.
    ignored: int = 0  # Of the recurrences after, those at which the agent had the rule.
    undelivered: int = 0  # And those at which it is known that it did not.
    made: list[Made] = field(default_factory=list)  # Oldest first.
    course: str = "|"  # A mark for each chance: `x` made, `.` not. The rule came at `|`.

    @property
    def speaks_against(self) -> bool:
        return (self.opposed or 0) >= max(self.occasions, 1)

    def describe(self) -> str:
        if self.is_waiting:
            return self.need()
        return f"{self.delivery()} {self.effect()} {CAVEAT}" if self.effect() else self.delivery()

    def need(self) -> str:
        """For a proposal: whether the work calls for it, and whether the user wants it."""
        missed, chances = self.recurrences_before, self.chances_before
        parts = []
        if self.is_judged:
            applied = f"It applied {count(chances, 'time')}, and the agent missed it {missed:,}"
            parts.append(
                f"{applied}, as a model judged." if chances else "It has not applied lately."
            )
        elif chances:
            parts.append(f"The mistake was made {_rate(missed, chances)}.")
        if self.asked or self.opposed:
            opposed = count(self.opposed, "time") if self.opposed else "never"
            opposite = "" if self.opposed is None else f", and {opposed} for the opposite"
            parts.append(f"You asked for it {count(len(self.asked), 'time')}{opposite}.")
        return " ".join(parts)

    def delivery(self) -> str:
        since = f"since {date.fromtimestamp(self.accepted_at)}"
        tripped = f" Its tripwire fired {count(self.tripped, 'time')}." if self.tripped else ""
        if self.overridden:
            tripped += f" The agent overrode it {count(self.overridden, 'time')}."
        if not self.sessions_since:
            return f"There has been no session {since}, when it came into force."
        often = "Never handed over"
        if self.handed_over:
            often = f"Handed over {count(self.handed_over, 'time')}"
        return f"{often} in {count(self.sessions_since, 'session')} {since}.{tripped}"

    def effect(self) -> str:
        if not self.is_observable:
            before, after = (
                count(n, "time") for n in (self.recurrences_before, self.recurrences_after)
            )
            raised = (
                f" You raised it {before} before the rule, and {after} since." if self.made else ""
            )
            return f"No detector sees whether it is kept, and no model has judged that yet.{raised}"
        if not (self.chances_before or self.chances_after):
            return ""
        what, rate = ("it was kept", _kept) if self.is_judged else ("the mistake was made", _rate)
        before = rate(self.recurrences_before, self.chances_before)
        after = rate(self.recurrences_after, self.chances_after)
        text = f"Before the rule, {what} {before}; since, {after}."
        if not self.chances_after:
            text = f"Before the rule, {what} {before}; since, it has not come up."
        elif not self.chances_before:
            text = f"Since the rule came into force, {what} {after}."
        if self.is_judged:
            text += " A model judged that."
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
    """By proposal id, for those that wait too. This tells apart the lines of a list."""
    watches = {
        p.id: _WatchedRule(p.name, _since(p), [p])
        for p in lessons
        if p.status == "accepted" or (p.status == "pending" and p.mistakes)
    }
    return _records(project, survey or read_survey(project), watches) if watches else {}


def with_records(
    project: Project, files: Files, survey: Survey, rules: list[TracedRule]
) -> list[tuple[TracedRule, TrackRecord]]:
    """For rules that have lessons. A line of a list has the record of its latest."""
    skills = field_records(project, files, survey, [rule.name for rule in rules if rule.skill])
    lines = lesson_records(project, [r.lessons[-1] for r in rules if not r.skill], survey)
    return [(r, skills[r.name] if r.skill else lines[r.lessons[-1].id]) for r in rules]


def is_seen_by_code(lessons: list[Proposal], survey: Survey) -> bool:
    ids = {id for lesson in lessons for id in lesson.mistakes}
    found = (mistake for mistake in survey.mistakes if mistake.id in ids)
    return any(lesson.detectors for lesson in lessons) or any(not m.message for m in found)


def _since(lesson: Proposal) -> float:
    return math.inf if lesson.status == "pending" else lesson.decided


def had_rule(episode: Episode, rule: str, at: float) -> bool:
    """A skill that a failure brings comes too late to prevent that failure."""
    return rule in episode.handed_over and _late(episode).get(rule, 0) < at


def _late(episode: Episode) -> dict[str, float]:
    handovers = [event for event in reversed(episode.events) if isinstance(event, Handover)]
    return {rule: h.at for h in handovers if h.via in ("file", "failure") for rule in h.rules}


def _watches(files: Files) -> dict[str, _WatchedRule]:
    origins = Origins(read_proposals(files))
    in_force = {rule.name: origins.traced(rule, files).since for rule in Rulebook(files).rules}
    watches = {}
    for name in dict.fromkeys([*in_force, *(p.name for p in origins.accepted)]):
        lessons, end = origins.lessons_of(name), origins.ended_by.get(name)
        if lessons or name in in_force:
            since = lessons[0].decided if lessons else in_force[name]
            until = end.decided if end and name not in in_force else math.inf
            watches[name] = _WatchedRule(name, since, lessons, until)
    return watches


class _WatchedMistake(NamedTuple):
    """How one mistake shows in a trace."""

    since: float  # When the first lesson against it was accepted.
    made: dict[str, Mistake]  # By episode, what the survey found.
    detectors: dict[str, Detector]
    chances: dict[str, Detector]  # With none, every episode is a chance.
    sessions: list[str]
    judged: dict[str, Outcome | None]  # By episode. Empty if code sees the mistake.

    @property
    def is_observable(self) -> bool:
        is_seen = self.detectors or self.judged
        return bool(is_seen) or any(not mistake.message for mistake in self.made.values())


def _records(
    project: Project, survey: Survey, watches: dict[str, _WatchedRule]
) -> dict[str, TrackRecord]:
    by_id: dict[str, list[Mistake]] = {}
    for mistake in survey.mistakes:
        by_id.setdefault(mistake.id, []).append(mistake)
    judgments = Judgments(project)
    signs = {key: _signs(watch, survey, by_id, judgments) for key, watch in watches.items()}
    rows = _scan(project, [sign for same in signs.values() for sign in same])
    handovers: dict[str, list[tuple[str, Handover]]] = {}
    for session in survey.sessions.values():
        for handover in session.handovers:
            for rule in handover.rules:
                handovers.setdefault(rule, []).append((session.id, handover))

    worked = survey.worked
    imported = {session.id for session in worked if session.imported}
    records = {}
    edited = {p.name for w in watches.values() for p in w.lessons if p.level == "instructions"}
    for key, watch in watches.items():
        record = records[key] = TrackRecord(watch.rule, has_mistake=bool(watch.lessons))
        record.is_waiting = watch.since == math.inf
        record.accepted_at = 0 if record.is_waiting else watch.since
        ids = dict.fromkeys(id for lesson in watch.lessons for id in lesson.mistakes)
        made = [m for id in ids for m in by_id.get(id, []) if not m.noise and m.at < watch.until]
        _weigh_wishes(record, made, judgments.of(*watch.lessons), survey)
        record.exported = any((project.root / p).exists() for p in export_paths(watch.rule))
        since, until = watch.since, watch.until
        given = [(id, h) for id, h in handovers.get(watch.rule, []) if since <= h.at < until]
        during = [handover for _, handover in given]
        ways = Counter(handover.via for handover in during)
        record.tripped, record.overridden = ways.pop("tripwire", 0), ways.pop("override", 0)
        record.handed_over = ways.total()
        record.last_handed_over = max((handover.at for handover in during), default=0)
        # Every session gets a standing rule, so where chances can be told, they say more.
        can_tell = bool(signs[key]) and all(
            sign.chances or _is_judged_lately(sign, survey) for sign in signs[key]
        )
        sought = (h.at for h in during if not (can_tell and h.via in ("start", "subagent")))
        record.last_needed = max(sought, default=0)
        open_then = {s.id for s in worked if since <= s.ended_at and s.started_at < until}
        record.sessions_since = len(open_then.union(id for id, _ in given))
        _count(record, signs[key], rows, until, imported, is_given=watch.rule not in edited)
    return records


def _weigh_wishes(
    record: TrackRecord, made: list[Mistake], judged: dict[str, Outcome | None], survey: Survey
) -> None:
    """What the user wanted before they said that it holds from now on is no word against it."""
    said = sorted((m for m in made if m.message and m.user_said), key=lambda m: m.at)
    record.asked, record.occasions = [mistake.user_said for mistake in said], occasions(made)
    since = max((mistake.at for mistake in said if mistake.is_standing), default=0)
    opposed = [ref for ref, outcome in judged.items() if outcome == "opposite"]
    record.opposed = sum(_began(ref, survey) > since for ref in opposed) if judged else None


def _is_judged_lately(sign: _WatchedMistake, survey: Survey) -> bool:
    """With learning off, a rule is not unused just because nothing is judged."""
    last = next(reversed(sign.judged), None)
    return bool(last and survey.worked[-1].ended_at - _began(last, survey) < _LATELY)


def _began(ref: str, survey: Survey) -> float:
    session = survey.sessions.get(ref.partition("/")[0])
    return session.times[session.episodes.index(ref)] if session and ref in session.episodes else 0


def _signs(
    watch: _WatchedRule, survey: Survey, by_id: dict[str, list[Mistake]], judgments: Judgments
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
        since = _since(cure[0])
        ids = dict.fromkeys(id for p in cure for id in p.mistakes)
        mistakes = [m for id in ids for m in by_id.get(id, [])]
        chances = list(_by_key([m.chance for m in mistakes if m.chance]).items())
        first = max(0, bisect_left(sessions, since, key=lambda s: s.started_at) - SESSIONS_BEFORE)
        detectors = _by_key([detector for p in cure for detector in p.detectors])
        is_seen = detectors or any(not mistake.message for mistake in mistakes)
        if judged := {} if is_seen else judgments.of(*cure):
            # What the user asked for along with the task, the agent had no chance to miss.
            mistakes, chances = [m for m in mistakes if not m.is_with_task], []
        found.append(
            _WatchedMistake(
                since,
                {mistake.episode: mistake for mistake in reversed(mistakes)},
                detectors,
                dict(chances[:_CHANCE_DETECTORS]),
                [session.id for session in sessions[first:]],
                judged,
            )
        )
    return found


def _by_key(detectors: list[Detector]) -> dict[str, Detector]:
    return {f"{crc32(d.model_dump_json().encode()):08x}": d for d in detectors}


def _scan(project: Project, signs: list[_WatchedMistake]) -> dict[str, Any]:
    """By session: its episodes, and when each detector first matched in each. No user's text."""
    path = project.cache / "traces" / "records"
    current = versions(project)
    cached = cache.load(path)
    rows = {session: row for session, row in cached.items() if row["v"] == current.get(session)}
    wanted: dict[str, dict[str, Detector]] = {}
    for sign in signs:
        detectors = sign.detectors | sign.chances
        for session in sign.sessions:
            wanted.setdefault(session, {}).update(detectors)
    changed = len(rows) != len(cached)
    for session, detectors in cache.saving(path, rows, wanted.items()):
        tried = set(rows[session]["tried"].split()) if session in rows else set()
        if session in rows and detectors.keys() <= tried:
            continue
        parts, changed = episodes(read_trace(project, session)), True
        row = rows.setdefault(session, {"v": current.get(session), "hits": {}})
        row["episodes"] = [[e.ref, e.at, "\n".join(e.handed_over), _late(e)] for e in parts]
        row["tried"] = " ".join(tried | detectors.keys())
        for key in detectors.keys() - tried:
            found = ((e.ref, detectors[key].first_in(e)) for e in parts)
            if hits := {ref: [call.at, call.id] for ref, call in found if call}:
                row["hits"][key] = hits
    if changed:
        cache.save(path, rows)
    return rows


def _count(
    record: TrackRecord,
    signs: list[_WatchedMistake],
    rows: dict[str, Any],
    until: float,
    imported: set[str],
    is_given: bool,
) -> None:
    """A turn counts once, however many of the rule's mistakes it could have held."""
    turns: dict[str, tuple[bool, Made]] = {}
    record.is_observable = not signs or any(sign.is_observable for sign in signs)
    record.is_judged = any(sign.judged for sign in signs)
    untelling: set[str] = set()  # Turns that cannot show what the rule saved.
    for sign in signs:
        # What only the user's words show gives no chances beside those that code can see.
        is_open = not (sign.chances or sign.judged) and sign.is_observable == record.is_observable
        for ref, at, call, is_made, delivered in _chances(sign, rows, record.name, is_open):
            is_after = at >= sign.since
            turn = Made(ref, at, call, is_after, is_after and (delivered or not is_given))
            known = turns.get(ref)
            if at < until and (not known or (is_made, is_after) > (known[0], known[1].is_after)):
                turns[ref] = is_made, turn
            if at < until and is_after and (is_made or sign.chances or sign.judged):
                record.last_needed = max(record.last_needed, at)
            # Of the turns that were not judged only the bad ones are known.
            is_unjudged = sign.judged and ref not in sign.judged
            if is_unjudged or (is_after and is_given and ref.partition("/")[0] in imported):
                untelling.add(ref)
    record.made = sorted((turn for is_made, turn in turns.values() if is_made), key=lambda t: t.at)
    record.recurrences_after = sum(made.is_after for made in record.made)
    record.recurrences_before = len(record.made) - record.recurrences_after
    record.ignored = sum(made.had_rule for made in record.made)
    record.undelivered = record.recurrences_after - record.ignored
    in_order = sorted((turns[ref] for ref in turns.keys() - untelling), key=lambda turn: turn[1].at)
    record.course = "|".join(
        "".join(".x"[is_made] for is_made, turn in in_order if turn.is_after == side)
        for side in (False, True)
    )
    if record.is_observable:
        record.chances_after = sum(turn.is_after for _, turn in turns.values())
        record.chances_before = len(turns) - record.chances_after
        record.chances_delivered = sum(turn.had_rule for _, turn in turns.values())


def _chances(
    sign: _WatchedMistake, rows: dict[str, Any], rule: str, is_open: bool
) -> Iterator[tuple[str, float, str, bool, bool]]:
    """Its episode, time and call, whether the mistake was made, and if the rule was there."""
    for session in sign.sessions:
        hits = rows[session]["hits"]
        fired, could = (
            {ref: hit for key in keys for ref, hit in hits.get(key, {}).items()}
            for keys in (sign.detectors, sign.chances)
        )
        unanswered = False  # A detector saw it, and the user has not spoken of it since.
        for ref, began, handed_over, late in rows[session]["episodes"]:
            if (outcome := sign.judged.get(ref)) in ("kept", "missed"):
                (could if outcome == "kept" else fired)[ref] = began, ""
            found, made = sign.made.get(ref), fired.get(ref)
            # A complaint about what was counted in an earlier turn is no second mistake.
            if found and not made and not (found.message and unanswered):
                made = found.at, ""
            unanswered = (unanswered or ref in fired) and not (found and found.message)
            if chance := made or could.get(ref) or (is_open and (began, "")):
                at, call = chance
                had = rule in handed_over.split("\n") and late.get(rule, 0) < at
                yield ref, at, call, bool(made), had


def _kept(recurrences: int, chances: int) -> str:
    return f"{count(chances - recurrences, 'time')} of {chances:,}"


def _rate(recurrences: int, chances: int) -> str:
    return f"at {recurrences:,} of {count(chances, 'chance')}"
