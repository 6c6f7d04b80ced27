"""Choosing the little that a round reads, out of all that was recorded."""

from dataclasses import dataclass, field
from datetime import date

from hardwon.mistakes.mistake import Mistake, Success
from hardwon.mistakes.survey import Survey, grouped
from hardwon.store.files import Files
from hardwon.store.text import one_line
from hardwon.wiki.pages import read_patterns
from hardwon.wiki.reading import readings

# Two show what the occurrences have in common. The newer ones stay unread, to test the lesson on.
_OCCURRENCES = 2
# Within one session, a mistake has to be made this often to count as recurring.
_EPISODES_THAT_RECUR = 3


@dataclass(frozen=True)
class Case:
    """One thing for the maintainer to explain: a mistake, or an episode that went well."""

    mistakes: list[Mistake] = field(default_factory=list)
    sessions: int = 1  # In how many the mistake was made, unread ones included.
    success: Success | None = None

    @property
    def signature(self) -> str:
        return self.mistakes[0].signature if self.mistakes else ""

    @property
    def episodes(self) -> list[str]:
        return [self.success.ref] if self.success else [m.episode for m in self.mistakes]

    def evidence(self) -> list[str]:
        if self.success:
            checks = ", ".join(f"`{one_line(check)}`" for check in self.success.checks)
            return [f"{_cite(self.success.ref, self.success.at)} ended green on {checks}"]
        return [f"{_cite(m.episode, m.at)} {'; '.join(facts(m))}" for m in self.mistakes]


def choose_cases(
    files: Files,
    survey: Survey,
    *,
    headless: bool,
    answered: dict[str, float],
    failures: int,
    successes: int,
) -> list[Case]:
    """The user's notes first, then the costliest mistakes with something new to say.

    `answered` says, by signature, up to when a proposal has dealt with a mistake.
    """
    history = readings(files)
    read = {(reading.episode, reading.signature) for reading in history}
    explained = {s: page.updated for page in read_patterns(files) for s in page.signatures}
    last_read = {reading.signature: reading.at for reading in history}
    wanted = (m for m in survey.mistakes if headless or not m.headless or m.kind == "note")
    groups = grouped([mistake for mistake in wanted if not mistake.noise])

    cases = []
    for group in sorted(groups, key=lambda group: group.kind != "note"):
        since = max(times.get(group.signature, 0) for times in (explained, last_read, answered))
        unread = [m for m in group.occurrences if (m.episode, m.signature) not in read]
        news = [m for m in unread if m.at > since or m.kind == "note"]
        recurs = group.recurs or len({m.episode for m in unread}) >= _EPISODES_THAT_RECUR
        if news and (recurs or any(m.user_said for m in news)):
            cases.append(Case(_most_telling(news), group.sessions))
    cases = cases[:failures]
    if not cases:
        return []

    # Reading a session uses it up as a test, so successes come from those that cannot be one.
    seen = {ref.partition("/")[0] for ref, _ in read} | {
        m.session for c in cases for m in c.mistakes
    }
    tests = {m.session for group in groups if group.recurs for m in group.occurrences} - seen
    used = {ref for ref, _ in read} | {ref for case in cases for ref in case.episodes}
    good = [
        success
        for success in survey.successes
        if success.ref not in used
        and success.session not in tests
        and (headless or not success.headless)
    ]
    good.sort(key=lambda success: (success.session not in seen, not success.was_red))
    return cases + [Case(success=success) for success in good[:successes]]


def facts(mistake: Mistake) -> list[str]:
    """What code knows about a mistake, so that no model has to work it out."""
    known = {
        "failed: `{}`": mistake.failed,
        "error: {}": mistake.error,
        "then worked: `{}`": mistake.fix,
        'the user said: "{}"': mistake.user_said,
    }
    return [form.format(one_line(text, 400)) for form, text in known.items() if text]


def _most_telling(oldest_first: list[Mistake]) -> list[Mistake]:
    """The oldest, and the oldest that shows the cure if those do not."""
    distinct = list({m.episode: m for m in reversed(oldest_first)}.values())[::-1]
    chosen = distinct[:_OCCURRENCES]
    cured = next((m for m in distinct if m.fix or m.user_said), None)
    return chosen if cured is None or cured in chosen else [*chosen[:-1], cured]


def _cite(ref: str, at: float) -> str:
    return f"{date.fromtimestamp(at)} ({ref})"
