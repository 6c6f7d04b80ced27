"""Where the traces show one of the user's own rules being broken. Code reads the rule; no model.

It understands a command or a file that a rule forbids, in English, and in any language a command
that a rule names and that the agent reached only after a failed try.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from typing import NamedTuple

from hardwon.base.masking import mask
from hardwon.base.shell import Command, commands
from hardwon.base.tools import EDIT_TOOLS, SHELL_TOOLS
from hardwon.memory.similarity import likeness
from hardwon.mistakes.survey import Survey
from hardwon.store.project import Project
from hardwon.text import count, one_line
from hardwon.traces.programs import base_command
from hardwon.traces.raw_files import stored_events

SESSIONS = 100
_SAID_AGAIN = 0.5
_CODE = r"`[^`\n]{1,200}`"
_NO = r"(?:\bnever|\bdo not|\bdon['\u2019]t|\bmust not|\bavoid)"
_THINGS = rf"({_CODE}(?:(?:, | or |, or |/){_CODE}){{0,8}}|[\w./-]+(?: [\w./=-]+){{0,5}})"
_FORBIDDEN_COMMAND = re.compile(
    rf"(?:{_NO}(?: ever)?(?: (?:use|using|run|running|call|calling|invoke))?|, not|\(not"
    rf"|\binstead of|\brather than)(?: (?:bare|plain|raw))? {_THINGS}",
    re.IGNORECASE,
)
_FORBIDDEN_FILE = re.compile(
    rf"{_NO}(?: manually| directly)? (?:edit|modify|change|touch)\w*"
    rf"(?: (?:the|any|anything|files?|in|under)){{0,3}} {_THINGS}",
    re.IGNORECASE,
)
# A ban that is narrowed in any way is not broken by every use, so only these words may follow it.
_EMPHASIS = re.compile(
    r" (?:directly|manually|yourself|here|anywhere|ever|at all|by hand|in this \w+"
    r"|commands?|flags?|files?|folder|directory)\b| (?:because|since|which|-+) .*"
)
_CONDITION = re.compile(
    r"\W*(?:unless|without|when\w*|while|if|except|before|after|once|on|in|inside|during|for)\b"
    r"(?! this (?:repo|project|codebase))",
    re.IGNORECASE,
)
_END_OF_SENTENCE = re.compile(r"[.;!?](?:\s|$)|\n\s*[-*+] ")
# "Tests use fixtures, not git" forbids no command.
_ADVICE = re.compile(r"\W*(?:(?:always|only|we) )*(?:use|run|prefer)\b", re.IGNORECASE)


class Sighting(NamedTuple):
    session: str
    at: float
    what: str
    mistake: str = ""  # Its id, if it is a known one.


@dataclass(frozen=True)
class Breach:
    sightings: list[Sighting]
    written_at: float = 0  # When the rule got today's wording, if git knows.

    @property
    def sessions(self) -> int:
        return len({sighting.session for sighting in self.sightings})

    @property
    def last(self) -> Sighting:
        return max(self.sightings, key=lambda sighting: sighting.at)

    def describe(self) -> str:
        since = {sighting.session for sighting in self.sightings if sighting.at >= self.written_at}
        text = f"broken in {count(len(since), 'session')}"
        if not since:
            text = f"not kept in {count(self.sessions, 'session')} before you last edited it"
        elif earlier := self.sessions - len(since):
            text += f" (and in {earlier:,} before you last edited it)"
        return f"{text}, most recently by {self.last.what}"


class RecentActions:
    """What agents ran and edited in the latest sessions."""

    def __init__(self, project: Project, survey: Survey) -> None:
        sessions = list(survey.sessions.values())[-SESSIONS:]
        latest = {session.id for session in sessions}
        self._mistakes = [m for m in survey.mistakes if m.session in latest and not m.noise]
        self._ran: dict[str, list[tuple[Command, Sighting]]] = {}
        self._edited: dict[str, list[Sighting]] = {}
        for session in sessions:
            for (kind, _), call in stored_events(project, session.id).items():
                if kind == "call" and isinstance(input := call.get("input"), dict):
                    self._add(Sighting(session.id, call["at"], ""), call.get("tool"), input)

    def breach(self, rule: str) -> Breach | None:
        text = rule.replace("**", "")
        found = [*self._forbidden(text), *self._edits(text), *self._learned_the_hard_way(text)]
        return Breach(found) if found else None

    def _add(self, when: Sighting, tool: object, input: dict[str, object]) -> None:
        if tool in SHELL_TOOLS and isinstance(line := input.get("command"), str):
            for command in commands(mask(line)):
                seen = when._replace(what=f"`{one_line(command.text, 60)}`")
                self._ran.setdefault(command.words[0], []).append((command, seen))
        elif tool in EDIT_TOOLS and isinstance(path := input.get("file_path"), str):
            seen = when._replace(what=f"an edit of {path.rpartition('/')[2]}")
            self._edited.setdefault(path, []).append(seen)

    def _forbidden(self, text: str) -> Iterator[Sighting]:
        bans = list(_banned(_FORBIDDEN_COMMAND, text))
        allowed = [c for c in _named_commands(text) if c.text not in bans]
        for banned in (command for ban in bans for command in commands(ban)[:1]):
            is_flag = banned.words[0].startswith("--")
            every = (run for runs in self._ran.values() for run in runs)
            for command, sighting in every if is_flag else self._ran.get(banned.words[0], []):
                is_allowed = any(_is(command, c) and _is(c, banned) for c in allowed)
                if {*banned.words} <= {*command.words} and not is_allowed:
                    yield sighting

    def _edits(self, text: str) -> Iterator[Sighting]:
        for ban in _banned(_FORBIDDEN_FILE, text):
            name = ban.removeprefix("./").strip("/")
            for path, sightings in self._edited.items():
                if fnmatch(path, f"*/{name}") or fnmatch(path, f"*/{name}/*"):
                    yield from sightings

    def _learned_the_hard_way(self, text: str) -> Iterator[Sighting]:
        named = _named_commands(text)
        for mistake in self._mistakes:
            failed, fix = commands(mistake.failed), commands(mistake.fix)
            knew = mistake.kind == "command" and any(
                any(_is(c, right) for c in fix) and not any(_is(c, right) for c in failed)
                for right in named
            )
            if knew or (mistake.user_said and likeness(mistake.user_said, text) >= _SAID_AGAIN):
                what = f"`{one_line(mistake.failed, 60)}`" if knew else "work that you corrected"
                yield Sighting(mistake.session, mistake.at, what, mistake.id)


def _banned(pattern: re.Pattern[str], text: str) -> Iterator[str]:
    for match in pattern.finditer(text):
        quoted = re.findall(_CODE, match[1])
        opening = _END_OF_SENTENCE.split(text[max(match.start() - 200, 0) : match.start()])[-1]
        start = match.end() if quoted else match.start(1)
        sentence = _END_OF_SENTENCE.split(text[start : start + 200])[0].replace("\n", " ")
        clause, *later = re.split(r"[:,()\u2013\u2014]", sentence)
        if any(_CONDITION.match(part) for part in (opening, *later[:1])):
            continue
        rest = _EMPHASIS.sub("", clause).strip(" *_")
        if quoted and not rest:
            yield from (code.strip("`") for code in quoted)
        elif not quoted and (re.match(_NO, match[0], re.IGNORECASE) or _ADVICE.match(opening)):
            yield rest  # Words that narrow it become arguments, which no command has.


def _named_commands(text: str) -> list[Command]:
    """Those in backticks, in a fence, or indented as code."""
    lines = [code.strip("`") for code in re.findall(_CODE, text)]
    lines += [line for block in text.split("```")[1::2] for line in block.splitlines()[1:]]
    lines += [line for line in text.splitlines() if line.startswith("    ")]
    return [command for line in lines for command in commands(line)]


def _is(command: Command, named: Command) -> bool:
    """Whether `command` is what a rule calls `named`, perhaps with more arguments."""
    is_same_job = (
        command.program == named.program and base_command(command)[0] == base_command(named)[0]
    )
    return is_same_job and {*named.words[1:]} <= {*command.words}
