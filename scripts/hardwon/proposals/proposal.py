"""A proposal: one edit at one level, with its evidence, its test and its fate."""

import difflib
import re
import time
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError, model_validator

from hardwon import hosts
from hardwon.errors import HardwonError
from hardwon.memory.agents import published_path
from hardwon.memory.commands import installed_path
from hardwon.memory.rulebook import RULE_LISTS
from hardwon.proposals.trial_record import Trial
from hardwon.recording import mask_again
from hardwon.store.files import Files
from hardwon.text import count, one_line
from hardwon.traces.detectors import Detector
from hardwon.wording import asks_for_other_words

Level = Literal["skill", "generalist", "routing", "specialist", "instructions", "command"]
FailureType = Literal["slip", "habit", "procedure", "capability", "routing"]
Status = Literal["pending", "accepted", "rejected", "undone"]
Intent = Literal[
    "lesson",
    "routine",
    "retire",
    "merge",
    "shorten",
    "limit",
    "retire_tripwire",
    "adopt",
    "move",
    "reword",
]

PROPOSALS = "proposals"

_PERSONAL = re.compile(r"^ +hardwon-scope: personal$", re.MULTILINE)
_HOST = re.compile(r"^ +hardwon-host: ([\w-]+)$", re.MULTILINE)
_IN_STORE = re.compile(r"routing\.md|(?:agents|commands)/[^/]+|skills/[^/]+/[^/]+")
_IN_PROJECT = re.compile(r"(?:(?!\.\./|\.git/)[^/]+/)*[^/]+\.[mM][dD]")


class Change(BaseModel):
    """One file of the memory, before and after. None: the file does not exist.

    With a `line`, it is one passage of an instruction file in the user's project.
    """

    path: str
    before: str | None = None
    after: str | None = None
    line: int | None = None
    line_ends: list[str] | None = None  # Those that accepting a passage found there, for `undo`.

    @model_validator(mode="after")
    def _stays_in_its_place(self) -> "Change":
        if not (_IN_PROJECT if self.is_passage else _IN_STORE).fullmatch(self.path):
            raise ValueError(f"a proposal cannot change {self.path}")
        return self

    @classmethod
    def of(cls, files: Files, path: str, after: str | None) -> "Change":
        return cls(path=path, before=files.read(path), after=after)

    @property
    def skill(self) -> str:
        """The name of the skill that it changes, if any."""
        return self.path.split("/")[1] if self.path.startswith("skills/") else ""

    @property
    def is_passage(self) -> bool:
        return self.line is not None

    @property
    def diff(self) -> str:
        lines = difflib.unified_diff(
            (self.before or "").splitlines(),
            (self.after or "").splitlines(),
            "/dev/null" if self.before is None else f"a/{self.path}",
            "/dev/null" if self.after is None else f"b/{self.path}",
            lineterm="",
        )
        return "".join(f"{line}\n" for line in lines)

    @property
    def added(self) -> str:
        old = set((self.before or "").splitlines())
        return "\n".join(line for line in (self.after or "").splitlines() if line not in old)

    def reversed(self) -> "Change":
        return self.model_copy(update={"before": self.after, "after": self.before})


class Example(BaseModel):
    """One real occurrence of the mistake."""

    episode: str
    kind: str = ""
    failed: str = ""
    error: str = ""
    fix: str = ""
    change: str = ""
    user_said: str = ""


class Check(BaseModel):
    """How a command would have done at a time that its writer did not see."""

    episode: str
    arguments: str = ""
    missed: str = ""
    unwanted: str = ""

    @property
    def is_served(self) -> bool:
        return not (self.missed or self.unwanted)


class Firings(BaseModel):
    fired: int
    rightly: int  # Where the call failed that way, or the user objected.
    by_words: int = 0  # Where only the rule's words say that it was wrong.
    asked_for: int = 0  # Where the user's prompt, or a command that they invoked, called for it.
    needlessly: int = 0  # Where no call failed, if the mistake is a call that fails.

    def counts(self) -> str:
        parts = {
            "rightly": self.rightly,
            "going only by the rule's words": self.by_words,
            "where you had asked for it": self.asked_for,
            "where no call failed": self.needlessly,
        }
        parts["where the session does not show if that was right"] = self.fired - sum(
            parts.values()
        )
        return ", ".join(f"{number:,} {what}" for what, number in parts.items() if number)


class Stopped(Firings):
    """The firings on one command, one kind of file, or the ends of turns."""

    command: str
    example: str
    session: str  # The example's.


class Backtest(Firings):
    """How a tripwire would have done in the recorded sessions."""

    tripwire: str  # What it does, in a sentence.
    sessions: int
    stopped: list[Stopped] = []  # The commonest first.
    others: dict[str, str] = {}  # By session, a few firings that were not shown to be right.

    def summary(self) -> str:
        text = f"In your last {count(self.sessions, 'session')} it would"
        if not self.fired:
            return f"{text} never have fired."
        quoted = "" if self.stopped else "; ".join(self.others.values())
        such = f" Such as: {quoted}" if quoted else ""
        return f"{text} have fired {count(self.fired, 'time')}: {self.counts()}.{such}"

    def work(self, most: int = 10) -> list[str]:
        """What it would have stopped: a line for each command, and an indented example."""
        lines = []
        for one in self.stopped[:most]:
            lines += [f"{one.command}, {count(one.fired, 'time')}: {one.counts()}"]
            lines += [f"  {one.example}"]
        if rest := self.stopped[most:]:
            times = count(sum(one.fired for one in rest), "time")
            lines.append(f"{count(len(rest), 'other command')}, {times}")
        return lines


class Proposal(BaseModel):
    version: Literal[1] = 1
    id: str = ""
    created: float = Field(default_factory=time.time)
    level: Level
    name: str  # The rule that it edits: a skill's or specialist's name, or the level's.
    # A lesson answers a failure, and a routine what the user keeps typing. The others tidy up.
    action: Intent = "lesson"
    summary: str  # The mistake, or the reason to tidy up, in a sentence.
    changes: list[Change]
    # By id, the text of each rule that it ends because the user changed their mind. Any other rule
    # that it removes in favour of one that stays is merged into that one.
    replaces: dict[str, str] = {}

    failure_type: FailureType | None = None
    diagnosis: str = ""
    patterns: list[str] = []
    episodes: list[str] = []
    mistakes: list[str] = []
    signatures: list[str] = []  # For a routine, the ways that the user put it.
    detectors: list[Detector] = []
    example: Example | None = None
    model: str = ""  # The working model that it was written for.
    author: str = ""  # The model that wrote it.
    cost_usd: float = 0  # Of writing it. The trial has its own.
    flags: list[str] = []  # Why a person must read it closely.
    arrived: str | None = None  # For a change in `personal_dir`: the checksum of that text.
    is_own: bool = True  # False: it only follows what was done in another project.
    backtests: list[Backtest] = []  # One for each tripwire that it adds.
    checks: list[Check] = []

    trial: Trial = Trial()
    status: Status = "pending"
    decided: float = 0
    decided_by: Literal["", "user", "gate"] = ""
    reason: str = ""
    worktree: str | None = None  # The linked worktree that accepting wrote into, if any.
    is_withdrawn: bool = False  # Something else overtook it, and nobody judged it.

    @property
    def diff(self) -> str:
        return "".join(change.diff for change in self.changes)

    @property
    def added(self) -> str:
        return "\n".join(change.added for change in self.changes)

    @property
    def ends_a_rule(self) -> bool:
        lists = (c for c in self.changes if c.path in RULE_LISTS.values())
        is_removal = any(c.after is None for c in self.changes)
        return bool(self.replaces) or is_removal or any(c.reversed().added for c in lists)

    @property
    def changes_repository(self) -> bool:
        return bool(self.installs) or any(change.is_passage for change in self.changes)

    @property
    def installs(self) -> str:
        """The file of the repository that accepting writes or removes whole, if any."""
        if self.level == "specialist":
            return str(published_path(Path(), self.name))
        return installed_path(self.name) if self.level == "command" else ""

    @property
    def is_personal(self) -> bool:
        """By the text, since a skill that is retired may be too damaged to parse."""
        texts = (change.after or change.before or "" for change in self.changes[:1])
        return self.level == "skill" and any(_PERSONAL.search(text) for text in texts)

    @property
    def host(self) -> str:
        """The one agent that its skill is for. Empty: every agent."""
        texts = (change.after or change.before or "" for change in self.changes[:1])
        found = _HOST.search(next(texts, "")) if self.level == "skill" else None
        return found[1] if found and found[1] in hosts.TITLES else ""

    @property
    def wants_other_words(self) -> bool:
        """Whether the user turned down only its wording, going by English words in the reason."""
        is_theirs = (self.status, self.decided_by) == ("rejected", "user")
        return (
            is_theirs and self.action in ("lesson", "routine") and asks_for_other_words(self.reason)
        )

    @property
    def failed(self) -> bool:
        is_refused = self.status in ("rejected", "undone") and not self.is_withdrawn
        return is_refused or self.trial.verdict == "worse"


def read_proposals(files: Files) -> list[Proposal]:
    """Oldest first. One that cites a withheld session is there only once it is accepted."""
    paths = [path for path in files.under(PROPOSALS) if path.endswith(".json")]
    found = (read_proposal(files, path) for path in paths)
    shown = (p for p in found if p.status == "accepted" or not files.withholds(*p.episodes))
    return sorted(shown, key=lambda p: (p.created, p.id))


def pending(files: Files) -> list[Proposal]:
    """A change of mind is first, since the agent is told the opposite until it is decided."""
    waiting = (proposal for proposal in read_proposals(files) if proposal.status == "pending")
    return sorted(waiting, key=lambda proposal: not proposal.replaces)


def find_proposal(files: Files, id: str) -> Proposal:
    id = id.strip().lower()
    id = f"p{id}" if id.isdigit() else id
    if _path(id) not in files.under(PROPOSALS):
        waiting = ", ".join(proposal.id for proposal in pending(files)) or "none"
        raise HardwonError(f"There is no proposal '{id}'. Waiting for review: {waiting}.")
    return read_proposal(files, _path(id))


def save(files: Files, proposal: Proposal) -> None:
    """Store it, giving a new one the next id."""
    if not proposal.id:
        numbers = [path[len(f"{PROPOSALS}/p") : -len(".json")] for path in files.under(PROPOSALS)]
        proposal.id = f"p{max((int(n) for n in numbers if n.isdigit()), default=0) + 1}"
    files.write(_path(proposal.id), proposal.model_dump_json(indent=1, exclude_none=True) + "\n")


def remove(files: Files, proposal: Proposal) -> None:
    files.write(_path(proposal.id), None)


def _path(id: str) -> str:
    return f"{PROPOSALS}/{id}.json"


def read_proposal(files: Files, path: str) -> Proposal:
    try:
        fields = Proposal.model_validate_json(files.read(path) or "").model_dump()
        # The changes stay as they are: the user must see exactly what they accept.
        exact = {name: fields[name] for name in ("changes", "worktree")}
        return Proposal.model_validate(mask_again(fields) | exact)
    except ValidationError as error:
        fault = error.errors()[0]
        raise HardwonError(
            f"{files.folder / path} is damaged ({'.'.join(map(str, fault['loc'])) or 'JSON'}: "
            f"{fault['msg']}). Restore it with `git checkout {path}` in {files.folder}."
        ) from error


def headline(proposal: Proposal) -> str:
    what: str = proposal.level
    if proposal.level in ("skill", "specialist"):
        what = f"{'personal ' if proposal.is_personal else ''}{what} {proposal.name}"
        what += f", for {hosts.TITLES[proposal.host]} only" if proposal.host else ""
    if proposal.level == "command":
        what = f"command /{proposal.name}"
    if proposal.replaces:
        skills = [change.skill for change in proposal.changes]
        old = " and ".join(
            id if id in skills else f'"{one_line(text, 60)}"'
            for id, text in proposal.replaces.items()
        )
        return f"replace {old}" if proposal.action == "lesson" else f"retire {old}"
    if proposal.action not in ("lesson", "routine"):
        return f"{proposal.action.replace('_tripwire', ' a tripwire of')} {what}"
    if proposal.level == "instructions":
        return f"edit of {proposal.name}, line {proposal.changes[0].line}"
    if proposal.level in ("generalist", "routing"):
        return f"new {'habit' if proposal.level == 'generalist' else 'routing note'}"
    is_new = all(change.before is None for change in proposal.changes[:1])
    return f"{'new' if is_new else 'revised'} {what}"
