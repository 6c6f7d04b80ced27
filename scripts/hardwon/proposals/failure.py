"""The failure that a round works on, with all that code can tell a model about it."""

from dataclasses import dataclass, field

from hardwon.hosts import CLAUDE_CODE
from hardwon.memory import frontmatter
from hardwon.memory.rulebook import SHORT
from hardwon.mistakes.mistake import Mistake
from hardwon.model.prompts import data, sections
from hardwon.proposals.levels import Options
from hardwon.proposals.proposal import Example, Proposal
from hardwon.text import count, one_line
from hardwon.traces.calls import went_wrong
from hardwon.traces.episodes import Episode
from hardwon.wiki.cases import dated_facts, occurrences
from hardwon.wiki.pages import Pattern

_SHOWN = 3


@dataclass(frozen=True)
class Failure:
    pattern: Pattern
    mistakes: list[Mistake]  # Those that the page cites, oldest first.
    episodes: list[Episode]  # Theirs.
    options: Options
    rule_record: str = ""  # Whether a rule against it reached the agent.
    expected_answers: list[str] = field(default_factory=list)
    everywhere: list[Mistake] = field(default_factory=list)  # Held-out ones too: never for a model.

    @property
    def mistake(self) -> Mistake:
        """The newest occurrence among those that best show the cause and the cure."""
        return self.most_telling[0]

    @property
    def most_telling(self) -> list[Mistake]:
        def rank(m: Mistake) -> tuple[bool, bool, bool, float]:
            return (
                not m.is_with_task,
                bool(m.cure.call or m.user_said),
                bool(m.error or m.call),
                m.at,
            )

        return sorted(self.mistakes, key=rank, reverse=True)[:_SHOWN]

    @property
    def example(self) -> Example:
        return example_of(self.mistake)

    @property
    def hosts(self) -> set[str]:
        """The agents that made it."""
        return {episode.host for episode in self.episodes}

    @property
    def claude_model(self) -> str:
        """The last to make it. Rules are tested again when Claude's model changes, not Codex's."""
        others = {episode.ref for episode in self.episodes if episode.host != CLAUDE_CODE}
        return next((m.model for m in reversed(self.mistakes) if m.episode not in others), "")

    @property
    def commands_that_worked(self) -> list[str]:
        calls = (call for episode in self.episodes for call in episode.calls)
        return [call.action.line for call in calls if call.status == "ok" and not went_wrong(call)]

    def describe(self, with_page: bool = True, to_diagnose: bool = False) -> str:
        """For a model. A diagnosis gets the traces, but not the page's fix, which would sway it.

        Both get several occurrences: one alone may not show the cause, or what is general in it.
        """
        page = self.pattern.text if with_page else ""
        by_ref = {episode.ref: episode for episode in self.episodes}
        traced = [mistake for mistake in self.most_telling if mistake.episode in by_ref]
        shown = dated_facts(self.most_telling)
        if to_diagnose:
            page, shown = page.partition("\n## Fix\n")[0], occurrences(traced, by_ref) or shown
        return sections(
            data(f"The page {self.pattern.name}", page, 1_500),
            data(f"Seen in {count(self.options.sessions, 'session')}", shown),
            self.history(),
        )

    def history(self) -> str:
        """What was tried against it, and what came of that."""
        earlier = "\n".join(map(_outcome, self.options.earlier))
        return sections(data("Earlier corrections for it", earlier), self.rule_record)


def example_of(mistake: Mistake) -> Example:
    return Example.model_validate(mistake.model_dump(include=set(Example.model_fields)))


def _outcome(proposal: Proposal) -> str:
    reason = f" Reason: {proposal.reason}" if proposal.reason else ""
    said = frontmatter.split(proposal.added)[1]
    return (
        f"{proposal.id}, {proposal.level}: {proposal.status}, verdict {proposal.trial.verdict}."
        f"{one_line(reason, 300)} It said: {one_line(said, SHORT)}"
    )


def fix_words(mistake: Mistake) -> list[str]:
    """The words that set the command that worked apart from the one that failed."""
    if mistake.kind != "command" or not mistake.step or not mistake.cure.call:
        return []
    worked = mistake.step.words
    return [w for w in worked if w and w in mistake.cure.call and w not in mistake.failed.split()]
