"""Counting each rule's record: by its mistakes and detectors, or else as the judge found."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple
from zlib import crc32

from hardwon.hosts import CLAUDE_CODE, CODEX
from hardwon.memory.agent_context import export_paths
from hardwon.memory.codex_context import only_reader
from hardwon.memory.rulebook import Rulebook
from hardwon.memory.skills import read_skills
from hardwon.mistakes.mistake import Mistake
from hardwon.mistakes.occasions import occasions
from hardwon.mistakes.survey import Survey, read_survey
from hardwon.proposals.origins import Origins, TracedRule
from hardwon.proposals.proposal import Proposal, read_proposals
from hardwon.record.judgments import Judgments, Outcome, rule_key
from hardwon.record.track_record import Made, Share, TrackRecord
from hardwon.store.files import Files
from hardwon.store.project import Project
from hardwon.traces import cache
from hardwon.traces.detectors import Detector
from hardwon.traces.episodes import Episode, episodes
from hardwon.traces.events import Handover
from hardwon.traces.raw_files import versions
from hardwon.traces.trace import read_trace

# "Before" is this many sessions, so that a new rule never has years of traces read again.
SESSIONS_BEFORE = 200
_CHANCE_DETECTORS = 3
_LATELY = 7 * 86_400


class _WatchedRule(NamedTuple):
    """One rule, and the lessons that say which mistakes it should cure."""

    rule: str
    since: float
    lessons: list[Proposal]
    until: float = math.inf
    host: str = ""  # The one agent that has it. Only that agent's sessions count.

    @property
    def names(self) -> set[str]:
        """Under which it has been handed over. Other words may have brought it a new one."""
        return {self.rule, *(lesson.name for lesson in self.lessons)}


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


def record_against(project: Project, lesson: Proposal, survey: Survey) -> str:
    """Its record, if that speaks against it. A note and a change of mind are the user's word."""
    is_noted = any(m.kind == "note" and m.id in lesson.mistakes for m in survey.mistakes)
    if lesson.action != "lesson" or lesson.replaces or is_noted:
        return ""
    record = lesson_records(project, [lesson], survey).get(lesson.id)
    return record.need() if record and record.speaks_against else ""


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
    if CODEX in survey.hosts or any(p.host for w in watches.values() for p in w.lessons):
        limits = {skill.name: skill.host for skill in read_skills(project.files())}
        watches = {k: w._replace(host=_host(project, w, limits)) for k, w in watches.items()}
    signs = {key: _signs(watch, survey, by_id, judgments) for key, watch in watches.items()}
    rows = _scan(project, [sign for same in signs.values() for sign in same])
    handovers: dict[str, list[tuple[str, Handover]]] = {}
    for session in survey.sessions.values():
        for handover in session.handovers:
            for rule in handover.rules:
                handovers.setdefault(rule, []).append((session.id, handover))

    worked = survey.worked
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
        own = {id(h): (s, h) for name in watch.names for s, h in handovers.get(name, [])}
        given = [(session, h) for session, h in own.values() if since <= h.at < until]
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
        its = (s for s in worked if watch.host in ("", s.host))
        open_then = {s.id for s in its if since <= s.ended_at and s.started_at < until}
        record.sessions_since = len(open_then.union(session for session, _ in given))
        judged = (ref for sign in signs[key] for ref in reversed(sign.judged))
        record.is_judged_since = any(_began(ref, survey) >= since for ref in judged)
        _count(record, signs[key], rows, watch, survey, is_given=watch.rule not in edited)
    return records


def _host(project: Project, watch: _WatchedRule, limits: dict[str, str]) -> str:
    """`limits` are those of the skills in force, which the user may have changed since."""
    if watch.rule in limits and watch.since != math.inf:
        return limits[watch.rule]
    last = watch.lessons[-1] if watch.lessons else None
    if last and last.level == "instructions":
        return only_reader(project.root, last.name)
    return "" if not last else CLAUDE_CODE if last.level == "specialist" else last.host


def _weigh_wishes(
    record: TrackRecord, made: list[Mistake], judged: dict[str, Outcome | None], survey: Survey
) -> None:
    """What the user wanted before they said that it holds from now on is no word against it."""
    said = [m for m in made if m.message and m.user_said and m.said_as != "repeated"]
    said.sort(key=lambda mistake: mistake.at)
    record.asked, record.occasions = [mistake.user_said for mistake in said], occasions(made)
    since = max((mistake.at for mistake in said if mistake.is_standing), default=0)
    opposed = [ref for ref, outcome in judged.items() if outcome == "opposite"]
    record.opposed = sum(_began(ref, survey) > since for ref in opposed) if judged else None


def _is_judged_lately(sign: _WatchedMistake, survey: Survey) -> bool:
    """With learning off, a rule is not unused just because nothing is judged."""
    last = next(reversed(sign.judged), "")
    return any(s.ended_at - _began(last, survey) < _LATELY for s in survey.worked[-1:])


def _judged(
    lessons: list[Proposal], watch: _WatchedRule, judgments: Judgments, survey: Survey
) -> dict[str, Outcome | None]:
    """A turn in which the rule was in force counts by the words that it had then."""
    since, first = watch.since, rule_key(watch.lessons[0])
    return {
        ref: outcome
        for lesson in lessons
        for ref, outcome in judgments.of(lesson).items()
        if rule_key(lesson) == first or not since <= _began(ref, survey) < lesson.decided
    }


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
    sessions = [s for s in survey.sessions.values() if watch.host in ("", s.host)]
    found = []
    for cure in cures:
        since = _since(cure[0])
        ids = dict.fromkeys(id for p in cure for id in p.mistakes)
        mistakes = [m for id in ids for m in by_id.get(id, [])]
        chances = list(_by_key([m.chance for m in mistakes if m.chance]).items())
        first = max(0, bisect_left(sessions, since, key=lambda s: s.started_at) - SESSIONS_BEFORE)
        # The survey finds each failure of a call. A detector that ignores the error finds more
        # only by taking in calls that worked, or that failed for another reason.
        are_failures = mistakes and all(m.call and m.error and not m.message for m in mistakes)
        own = (detector for lesson in cure for detector in lesson.detectors)
        detectors = _by_key([one for one in own if one.output_has or not are_failures])
        is_seen = detectors or any(not mistake.message for mistake in mistakes)
        if judged := {} if is_seen else _judged(cure, watch, judgments, survey):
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
        parts, changed = episodes(read_trace(project.whole, session)), True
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
    watch: _WatchedRule,
    survey: Survey,
    is_given: bool,
) -> None:
    """A turn counts once, however many of the rule's mistakes it could have held."""
    until = watch.until
    turns: dict[str, tuple[bool, Made]] = {}
    record.is_observable = not signs or any(sign.is_observable for sign in signs)
    record.is_judged = any(sign.judged for sign in signs)
    untelling: set[str] = set()  # Turns that cannot show what the rule saved.
    for sign in signs:
        # What only the user's words show gives no chances beside those that code can see.
        is_open = not (sign.chances or sign.judged) and sign.is_observable == record.is_observable
        for ref, at, call, is_made, delivered in _chances(sign, rows, watch.names, is_open):
            is_after = at >= sign.since
            turn = Made(ref, at, call, is_after, is_after and (delivered or not is_given))
            known = turns.get(ref)
            if at < until and (not known or (is_made, is_after) > (known[0], known[1].is_after)):
                turns[ref] = is_made, turn
            if at < until and is_after and (is_made or sign.chances or sign.judged):
                record.last_needed = max(record.last_needed, at)
            # Of the turns that were not judged only the bad ones are known.
            is_unjudged = sign.judged and ref not in sign.judged
            if is_unjudged or (
                is_after and is_given and survey.sessions[ref.partition("/")[0]].imported
            ):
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
    if survey.hosts[1:] and turns and not watch.host:
        record.by_host = {host: Share() for host in survey.hosts}
        for ref, (is_made, turn) in turns.items():
            share = record.by_host[survey.host_of(ref)]
            share.chances_before += not turn.is_after
            share.chances_after += turn.is_after
            share.made_before += is_made and not turn.is_after
            share.made_after += is_made and turn.is_after
    if record.is_observable:
        record.chances_after = sum(turn.is_after for _, turn in turns.values())
        record.chances_before = len(turns) - record.chances_after
        record.chances_delivered = sum(turn.had_rule for _, turn in turns.values())


def _chances(
    sign: _WatchedMistake, rows: dict[str, Any], names: set[str], is_open: bool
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
                had = any(late.get(n, 0) < at for n in names.intersection(handed_over.split("\n")))
                yield ref, at, call, bool(made), had
