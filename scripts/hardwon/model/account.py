"""Which account pays, in Claude Code's own report, and which ones the user has agreed to."""

import json
import tempfile
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from filelock import FileLock

from hardwon.disk.locations import replace_file
from hardwon.errors import ModelUnavailable, OtherAccount
from hardwon.model.sign_in import URL, SignIn, checksum, is_loopback, sign_in
from hardwon.store.home import Home
from hardwon.store.settings import ROLES, RoleSettings, Settings
from hardwon.text import one_line

TERMS = "https://www.anthropic.com/legal"
FIRST_PARTY = "firstParty"
_TOKEN = "CLAUDE_CODE_OAUTH_TOKEN"
_PROVIDER_NAMES = {
    "bedrock": "Amazon Bedrock",
    "vertex": "Google Vertex AI",
    "foundry": "Microsoft Foundry",
}
# These tell one account at a cloud provider from another.
_AT_A_PROVIDER = ("AWS_PROFILE", "ANTHROPIC_VERTEX_PROJECT_ID", "ANTHROPIC_FOUNDRY_RESOURCE")
_NOT_SIGNED_IN = (
    "Claude Code has no login that Hardwon can use. It keeps the desktop app's login, and a token "
    f"in {_TOKEN}, from plugins. Run `claude` in a terminal and type /login, or put that token "
    "under `env` in your Claude Code settings."
)


@dataclass(frozen=True)
class Account:
    id: str
    label: str
    is_subscription: bool = False
    project: str = ""  # As `SignIn` has it.


def identify(report: dict[str, Any], given: SignIn, role: RoleSettings) -> Account:
    """`report` is what Claude Code says of its account once it has started with `given`."""
    provider = report.get("apiProvider")
    # With a key, a login that is there as well pays for nothing.
    found = (report.get(name) for name in ("tokenSource", "apiKeySource"))
    sources = [str(source) for source in found if source not in (None, "none", "claude.ai")]
    who = [report.get("email"), report.get("organization")]
    is_subscription = bool(report.get("subscriptionType")) or sources == [_TOKEN]
    if not provider:
        raise OtherAccount("Claude Code does not say which account would pay. Update Hardwon.")
    if provider != FIRST_PARTY:
        label = f"your {_PROVIDER_NAMES.get(provider, provider)} account"
        sources = list(_AT_A_PROVIDER)
    elif sources:
        names = ("your apiKeyHelper" if s == "apiKeyHelper" else s for s in dict.fromkeys(sources))
        kind = "Claude subscription" if is_subscription else "API account"
        label = f"the {kind} behind {' and '.join(names)}"
    elif is_subscription or any(who):
        label = f"the {report.get('subscriptionType', 'Claude')} account"
    else:
        raise OtherAccount(_NOT_SIGNED_IN)
    label += f" of {who[0]}" if who[0] else ""
    # The user named a role's own endpoint to Hardwon, so that one needs no second word.
    host = "" if role.base_url or is_loopback(given.get(URL)) else urlsplit(given.get(URL)).hostname
    label += f", through {host}" if host else ""
    label += ", from this project's settings" if given.project else ""
    label += f" (for a subscription's terms, see {TERMS})" if is_subscription else ""
    secrets = {source: given.get(source) for source in sources}
    id = checksum(provider, who, secrets, given.commands, host or "", given.project)
    return Account(id, one_line(label, 300), is_subscription, given.project)


def account_of(role: RoleSettings, root: Path | None) -> Account:
    """Ask Claude Code, which calls no model for it."""
    import anyio
    from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient, ClaudeSDKError

    given = sign_in(role, root)
    # The real command may be a project's, and runs only once the user has agreed to its account.
    settings = {"apiKeyHelper": "echo unused"} if "apiKeyHelper" in given.commands else {}

    async def report(folder: str) -> dict[str, Any]:
        options = ClaudeAgentOptions(
            cwd=folder,
            env=given.variables | {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"},
            settings=json.dumps(settings),
            setting_sources=[],
            strict_mcp_config=True,
            extra_args={"no-session-persistence": None},
            stderr=lambda line: None,
        )
        async with ClaudeSDKClient(options) as client:
            about = await client.get_server_info() or {}
        return dict(about.get("account") or {})

    with tempfile.TemporaryDirectory(prefix="hardwon-") as folder:
        try:
            return identify(anyio.run(report, folder), given, role)
        except ClaudeSDKError as error:
            raise ModelUnavailable(
                f"Claude Code could not start: {one_line(str(error))}"
            ) from error


def paying_accounts(settings: Settings, root: Path | None) -> list[Account]:
    """Those of all roles that are not free. Raises ModelUnavailable if one has none."""
    roles = (settings.role(name) for name in ROLES)
    distinct = {bool(role.base_url): role for role in roles if not role.free}
    return list(dict.fromkeys(account_of(role, root) for role in distinct.values()))


def in_words(accounts: list[Account]) -> str:
    return " and ".join(account.label for account in accounts) or "nobody (every role is free)"


def payers(settings: Settings, root: Path | None) -> str:
    """Who would pay for this project's calls."""
    try:
        return in_words(paying_accounts(settings, root))
    except ModelUnavailable as error:
        return f"nobody yet. {str(error).rstrip('.')}"


def agreed_payers(home: Home) -> str:
    settings = home.settings()
    if not (agreed := Consent(home).accounts()) and not all(settings.role(r).free for r in ROLES):
        return "nobody yet. `/hardwon:config learn true` names the account, and agrees to it"
    return in_words(agreed)


class Consent:
    """The accounts that may pay. Projects can have their own, so there may be several."""

    def __init__(self, home: Home) -> None:
        self._home, self._file = home, home.path / "accounts.json"

    def accounts(self) -> list[Account]:
        with suppress(OSError, ValueError, LookupError, TypeError):  # Then the user is asked again.
            return [Account(**one) for one in json.loads(self._file.read_bytes())["accounts"]]
        return []

    def add(self, accounts: list[Account]) -> None:
        with FileLock(self._home.path / "config.lock"):
            kept = {account.id: asdict(account) for account in (*self.accounts(), *accounts)}
            stored = {"version": 1, "accounts": list(kept.values())}
            replace_file(str(self._file), json.dumps(stored, indent=2).encode())

    def give(self, root: Path | None) -> None:
        """Turn learning on, for the accounts that this project would use."""
        self.add(paying_accounts(self._home.change_setting("learn", True), root))

    def withdraw(self) -> None:
        self._file.unlink(missing_ok=True)
        if self._home.settings().learn_from_codex:
            self._home.change_setting("learn_from_codex", False)

    def require(self, account: Account) -> None:
        agreed = self.accounts()
        if account.id not in {known.id for known in agreed}:
            why = "You have agreed only to another." if agreed else "Your consent names no account."
            raise OtherAccount(
                f"No model was called, because {account.label} would pay. {why} To agree to this "
                "one, type `/hardwon:config learn true` in this project, or run "
                "`hardwon config learn true` there."
            )

    def require_project(self, given: SignIn, role: RoleSettings, root: Path | None) -> None:
        """Before Claude Code starts, since it runs a project's sign-in command at once."""
        if given.project and given.project not in {known.project for known in self.accounts()}:
            self.require(account_of(role, root))
