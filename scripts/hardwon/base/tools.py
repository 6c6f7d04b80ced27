"""Claude Code's tools: which of them edit a file, and where they name a path."""

EDIT_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
PATH_FIELDS = ("file_path", "notebook_path", "path")
