"""Claude Code's tools: which of them edit a file or run a command, and where they name a path."""

EDIT_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
SHELL_TOOLS = ("Bash", "Monitor", "PowerShell")
PATH_FIELDS = ("file_path", "notebook_path", "path")


def is_one_of(tool: str, names: str) -> bool:
    """`names` is as in `Edit|Write`, in any letter case. `Bash` stands for any shell."""
    listed = names.lower().split("|")
    return tool.lower() in listed or (tool in SHELL_TOOLS and "bash" in listed)
