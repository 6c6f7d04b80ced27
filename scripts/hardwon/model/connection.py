"""One Claude Code process: check who pays, send the prompt, and stop it when it has to stop."""

import json
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import anyio
from claude_agent_sdk import (
    AssistantMessage,
    ClaudeAgentOptions,
    ClaudeSDKClient,
    ClaudeSDKError,
    HookMatcher,
    Message,
    RateLimitEvent,
)

from hardwon.errors import HardwonError, ModelUnavailable, OtherAccount, QuotaFull, Refused, Yielded
from hardwon.masking import mask
from hardwon.model.account import FIRST_PARTY, Consent, identify
from hardwon.model.quota import Quota
from hardwon.model.run import REFUSED, TOO_LONG, Run
from hardwon.model.sign_in import SignIn
from hardwon.store.home import Home
from hardwon.store.settings import Role, RoleSettings
from hardwon.text import one_line

OUTPUT_LIMIT = "CLAUDE_CODE_MAX_OUTPUT_TOKENS"
# A local server may ignore that limit. No model needs this many characters for a token.
_CHARACTERS_A_TOKEN = 10
# Claude Code waits for these hooks before its next request. An interrupt would come too late.
_BETWEEN_REQUESTS = ("PostToolBatch", "Stop", "SubagentStop")
# Otherwise Claude Code asks again for a reply without the refused part, and then another model.
_ONE_REFUSAL = {
    "CLAUDE_CODE_DISABLE_REFUSAL_RETRY": "1",
    "CLAUDE_CODE_DISABLE_REFUSAL_FALLBACK": "1",
}


@dataclass
class Connection:
    home: Home
    role: Role
    settings: RoleSettings
    given: SignIn
    should_yield: Callable[[], bool]
    silence_seconds: float
    seconds: float
    quota_usd: float = 0  # What asking for the usage windows cost.

    async def converse(
        self, prompt: str, options: ClaudeAgentOptions, run: Run, may_ask_for_quota: bool = True
    ) -> None:
        began = heard = time.monotonic()
        longest = _CHARACTERS_A_TOKEN * int(options.env[OUTPUT_LIMIT])
        stopped: HardwonError | None = None
        quota: Quota | None = None
        complaints: list[str] = []

        async def watch(client: ClaudeSDKClient, scope: anyio.CancelScope) -> None:
            nonlocal stopped
            while not (stopped or run.stopped_for):
                await anyio.sleep(0.2)
                if self.should_yield():
                    stopped = Yielded("Stopped, because you started working again.")
                elif time.monotonic() - heard > self.silence_seconds:
                    stopped = ModelUnavailable(
                        f"The {self.role}'s endpoint said nothing for {self.silence_seconds:.0f} "
                        f"seconds. Check the network and `{self.role}.base_url`."
                    )
                elif time.monotonic() - began > self.seconds:
                    run.stopped_for = f"it took over {self.seconds:.0f} seconds"
                elif run.written > longest:
                    run.stopped_for = TOO_LONG
            # An interrupt brings a result with the cost so far, which a kill would not.
            scope.deadline = anyio.current_time() + 3
            await client.interrupt()

        async def hold(*_: object) -> Any:
            await anyio.sleep(0.05 if quota else 0)  # Until the reply's rate-limit event is read.
            return {"continue_": False} if stopped else {}

        hooks: Any = dict(options.hooks or {})
        for event in () if self.settings.free else _BETWEEN_REQUESTS:
            hooks[event] = [*hooks.get(event, []), HookMatcher(hooks=[hold])]
        watched = replace(
            options, stderr=complaints.append, hooks=hooks, env=options.env | _ONE_REFUSAL
        )
        try:
            async with ClaudeSDKClient(watched) as client:
                quota = await self._check_payer(client)
                if quota and may_ask_for_quota:
                    await self._require_room(quota, options)
                await client.query(prompt)
                run.was_sent, heard = True, time.monotonic()
                async with anyio.create_task_group() as group:
                    group.start_soon(watch, client, group.cancel_scope)
                    async for message in client.receive_response():
                        heard = time.monotonic()
                        run.add(message)
                        stopped = stopped or self._unpaid(message)
                        # Half a typed reply is useless, and a small model is repeating itself.
                        is_final = options.output_format or self.settings.small
                        if run.stop_reason == "max_tokens" and is_final and not run.stopped_for:
                            # Under its cap, Claude Code would ask three more times.
                            run.stopped_for = TOO_LONG
                            await client.interrupt()
                        if quota and isinstance(message, RateLimitEvent):
                            stopped = stopped or _noted(quota, message)
                            if stopped:  # At once, since the next request may be on its way.
                                await client.interrupt()
                    group.cancel_scope.cancel()
        except HardwonError:
            raise
        except Exception as error:  # The SDK raises plain exceptions, and groups of them.
            if not (stopped or run.stopped_for or run.result):
                detail = complaints[-1] if complaints else error
                kind = "" if isinstance(error, ClaudeSDKError) else f"{type(error).__name__}: "
                said = one_line(mask(str(detail)))
                raise ModelUnavailable(
                    f"Claude Code could not run the {self.role}: {kind}{said}"
                ) from error
        if isinstance(stopped, QuotaFull) or run.stop_reason == "max_tokens":
            run.count_unanswered()
        if stopped:
            raise stopped
        if run.stop_reason == "refusal":
            if self.role != "replay":
                raise Refused(f"The {self.role}'s model refused, as it may on harmless text.")
            run.stopped_for = REFUSED

    def _unpaid(self, message: Message) -> ModelUnavailable | None:
        if not (isinstance(message, AssistantMessage) and message.error == "billing_error"):
            return None
        said = one_line(mask("".join(getattr(block, "text", "") for block in message.content)))
        return ModelUnavailable(
            f"The {self.role}'s model failed: {said.rstrip('.')}. Add credit to the account that "
            "pays, which `hardwon status` names."
        )

    async def _check_payer(self, client: ClaudeSDKClient) -> Quota | None:
        """By what this very process says. Returns the quota, if a subscription pays."""
        report = (await client.get_server_info() or {}).get("account") or {}
        if not self.settings.free:
            account = identify(report, self.given, self.settings)
            Consent(self.home).require(account)
            return Quota(self.home, account) if account.is_subscription else None
        if (provider := report.get("apiProvider")) != FIRST_PARTY:
            raise OtherAccount(
                f"`{self.role}.free` is on, but Claude Code would send its calls to the provider "
                f"'{provider}', so none was made. Managed settings may be the cause."
            )
        return None

    async def _require_room(self, quota: Quota, options: ClaudeAgentOptions) -> None:
        """Only a reply tells how full the windows are, so the first one is a very small one."""
        quota.require_room()
        if not quota.is_stale:
            return
        run = Run()
        with tempfile.TemporaryDirectory(prefix="hardwon-") as folder:
            small = ClaudeAgentOptions(
                model="haiku",
                system_prompt="Answer in one word.",
                tools=[],
                thinking={"type": "disabled"},
                max_turns=1,
                cwd=folder,
                env=options.env,
                settings=json.dumps(self.given.commands),
                setting_sources=[],
                strict_mcp_config=True,
                extra_args={"no-session-persistence": None},
            )
            try:
                await self.converse("Say OK.", small, run, may_ask_for_quota=False)
            finally:
                self.quota_usd += run.served_usd(self.home)
        quota.note({})
        quota.require_room()


def _noted(quota: Quota, event: RateLimitEvent) -> QuotaFull | None:
    """A run that has begun may finish, unless it would be billed as overage."""
    quota.note(event.rate_limit_info.raw)
    try:
        quota.require_room(100)
    except QuotaFull as full:
        return full
    return None
