"""Claude Code as a host: its tools' names, and the fields in which they are given things."""

NAME = "claude-code"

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
    "WebFetch": "fetch",
    "WebSearch": "web",
    "TaskCreate": "plan",
    **dict.fromkeys(("AskUserQuestion", "ExitPlanMode", "EnterPlanMode"), "ask"),
    **dict.fromkeys(("BashOutput", "TaskOutput"), "output"),
}
MCP_PREFIX = "mcp__"

COMMAND_FIELD = "command"
PATH_FIELDS = ("file_path", "notebook_path", "path")
NEW_TEXT_FIELDS = ("new_string", "content", "new_source")
OLD_TEXT_FIELDS = ("old_string",)
EVERYWHERE_FIELD = "replace_all"
PART_FIELDS = ("limit", "offset")  # With either, only a part of a file is read.
BACKGROUND_FIELD = "run_in_background"
HELPER_FIELDS = {"skill": "skill", "delegate": "subagent_type"}  # By kind, where it is named.
EDITS_FIELD = "edits"  # A list, of which each item has the fields of one edit.
