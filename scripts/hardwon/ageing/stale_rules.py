"""Rules must keep earning their place. Code proposes to retire, merge or shorten; no model does."""

import time
from collections.abc import Iterator
from datetime import date
from pathlib import Path

from hardwon.actions.shell import commands
from hardwon.ageing.dead_references import Repository
from hardwon.hosts import CLAUDE_CODE
from hardwon.memory.agent_context import AgentContext, export_paths
from hardwon.memory.bans import spelled_out
from hardwon.memory.export.rule_format import RULES
from hardwon.memory.index.for_calls import tripwire_id
from hardwon.memory.instructions import Instruction, InstructionFile, rules
from hardwon.memory.similarity import bare, likeness, repeats
from hardwon.memory.skills import Skill
from hardwon.mistakes.survey import Survey
from hardwon.projects import worktrees
from hardwon.proposals.decisions import still_applies, submit, withdraw
from hardwon.proposals.evidence import hosts_behind
from hardwon.proposals.origins import TracedRule, rules_in_force
from hardwon.proposals.overlaps import by_meaning, clashes, repeated
from hardwon.proposals.proposal import Change, Intent, Proposal, pending, read_proposals
from hardwon.proposals.retiring import command_retirement
from hardwon.proposals.rule_changes import ending, rewritten, with_triggers
from hardwon.proposals.told import of_each_agent, own_rules, users_files, users_rules
from hardwon.proposals.trial_record import Trial
from hardwon.record.counting import field_records, lesson_records
from hardwon.record.track_record import CAVEAT, TrackRecord
from hardwon.routines.uses import commands_in_force
from hardwon.store.files import Files
from hardwon.store.project import Project
from hardwon.text import count, one_line

MAX_WAITING = 2
# Both must have passed, so that neither a holiday nor one busy week makes a rule look unused.
UNUSED_DAYS = 60
UNUSED_SESSIONS = 30
# A rule that is ignored gets this long to be revised or given a tripwire.
_GRACE_DAYS = 30
_CHANCES_TO_JUDGE = 10
_PAIRS_TO_JUDGE = 6
_STILL_SAID = 0.5
_OVERRIDES, _FIRINGS = 4, 5
_DAY = 86_400


def propose_tidying(project: Project, survey: Survey) -> list[Proposal]:
    found = Inspection(project, project.files(), survey).proposals()
    with project.change_rules("Propose to tidy up") as files:
        for proposal in pending(files):
            if proposal.action != "lesson" and not still_applies(files, proposal):
                withdraw(files, proposal, "The rule has changed since.")
        return [proposal for proposal in found if offer(files, proposal)]


def offer(files: Files, proposal: Proposal) -> bool:
    """Submit it, unless enough wait already, or the user has said no to it."""
    earlier = [p for p in read_proposals(files) if p.action != "lesson"]
    waiting = pending(files)
    refused = [p for p in earlier if p.failed and p.decided_by == "user"]
    skills = {c.path for p in waiting for c in p.changes if c.skill}
    if (
        (
            sum(p.action not in ("lesson", "routine", "adopt") for p in waiting) >= MAX_WAITING
            and not proposal.replaces
        )
        or any(change.path in skills for change in proposal.changes)
        or any(_subjects(proposal) & _subjects(other) for other in (*refused, *waiting))
        or not still_applies(files, proposal)
    ):
        return False
    submit(files, proposal)
    return True


def tidying(rule: TracedRule, action: Intent, why: str, *changes: Change) -> Proposal:
    """With no `changes`, it removes the rule."""
    return Proposal(
        level=rule.level,
        name=rule.name,
        action=action,
        summary=why,
        changes=list(changes) or ending([rule]),
        patterns=list(dict.fromkeys(name for lesson in rule.lessons for name in lesson.patterns)),
        trial=_by_itself(),
    )


def _by_itself() -> Trial:
    reason = "It needs no replays: it follows from your files and sessions."
    return Trial(reason=reason, finished=True)


class Inspection:
    """What speaks against each rule of the memory."""

    def __init__(self, project: Project, files: Files, survey: Survey) -> None:
        self.rules = rules_in_force(files)
        self._project, self._files, self._survey = project, files, survey
        taken = (p for p in read_proposals(files) if (p.action, p.status) == ("adopt", "accepted"))
        self._adopted = {proposal.name for proposal in taken}
        self._repository = Repository(project.root)
        self._by_name = field_records(project, files, survey) if self.rules else {}
        latest = [rule.lessons[-1] for rule in self.rules if rule.lessons]
        self._by_lesson = lesson_records(project, latest, survey)

    def record(self, rule: TracedRule) -> TrackRecord | None:
        if rule.skill:
            return self._by_name.get(rule.name)
        return self._by_lesson[rule.lessons[-1].id] if rule.lessons else None

    def proposals(self) -> list[Proposal]:
        """The surest reasons come first."""
        # What is exported is the team's, and this user's sessions are only a part of its use.
        unpinned = [r for r in self.rules if not (r.pinned or self._by_name[r.name].exported)]
        unpinned = [r for r in unpinned if not r.is_personal]  # Likewise.
        found = [*self._contradicted(), *map(self.stale, unpinned), *self._duplicated(unpinned)]
        checks = (self.orphaned, self.overridden)
        found += [check(rule) for check in checks for rule in self.rules if not rule.pinned]
        found += [check(rule) for check in (self.unhelpful, self.unused) for rule in unpinned]
        return [*filter(None, found), *self._unused_commands()]

    def stale(self, rule: TracedRule) -> Proposal | None:
        """Only what was there when the rule was written: a rule may well warn of a wrong path."""
        record = self.record(rule) or self._by_name[rule.name]
        since = rule.lessons[-1].created if rule.lessons else record.accepted_at
        # Without redirections: a file that the cure wrote was never the project's own.
        fixes = (commands(p.example.fix) for p in rule.lessons if p.example)
        worked = {word for fix in fixes for command in fix for word in command.words}
        beside = (self._files.folder / rule.path).parent

        def gone(text: str) -> list[str]:
            return [
                f"`{missing.name}`"
                for missing in self._repository.missing(text, beside)
                if missing.removed_at >= int(since)
                or ("/" in missing.name and missing.name in worked)
            ]

        if not (names := gone(rule.text)):
            return None
        why = f"It names {', '.join(names)}, which the project no longer has."
        return _without(rule, [part for part in _parts(rule) if gone(part.text)], why)

    def orphaned(self, rule: TracedRule) -> Proposal | None:
        """A skill whose source is gone: a line of the user's, or a teammate's export."""
        root = self._project.root
        if rule.skill and rule.skill.source:
            given = of_each_agent(self._project, root, AgentContext(root, as_written=True).files)
            said = (bare(spelled_out(part)) for file in given for part in rules(file))
            if not any(likeness(text, rule.text) >= _STILL_SAID for text in said):
                return tidying(rule, "retire", f"{rule.skill.source} no longer has this rule.")
        elif rule.skill and rule.name in self._adopted and not rule.is_personal:
            tops = (str(root), *worktrees.linked(str(root)))
            if not any(Path(top, p).exists() for top in tops for p in export_paths(rule.name)):
                return tidying(rule, "retire", "A teammate shared it, and its export is gone.")
        return None

    def overridden(self, rule: TracedRule) -> Proposal | None:
        """The rule stays. Only the tripwire goes."""
        if not (rule.skill and rule.skill.tripwires):
            return None
        events = [h for session in self._survey.sessions.values() for h in session.handovers]
        for wire in rule.skill.tripwires:
            id = tripwire_id(rule.skill, wire)
            own = [event for event in events if id in event.tripwires]
            fired = sorted(event.at for event in own if event.via == "tripwire")[-_FIRINGS:]
            if len(fired) < _FIRINGS:
                continue
            times = sum(event.via == "override" and event.at >= fired[0] for event in own)
            if times >= _OVERRIDES:
                kept = [other for other in rule.skill.tripwires if other != wire]
                after = rule.skill.model_copy(update={"tripwires": kept}).render()
                why = f"The agent overrode it {min(times, _FIRINGS)} of the last {_FIRINGS} times."
                change = rewritten(rule, after)
                return tidying(rule, "retire_tripwire", f"{wire.describe()} {why}", change)
        return None

    def unhelpful(self, rule: TracedRule) -> Proposal | None:
        if not rule.lessons or time.time() - rule.lessons[-1].decided < _GRACE_DAYS * _DAY:
            return None
        lesson = rule.lessons[-1]
        trial, record = lesson.trial, self._by_lesson[lesson.id]
        if trial.verdict == "better":
            return None
        tied = trial.finished and len(trial.pairs) >= _PAIRS_TO_JUDGE and trial.wins <= trial.losses
        tied = tied and hosts_behind(lesson, self._survey) == {CLAUDE_CODE}  # Whom replays run.
        # One that the user accepted knowing that result is their call.
        if tied and len(rule.lessons) == 1 and trial.pairs[-1].at > lesson.decided:
            return tidying(rule, "retire", f"Replays show no gain from it. {trial.summary()}")
        if record.chances_before and record.chances_delivered >= _CHANCES_TO_JUDGE:
            before = record.recurrences_before / record.chances_before
            if record.ignored / record.chances_delivered >= 0.9 * before > 0:
                return tidying(
                    rule, "retire", f"It does not seem to help. {record.effect()} {CAVEAT}"
                )
        return None

    def unused(self, rule: TracedRule) -> Proposal | None:
        record = self.record(rule)
        # A skill for another model or agent is kept from this one on purpose.
        if not record or record.exported or (rule.skill and rule.skill.only_in):
            return None
        last = max(record.accepted_at, record.last_needed, *(p.decided for p in rule.lessons))
        if not (since := self._long_since(last)):
            return None
        return tidying(rule, "retire", f"It is unused: nothing has called for it in the {since}.")

    def _unused_commands(self) -> Iterator[Proposal]:
        for name, accepted, uses in commands_in_force(self._files, self._survey):
            if since := self._long_since(max([accepted, *uses.values()])):
                why = f"You have not typed /{name} in the {since}. Teammates may still use it."
                yield command_retirement(self._files, name, why, _by_itself())

    def _long_since(self, last: float) -> str:
        sessions = sum(session.started_at > last for session in self._survey.worked)
        is_long = sessions >= UNUSED_SESSIONS and time.time() - last >= UNUSED_DAYS * _DAY
        return f"{count(sessions, 'session')} since {date.fromtimestamp(last)}" if is_long else ""

    def _duplicated(self, unpinned: list[TracedRule]) -> Iterator[Proposal]:
        """Of two that say the same, the one that more agents get, or the user's, stays."""
        always = [
            (part.path, part.text)
            for file in users_files(self._project)
            # A rule there may be a teammate's copy.
            if not (file.path.startswith(("/", f"{RULES}/")) or file.host)
            for part in rules(file)
        ]
        habits = [rule for rule in self.rules if rule.level == "generalist"]
        first_habit = len(always)
        always += [(habit.path, habit.text) for habit in habits]
        others = [rule for rule in unpinned if rule.level != "generalist"]
        parts = [(rule, part) for rule in others for part in _parts(rule)]
        same = repeats([text for _, text in always] + [part.text for _, part in parts])
        said_in = {position: always[i][0] for position, i in same.items() if i < len(always)}
        for position, habit in enumerate(habits, first_habit):
            if position in said_in:
                yield tidying(habit, "retire", f"{said_in[position]} says the same.")
        for rule in others:
            numbered = enumerate(parts, len(always))
            repeated = {n: part for n, (owner, part) in numbered if owner is rule and n in said_in}
            # A tripwire is there because the same words elsewhere were ignored.
            if repeated and not rule.is_enforced:
                why = f"{said_in[min(repeated)]} says the same."
                yield _without(rule, list(repeated.values()), why)
        yield from self._merges()

    def _contradicted(self) -> Iterator[Proposal]:
        """One project's rule is no reason to end a personal one in all the others."""
        for new, old in clashes(self._files, own_rules(self._files)):
            assert new.own and old.own
            says_more = old.own.typed and not old.is_one_sentence
            if not (old.own.pinned or says_more) and new.own.is_personal >= old.own.is_personal:
                proposal = tidying(old.own, "retire", f"It contradicts the newer {new.quoted}.")
                yield proposal.model_copy(update={"replaces": {old.id: old.text}})

    def _merges(self) -> Iterator[Proposal]:
        """A personal rule stays in place of a project's, and so does a pinned one."""
        own = own_rules(self._files)
        for pair in repeated(self._files, own):
            kept, other = sorted(
                (one.own for one in pair if one.own),
                key=lambda r: (not r.is_personal, not r.pinned),
            )
            if other.pinned or other.has_files or _for_whom(kept) != _for_whom(other):
                continue
            if len(kept.words) < len(other.words) and kept is not pair.first.own:
                continue  # The one that could go says more.
            if other.skill and kept.skill and kept.is_personal == other.is_personal:
                change = rewritten(kept, with_triggers(kept.skill, [other.skill]).render())
                why = f'The skill {other.name} says the same: "{one_line(other.words, 120)}"'
                yield tidying(kept, "merge", why, *ending([other], [change]))
            elif not other.is_enforced:
                yield tidying(other, "retire", f'"{one_line(kept.words, 120)}" says the same.')
        theirs = [t for t in users_rules(self._project) if not t.path.startswith(("/", RULES))]
        for said, one in by_meaning(self._files, [*own, *theirs], "repeats"):
            rule = one.own
            if not (rule and said.reaches(rule.host)):
                continue
            if not (said.own or rule.is_enforced or rule.pinned or rule.is_personal):
                yield tidying(rule, "retire", f"{said.quoted} says the same.")


def _parts(rule: TracedRule) -> list[Instruction]:
    return rules(InstructionFile(rule.path, rule.text))


def _without(rule: TracedRule, parts: list[Instruction], why: str) -> Proposal:
    """Shorten a skill by these parts. If they are half of it or more, it goes."""
    if not (rule.skill and parts) or 2 * sum(len(part.text) for part in parts) >= len(rule.text):
        return tidying(rule, "retire", why)
    dropped = {number for part in parts for number in range(part.line, part.end_line + 1)}
    lines = [line for n, line in enumerate(rule.text.split("\n"), 1) if n not in dropped]
    after = rule.stored.replace(rule.text, "\n".join(lines).strip("\n"), 1)
    return tidying(rule, "shorten", why, rewritten(rule, after))


def _for_whom(rule: TracedRule) -> tuple[object, ...]:
    skill = rule.skill or Skill(name=rule.name)
    return rule.level == "routing", skill.agent, skill.only_in, bool(skill.paths)


def _subjects(proposal: Proposal) -> set[tuple[str, str]]:
    """What it does to which rule. To merge a skill away is to retire it."""
    found = set()
    for change in proposal.changes:
        if not change.skill:
            found |= {(change.path, line) for line in change.reversed().added.splitlines()}
        else:
            found.add((change.path, "retire" if change.after is None else proposal.action))
    return found
