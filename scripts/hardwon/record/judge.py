"""The judge on real turns: did a rule apply, and was it kept? It is for what no detector sees."""

import time
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import NamedTuple

from pydantic import BaseModel

from hardwon.errors import Refused, UnusableReply
from hardwon.mistakes.survey import Survey
from hardwon.model.ask import Question, ask
from hardwon.model.profile import profile
from hardwon.model.prompts import data, instructions, sections
from hardwon.model.runner import Runner
from hardwon.model.set_aside import SetAside
from hardwon.proposals.decisions import withdraw
from hardwon.proposals.origins import rules_in_force
from hardwon.proposals.proposal import Proposal, pending
from hardwon.record.counting import is_seen_by_code, record_against
from hardwon.record.judgments import Batch, Judgments, Outcome, rule_key, rule_text
from hardwon.record.turn_text import turn_text
from hardwon.text import whole_sentences
from hardwon.traces.episodes import Episode, read_episodes
from hardwon.traces.sendable import Sendable

BATCH_USD = 0.10
TURNS_BEFORE = 40
_TURNS_SINCE = 400  # So that a pause in learning brings no long bill.
_RULES_A_BATCH = 15
_TURNS_A_BATCH = 40
_RULE_CHARACTERS = 1_500
# The worker waits for this many turns, or this long, so that a batch is worth its instructions.
_FEWEST_TURNS = 20
_LONGEST_WAIT = 86_400
_STILL_RUNNING = 3600


class Finding(BaseModel):
    turn: int
    rule: int
    evidence: str
    outcome: Outcome


class Findings(BaseModel):
    findings: list[Finding]


class _Turn(NamedTuple):
    at: float
    ref: str
    is_recorded: bool  # By hooks, so the agent could have had a rule.


class TurnJudge:
    def __init__(self, runner: Runner, project: Sendable, survey: Survey) -> None:
        self._runner, self._project, self._survey = runner, project, survey
        self._judgments, self._aside = Judgments(project), SetAside(runner.home, project)
        self._episodes = lru_cache(8)(lambda id: {e.ref: e for e in read_episodes(project, id)})
        headless = runner.home.settings().learn_from_headless
        # A small model cannot keep a batch of turns apart, so it is given none.
        sessions = [] if profile(runner.home, "judge").wording_only else survey.worked
        self._turns = sorted(
            _Turn(at, ref, not session.imported)
            for session in sessions
            if headless or not session.headless
            for at, ref in zip(session.times, session.episodes, strict=True)
        )

    def before_offering(self, lesson: Proposal) -> None:
        """Also where a detector sees a wish broken: only a model sees the opposite asked for."""
        is_wish = any(m.message for m in self._survey.mistakes if m.id in lesson.mistakes)
        is_rule = lesson.action == "lesson" and rule_text(lesson)
        if is_rule and (is_wish or not is_seen_by_code([lesson], self._survey)):
            self._judge([(lesson, rule_text(lesson), self._before(lesson, lesson.host))])

    def catch_up(self, at_once: bool) -> None:
        """On the proposals that wait, and the rules in force that no detector sees."""
        files = self._project.files()
        for proposal in pending(files):
            self.before_offering(proposal)
            if why := record_against(self._project, proposal, self._survey):
                with self._project.change(f"Withdraw {proposal.id}") as now:
                    if proposal in pending(now):
                        withdraw(now, proposal, f"Its record speaks against it. {why}")
        wanted = [
            (rule.lessons[-1], rule.text, self._around(rule.lessons, rule.host))
            for rule in rules_in_force(files)
            if rule.lessons and not is_seen_by_code(rule.lessons, self._survey)
            if rule_text(rule.lessons[-1])
        ]
        self._judge(wanted, at_once)

    def _of(self, host: str) -> list[_Turn]:
        """The turns that a rule for one agent, or with no `host` for all, is judged on."""
        return [turn for turn in self._turns if host in ("", self._survey.host_of(turn.ref))]

    def _before(self, lesson: Proposal, host: str) -> list[_Turn]:
        """What came before a change of mind is no evidence about the new wish."""
        earlier = [] if lesson.replaces else self._of(host)
        return [turn for turn in earlier if turn.at < lesson.created][-TURNS_BEFORE:]

    def _around(self, lessons: list[Proposal], host: str) -> list[_Turn]:
        """Those before a revision were judged by the rule's earlier words."""
        same = next(lesson for lesson in lessons if rule_key(lesson) == rule_key(lessons[-1]))
        since = [t for t in self._of(host) if t.at >= same.decided and t.is_recorded][
            -_TURNS_SINCE:
        ]
        return self._before(same, host) + since if same is lessons[0] else since

    def _judge(self, wanted: list[tuple[Proposal, str, list[_Turn]]], at_once: bool = True) -> None:
        """Turns that lack the same rules' judgments are asked about together."""
        lacking: dict[_Turn, dict[str, str]] = defaultdict(dict)
        put_off = self._aside.now()
        for lesson, text, turns in wanted:
            key, done = rule_key(lesson), self._judgments.of(lesson)
            for turn in turns:
                if turn.ref not in done and f"{key} {turn.ref}" not in put_off:
                    lacking[turn][key] = text
        alike: dict[tuple[tuple[str, str], ...], list[_Turn]] = defaultdict(list)
        for turn in sorted(lacking):
            alike[tuple(lacking[turn].items())].append(turn)
        for rules, turns in alike.items():
            is_worth_it = len(turns) >= _FEWEST_TURNS or time.time() - turns[0].at > _LONGEST_WAIT
            for start in range(0, len(rules) if at_once or is_worth_it else 0, _RULES_A_BATCH):
                for batch in self._batches(turns):
                    self._ask(dict(rules[start : start + _RULES_A_BATCH]), batch)

    def _batches(self, turns: list[_Turn]) -> Iterator[list[Episode]]:
        """Each session's turns together. One that may still be running is left for later."""
        refs = sorted((turn.ref for turn in turns), key=self._started)
        for start in range(0, len(refs), _TURNS_A_BATCH):
            part = refs[start : start + _TURNS_A_BATCH]
            found = filter(None, (self._episodes(r.partition("/")[0]).get(r) for r in part))
            if batch := list(filter(self._is_over, found)):
                yield batch

    def _started(self, ref: str) -> tuple[float, str]:
        session = self._survey.sessions[ref.partition("/")[0]]
        return session.started_at, session.id

    def _is_over(self, turn: Episode) -> bool:
        quiet = time.time() - self._survey.sessions[turn.session].ended_at
        return bool(turn.next or turn.final_reply) or quiet > _STILL_RUNNING

    def _ask(self, rules: dict[str, str], turns: list[Episode]) -> None:
        texts = [whole_sentences(text, _RULE_CHARACTERS) for text in rules.values()]
        prompt = sections(
            data("The turns", "\n\n".join(self._described(turns, " ".join(texts)))),
            data("The rules", "\n".join(f"{n}. {text}" for n, text in enumerate(texts, 1))),
        )
        question = Question("judge", instructions(__file__), prompt, Findings, BATCH_USD)
        try:
            reply = ask(self._runner, question, partial(_refusal, len(turns), len(rules)))
        except UnusableReply as error:
            if isinstance(error, Refused) and (half := len(turns) // 2):
                self._ask(rules, turns[:half])
                self._ask(rules, turns[half:])
                return
            keys = [f"{key} {turn.ref}" for key in rules for turn in turns]
            self._aside.add("judge", "judgment", keys, error)
            return
        found = {
            key: {turns[f.turn - 1].ref: f.outcome for f in reply.value.findings if f.rule == n}
            for n, key in enumerate(rules, 1)
        }
        refs = [turn.ref for turn in turns]
        self._judgments.add(Batch(at=time.time(), model=reply.model, turns=refs, rules=found))

    def _described(self, turns: list[Episode], about: str) -> Iterator[str]:
        sessions = list(dict.fromkeys(turn.session for turn in turns))
        shown = {turn.ref for turn in turns}
        for number, turn in enumerate(turns, 1):
            own = list(self._episodes(turn.session).values())
            earlier = own[: next(n for n, one in enumerate(own) if one.ref == turn.ref)]
            unseen = earlier if earlier and earlier[-1].ref not in shown else []
            head = f"Turn {number}, session {sessions.index(turn.session) + 1}"
            yield f"{head}\n{turn_text(turn, about, unseen)}"


def _refusal(turns: int, rules: int, reply: Findings) -> str:
    if all(1 <= f.turn <= turns and 1 <= f.rule <= rules for f in reply.findings):
        return ""
    return f"The turns go from 1 to {turns}, and the rules from 1 to {rules}."
