"""Running Claude Code once, within a reservation. Every model call goes through `Runner.run`."""

import json
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import anyio
from claude_agent_sdk import ClaudeAgentOptions

from hardwon.errors import CannotSpend, ModelUnavailable, Yielded
from hardwon.masking import mask
from hardwon.model import start_folders
from hardwon.model.account import Consent
from hardwon.model.budget import Ledger, LedgerEntry
from hardwon.model.connection import OUTPUT_LIMIT, Connection
from hardwon.model.prices import learn_prices, prices
from hardwon.model.profile import Profile, profile
from hardwon.model.run import TOO_LONG, Run
from hardwon.model.sign_in import SignIn, sign_in
from hardwon.model.tool_logs import no_tool_logs
from hardwon.store.home import Home
from hardwon.store.settings import Role, RoleSettings
from hardwon.text import one_line

RUN_SECONDS = 1_800
# Claude Code checks its cap only after a reply, so it is told less than was reserved.
_CAP_SHARE = 0.7
# What a run is charged for if it is broken off before anything is known of its first request.
_USUAL_REQUEST = {"cache_creation_input_tokens": 20_000}
_VARIABLES = {
    "CLAUDE_CODE_MAX_RETRIES": "1",  # Otherwise a bad key is retried for three minutes.
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    # Subagents take turns. At once, each would have a request under way when the cap is met.
    "CLAUDE_CODE_MAX_TOOL_USE_CONCURRENCY": "1",
}
_ADVICE = {
    401: "Check the key, or sign in to Claude Code again.",
    403: "Check that the account may use this model.",
    404: "Check the role's `model` and `base_url` settings.",
    429: "That is a rate limit; Hardwon tries again later.",
    529: "The service is overloaded; Hardwon tries again later.",
}


class Runner:
    """Runs models for one project, and adds up what that cost. Threads may share one."""

    def __init__(
        self,
        home: Home,
        project: str,
        should_yield: Callable[[], bool] = lambda: False,
        limit_usd: float = float("inf"),
    ) -> None:
        self.home = home
        self.ledger = Ledger(home)
        self.should_yield = should_yield
        self.models: dict[Role, str] = {}  # These take the place of the ones in the settings.
        self.keep_usd = 0.0  # Of the budget, which replays may not touch.
        self.with_codex = home.settings().learn_from_codex  # What its prompts may be made from.
        self.spent_usd = 0.0
        self.tokens = 0
        self._project = project
        self._stored = next((p for p in home.projects() if p.name == project), None)
        self._root = self._stored.root if self._stored else None
        self._limit_usd = limit_usd
        self._open: dict[str, LedgerEntry] = {}
        self._lock = threading.Lock()

    @contextmanager
    def reserve(self, role: Role, *amounts: float) -> Iterator[list[LedgerEntry]]:
        """Reservations for one run each. Those that no run used are given back."""
        with self._lock:
            held = self.spent_usd + sum(entry.usd for entry in self._open.values())
            if held + sum(amounts) > self._limit_usd and not self.home.settings().role(role).free:
                raise CannotSpend(
                    f"The next step may cost ${sum(amounts):.2f}, which would pass this command's "
                    f"budget of ${self._limit_usd:.2f}. Run it again with a larger one."
                )
            keep = self.keep_usd if role == "replay" else 0
            entries = self.ledger.reserve(role, self._project, *amounts, keep=keep)
            self._open |= {entry.id: entry for entry in entries}
        try:
            yield entries
        finally:
            for entry in entries:
                self._settle(entry, 0, 0)

    def run(
        self,
        role: Role,
        reserved: LedgerEntry,
        prompt: str,
        options: ClaudeAgentOptions,
        seconds: float = RUN_SECONDS,
    ) -> Run:
        """One run with the role's model and endpoint. Reaching a cap is a result, not an error."""
        if self.should_yield():
            raise Yielded("Stopped, because you started working again.")
        if self.with_codex and not self.home.settings().learn_from_codex:
            raise CannotSpend("Stopped, because you turned `learn_from_codex` off.")
        settings = self.home.settings().role(role)
        settings = replace(settings, model=self.models.get(role, settings.model))
        given, traits, run = self.sign_in(role), profile(self.home, role), Run()
        if self._root and not settings.free:
            start_folders.require_same_sign_in(self._root, self._start_folders)
        Consent(self.home).require_project(given, settings, self._root)
        options = _for_role(options, settings, given, traits, reserved.usd)
        connection = Connection(
            self.home, role, settings, given, self.should_yield, traits.silence_seconds, seconds
        )
        has_failed = False
        try:
            with no_tool_logs(options.cwd or ".") if options.mcp_servers else nullcontext():
                anyio.run(connection.converse, prompt, options, run)
        except ModelUnavailable:
            has_failed = True
            raise
        finally:
            if run.result and run.model and not settings.free:
                learn_prices(
                    self.home, options.model or "", run.model, run.result.model_usage or {}
                )
            usd = run.served_usd(self.home)
            if run.was_sent and not (usd or run.result or has_failed):
                usd = min(prices(self.home, options.model or "").of(_USUAL_REQUEST), reserved.usd)
            run.cost_usd = 0 if settings.free else usd + connection.quota_usd
            self._settle(reserved, run.cost_usd, run.tokens)
        _check(role, run)
        return run

    def sign_in(self, role: Role) -> SignIn:
        return sign_in(self.home.settings().role(role), self._root)

    @cached_property
    def _start_folders(self) -> dict[Path, str]:
        return start_folders.recent(self._stored) if self._stored else {}

    def _settle(self, reserved: LedgerEntry, usd: float, tokens: int) -> None:
        with self._lock:
            if self._open.pop(reserved.id, None):
                self.spent_usd += usd
                self.tokens += tokens
                self.ledger.settle(reserved, usd, tokens)


def _for_role(
    options: ClaudeAgentOptions, role: RoleSettings, given: SignIn, traits: Profile, usd: float
) -> ClaudeAgentOptions:
    settings = given.commands | json.loads(options.settings or "{}")
    # The worker inherits these from the session that started it.
    inherited = {
        name: "" for name in ("CLAUDE_PROJECT_DIR", "CLAUDE_ENV_FILE") if name in os.environ
    }
    limit = {OUTPUT_LIMIT: str(traits.replay_tokens)}  # A typed reply sets its own.
    return replace(
        options,
        model=role.model or options.model,
        env=given.variables | inherited | _VARIABLES | traits.variables | limit | options.env,
        settings=json.dumps(settings),
        setting_sources=options.setting_sources or [],
        strict_mcp_config=True,
        max_budget_usd=None if role.free else usd * _CAP_SHARE,
        thinking=options.thinking if traits.thinks else {"type": "disabled"},
        include_partial_messages=True,  # So that a slow reply is not taken for silence.
        max_buffer_size=64_000_000,
        extra_args={"no-session-persistence": None} | options.extra_args,
    )


def _check(role: Role, run: Run) -> None:
    result = run.result
    if result and "output token maximum" in (result.result or ""):
        run.stopped_for = TOO_LONG
    if run.stopped_for and role == "replay":
        return  # As with its turns, it is scored on what it did until then.
    if run.stopped_for.startswith("it took"):
        raise ModelUnavailable(f"The {role}'s model was stopped: {run.stopped_for}.")
    if result is None:
        raise ModelUnavailable(f"Claude Code ended the {role}'s run without a result.")
    # A full context is the run's own doing, like its turns. Waiting would not mend it.
    at_a_limit = result.subtype.startswith("error_max_") or "too long" in (result.result or "")
    if result.is_error and not (at_a_limit or run.stopped_for):
        reason = one_line(mask(result.result or "; ".join(result.errors or [result.subtype])))
        advice = _ADVICE.get(
            result.api_error_status or 0, f"Check `{role}.base_url` and the network."
        )
        raise ModelUnavailable(f"The {role}'s model failed: {reason.rstrip('.')}. {advice}")
