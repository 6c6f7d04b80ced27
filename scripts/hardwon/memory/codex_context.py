"""Which of the user's files Codex reads: `AGENTS.md`, and nothing of Claude Code's."""

from dataclasses import replace
from pathlib import Path

from hardwon.hosts import CLAUDE_CODE, CODEX
from hardwon.memory.instructions import InstructionFile, survey_instructions

_NAMES = ("AGENTS.override.md", "AGENTS.md")  # In one folder, it takes the first that is there.


def read_by_codex(root: Path, folder: str = "") -> list[InstructionFile]:
    """It follows a link, so that this may be CLAUDE.md after all, but no `@path`."""
    first = [path for name in _NAMES if (path := root / folder / name).is_file()][:1]
    return survey_instructions(root, first, follow_imports=False)[0]


def only_reader(root: Path, path: str) -> str:
    """Of a file that Claude Code reads: that agent, or nothing if Codex reads it too."""
    if path.startswith(".claude/"):
        return CLAUDE_CODE
    near = read_by_codex(root, str(Path(path).parent)) if Path(path).name in _NAMES else []
    is_shared = any(file.path == path for file in (*read_by_codex(root), *near))
    return "" if is_shared else CLAUDE_CODE


def with_codex(root: Path, files: list[InstructionFile]) -> list[InstructionFile]:
    """Claude Code's `files` and Codex's, each with its `host` if only one of the two reads it."""
    known = {file.path for file in files}
    own = [replace(file, host=CODEX) for file in read_by_codex(root) if file.path not in known]
    return [*(replace(file, host=only_reader(root, file.path)) for file in files), *own]
