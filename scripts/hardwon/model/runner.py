"""Running Claude Code once, within a reservation. Every model call goes through `Runner.run`."""

import json
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import anyio
from claude_agent_sdk import (
    AssistantMessage,
    ClaudeAgentOptions,
    ClaudeSDKClient,
    ClaudeSDKError,
    Message,
    ResultMessage,
    StreamEvent,
)

from hardwon.base.masking import mask
from hardwon.errors import CannotSpend, ModelUnavailable, Yielded
from hardwon.model.account import sign_in
from hardwon.model.budget import Ledger, LedgerEntry
from hardwon.model.profile import Profile, profile
from hardwon.store.home import Home
from hardwon.store.settings import Role, RoleSettings
from hardwon.text import one_line

# Claude Code checks its cap only after a reply, so it is told less than was reserved.
_CAP_SHARE = 0.7
RUN_SECONDS = 1_800
_OUTPUT_LIMIT = "CLAUDE_CODE_MAX_OUTPUT_TOKENS"
# A local server may ignore that limit. No model needs this many characters for a token.
_CHARACTERS_A_TOKEN = 10
_TOKEN_KINDS = (
    "input_tokens",
    "output_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
)
_VARIABLES = {
    "CLAUDE_CODE_MAX_RETRIES": "1",  # Otherwise a bad key is retried for three minutes.
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
}
_ADVICE = {
    401: "Check the key, or sign in to Claude Code again.",
    403: "Check that the account may use this model.",
    404: "Check the role's `model` and `base_url` settings.",
    429: "That is a rate limit; Hardwon tries again later.",
    529: "The service is overloaded; Hardwon tries again later.",
}


@dataclass
class Run:
    messages: list[Message] = field(default_factory=list)
    result: ResultMessage | None = None
    cost_usd: float = 0
    stopped_for: str = ""  # The bound on time or output that it met, in words.

    @property
    def cut_short(self) -> bool:
        """Its dollar cap stopped it, so it says nothing of the agent."""
        return bool(self.result and self.result.subtype == "error_max_budget_usd")

    @property
    def replies(self) -> list[AssistantMessage]:
        return [m for m in self.messages if isinstance(m, AssistantMessage) and not m.error]

    @property
    def model(self) -> str:
        return self.replies[0].model if self.replies else ""

    @property
    def turns(self) -> int:
        return len({reply.message_id for reply in self.replies})

    @property
    def tokens(self) -> int:
        usage = (self.result and self.result.usage) or {}
        return sum(usage.get(kind) or 0 for kind in _TOKEN_KINDS)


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
        self.spent_usd = 0.0
        self.tokens = 0
        self._project = project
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
            entries = self.ledger.reserve(role, self._project, *amounts)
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
        settings = self.home.settings().role(role)
        settings = replace(settings, model=self.models.get(role, settings.model))
        run = Run()
        cost = reserved.usd  # What a run that was cut off is charged: its real cost is unknown.
        try:
            traits = profile(self.home, role)
            options = _for_role(options, settings, traits, reserved.usd)
            anyio.run(self._converse, role, prompt, options, run, traits.silence_seconds, seconds)
        except ModelUnavailable:
            if not run.replies:
                cost = 0
            raise
        finally:
            if run.result and not settings.free:
                cost = run.result.total_cost_usd or 0
            run.cost_usd = cost
            self._settle(reserved, cost, run.tokens)
        _check(role, run)
        return run

    def _settle(self, reserved: LedgerEntry, usd: float, tokens: int) -> None:
        with self._lock:
            if self._open.pop(reserved.id, None):
                self.spent_usd += usd
                self.tokens += tokens
                self.ledger.settle(reserved, usd, tokens)

    async def _converse(
        self,
        role: Role,
        prompt: str,
        options: ClaudeAgentOptions,
        run: Run,
        silence: float,
        seconds: float,
    ) -> None:
        began = heard = time.monotonic()
        written, longest = 0, _CHARACTERS_A_TOKEN * int(options.env[_OUTPUT_LIMIT])
        stopped: Exception | None = None
        complaints: list[str] = []

        async def watch(client: ClaudeSDKClient, scope: anyio.CancelScope) -> None:
            nonlocal stopped
            while not (stopped or run.stopped_for):
                await anyio.sleep(0.2)
                if self.should_yield():
                    stopped = Yielded("Stopped, because you started working again.")
                elif time.monotonic() - heard > silence:
                    stopped = ModelUnavailable(
                        f"The {role}'s endpoint said nothing for {silence:.0f} seconds. "
                        f"Check the network and `{role}.base_url`."
                    )
                elif time.monotonic() - began > seconds:
                    run.stopped_for = f"it took over {seconds:.0f} seconds"
                elif written > longest:
                    run.stopped_for = "one reply went on too long"
            # An interrupt brings a result with the cost so far, which a kill would not.
            scope.deadline = anyio.current_time() + 3
            await client.interrupt()

        try:
            async with ClaudeSDKClient(replace(options, stderr=complaints.append)) as client:
                await client.query(prompt)
                async with anyio.create_task_group() as group:
                    group.start_soon(watch, client, group.cancel_scope)
                    async for message in client.receive_response():
                        heard = time.monotonic()
                        if isinstance(message, ResultMessage):
                            run.result = message
                        elif isinstance(message, StreamEvent):
                            written = _written(message.event, written)
                        else:
                            run.messages.append(message)
                    group.cancel_scope.cancel()
        except Exception as error:  # The SDK raises plain exceptions, and groups of them.
            if not (stopped or run.stopped_for or run.result):
                detail = complaints[-1] if complaints else error
                kind = "" if isinstance(error, ClaudeSDKError) else f"{type(error).__name__}: "
                raise ModelUnavailable(
                    f"Claude Code could not run the {role}: {kind}{one_line(mask(str(detail)))}"
                ) from error
        if stopped:
            raise stopped


def _written(event: dict[str, Any], so_far: int) -> int:
    """The characters of the reply that is being streamed."""
    if event["type"] == "message_start":
        return 0
    delta = event.get("delta", {})
    return so_far + sum(len(delta.get(field, "")) for field in ("text", "thinking", "partial_json"))


def _for_role(
    options: ClaudeAgentOptions, role: RoleSettings, traits: Profile, usd: float
) -> ClaudeAgentOptions:
    variables, sign_in_settings = sign_in(role)
    settings: dict[str, Any] = sign_in_settings | json.loads(options.settings or "{}")
    # The worker inherits these from the session that started it.
    inherited = {
        name: "" for name in ("CLAUDE_PROJECT_DIR", "CLAUDE_ENV_FILE") if name in os.environ
    }
    limit = {_OUTPUT_LIMIT: str(traits.replay_tokens)}  # A typed reply sets its own.
    return replace(
        options,
        model=role.model or options.model,
        env=variables | inherited | _VARIABLES | traits.variables | limit | options.env,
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
        run.stopped_for = "one reply went on too long"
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
