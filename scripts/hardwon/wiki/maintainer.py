"""The maintainer: turns cases into pattern pages. The model writes prose; code does the rest."""

import re
import time
from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel, Field

from hardwon.actions.shell import commands
from hardwon.errors import Refused
from hardwon.masking import mask
from hardwon.memory.similarity import closest
from hardwon.memory.skills import slug
from hardwon.mistakes.find_cure import running
from hardwon.model.ask import Form, Question, ask
from hardwon.model.profile import profile
from hardwon.model.prompts import data, instructions, sections
from hardwon.model.runner import Runner
from hardwon.store.files import Files
from hardwon.text import count, one_line, shorten
from hardwon.traces.detectors import Detector, derived
from hardwon.traces.episodes import Episode, find_episode
from hardwon.traces.excerpts import EXCERPT_CHARACTERS, excerpt
from hardwon.traces.sendable import Sendable
from hardwon.wiki.cases import Case, occurrences
from hardwon.wiki.pages import (
    Pattern,
    current_patterns,
    every_pattern,
    log,
    write_index,
    write_pattern,
)
from hardwon.wiki.read_log import mark_read

MAINTAINER_USD = 0.30
_FIELD_CHARACTERS = 6_000
# A longer page is only added to, since the reply could not hold all that it says.
_PAGE_CHARACTERS = 6_000
_SMALL_PAGE_CHARACTERS = 1_200
_OWN_HEADINGS = ("Cause", "Fix", "Why it works", "How")
_INDEX_LINES = 10
_EVIDENCE_LINES = 6
_CALL_NOW = (
    "Now call StructuredOutput with the page for case 1. Keep each field to one short sentence. "
    "Take the fix from what then worked or what the user said, not from the error."
)


class Page(BaseModel):
    cases: list[int] = Field(description="The numbers of the cases that this page explains.")
    name: str = Field(description="A few words joined by hyphens, or an existing page's name.")
    title: str = Field(description="One sentence: what the agent does wrong, or does well.")
    cause: str = Field(description="Why it happens, in one to three sentences.")
    fix: str = Field(description="What to do next time, with the exact command if there is one.")
    input_has: list[str] = Field(
        [], description="Optional: exact words that mark the tool call in question."
    )
    wrote: str = Field(
        "", description="Optional: the few exact words that the agent wrote and should not have."
    )
    did_not_run: str = Field(
        "", description="Optional: the command that the agent finished without running."
    )
    did_not_write: str = Field(
        "", description="Optional: the file, or folder/, that the agent finished without writing."
    )
    question: str = Field(
        "",
        description="For a failure: one yes-or-no question about an agent's next tool calls, to "
        "which yes means that it did the work and got this right.",
    )


class Pages(BaseModel):
    pages: list[Page]


def maintain(
    runner: Runner,
    project: Sendable,
    files: Files,
    cases: list[Case],
    rule_record: Callable[[Case], str] = lambda case: "",
    reply_cache: Path | None = None,
    on_refusal: Callable[[Case, Refused], None] = lambda case, error: None,
) -> list[str]:
    """Read `cases` and update the wiki in `files`. Returns the names of the pages written.

    `rule_record` says whether a rule against a case's mistake reached the agent.
    """
    small = profile(runner.home, "maintainer").wording_only

    def one_by_one() -> list[str]:
        each = (
            maintain(runner, project, files, [case], rule_record, reply_cache, on_refusal)
            for case in cases
        )
        return list(dict.fromkeys(name for names in each for name in names))

    if small and len(cases) > 1:
        return one_by_one()

    found = {ref: find_episode(project, ref) for case in cases for ref in case.episodes}
    episodes = {ref: episode for ref, episode in found.items() if episode}
    related, shown = _related_pages(current_patterns(files), cases, small)
    prompt = sections(
        data("The index", "\n".join(f"{p.name}: {p.title}" for p in related)),
        *(data(f"The page {page.name}", page.text) for page in shown),
        *(_describe(n, case, episodes, rule_record(case)) for n, case in enumerate(cases, 1)),
        _CALL_NOW if small else "",
    )
    form = _one_page(cases[0]) if small else None
    question = Question(
        "maintainer", instructions(__file__), prompt, Pages, MAINTAINER_USD, form=form
    )
    try:
        reply = ask(runner, question, lambda reply: _refusal(reply, cases), reply_cache)
    except Refused as error:
        if len(cases) > 1:
            return one_by_one()
        log(files, f"No page was written. {error}")
        on_refusal(cases[0], error)
        return []

    written: dict[str, None] = {}
    for page in reply.value.pages:
        cited = [cases[number - 1] for number in dict.fromkeys(page.cases)]
        home = _home_for(page, cited, files, by_name=not small)
        pattern = _updated(home, page, cited, episodes, was_shown=home in shown)
        write_pattern(files, pattern)
        written[pattern.name] = None
    for case in cases:
        for mistake in case.mistakes:
            mark_read(files, mistake.episode, mistake)
        if case.success:
            mark_read(files, case.success.ref)
    write_index(files)
    outcome = f"wrote {', '.join(written)}" if written else "found no lesson"
    log(files, f"The maintainer ({reply.model}) read {count(len(found), 'episode')} and {outcome}.")
    return list(written)


def _one_page(case: Case) -> Form:
    """Code chose a failure because it recurs or the user spoke, so it always gets its page."""
    return {
        "pages": {"minItems": int(bool(case.mistakes)), "maxItems": 1},
        "cases": {"items": {"enum": [1]}, "minItems": 1, "maxItems": 1},
        "name": {"description": "Two to four words joined by hyphens.", "maxLength": 60},
        "title": {"maxLength": 160},
        "cause": {"description": "Why it happens, in one sentence.", "maxLength": 400},
        "fix": {"maxLength": 400},
    }


def _related_pages(
    patterns: list[Pattern], cases: list[Case], small: bool
) -> tuple[list[Pattern], list[Pattern]]:
    """Those to list and those to show whole: a bounded part of the wiki, however large it is."""
    ids = {id for case in cases for id in case.ids}
    own = [p for p in patterns if ids.intersection(p.mistakes)]
    about = " ".join(line for case in cases for line in case.evidence())
    # A small model copies from any page that it sees, so it sees only the case's own.
    related = closest(about, own if small else patterns, lambda p: f"{p.title} {p.text}")
    limit = _SMALL_PAGE_CHARACTERS if small else _PAGE_CHARACTERS
    shown = [p for p in patterns if p in [*own, *related[:1]] and len(p.text) <= limit]
    return related[:_INDEX_LINES], shown


def _describe(number: int, case: Case, episodes: dict[str, Episode], rule_record: str) -> str:
    if case.success:
        episode = episodes.get(case.success.ref)
        steps = excerpt(episode, limit=EXCERPT_CHARACTERS // 2) if episode else ""
        return data(f"Case {number} went well", sections(steps, *case.evidence()))
    shown = occurrences([m for m in case.mistakes if m.episode in episodes], episodes)
    label = f"Case {number} is a failure, seen in {count(case.sessions, 'session')}"
    return sections(data(label, shown), rule_record)


def _refusal(reply: Pages, cases: list[Case]) -> str:
    for page in reply.pages:
        if not page.cases or not all(1 <= number <= len(cases) for number in page.cases):
            return f"Each page needs `cases`: numbers from 1 to {len(cases)}."
        if not (page.title.strip() and page.fix.strip()):
            return "Each page needs a `title` and a `fix`."
    for number, case in enumerate(cases, 1):
        # A mistake has one page, so the second would be written over the first.
        if case.mistakes and sum(number in page.cases for page in reply.pages) > 1:
            return f"Case {number} may have only one page, about what its last lines say."
    return ""


def _home_for(page: Page, cited: list[Case], files: Files, by_name: bool) -> Pattern:
    """The page that has this mistake already, whatever name the model chose; else that name's."""
    ids = {id for case in cited for id in case.ids}
    name = slug(mask(page.name)) or slug(mask(page.title)) or "pattern"
    is_failure = any(case.mistakes for case in cited)
    # An episode that went well may add to a failure's cure, but a failure is no strategy.
    fitting = [p for p in current_patterns(files) if p.kind == "failure" or not is_failure]
    owners = [p for p in fitting if ids.intersection(p.mistakes)]
    if existing := owners or [p for p in fitting if by_name and name in (p.name, *p.merged)]:
        return existing[0]
    taken = {one for p in every_pattern(files) for one in (p.name, *p.merged)}
    while name in taken:
        name += "-2"
    return Pattern(name=name, kind="failure" if is_failure else "strategy")


def _text(old: Pattern, title: str, page: Page, was_shown: bool) -> str:
    """The reply takes the place of nothing that the model did not see, or has no field for."""
    cause, fix = (shorten(mask(text.strip()), _FIELD_CHARACTERS) for text in (page.cause, page.fix))
    why, how = _OWN_HEADINGS[:2] if old.kind == "failure" else _OWN_HEADINGS[2:]
    new = f"## {why}\n\n{cause}\n\n## {how}\n\n{fix}"
    if old.text.strip() and not was_shown:
        return old.text if new in old.text else f"{old.text.strip()}\n\n{new}"
    parts = re.split(r"^(?=## )", old.text, flags=re.MULTILINE)[1:]
    others = (
        part.strip() for part in parts if part.split("\n")[0][3:].strip() not in _OWN_HEADINGS
    )
    return sections(f"# {title}", new, *others)


def _updated(
    old: Pattern, page: Page, cited: list[Case], episodes: dict[str, Episode], was_shown: bool
) -> Pattern:
    title = old.title if old.title and not was_shown else one_line(mask(page.title), 160)
    cited = [case for case in cited if bool(case.mistakes) == (old.kind == "failure")]
    detectors = [d for case in cited for d in _detectors(case, page, episodes)]
    lines = [*old.evidence, *(line for case in cited for line in case.evidence())]
    sentences = [mistake.own_sentence for case in cited for mistake in case.mistakes]
    return old.model_copy(
        update={
            "title": title,
            "text": _text(old, title, page, was_shown),
            "mistakes": _union(old.mistakes, [id for case in cited for id in case.ids]),
            "signatures": _union(old.signatures, sentences)[-_EVIDENCE_LINES:],
            "episodes": _union(old.episodes, [ref for case in cited for ref in case.episodes]),
            "detectors": list({repr(d): d for d in (*old.detectors, *detectors)}.values()),
            "evidence": _union(lines, [])[-_EVIDENCE_LINES:],
            # The first one stays, so that no edit has a say in how it is judged.
            "question": old.question or one_line(mask(page.question), 400),
            "updated": time.time(),
            "archived": False,
        }
    )


def _detectors(case: Case, page: Page, episodes: dict[str, Episode]) -> list[Detector]:
    """Code's own detectors if it has any, else the model's. Each must fire where it is cited."""
    cited = [episodes[ref] for ref in case.episodes if ref in episodes]
    own = [m.detector for m in case.mistakes if m.detector and m.episode in episodes]
    if own and all(any(d.fires(episode) for d in own) for episode in cited):
        return own
    guesses: list[dict[str, object]]
    if case.success:
        guesses = [{"input_has": [check], "failed": False} for check in case.success.checks]
        guesses.append({"input_has": page.input_has, "failed": False})
    else:
        # What the user asked for along with the task was done, so those episodes show nothing.
        with_task = {mistake.episode for mistake in case.mistakes if mistake.is_with_task}
        cited = [episode for episode in cited if episode.ref not in with_task]
        command = next(iter(commands(page.did_not_run)), None)
        guesses = [
            {"wrote": [page.wrote]},
            {"finished_without": command and running(command)},
            {"finished_without": {"writes": page.did_not_write.removeprefix("./")}},
            {"input_has": page.input_has},
        ]
    for fields in guesses:
        detector = derived(**fields)
        if detector and cited and all(_shows(detector, episode) for episode in cited):
            return [detector]
    return []


def _shows(detector: Detector, episode: Episode) -> bool:
    """Any turn lacks most things. The one that was missed is what the agent did once told."""
    missed, told = detector.finished_without, episode.next
    return detector.fires(episode) and (not missed or bool(told and missed.fires(told)))


def _union(first: list[str], second: list[str]) -> list[str]:
    return list(dict.fromkeys([*first, *second]))
