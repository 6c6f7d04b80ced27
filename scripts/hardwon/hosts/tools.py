"""Claude Code's tools: which of them edit a file or run a command, and where they name a path."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

EDIT_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
SHELL_TOOLS = ("Bash", "Monitor", "PowerShell")
PATH_FIELDS = ("file_path", "notebook_path", "path")


def is_one_of(tool: str, names: str) -> bool:
    """`names` is as in `Edit|Write`, in any letter case. `Bash` stands for any shell."""
    listed = names.lower().split("|")
    return tool.lower() in listed or (tool in SHELL_TOOLS and "bash" in listed)


def new_text(input: dict[str, Any]) -> str:
    """What an editing tool is to write."""
    return _of_each_edit(input, "new_string", "content", "new_source")


def old_text(input: dict[str, Any]) -> str:
    return _of_each_edit(input, "old_string")


def _of_each_edit(input: dict[str, Any], *names: str) -> str:
    several = input.get("edits")
    edits = [e for e in several if isinstance(e, dict)] if isinstance(several, list) else []
    return "\n".join(str(e[name]) for e in edits or [input] for name in names if name in e)
