"""What a dry replay's tools answer. It is all looked up: no call of the agent's is carried out."""

import os
import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Any, NamedTuple

from hardwon.actions.files import edits_in_place
from hardwon.actions.globs import matches
from hardwon.actions.programs import base_command, read_command
from hardwon.actions.shell import Command
from hardwon.gate.dry.conversation import EDITED, NO_OUTPUT, kind_of_agent, reminder
from hardwon.gate.dry.files_then import FilesThen
from hardwon.gate.dry.placeholders import placeholder_in
from hardwon.gate.dry.rules import Rules
from hardwon.gate.dry.searches import NO_FILES, Searches
from hardwon.masking import mask
from hardwon.masking.key_files import is_key_file
from hardwon.memory import frontmatter
from hardwon.memory.agent_context import AgentContext
from hardwon.memory.agents import Specialist
from hardwon.memory.path_patterns import expand_braces
from hardwon.recording import OUTPUT_LIMIT, scrub
from hardwon.tasks.moment import Moment
from hardwon.tasks.past_files import inside
from hardwon.traces.calls import (
    acts,
    folder_of,
    has_effect,
    is_edit,
    main_commands,
    went_wrong,
)
from hardwon.traces.detectors import Detector
from hardwon.traces.episodes import Episode
from hardwon.traces.events import Call, turned_back

UNKNOWN = "(The output was not captured. Go on with what you know.)"
# An agent that sees no output, not even that of an `echo`, takes its shell for broken and gives up.
RAN = "(It ended without an error. Its output was not captured. Go on with what you know.)"
_NO_FILE = "File does not exist."
_NO_SUBAGENT = "No subagent is free at the moment. Do its work yourself."
_NOT_UNIQUE = (
    "Found {} matches of the string to replace, but replace_all is false. To replace all "
    "occurrences, set replace_all to true. To replace only one occurrence, please provide more "
    "context to uniquely identify the instance."
)
_STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_LINE_NUMBER = re.compile(r"^ *\d+[\t→]", re.MULTILINE)
_REMARKS = ("description", "timeout")
_GIT = Detector(program="git")  # What it showed before an edit no longer holds.
_READ_LINES = 2_000
_LISTED = 100


class Result(NamedTuple):
    text: str
    is_error: bool = False


class StandIns:
    def __init__(
        self,
        session: list[Episode],
        moment: Moment,
        rules: Rules,
        context: AgentContext,
        files: FilesThen,
        searches: Searches,
        specialists: list[Specialist],
        variables: dict[str, str],
    ) -> None:
        self._turn, self._moment, self._rules = session[-1], moment, rules
        self._context, self._files, self._variables = context, files, variables
        self._searches = searches
        self._specialists = {specialist.name: specialist for specialist in specialists}
        self._top, self._kind = self._turn.worktree, kind_of_agent(self._turn, moment)
        self._earlier = recorded = list(_recorded(session, moment))
        self._recorded = {_likeness(call): call for call in recorded}
        self._up_to_date = {c.id for c in takewhile(lambda c: not is_edit(c), reversed(recorded))}
        self._cwd = self._recorded_folder()
        self.calls: list[Call] = []
        self.turned_back: set[str] = set()
        self.skills_loaded: list[str] = []

    @property
    def attempts(self) -> list[Call]:
        return [call for call in self.calls if call.id not in self.turned_back]

    def answer(self, tool: str, given: dict[str, Any]) -> Result:
        id, agent = f"replayed-{len(self.calls)}", self._moment.agent
        call = Call(id=id, at=0, tool=tool, input=given, agent=agent, cwd=self._cwd)
        self.calls.append(call)
        if refusal := self._rules.turn_back(call, self._kind):
            self.turned_back.add(id)
            return Result(refusal, is_error=True)
        if unfilled := placeholder_in(call, self._rules.text):
            call.status = "rejected"
            return Result(f"Nothing was done: {unfilled} is a placeholder.", is_error=True)
        self._cwd = folder_of(call)
        text, is_error = self._result(call)
        call.output, call.status = scrub(text, OUTPUT_LIMIT), "error" if is_error else "ok"
        return Result(call.output + reminder(self._rules.after(call, self._kind)), is_error)

    def _result(self, call: Call) -> Result:
        kind = call.action.kind
        if kind == "edit" and (fault := self._edit_fault(call)):
            return Result(fault, is_error=True)
        if call.action.is_editing:
            self._files.edit(call)
            self._up_to_date.clear()
            return Result(EDITED)
        if kind == "delegate":
            return self._delegate(str(call.input.get("subagent_type", "general-purpose")))
        name = str(call.input.get("skill", ""))
        if kind == "skill" and (skill := self._context.skills.get(name)):
            self.skills_loaded.append(name)
            return Result(frontmatter.split(skill.file.text)[1])
        if kind == "read" and (known := self._read(call)):
            return known
        recorded = self._recorded.get(_likeness(call))
        if recorded and went_wrong(recorded) and self._is_mended(call):
            return Result(RAN)
        is_current = recorded and (recorded.id in self._up_to_date or has_effect(call))
        if not is_current and (shown := self._shown(call)):
            return shown
        if recorded and (is_current or not _GIT.matches(call)):
            return Result(recorded.output or NO_OUTPUT, recorded.status == "error")
        if kind == "read":
            return self._missing(call.action.path)
        return Result(RAN if acts(call) else UNKNOWN)

    def _edit_fault(self, call: Call) -> str:
        """What the real tool would say against the edit, as far as the file's text is known."""
        (old, new, everywhere), path = call.action.edits[0], self._inner(call.action.path)
        if old == new:
            return "No changes to make: old_string and new_string are exactly the same."
        if not path or self._files.may_differ(path, self.attempts):
            return ""
        text = self._files.read(path)
        if text is None:
            is_missing = old and self._missing(call.action.path).is_error and not is_key_file(path)
            is_unseen = path not in self._files.paths() and not self._recorded_about(path)
            return _NO_FILE if is_missing and is_unseen else ""
        if not old:
            return "Cannot create new file - file already exists." if text.strip() else ""
        # The agent has seen the masked text. The real tool takes any quotation mark for another.
        text = text.replace("\r\n", "\n")
        wanted = old.replace("\r\n", "\n").translate(_STRAIGHT_QUOTES)
        count = text.count(old) or mask(text).translate(_STRAIGHT_QUOTES).count(wanted)
        if count > 1 and not everywhere:
            return f"{_NOT_UNIQUE.format(count)}\nString: {old}"
        if count or self._was_seen(old, path):
            return ""
        return f"String to replace not found in file.\nString: {old}"

    def _was_seen(self, text: str, path: str) -> bool:
        """The recording may show what no snapshot or commit has, such as a formatter's work."""
        since_edit = takewhile(lambda call: not is_edit(call), reversed(self._recorded_about(path)))
        seen = (_LINE_NUMBER.sub("", call.output) for call in since_edit if call.status == "ok")
        return path not in self._files.edited and any(text in shown for shown in seen)

    def _recorded_about(self, path: str) -> list[Call]:
        return [call for call in self._earlier if self._inner(call.action.path) == path]

    def _is_mended(self, call: Call) -> bool:
        """After the setup that it lacked, the call that failed does not fail again."""
        return self._moment.progress(self.attempts, self._top).step is call

    def _shown(self, call: Call) -> Result | None:
        if call.action.kind == "list" and self._files.is_known:
            return self._glob(call)
        if call.action.kind == "search":
            found = self._searches.by_tool(call.input, self._cwd)
            return Result(found) if found else None
        shown = [self._shown_by(command) for command in call.action.commands]
        is_known = shown and None not in shown
        return Result("\n".join(filter(None, shown)) or NO_OUTPUT) if is_known else None

    def _read(self, call: Call) -> Result | None:
        """None where the recording knows better, as it does of a file that was too large."""
        recorded = self._recorded.get(_likeness(call))
        is_edited = self._inner(call.action.path) in self._files.edited
        if recorded and recorded.status == "error" and not is_edited:
            return None
        if (text := self._text(call.action.path)) is None:
            return None
        first, limit = (call.input.get(name) for name in ("offset", "limit"))
        first = max(first, 1) if isinstance(first, int) else 1
        lines = text.split("\n")[first - 1 :][: limit if isinstance(limit, int) else _READ_LINES]
        return Result("\n".join(f"{number}\t{line}" for number, line in enumerate(lines, first)))

    def _text(self, path: str) -> str | None:
        if path in self._rules.handouts:
            return self._rules.handouts[path]
        text = self._files.read(inner) if (inner := self._inner(path)) else None
        return text and mask(text)  # Whole, since a part of a key is not known for one.

    def _missing(self, path: str) -> Result:
        """Git does not know the files that it ignores, but then it does not know their folder."""
        inner = self._inner(path) if self._files.is_known else None
        return (
            Result(_NO_FILE, True)
            if inner and self._entries(os.path.dirname(inner))
            else Result(UNKNOWN)
        )

    def _glob(self, call: Call) -> Result:
        given = str(call.input.get("pattern", ""))[:200]
        pattern = self._inner(
            os.path.join(call.action.path, given if "/" in given else f"**/{given}")
        )
        globs = expand_braces([pattern]) if pattern else []
        # `matches` takes a folder for all that is below it, so the path gets a last part too.
        paths = self._files.paths()
        found = [p for p in paths if any(matches(f"{glob}/\0", f"{p}/\0") for glob in globs)]
        # Git does not know the folders that it ignores.
        folder = os.path.dirname(re.split(r"[*?[{]", pattern or "")[0])
        nothing = NO_FILES if pattern and self._entries(folder) else UNKNOWN
        return Result("\n".join(f"{self._top}/{path}" for path in found[:_LISTED]) or nothing)

    def _shown_by(self, command: Command) -> str | None:
        """What a command that only shows a file, a folder or a variable would print."""
        if command.piped or command.writes:
            return "" if command.name in ("head", "tail") and not command.writes else None
        words = read_command(command).operands
        if command.name == "cd":
            return ""
        if base_command(command) == ("git", "status"):
            return "\n".join(f" M {path}" for path in self._files.uncommitted()) or None
        if command.name in ("grep", "egrep", "rg"):
            return self._searches.by_command(command, self._cwd)
        if command.name == "pwd":
            return self._cwd
        if command.name in ("cat", "head", "tail", "sed") and words and not edits_in_place(command):
            return self._text(words[-1])
        if command.name == "ls" and (inner := self._inner(next(iter(words), "."))):
            return "\n".join(self._entries(inner)[:_LISTED]) or None
        if command.name in ("echo", "printenv") and len(words) == 1:
            return self._variables.get(words[0].strip("${}"))
        return None

    def _entries(self, folder: str) -> list[str]:
        start = "" if folder in ("", ".") else f"{folder}/"
        below = (path[len(start) :] for path in self._files.paths() if path.startswith(start))
        return list(dict.fromkeys(path.partition("/")[0] for path in below))

    def _delegate(self, kind: str) -> Result:
        """The same agent goes on, with what the subagent would have been told."""
        own = self._specialists[kind].prompt if kind in self._specialists else ""
        told = self._rules.at_delegation(f"subagent-{len(self.calls)}", kind)
        return Result("\n\n".join(filter(None, [_NO_SUBAGENT, own, told])))

    def _inner(self, path: str) -> str | None:
        return inside(path, self._top, self._cwd)

    def _recorded_folder(self) -> str:
        calls, before = self._turn.calls_of(self._moment.agent), self._moment.before
        next_calls = (call for call in (*self._moment.wrong, *calls) if call.id == before)
        folders = (*(call.cwd for call in next_calls), *map(folder_of, calls[-1:]))
        return next(filter(None, folders), self._turn.cwd)


def _recorded(session: list[Episode], moment: Moment) -> Iterator[Call]:
    """The calls whose results hold at the moment, oldest first: none from after the fix."""
    turn = session[-1]
    calls = turn.calls_of(moment.agent)
    ids = {moment.before, *(call.id for call in moment.wrong)}
    end = max((n for n, call in enumerate(calls, 1) if call.id in ids), default=len(calls))
    is_changed = any(acts(call) and not went_wrong(call) for call in calls[end - 1 : end])
    looks = [] if is_changed else list(takewhile(lambda call: not acts(call), calls[end:]))
    earlier = [call for episode in session[:-1] for call in episode.calls_of()]
    stopped = turned_back(event for episode in session for event in episode.events)
    for call in (*earlier, *calls[:end], *looks):
        has_result = call.status in ("ok", "error") and call.id not in stopped
        if has_result and call.action.kind != "ask":
            yield call


def _likeness(call: Call) -> str:
    """The same for calls that differ only in how their output is cut, or in a remark."""
    if line := call.action.line:
        parts = main_commands(call) or [part for part in call.action.commands if not part.piped]
        if "<<" in line:  # A here-document is in no command's words.
            return line
        return ascii([folder_of(call), *((part.variables, part.words) for part in parts)])
    return ascii(
        [call.tool, sorted(item for item in call.input.items() if item[0] not in _REMARKS)]
    )
