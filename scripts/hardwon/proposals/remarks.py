"""What the user has said against rules in force: in prompts, and in reasons for rejecting.

Code finds a remark that contradicts a rule in the rule's own words. The reader finds the others.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from hardwon.memory.contradictions import contradicting_pairs, sentences, turned
from hardwon.memory.similarity import closest, likeness
from hardwon.mistakes.mistake import Mistake
from hardwon.mistakes.reader_answers import ReaderAnswers
from hardwon.mistakes.survey import Survey
from hardwon.mistakes.user_lessons import last_said, outdated_until
from hardwon.mistakes.user_messages import Message
from hardwon.proposals.origins import TracedRule
from hardwon.proposals.overlaps import read_compared
from hardwon.proposals.proposal import Proposal, read_proposals
from hardwon.proposals.told import Told, key_of, own_rules
from hardwon.store.files import Files
from hardwon.store.project import Project
from hardwon.wording import is_for_good

_NEAREST = 8


@dataclass(frozen=True)
class Remark:
    at: float
    said: str
    rules: list[TracedRule]  # Those that it may be against.
    wish: str = ""  # The new rule in the user's words, if code can tell that they are one.
    message: Message | None = None
    rejected: Proposal | None = None
    mistakes: list[Mistake] = field(default_factory=list)  # Of the lesson that the reader saw.

    @property
    def key(self) -> str:
        source = self.message.ref if self.message else self.rejected and self.rejected.id
        first_rule = min(rule.id for rule in self.rules) if self.message else ""
        return key_of(f"{source} {self.at} {first_rule}")


class Remarks:
    def __init__(self, project: Project, files: Files, survey: Survey, headless: bool) -> None:
        self._files, self._survey = files, survey
        self._answers = ReaderAnswers(project)
        self._own = own_rules(files)
        self._messages = [
            m for m in survey.messages if headless or not survey.sessions[m.session].headless
        ]
        self._last = last_said(self._answers, self._messages)
        self._opposites = self._answers.opposites()
        self._until = outdated_until(self._answers, self._messages)

    def unheard(self) -> list[Remark]:
        """Oldest first. Of several prompts against one rule, only the latest counts."""
        latest: dict[str, Remark] = {}
        for remark in sorted(self._in_prompts, key=lambda r: (r.at, bool(r.mistakes))):
            latest |= {rule.id: remark for rule in remark.rules}
        rejected = (p for p in read_proposals(self._files) if p.status == "rejected")
        found = [*latest.values(), *(of_rejection(p, self._own) for p in rejected)]
        heard = read_compared(self._files).heard
        unheard = {remark.key: remark for remark in found if remark and remark.key not in heard}
        return sorted(unheard.values(), key=lambda remark: remark.at)

    def is_contested(self, one: Told, since: float = 0) -> bool:
        """Whether the user has said anything against it. `since` is for a rule of their files."""
        since = self.last_wanted(one) if one.own else since
        heard = read_compared(self._files).heard
        dismissed = {
            r.message.ref for r in self._in_prompts if r.message and heard.get(r.key) is False
        }
        later = [m for m in self._messages if m.at >= since and m.ref not in dismissed]
        by_reader = {self._last[id].ref for id in self._against(one)}
        return any(m.ref in by_reader for m in later) or any(self._by_words([one], later))

    def outdated(self) -> dict[str, float]:
        """By a lesson's id, the last time that the user said the opposite, or typed it in."""
        until = dict(self._until)
        for one in self._own:
            for id in self._against(one):
                until[id] = max(until.get(id, 0), one.own.typed if one.own else 0)
        return until

    def last_wanted(self, one: Told) -> float:
        """To accept a rule is not to take back what one said after the sessions behind it."""
        rule = one.own
        assert rule
        cited = {ref for lesson in rule.lessons for ref in lesson.episodes}
        own = (m for m in self._survey.mistakes if m.id in rule.mistakes)
        times = [m.at for m in own if m.user_said or m.episode in cited]
        return max([rule.typed, *times]) if times else rule.since

    @cached_property
    def _in_prompts(self) -> list[Remark]:
        since = {one.id: self.last_wanted(one) for one in self._own}
        opposed: dict[str, list[TracedRule]] = {}
        for one in self._own:
            for id in self._against(one):
                if one.own and self._last[id].at >= since[one.id]:
                    opposed.setdefault(id, []).append(one.own)
        found = []
        for id, rules in opposed.items():
            if (message := self._last[id]).at >= self._until.get(id, 0):
                # The last words about it may be a detail of what was said just before.
                quotes = self._answers.lessons[id].quotes
                own = (
                    m for m in self._messages if m.ref in quotes and m.session == message.session
                )
                said = " ".join(quotes[m.ref] for m in own)
                made = [m for m in self._survey.mistakes if m.id == id and not m.noise]
                wish = _wish(said, rules) if is_for_good(said) else ""
                found.append(Remark(message.at, said, rules, wish, message, mistakes=made))
        recent = [m for m in self._messages if m.at >= min(since.values(), default=m.at + 1)]
        for one, message, said in self._by_words(self._own, recent, is_for_good):
            if one.own and message.at >= since[one.id] and (wish := _wish(said, [one.own])):
                found.append(Remark(message.at, said, [one.own], wish, message))
        return found

    def _against(self, one: Told) -> list[str]:
        """The ids of the lessons that the reader found to be against a rule, or its own lessons."""
        own = one.own.mistakes if one.own else set()
        marks = {one.key, *own}
        return [id for id in self._last if id not in own and marks & self._opposites[id]]

    @staticmethod
    def _by_words(
        told: list[Told], messages: list[Message], having: Callable[[str], bool] = bool
    ) -> Iterator[tuple[Told, Message, str]]:
        said = [(m, s) for m in messages for _, s in m.sentences if having(s)]
        texts = [*(one.in_full for one in told), *(text for _, text in said)]
        for first, second in contradicting_pairs([("", text) for text in texts]):
            if first < len(told) <= second and not texts[second].endswith("?"):
                yield told[first], *said[second - len(told)]


def of_rejection(proposal: Proposal, own: list[Told]) -> Remark | None:
    """The reason may be about the rule that the proposal was for, or about one like it."""
    reason = proposal.reason
    if proposal.decided_by != "user" or not reason.strip():
        return None
    rules = [one.own for one in own if one.own and one.own.since <= proposal.decided]
    for rule in rules:
        if wish := _wish(reason, [rule]):
            return Remark(proposal.decided, reason, [rule], wish, rejected=proposal)
    paths = {change.path for change in proposal.changes}
    touched = [
        r for r in rules if (r.skill and r.path in paths) or r.mistakes & {*proposal.mistakes}
    ]
    about = f"{reason} {proposal.added}"
    alike = [rule for rule in rules if likeness(reason, rule.words) and rule not in touched]
    near = [*touched, *closest(about, alike, lambda rule: rule.words)][:_NEAREST]
    return Remark(proposal.decided, reason, near, rejected=proposal) if near else None


def _wish(said: str, rules: list[TracedRule]) -> str:
    if len(rules) > 1:
        return ""
    turning = (turned(rules[0].words, sentence) for sentence in sentences(said))
    return next(filter(None, turning), "")
