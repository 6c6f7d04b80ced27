"""Where Claude Code is, and who pays. Hardwon reads no login: Claude Code signs in by itself."""

import importlib.util
import json
import os
import shutil
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from hardwon.errors import HardwonError
from hardwon.store.settings import ROLES, RoleSettings, Settings
from hardwon.text import read_text

TERMS = "https://www.anthropic.com/legal"
_PROVIDERS = {
    "CLAUDE_CODE_USE_BEDROCK": "your Amazon Bedrock account",
    "CLAUDE_CODE_USE_VERTEX": "your Google Vertex AI account",
    "CLAUDE_CODE_USE_FOUNDRY": "your Microsoft Foundry account",
}
_KEYS = {
    "ANTHROPIC_AUTH_TOKEN": "the account behind ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_API_KEY": "the API account behind ANTHROPIC_API_KEY",
    "CLAUDE_CODE_OAUTH_TOKEN": "the Claude subscription behind CLAUDE_CODE_OAUTH_TOKEN",
}
_SIGN_IN_COMMANDS = ("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport")


def claude_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()


def payer(role: RoleSettings) -> str:
    """The kind of account that a role's calls are billed to, in words."""
    if role.free:
        return f"nobody (marked free, at {role.base_url or 'the usual endpoint'})"
    variables = {**os.environ, **_settings_variables()}
    for name, words in (_PROVIDERS | _KEYS).items():
        if variables.get(name):
            return words
    if "apiKeyHelper" in user_settings():
        return "the API account behind your apiKeyHelper"
    return f"the account that Claude Code is signed in to (for a subscription, see {TERMS})"


def has_own_endpoint(role: RoleSettings) -> bool:
    """Whether the role's calls can be free: they go to its `base_url`, or stay on this machine."""
    usual = {**os.environ, **_settings_variables()}.get("ANTHROPIC_BASE_URL", "")
    return bool(role.base_url) or urlsplit(usual).hostname in ("localhost", "127.0.0.1", "::1")


def payers(settings: Settings) -> str:
    """Who pays for all roles together, in words."""
    return " and ".join(dict.fromkeys(payer(settings.role(role)) for role in ROLES))


def sign_in(role: RoleSettings) -> tuple[dict[str, str], dict[str, Any]]:
    """The variables and Claude Code settings that take a role's run to its endpoint.

    Our runs load none of the user's settings, which hold their hooks, so the few that say how to
    sign in are passed on.
    """
    variables = _settings_variables()
    if role.base_url:
        variables |= dict.fromkeys(_PROVIDERS, "") | {"ANTHROPIC_BASE_URL": role.base_url}
        if role.free:
            # A local server has no business seeing the user's key or login.
            return variables | dict.fromkeys(_KEYS, "") | {"ANTHROPIC_API_KEY": "local"}, {}
    return variables, {k: v for k, v in user_settings().items() if k in _SIGN_IN_COMMANDS}


def user_settings() -> dict[str, Any]:
    try:
        settings = json.loads(read_text(claude_folder() / "settings.json"))
    except (OSError, ValueError):
        return {}
    return settings if isinstance(settings, dict) else {}


def _settings_variables() -> dict[str, str]:
    variables = user_settings().get("env")
    return {k: str(v) for k, v in variables.items()} if isinstance(variables, dict) else {}


def claude_binary() -> Path:
    """The binary that the SDK bundles, found without the second it takes to import the SDK."""
    spec = importlib.util.find_spec("claude_agent_sdk")
    if spec and spec.origin and (bundled := Path(spec.origin).parent / "_bundled/claude").exists():
        return bundled
    if installed := shutil.which("claude"):
        return Path(installed)
    raise HardwonError("The SDK has no Claude Code for this platform. Install Claude Code.")
