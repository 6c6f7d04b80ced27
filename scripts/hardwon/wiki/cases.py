"""Choosing the little that a round reads, out of all that was recorded."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import date

from hardwon.mistakes.groups import Group, entries
from hardwon.mistakes.mistake import WISHES, Mistake, Success
from hardwon.mistakes.survey import Survey
from hardwon.model.prompts import sections
from hardwon.store.files import Files
from hardwon.text import one_line, whole_sentences
from hardwon.traces.episodes import Episode
from hardwon.traces.excerpts import EXCERPT_CHARACTERS, excerpt
from hardwon.wiki.bar import is_due
from hardwon.wiki.pages import read_patterns
from hardwon.wiki.read_log import readings

# Two show what the occurrences have in common. The newer ones stay unread, to test the lesson on.
_OCCURRENCES = 2
_RULES = 4
_FACT = 700


@dataclass(frozen=True)
class Case:
    """One thing for the maintainer to explain: a mistake, or an episode that went well."""

    mistakes: list[Mistake] = field(default_factory=list)
    sessions: int = 1  # In how many the mistake was made, unread ones included.
    success: Success | None = None

    @property
    def ids(self) -> list[str]:
        return list(dict.fromkeys(mistake.id for mistake in self.mistakes))

    @property
    def keys(self) -> list[str]:
        """By which it is put aside."""
        return [f"success {self.success.ref}"] if self.success else self.ids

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
    declined: dict[str, int],
    failures: int,
    successes: int,
    put_off: Collection[str] = (),
    heard_elsewhere: Collection[str] = (),
) -> list[Case]:
    """The user's notes first, then the most repeated mistakes with something new to say.

    `answered` says, by id, up to when a proposal has dealt with a mistake. After that
    it is news only where the rule could have been handed over. A failure that was `declined`
    waits for as many occurrences again, so that it is not paid for each time.
    """
    history = readings(files)
    read = {(reading.episode, reading.mistake) for reading in history}
    explained = {id: page.updated for page in read_patterns(files) for id in page.mistakes}
    last_read = {reading.mistake: reading.at for reading in history}
    wanted = (m for m in survey.mistakes if headless or not m.headless or m.kind == "note")
    groups = entries(
        [mistake for mistake in wanted if not (mistake.noise or mistake.id in put_off)]
    )

    def can_be_news(mistake: Mistake) -> bool:
        return not (mistake.id in answered and survey.sessions[mistake.session].imported)

    def news_of(group: Group) -> list[Mistake]:
        since = max(times.get(group.id, 0) for times in (explained, last_read, answered))
        unread = [m for m in group.occurrences if (m.episode, m.id) not in read]
        news = [m for m in unread if (m.at > since and can_be_news(m)) or m.kind == "note"]
        if len(news) < declined.get(group.id, 0) and not any(m.user_said for m in news):
            return []
        return news if group.id in answered or is_due(group, heard_elsewhere) else []

    cases = []
    for group in sorted(groups, key=lambda g: (not g.is_noted, not g.recurs, -g.sessions)):
        news = [found for part in group.parts or [group] if (found := news_of(part))]
        if news[1:]:  # Several lint rules make one lesson, with an occurrence of each.
            cases.append(Case([_most_telling(n)[0] for n in news[:_RULES]], group.sessions))
        elif news:
            cases.append(Case(_most_telling(news[0]), group.sessions))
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
        and Case(success=success).keys[0] not in put_off
        and (headless or not success.headless)
    ]
    good.sort(key=lambda success: (success.session not in seen, not success.was_red))
    return cases + [Case(success=success) for success in good[:successes]]


def facts(mistake: Mistake) -> list[str]:
    """What code knows about a mistake, so that no model has to work it out."""
    known = {
        "failed: `{}`": mistake.failed,
        "error: {}": mistake.error,
        'the user said: "{}"': mistake.user_said,
        "then did: `{}`" if mistake.kind in WISHES else "then worked: `{}`": mistake.cure.call,
        "the cure: {}": mistake.cure.describe(),
    }
    return [form.format(whole_sentences(text, _FACT)) for form, text in known.items() if text]


def dated_facts(mistakes: Iterable[Mistake]) -> str:
    """Oldest first, so that a model can tell the user's last word."""
    by_facts = {"\n".join(facts(m)): m.at for m in sorted(mistakes, key=lambda m: m.at)}
    ordered = sorted(by_facts, key=lambda text: by_facts[text])
    return "\n\n".join(f"On {day(by_facts[text])}:\n{text}" for text in ordered)


def day(at: float) -> str:
    return str(date.fromtimestamp(at))


def occurrences(mistakes: list[Mistake], episodes: dict[str, Episode]) -> str:
    """Oldest first, with the steps round each. After the first, less shows what is the same."""
    shown: dict[tuple[str, ...], list[str]] = {}
    for number, mistake in enumerate(sorted(mistakes, key=lambda m: m.at)):
        episode = episodes[mistake.episode]
        limit = EXCERPT_CHARACTERS // 2 if number else EXCERPT_CHARACTERS
        is_answered = bool(episode.next and mistake.message == episode.next.ref)
        steps = excerpt(episode, mistake.call, limit, is_answered, worked=mistake.cure.call)
        # One run of a linter may show several mistakes.
        same = shown.setdefault(
            (mistake.episode, mistake.call, mistake.message), [f"On {day(mistake.at)}:\n{steps}"]
        )
        same.append("\n".join(facts(mistake)))
    return "\n\n--- again ---\n\n".join(sections(*parts) for parts in shown.values())


def _most_telling(oldest_first: list[Mistake]) -> list[Mistake]:
    """The oldest of those that show the cure, or that are the user's word on finished work."""
    distinct = list({m.episode: m for m in reversed(oldest_first)}.values())[::-1]
    usual = Counter(mistake.cure.in_general for mistake in distinct if mistake.cure.way)
    distinct.sort(
        key=lambda m: (-usual[m.cure.in_general], not (m.cure.call or m.user_said), m.is_with_task)
    )
    first, *others = distinct  # What two occasions share is the lesson.
    others.sort(key=lambda m: m.session == first.session or m.said_as == "repeated")
    return sorted([first, *others][:_OCCURRENCES], key=lambda mistake: mistake.at)


def _cite(ref: str, at: float) -> str:
    return f"{day(at)} ({ref})"
