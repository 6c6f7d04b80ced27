"""The story of one rule, pattern or proposal: its causes, its revisions and its record."""

from hardwon.proposals.proposal import Proposal
from hardwon.report.history import History, RuleHistory, Subject


class Story:
    def __init__(self, history: History, subject: Subject) -> None:
        self.kind: str
        self.origin = (
            ""  # For a rule that no lesson made: what there is to say of where it came from.
        )
        if isinstance(subject, RuleHistory):
            self.kind, self.name, self.state = subject.kind, subject.name, subject.state
            self.description, self.text = subject.description, subject.text
            self.patterns, self.proposals = history.patterns_of(subject), subject.proposals
            self.records = history.records_of([subject])
            cited = {ref for proposal in subject.causes for ref in proposal.episodes}
            if subject.kind == "command":
                self.origin = " ".join(proposal.summary for proposal in subject.causes[:1])
            elif not any(proposal.action == "lesson" for proposal in subject.causes):
                self.origin = (
                    subject.purpose and subject.purpose.why
                ) or "Written or added by you."
        elif isinstance(subject, Proposal):
            self.kind, self.name, self.state = "proposal", subject.id, subject.status
            self.description, self.text = subject.summary, subject.diff
            self.patterns, self.proposals = history.patterns_of(subject), [subject]
            record = history.lesson_records.get(subject.id)
            self.records = [record] if record else []
            cited = set(subject.episodes)
        else:
            self.kind, self.name, self.state = "pattern", subject.name, subject.kind
            self.state += ", archived" if subject.archived else ""
            self.description, self.text = subject.title, subject.text
            self.patterns, self.proposals = [subject], history.proposals_of(subject)
            accepted = (proposal for proposal in self.proposals if proposal.status == "accepted")
            self.records = history.records_of(history.rules_of(accepted))
            cited = set()
        cited = cited or {ref for page in self.patterns for ref in page.episodes}
        # Every time that the same mistakes were made, and those that it was written from.
        self.occurrences = history.mistakes_of(subject)
        self.errors = [mistake for mistake in self.occurrences if mistake.episode in cited]
        self.is_routine = any(proposal.action == "routine" for proposal in self.proposals)
        self.damaged = history.damaged
