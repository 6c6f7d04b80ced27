"""Where Claude Code is."""

import importlib.util
import shutil
from pathlib import Path

from hardwon.errors import HardwonError


def claude_binary() -> Path:
    """The binary that the SDK bundles, found without the second it takes to import the SDK."""
    spec = importlib.util.find_spec("claude_agent_sdk")
    if spec and spec.origin and (bundled := Path(spec.origin).parent / "_bundled/claude").exists():
        return bundled
    if installed := shutil.which("claude"):
        return Path(installed)
    raise HardwonError("The SDK has no Claude Code for this platform. Install Claude Code.")
