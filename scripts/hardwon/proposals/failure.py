"""The failure that a round works on, with all that code can tell a model about it."""

from dataclasses import dataclass, field

from hardwon.mistakes.mistake import Mistake
from hardwon.model.prompts import data, sections
from hardwon.proposals.levels import Options
from hardwon.proposals.proposal import Example, Proposal
from hardwon.store.text import count, one_line, shorten
from hardwon.traces.episodes import Episode
from hardwon.traces.outcomes import shell_line, went_wrong
from hardwon.traces.spans import span
from hardwon.wiki.cases import facts
from hardwon.wiki.pages import Pattern


@dataclass(frozen=True)
class Failure:
    pattern: Pattern
    mistakes: list[Mistake]  # Those that the page cites, oldest first.
    episodes: list[Episode]  # Theirs.
    options: Options
    rule_record: str = ""  # Whether a rule against it reached the agent.
    expected_answers: list[str] = field(default_factory=list)

    @property
    def mistake(self) -> Mistake:
        """The newest occurrence among those that best show the cure."""
        return max(self.mistakes, key=lambda m: (bool(m.fix or m.user_said), m.at))

    @property
    def example(self) -> Example:
        return Example.model_validate(self.mistake.model_dump(include=set(Example.model_fields)))

    @property
    def commands_that_worked(self) -> list[str]:
        calls = (call for episode in self.episodes for call in episode.calls)
        return [shell_line(call) for call in calls if call.status == "ok" and not went_wrong(call)]

    def describe(self, with_page: bool = True, to_diagnose: bool = False) -> str:
        """For a model. A diagnosis gets the trace, but not the page's fix, which would sway it."""
        mistake, page = self.mistake, self.pattern.text * with_page
        shown = [e for e in self.episodes if e.ref == mistake.episode and to_diagnose]
        if to_diagnose:
            page = page.partition("\n## Fix\n")[0]
        return sections(
            data(f"The page {self.pattern.name}", shorten(page, 1_500)),
            data("The episode", "".join(span(episode, mistake.call) for episode in shown)),
            data(f"Seen in {count(self.options.sessions, 'session')}", "\n".join(facts(mistake))),
            self.history(),
        )

    def history(self) -> str:
        """What was tried against it, and what came of that."""
        earlier = "\n".join(map(_outcome, self.options.earlier))
        return sections(data("Earlier corrections for it", earlier), self.rule_record)


def _outcome(proposal: Proposal) -> str:
    reason = f" Reason: {proposal.reason}" if proposal.reason else ""
    return (
        f"{proposal.id}, {proposal.level}: {proposal.status}, verdict {proposal.trial.verdict}."
        f"{one_line(reason, 300)} It said: {one_line(proposal.added, 400)}"
    )
