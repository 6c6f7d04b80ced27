"""The same fact, searched for anew in session after session."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from hardwon.actions.programs import asks_for_help, base_command, targets
from hardwon.mistakes.mistake import Cost, Mistake, mistake_id
from hardwon.text import one_line
from hardwon.traces.call_text import call_line, relative
from hardwon.traces.calls import is_edit, went_wrong
from hardwon.traces.episodes import Episode
from hardwon.traces.events import Call

# Two sessions on one feature look for the same things.
SESSIONS = 4
_ANSWER_LINES = 3
_SEARCHES = ("grep", "rg", "find", "fd", "which", "gh repo view", "git remote", "git config")
_NOTHING = re.compile(r"No (?:files|matches) found|\(Bash completed with no output\)|$")
_COUNT_OR_LINE_NUMBER = re.compile(r"^Found \d+ \w+\n|(?:^|(?<=:))\d+[:-]\s*", re.M)


class Search(NamedTuple):
    """A search with a short answer. It is cached as a plain list."""

    subject: str
    answer: str
    episode: str
    call: str
    at: float
    line: str


def searches_in(episodes: list[Episode]) -> list[Search]:
    """The first of each subject. Finding a file in order to change it is the work itself."""
    changed = {relative(c.action.path, e.worktree) for e in episodes for c in e.calls if is_edit(c)}
    found: dict[str, Search] = {}
    for episode in episodes:
        for call in episode.calls:
            top = episode.worktree
            subject = _subject(call, top) if call.status == "ok" else ""
            if not subject or subject in found or went_wrong(call):
                continue
            output = _COUNT_OR_LINE_NUMBER.sub("", relative(call.output[:2000], top)).strip()
            lines = output.splitlines()
            if _NOTHING.match(output) or len(lines) > _ANSWER_LINES:
                continue
            is_its_name = any(subject.rpartition(" ")[2] == line for line in lines)
            files = [*(line.partition(":")[0] for line in lines), *_searched_in(call, top)]
            if not is_its_name and changed.isdisjoint(files):
                answer, line = one_line(output, 120), call_line(call, top, 120)
                found[subject] = Search(subject, answer, episode.ref, call.id, call.at, line)
    return list(found.values())


def repeated_searches(searches: Iterable[Search]) -> Iterator[Mistake]:
    by_subject: dict[str, list[Search]] = defaultdict(list)
    for search in searches:
        by_subject[search.subject].append(search)
    for subject, same in by_subject.items():
        if len(same) < SESSIONS:
            continue
        # An answer that keeps changing is no fact.
        ((_, times),) = Counter(search.answer[:40] for search in same).most_common(1)
        if times < max(SESSIONS, len(same) / 2):
            continue
        id = mistake_id("search", subject)
        for search in same:
            yield Mistake(
                id=id,
                signature=f"looked up anew in each session: {one_line(subject, 100)}",
                kind="search",
                session=search.episode.partition("/")[0],
                episode=search.episode,
                call=search.call,
                at=search.at,
                failed=search.line,
                error=search.answer,
                cost=Cost(calls=1),
            )


def _searched_in(call: Call, top: str) -> list[str]:
    """A search of one file does not print its name."""
    words = (word for command in call.action.commands for word in targets(command))
    return [relative(word, top) for word in (*words, str(call.input.get("path", "")))]


def _subject(call: Call, top: str) -> str:
    """What is searched for, whichever tool does it."""
    if call.tool in ("Grep", "Glob"):
        pattern = str(call.input.get("pattern", ""))[:200]
        name = pattern.removeprefix("**/")
        is_listing = call.tool == "Glob" and name.rpartition("/")[2].startswith("*")
        return "" if is_listing else name
    parts = [part for part in call.action.commands if not part.piped and part.name != "cd"]
    if len(parts) != 1:
        return ""
    command, name = parts[0], " ".join(base_command(parts[0]))
    if name in ("grep", "rg", "find", "fd"):
        words = (word for word in command.words[1:] if word in targets(command))
        named = (
            command.words[command.words.index("-name") + 1 :] if "-name" in command.words else ()
        )
        return relative(next(iter(named or words), ""), top)[:200]
    if name in _SEARCHES or asks_for_help(command):
        return " ".join([name, *sorted(targets(command))[:1]])[:200]
    return ""
