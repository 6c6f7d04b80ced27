"""What Claude Code is given so that it signs in as it does in the user's sessions.

Our runs load none of the user's settings, which hold their hooks. So the few that say how to sign
in are passed on. Hardwon reads no login.
"""

import hashlib
import os
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from hardwon.model.host import project_settings, user_settings, user_state, variables_of
from hardwon.store.settings import RoleSettings

KEY = "ANTHROPIC_API_KEY"
URL = "ANTHROPIC_BASE_URL"
_PROVIDERS = "CLAUDE_CODE_USE_"  # All of them, since a list would always be behind.
_OF_A_PROJECT = (
    *("ANTHROPIC_", _PROVIDERS, "CLAUDE_CODE_SKIP_", "CLAUDE_CODE_OAUTH_TOKEN"),
    *("AWS_PROFILE", "AWS_REGION", "CLOUD_ML_REGION"),
)
_COMMANDS = ("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh")
# The desktop app sets it, since it hands its own sessions a token. Hooks do not get that token.
_IGNORE_LOGIN = "CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST"
_KEY_ENDING = 20  # Characters, by which Claude Code remembers the user's answer about a key.


@dataclass(frozen=True)
class SignIn:
    variables: dict[str, str]  # Over those of this process. An empty one counts as unset.
    commands: dict[str, str] = field(default_factory=dict)
    project: str = ""  # A checksum of what the project's settings add, if they add anything.

    def get(self, name: str) -> str:
        return self.variables.get(name, os.environ.get(name, ""))


def sign_in(role: RoleSettings, root: Path | None = None) -> SignIn:
    """`root` is the project's folder. A free role takes nothing from there."""
    user, own = user_settings(), of_folder(root) if root and not role.free else {}
    own_variables = {name: value for name, value in own.items() if name not in _COMMANDS}
    # Our runs start in another folder.
    in_root = f"cd {shlex.quote(str(root))} && "
    own_commands = {name: in_root + own[name] for name in _COMMANDS if name in own}
    commands = {name: str(user[name]) for name in _COMMANDS if user.get(name)} | own_commands
    variables = variables_of(user) | own_variables | {_IGNORE_LOGIN: ""}
    names = {*os.environ, *variables}
    if _was_declined(SignIn(variables).get(KEY)):
        variables[KEY] = ""  # Hooks get the key all the same.
    if role.base_url or role.free:
        variables |= {name: "" for name in names if name.startswith(_PROVIDERS)}
    if role.base_url and role.free:
        # A local server has no business seeing the user's key or login.
        private = (n for n in names if n.startswith(("ANTHROPIC_", "CLAUDE_CODE_OAUTH")))
        variables |= {name: "" for name in private if "MODEL" not in name} | {KEY: "local"}
        commands = {}
    if role.base_url:
        variables[URL] = role.base_url
    is_own = own_variables or own_commands
    return SignIn(variables, commands, checksum(own_variables, own_commands) if is_own else "")


def of_folder(folder: Path) -> dict[str, str]:
    """The variables and commands by which a folder's own settings say how to sign in."""
    settings = project_settings(folder)
    variables = {
        name: value
        for name, value in variables_of(settings).items()
        if name.startswith(_OF_A_PROJECT) and "MODEL" not in name
    }
    return variables | {name: str(settings[name]) for name in _COMMANDS if settings.get(name)}


def has_own_endpoint(role: RoleSettings) -> bool:
    """Whether the role's calls can be free: they go to its `base_url`, or stay on this machine."""
    return bool(role.base_url) or is_loopback(sign_in(role).get(URL))


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")


def checksum(*parts: object) -> str:
    """Far too short to give a key away."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:12]


def _was_declined(key: str) -> bool:
    answers = user_state().get("customApiKeyResponses") if key else None
    declined = answers.get("rejected") if isinstance(answers, dict) else None
    return isinstance(declined, list) and key[-_KEY_ENDING:] in declined
