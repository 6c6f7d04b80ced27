"""Claude Code as a host: its tools' names, and the fields in which they are given things."""

KINDS = {
    **dict.fromkeys(("Bash", "Monitor", "PowerShell"), "shell"),
    "Read": "read",
    **dict.fromkeys(("Edit", "MultiEdit"), "edit"),
    "Write": "write",
    "NotebookEdit": "notebook",
    "Grep": "search",
    "Glob": "list",
    **dict.fromkeys(("Agent", "Task"), "delegate"),
    "Skill": "skill",
    **dict.fromkeys(("WebFetch", "WebSearch"), "web"),
    **dict.fromkeys(("AskUserQuestion", "ExitPlanMode", "EnterPlanMode"), "ask"),
    **dict.fromkeys(("BashOutput", "TaskOutput"), "output"),
}
MCP_PREFIX = "mcp__"

COMMAND_FIELD = "command"
PATH_FIELDS = ("file_path", "notebook_path", "path")
NEW_TEXT_FIELDS = ("new_string", "content", "new_source")
OLD_TEXT_FIELDS = ("old_string",)
EDITS_FIELD = "edits"  # A list, of which each item has the fields of one edit.
