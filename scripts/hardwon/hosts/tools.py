"""Claude Code's tools: which of them edit a file or run a command, and where they name a path."""

EDIT_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
SHELL_TOOLS = ("Bash", "Monitor", "PowerShell")
PATH_FIELDS = ("file_path", "notebook_path", "path")
