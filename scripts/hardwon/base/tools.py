"""Claude Code's tools: which of them edit a file or run a shell, and where they name a path."""

EDIT_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
SHELL_TOOL = "Bash"
PATH_FIELDS = ("file_path", "notebook_path", "path")
