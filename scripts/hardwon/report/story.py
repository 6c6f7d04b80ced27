"""The story of one rule, pattern or proposal: its causes, its revisions and its record."""

from dataclasses import dataclass

from hardwon.mistakes.mistake import Mistake
from hardwon.proposals.proposal import Proposal
from hardwon.record.track_record import TrackRecord, lesson_records
from hardwon.report.history import History, RuleHistory
from hardwon.wiki.pages import Pattern


@dataclass(frozen=True)
class Story:
    kind: str
    name: str
    state: str
    description: str
    text: str
    origin: str  # For a rule that no lesson made: what there is to say of where it came from.
    patterns: list[Pattern]
    errors: list[Mistake]  # Those that it was written from, oldest first.
    occurrences: list[Mistake]  # Every time that the same mistakes were made.
    proposals: list[Proposal]
    records: list[TrackRecord]
    damaged: list[str]


def story_of(history: History, subject: RuleHistory | Proposal | Pattern) -> Story:
    origin = ""
    kind: str
    if isinstance(subject, RuleHistory):
        kind, name, state = subject.kind, subject.name, subject.state
        description, text = subject.description, subject.text
        patterns, proposals = history.patterns_of(subject), subject.proposals
        cited = {ref for proposal in subject.causes for ref in proposal.episodes}
        records = history.records_of([subject])
        if not any(proposal.action == "lesson" for proposal in subject.causes):
            origin = (subject.purpose and subject.purpose.why) or "Written or added by you."
    elif isinstance(subject, Proposal):
        kind, name, state = "proposal", subject.id, subject.status
        description, text = subject.summary, subject.diff
        patterns, proposals, cited = history.patterns_of(subject), [subject], set(subject.episodes)
        lessons = [subject] if subject.action == "lesson" else []
        records = [*lesson_records(history.project, lessons, history.survey).values()]
    else:
        kind, name, state = "pattern", subject.name, subject.kind
        state += ", archived" if subject.archived else ""
        description, text = subject.title, subject.text
        patterns, proposals, cited = [subject], history.proposals_of(subject), set()
        records = history.records_of(
            history.rules_of(p for p in proposals if p.status == "accepted")
        )
    cited = cited or {ref for page in patterns for ref in page.episodes}
    occurrences = history.mistakes_of(subject)
    return Story(
        kind=kind,
        name=name,
        state=state,
        description=description,
        text=text,
        origin=origin,
        patterns=patterns,
        errors=[mistake for mistake in occurrences if mistake.episode in cited],
        occurrences=occurrences,
        proposals=proposals,
        records=records,
        damaged=history.damaged,
    )
