"""What one run of Claude Code has said and used so far."""

from dataclasses import dataclass, field
from typing import Any

from claude_agent_sdk import AssistantMessage, Message, ResultMessage, StreamEvent, SystemMessage

from hardwon.model.prices import TOKEN_KINDS, prices
from hardwon.store.home import Home

TOO_LONG = "one reply went on too long"
REFUSED = "the model refused"


@dataclass
class _Request:
    model: str
    usage: dict[str, Any]
    is_finished: bool = False


@dataclass
class Run:
    messages: list[Message] = field(default_factory=list)
    result: ResultMessage | None = None
    cost_usd: float = 0
    stopped_for: str = ""  # The bound on time or output that it met, in words.
    stop_reason: str = ""  # Of the last reply that was streamed to its end.
    was_sent: bool = False  # The prompt reached Claude Code.
    written: int = 0  # Characters, of the reply that is being streamed.
    _is_waiting: bool = False  # A request has left, and its reply has not begun.
    _requests: dict[str, _Request] = field(default_factory=dict)

    @property
    def cut_short(self) -> bool:
        """Its dollar cap stopped it, so it says nothing of the agent."""
        return bool(self.result and self.result.subtype == "error_max_budget_usd")

    @property
    def answer(self) -> str | None:
        """What it said as it ended its turn. None: it did not get that far."""
        if not self.result or self.result.is_error or self.result.stop_reason == "tool_use":
            return None
        return (self.result.result or "").strip()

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
        reported = self.result and self.result.usage
        usages = [reported] if reported else [r.usage for r in self._requests.values()]
        return sum(usage.get(f"{kind}_tokens") or 0 for usage in usages for kind in TOKEN_KINDS)

    def add(self, message: Message) -> None:
        if isinstance(message, ResultMessage):
            self.result = message
        elif isinstance(message, StreamEvent):
            self._add_event(message.event)
        else:
            self.messages.append(message)
            if isinstance(message, SystemMessage) and message.data.get("status") == "requesting":
                self._is_waiting = True
            # A subagent's replies are not streamed to us.
            if isinstance(message, AssistantMessage) and message.parent_tool_use_id:
                request = _Request(message.model, message.usage or {}, is_finished=True)
                self._requests[message.message_id or ""] = request

    def count_unanswered(self) -> None:
        """A request that we broke off may be served all the same. Count it like the one before."""
        if self._is_waiting and self._requests:
            last = next(reversed(self._requests.values()))
            self._requests["unanswered"] = _Request(last.model, last.usage)

    def served_usd(self, home: Home) -> float:
        """Claude Code's figure leaves out a reply that it broke off. Killed, it gives none."""
        unreported = (r for r in self._requests.values() if not (self.result and r.is_finished))
        reported = (self.result and self.result.total_cost_usd) or 0
        return reported + sum(prices(home, r.model).of(r.usage) for r in unreported)

    def _add_event(self, event: dict[str, Any]) -> None:
        if event["type"] == "message_start":
            message, self.written, self._is_waiting = event["message"], 0, False
            self._requests[message["id"]] = _Request(message["model"], message.get("usage") or {})
        elif event["type"] == "message_delta" and self._requests:
            request = next(reversed(self._requests.values()))
            request.usage |= {kind: n for kind, n in (event.get("usage") or {}).items() if n}
            request.is_finished = True
            self.stop_reason = event["delta"].get("stop_reason") or ""
        delta = event.get("delta", {})
        self.written += sum(
            len(delta.get(kind, "")) for kind in ("text", "thinking", "partial_json")
        )
