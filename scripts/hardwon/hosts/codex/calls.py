"""One thread's calls, put together from what the model asked, what Codex did and what it answered.

The model asks with a function call, or with a script that makes any number of them. Codex reports
what it did in items: older versions for patches and MCP tools, newer ones for commands too. An
item has the id that hooks see, and counts for more than an answer, which is text for the model.
"""

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from hardwon.hosts.codex import PATCH_TOOL, javascript, patches, results
from hardwon.hosts.codex.results import Result
from hardwon.hosts.fields import Fields, Record, mapping_in, text_in, texts_in

_SHELLS = ("exec_command", "shell_command", "shell", "local_shell")
_SCRIPT, _SCRIPT_POLL, _POLL = "exec", "wait", "write_stdin"
_SCRIPT_RUNNING = re.compile(r"Script running with cell ID (\S+)")
_EXIT_CODE = re.compile(r"Exit code -?\d+\n")
_SCRIPT_ERROR = "Script error:\n"
_OWN_ERROR = re.compile(r"\w*Error\b")  # JavaScript's, and no tool's.
_PATCH_BY_SHELL = re.compile(rf"\s*(?:cd (\S+) && )?{PATCH_TOOL} <<.*\n(?=\*\*\* Begin Patch)")
# Each with the name that Hardwon knows its like by, and the fields that have another name there.
_RENAMED: dict[str, tuple[str, dict[str, str]]] = {
    "spawn_agent": ("Agent", {"message": "prompt", "agent_type": "subagent_type"}),
    "view_image": ("Read", {"path": "file_path"}),
    "request_user_input": ("AskUserQuestion", {}),
}


@dataclass(eq=False)
class _Asked:
    """One use of a tool. It has an event for each file of a patch, and none for a poll."""

    tool: str
    events: list[Fields] = field(default_factory=list)
    polled: str = ""
    process: str = ""  # The number by which it is polled itself.
    is_settled: bool = False
    outputs: list[str] = field(default_factory=list)

    def end(self, status: str, output: str) -> None:
        if not self.is_settled:
            for event in self.events:
                event.update(status=status, output=output, exit_unknown=False)
        self.is_settled = True

    def fail(self, complaint: str) -> None:
        reason = results.reason_in(complaint)
        self.end("rejected" if results.is_rejection(reason) else "error", reason)

    def exit(self, code: int, output: str) -> None:
        self.end("error" if code else "ok", f"Exit code {code}\n{output}" if code else output)


@dataclass(eq=False)
class _Script:
    whole: _Asked  # It stands for the calls only if none of them is known.
    calls: list[_Asked]
    printed: list[str] = field(default_factory=list)


class Calls:
    """Each method's `base` has the time, and the folder, model and agent of that moment."""

    def __init__(self) -> None:
        self._all: list[_Asked] = []
        self._waiting: dict[str, _Asked] = {}  # By the id that the answer will have.
        self._scripts: dict[str, _Script] = {}  # Likewise.
        self._cells: dict[str, _Script] = {}  # Scripts that go on after their answer.
        self._processes: dict[str, _Asked] = {}  # Commands that do.
        self._typed_into: set[str] = set()  # Processes that got more than a key.
        self._by_line: dict[str, list[_Asked]] = defaultdict(list)  # Scripts' commands.
        self._script: _Script | None = None

    def events(self) -> Iterator[Fields]:
        for asked in self._all:
            if asked.outputs and not asked.is_settled:
                asked.events[0]["output"] = "".join(asked.outputs)
            # What was typed may be a password, or a command whose output is a secret.
            for event in asked.events if asked.process in self._typed_into else []:
                code = _EXIT_CODE.match(event.get("output", ""))
                event["output"] = code[0] if code else ""
            if asked.is_settled or asked.tool != _SCRIPT:
                yield from asked.events

    def ask(self, request: Record, base: Fields) -> None:
        id, tool = text_in(request, "call_id"), text_in(request, "name") or "local_shell"
        argument = (
            text_in(request, "input")
            or results.parsed(text_in(request, "arguments"))
            or mapping_in(request, "action")
        )
        if tool == _SCRIPT and isinstance(argument, str):
            self._scripts[id] = self._script = self._read_script(id, argument, base)
        elif tool == _SCRIPT_POLL and isinstance(argument, dict) and "cell_id" in argument:
            if script := self._cells.pop(str(argument["cell_id"]), None):
                self._scripts[id] = self._script = script
        elif id:
            if (server := text_in(request, "namespace")).startswith("mcp__"):
                tool = f"{server.rstrip('_')}__{tool.lstrip('_')}"
            self._waiting[id] = self._add(id, tool, argument, base)

    def answer(self, answer: Record) -> None:
        id, texts = text_in(answer, "call_id"), texts_in(answer, "output")
        if script := self._scripts.pop(id, None):
            return self._answer_script(script, texts)
        asked, text = self._waiting.pop(id, None), "\n".join(texts)
        if asked is None or asked.is_settled:
            return None
        result = results.of_call(text)
        if asked.tool not in (*_SHELLS, _POLL, PATCH_TOOL):
            if results.is_rejection(text) or results.is_blocked(text):
                return asked.fail(text)
            return asked.end("ok", (result.output or "") if result else text)
        if asked.tool == PATCH_TOOL and "Success. Updated" in text[:200]:
            return asked.end("ok", "")
        return self._give(asked, result) if result else asked.fail(text)

    def command_ended(self, item: Record, base: Fields) -> None:
        id, line = _id_of(item), _line(item.get("command"))
        if item.get("source") in ("user_shell", "unified_exec_interaction"):
            return
        alike = self._by_line.get(line)
        asked = (
            self._waiting.get(id)
            or self._processes.get(str(item.get("process_id")))
            or self._processes.get(id)
            or (alike.pop() if alike else None)
            or self._unforeseen(id, _SHELLS[0], {"cmd": line}, base)
        )
        asked.process = str(item.get("process_id") or asked.process)
        for event in asked.events:
            event["id"] = id
            event["cwd"] = unquote(text_in(item, "cwd").removeprefix("file://")) or event["cwd"]
        if alike and alike[-1] is asked:
            alike.pop()
        if item.get("status") == "declined":
            asked.end("rejected", "rejected by user")
        elif type(code := item.get("exit_code")) is int:
            asked.is_settled = False  # A poll may have had only a part of the output.
            asked.exit(code, text_in(item, "aggregated_output"))

    def patch_ended(self, item: Record, base: Fields) -> None:
        id = _id_of(item)
        asked = self._waiting.get(id) or self._unforeseen(id, PATCH_TOOL, "", base)
        first = asked.events[0] if asked.events else base
        if edits := [*_edits(mapping_in(item, "changes"), base["cwd"])]:
            asked.events = [
                _call(patches.id_of(id, e), *e, base | {"at": first["at"]}) for e in edits
            ]
        if item.get("status") == "declined":
            asked.end("rejected", "rejected by user")
        elif item.get("status") == "failed" or item.get("success") is False:
            asked.end("error", text_in(item, "stderr") or text_in(item, "stdout"))
        else:
            asked.end("ok", "")

    def mcp_ended(self, item: Record, base: Fields) -> None:
        id, what = _id_of(item), mapping_in(item, "invocation") or item
        tool = f"mcp__{text_in(what, 'server')}__{text_in(what, 'tool').replace('.', '__')}"
        asked = self._waiting.get(id) or self._unforeseen(id, tool, what.get("arguments"), base)
        result = mapping_in(item, "result")
        result, error = mapping_in(result, "Ok") or result, text_in(result, "Err")
        if error := error or text_in(mapping_in(item, "error"), "message"):
            asked.fail(error)
        else:
            has_failed = result.get("isError") or item.get("status") == "failed"
            asked.end("error" if has_failed else "ok", "\n".join(texts_in(result)))

    def search_ended(self, item: Record, base: Fields) -> None:
        url = text_in(mapping_in(item, "action"), "url")
        tool, fields = "WebSearch", {"query": text_in(item, "query")}
        if url:
            tool, fields = "WebFetch", {"url": url}
        self._unforeseen(_id_of(item), tool, fields, base).end("ok", "")

    def _add(self, id: str, tool: str, argument: Any, base: Fields) -> _Asked:
        fields = argument if isinstance(argument, dict) else {}
        if tool == _POLL:
            polled = str(fields.get("session_id"))
            if len(text_in(fields, "chars").strip()) > 1:
                self._typed_into.add(polled)
            return _Asked(tool, polled=polled)
        if tool in _SHELLS:
            command = fields.get("cmd") or fields.get("command")
            line = _line(command)
            base = base | {"cwd": _within(base["cwd"], text_in(fields, "workdir"))}
            if isinstance(command, list) and command[:1] == [PATCH_TOOL]:
                return self._add(id, PATCH_TOOL, command[-1], base)
            if patch := _PATCH_BY_SHELL.match(line):
                base["cwd"] = _within(base["cwd"], (patch[1] or "").strip("\"'"))
                return self._add(id, PATCH_TOOL, line.partition("\n*** End Patch")[0], base)
            events = [_call(id, "Bash", {"command": line}, base)] if line else []
        elif tool == PATCH_TOOL:
            text = argument if isinstance(argument, str) else text_in(fields, "input")
            edits = patches.edits_of(text, base["cwd"])
            events = [_call(patches.id_of(id, edit), *edit, base) for edit in edits]
        else:
            name, names = _RENAMED.get(tool, (tool, {}))
            fields = {"code": argument} if isinstance(argument, str) else fields
            events = [_call(id, name, {names.get(k) or k: v for k, v in fields.items()}, base)]
        self._all.append(_Asked(tool, events))
        return self._all[-1]

    def _unforeseen(self, id: str, tool: str, argument: Any, base: Fields) -> _Asked:
        """A call whose id only its item tells. A script's patches are made in their order."""
        if self._script:
            self._script.whole.events = []
            for asked in self._script.calls if tool == PATCH_TOOL else []:
                if asked.tool == tool and not asked.is_settled:
                    return asked
        return self._add(id, tool, argument, base)

    def _give(self, asked: _Asked, result: Result) -> None:
        command = self._processes.get(asked.polled) if asked.polled else asked
        if command is None or command.is_settled or not command.events:
            return
        command.outputs.append(result.output or "")
        if result.code is not None:
            command.exit(result.code, "".join(command.outputs))
            command.outputs = []
        elif result.process:
            command.process = result.process
            self._processes[result.process] = self._processes[command.events[0]["id"]] = command
            command.events[0].update(status="unanswered", exit_unknown=False)
        else:
            command.events[0].update(status="ok", exit_unknown=True)

    def _read_script(self, id: str, code: str, base: Fields) -> _Script:
        found = [
            use for use in javascript.calls_in(code) if use[0] in (*_SHELLS, _POLL, PATCH_TOOL)
        ]
        calls = [self._add(f"{id}-{n}", *use, base) for n, use in enumerate(found)]
        for asked in reversed(calls):
            if asked.tool in _SHELLS and asked.events:
                self._by_line[asked.events[0]["input"]["command"]].append(asked)
        # A command or a patch that it puts together may be for a key file, and nothing says so.
        whole = self._add(id, _SCRIPT, {} if calls else code, base)
        if any(asked.events or asked.polled for asked in calls):
            whole.events = []
        return _Script(whole, calls)

    def _answer_script(self, script: _Script, texts: list[str]) -> None:
        header, *printed = texts or [""]
        script.printed += printed
        if running := _SCRIPT_RUNNING.match(header):
            self._cells[running[1]] = script
            return None
        self._script = None if script is self._script else self._script
        complaint = "" if header.startswith("Script ") else header
        if printed and printed[-1].startswith(_SCRIPT_ERROR):
            complaint = script.printed.pop().removeprefix(_SCRIPT_ERROR)
        commands = [asked for asked in script.calls if asked.tool != PATCH_TOOL]
        if len(commands) < len(script.calls):
            script.printed = [text for text in script.printed if text != "{}"]  # A patch's result.
        for asked, result in zip(commands, results.of_script(script.printed, len(commands))):
            self._give(asked, result)
        if not complaint:
            # Without the command, there is no telling what in its output is a secret.
            return script.whole.end("ok", "")
        script.whole.fail(complaint.partition("\n")[0] if script.calls else complaint)
        left = [asked for asked in script.calls if not (asked.is_settled or asked.outputs)]
        blamed = [asked for asked in left if complaint.startswith(asked.tool)] or left
        if blamed and not _OWN_ERROR.match(complaint):
            blamed[0].fail(complaint)
            for asked in left[left.index(blamed[0]) :]:
                asked.events = asked.events if asked.is_settled else []  # It was never reached.
        elif complaint.startswith("SyntaxError"):
            for asked in left:
                asked.events = []
        return None


def _call(id: str, tool: str, input: Record, base: Fields) -> Fields:
    return {"type": "call", "id": id, "tool": tool, "input": input, "status": "unanswered", **base}


def _id_of(item: Record) -> str:
    return text_in(item, "call_id") or text_in(item, "id")


def _within(cwd: str, folder: str) -> str:
    return os.path.normpath(os.path.join(cwd, folder)) if folder and folder != cwd else cwd


def _line(command: object) -> str:
    """A command line, also from the arguments with which a shell was started to run it."""
    if not isinstance(command, list):
        return command if isinstance(command, str) else ""
    words = [*map(str, command)]
    return words[-1] if words[-2:-1] in (["-lc"], ["-c"], ["-Command"]) else shlex.join(words)


def _edits(changes: Record, cwd: str) -> Iterator["patches.Edit"]:
    for name in sorted(changes):
        path, change = _within(cwd, name), mapping_in(changes, name)
        if change.get("type") == "add":
            yield patches.added(path, text_in(change, "content"))
            continue
        if moved_to := text_in(change, "move_path"):
            yield patches.changed(path, [])
            path = _within(cwd, moved_to)
        yield patches.changed(path, text_in(change, "unified_diff").split("\n"))
