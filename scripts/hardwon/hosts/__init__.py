"""The agents that Hardwon works with. All other code knows a tool by its kind, not by its name.

A host has its `KINDS` of tool, a `Hook`, and a reader of transcripts. Only this file lists them.
Traces keep a call's input in the fields below, so another host gives its own these names.
"""

from __future__ import annotations

import os

from hardwon.hosts import claude_code, codex
from hardwon.hosts.claude_code.hook import Hook as Hook

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

CLAUDE_CODE, CODEX = claude_code.NAME, codex.NAME
TITLES = {CLAUDE_CODE: "Claude Code", CODEX: "Codex"}
COMMAND_SIGNS = {CLAUDE_CODE: "/", CODEX: "$"}
EDITING = ("edit", "write", "notebook")
COMMAND_FIELD, PATH_FIELDS = claude_code.COMMAND_FIELD, claude_code.PATH_FIELDS
NEW_TEXT_FIELDS, OLD_TEXT_FIELDS = claude_code.NEW_TEXT_FIELDS, claude_code.OLD_TEXT_FIELDS
EDITS_FIELD, PART_FIELDS = claude_code.EDITS_FIELD, claude_code.PART_FIELDS
BACKGROUND_FIELD, EVERYWHERE_FIELD = claude_code.BACKGROUND_FIELD, claude_code.EVERYWHERE_FIELD
_KINDS = claude_code.KINDS
_BY_LOWER_NAME = {name.lower(): kind for name, kind in _KINDS.items()}


def host_of(transcript: object) -> str:
    """Whose transcript has this path. Only Codex tells a hook None, if it keeps none."""
    is_of_codex = transcript is None or os.path.basename(str(transcript)).startswith("rollout-")
    return CODEX if is_of_codex else CLAUDE_CODE


def hook_of(payload: dict[str, Any]) -> Hook:
    """A payload as the host that sent it means it. Variables can be an outer session's."""
    if host_of(payload.get("transcript_path", "")) == CODEX:
        from hardwon.hosts.codex import hook

        return hook.Hook(payload)
    return Hook(payload)


def transcript_readers() -> list[ModuleType]:
    """Each has `about`, `events` and `subagent_files`. No hook loads them."""
    from hardwon.hosts.claude_code import transcript as of_claude_code
    from hardwon.hosts.codex import transcript as of_codex

    return [of_claude_code, of_codex]


def own_words(prompt: str) -> str:
    """What the user typed of it: no paste, nothing that an app added, and nothing of an agent's."""
    from hardwon.hosts.claude_code import prompts as of_claude_code
    from hardwon.hosts.codex import prompts as of_codex

    return of_claude_code.own_words(of_codex.own_words(prompt))


def reason_given(output: str) -> str:
    """What the user said as they turned a call down."""
    from hardwon.hosts.claude_code import rejections
    from hardwon.hosts.codex import results

    return "" if results.is_rejection(output) else rejections.reason_given(output)


def kind_of(tool: str) -> str:
    """`shell`, `read`, `edit`, `write`, `search` and so on; empty for a tool of no known kind."""
    return _KINDS.get(tool) or ("mcp" if tool.startswith(claude_code.MCP_PREFIX) else "")


def name_of(kind: str) -> str:
    """The usual tool of a kind, as rules and detectors spell it."""
    return next(name for name, its_kind in _KINDS.items() if its_kind == kind)


def names_of(*kinds: str) -> str:
    """All tools of these kinds, as in `Edit|Write`."""
    return "|".join(name for name, kind in _KINDS.items() if kind in kinds)


def helper_of(tool: str, input: dict[str, object]) -> str:
    """The skill, the kind of subagent, the MCP server or the like that a call makes use of."""
    kind = kind_of(tool)
    if kind in claude_code.HELPER_FIELDS:
        return str(input.get(claude_code.HELPER_FIELDS[kind], "subagent"))
    if kind in ("mcp", "plan", "web"):
        return tool.removeprefix(claude_code.MCP_PREFIX).partition("__")[0]
    return ""


def kinds_in(names: str) -> set[str]:
    return {_BY_LOWER_NAME.get(name, "") for name in names.lower().split("|")}


def is_one_of(tool: str, names: str) -> bool:
    """`names` is as in `Edit|Write`, in any letter case. The usual shell stands for any shell."""
    listed = names.lower().split("|")
    return tool.lower() in listed or (kind_of(tool) == "shell" and SHELL.lower() in listed)


SHELL = name_of("shell")
# For a model that names tools.
EXAMPLES = f"{SHELL}; several as {name_of('edit')}|{name_of('write')}"
