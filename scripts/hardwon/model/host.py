"""Where Claude Code is, and what its settings files say."""

import importlib.util
import os
import shutil
from pathlib import Path
from typing import Any

from hardwon.disk import locations
from hardwon.errors import HardwonError
from hardwon.text import read_json_object


def claude_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()


def claude_binary() -> Path:
    """The binary that the SDK bundles, found without the second it takes to import the SDK."""
    spec = importlib.util.find_spec("claude_agent_sdk")
    if spec and spec.origin and (bundled := Path(spec.origin).parent / "_bundled/claude").exists():
        return bundled
    if installed := shutil.which("claude"):
        return Path(installed)
    raise HardwonError("The SDK has no Claude Code for this platform. Install Claude Code.")


def user_settings() -> dict[str, Any]:
    return read_json_object(claude_folder() / "settings.json")


def project_settings(root: Path) -> dict[str, Any]:
    """The shared file and the local ones together."""
    layers = settings_layers(root, Path(locations.project_root(str(root))))[1:]
    variables = {name: value for layer in layers for name, value in variables_of(layer).items()}
    return {name: value for layer in layers for name, value in layer.items()} | {"env": variables}


def settings_layers(root: Path, main: Path) -> list[dict[str, Any]]:
    """Each file of a session in `root`, weakest first. Worktrees share `main`'s local one."""
    local = (top / ".claude/settings.local.json" for top in dict.fromkeys([main, root]))
    return [user_settings(), *map(read_json_object, (root / ".claude/settings.json", *local))]


def user_state() -> dict[str, Any]:
    """`.claude.json`, where Claude Code notes what the user has answered."""
    return read_json_object(
        Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~", ".claude.json").expanduser()
    )


def allows_external_imports(*folders: Path) -> bool:
    """Whether the user has let the project in one of these import files from outside."""
    projects = user_state().get("projects")
    found = (projects.get(str(folder)) for folder in folders) if isinstance(projects, dict) else ()
    return any(isinstance(p, dict) and p.get("hasClaudeMdExternalIncludesApproved") for p in found)


def variables_of(settings: dict[str, Any]) -> dict[str, str]:
    variables = settings.get("env")
    return {k: str(v) for k, v in variables.items()} if isinstance(variables, dict) else {}
