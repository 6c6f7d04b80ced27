"""Codex as a host. Its calls are stored under the names of Claude Code's tools that do the same."""

import os

NAME = "codex"
PATCH_TOOL = "apply_patch"
# How a prompt that is one of Hardwon's commands begins. The app makes a link of a skill's name.
COMMANDS = ("$hardwon:", "[$hardwon:", "/hardwon:")
SHELL_VARIABLE = "CODEX_THREAD_ID"  # Set for every command that the agent runs.


def folder() -> str:
    return os.environ.get("CODEX_HOME") or os.path.expanduser("~/.codex")
