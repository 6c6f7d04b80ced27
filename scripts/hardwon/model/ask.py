"""Asking a role for a typed reply, and handing objections back until code accepts one."""

import hashlib
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, TypeVar

from claude_agent_sdk import (
    ClaudeAgentOptions,
    TextBlock,
    ToolUseBlock,
    create_sdk_mcp_server,
    tool,
)
from pydantic import BaseModel, ValidationError

from hardwon.disk.locations import replace_file
from hardwon.errors import UnusableReply
from hardwon.model.prices import GUESSES, prices
from hardwon.model.profile import Profile, profile
from hardwon.model.run import TOO_LONG, Run
from hardwon.model.runner import Runner
from hardwon.store.settings import Role

T = TypeVar("T", bound=BaseModel)
# The only fields to ask for, at any depth, each with JSON Schema keywords that narrow it. All are
# then required: a local server holds its model to the schema, which leaves less to get wrong.
Form = Mapping[str, Mapping[str, Any]]

TRIES = 3
_LEFT_OUT = ("title", "default")


@dataclass(frozen=True)
class Question(Generic[T]):
    role: Role
    instructions: str
    prompt: str
    reply_type: type[T]
    usd: float  # Reserved for each try.
    read: Callable[[str], str] | None = None  # The model's only tool, if it gets one.
    form: Form | None = None


class Answer(BaseModel, Generic[T]):
    value: T
    model: str


class _CutOff(UnusableReply):
    """The reply met its limit of output tokens before it held an answer."""


def ask(
    runner: Runner,
    question: Question[T],
    refuse: Callable[[T], str] = lambda reply: "",
    reply_cache: Path | None = None,
) -> Answer[T]:
    """The first reply for which `refuse` gives no reason.

    Replies are saved in `reply_cache`, so that work which was interrupted is not paid twice.
    """
    prompt, reason, brief = question.prompt, "", False
    for attempt in range(1, TRIES + 1):
        try:
            answer = _once(runner, question, prompt, reply_cache, brief)
        except _CutOff:
            if brief or attempt == TRIES:
                raise
            brief = True
            continue
        if answer is None:
            reason = "It was not a valid call of the StructuredOutput tool."
        elif not (reason := refuse(answer.value)):
            return answer
        last = f"Your last reply: {answer.value.model_dump_json()}\n" if answer else ""
        prompt = f"{question.prompt}\n\n{last}Reply {attempt} was refused: {reason}\nCorrect it."
    raise UnusableReply(f"The {question.role} gave no usable reply in {TRIES} tries. {reason}")


def _once(
    runner: Runner, question: Question[T], prompt: str, reply_cache: Path | None, brief: bool
) -> Answer[T] | None:
    settings = runner.home.settings().role(question.role)
    key = hashlib.sha256(f"{settings.key}{question.instructions}{prompt}".encode()).hexdigest()
    saved = reply_cache / f"{key}.json" if reply_cache else None
    typed = Answer[question.reply_type]  # type: ignore[name-defined]
    if saved and saved.exists():
        try:
            return typed.model_validate_json(saved.read_bytes())
        except ValidationError:
            saved.unlink()

    traits, price = profile(runner.home, question.role), prices(runner.home, settings.model)
    # The amounts are for Sonnet. With no more than that, a dearer model would be cut short.
    dearer = max(price.output / GUESSES["sonnet"].output, 1)
    longest_usd = price.of({"output_tokens": traits.output_tokens})
    usd = max(question.usd * dearer, longest_usd)
    # An empty folder, so that Claude Code finds no project to read or describe.
    with (
        runner.reserve(question.role, usd) as (reserved,),
        tempfile.TemporaryDirectory(prefix="hardwon-") as folder,
    ):
        options = _options(question, folder, traits)
        if brief or not traits.thinks:
            options.effort = "low"
        if not question.read:
            # After a reply that was cut off, only a cap that it has passed keeps Claude Code from
            # sending the next request. The margin is for a price that is still a guess.
            reserved = replace(reserved, usd=min(reserved.usd, 0.85 * longest_usd))
        run = runner.run(question.role, reserved, prompt, options)
    value = _value(run, question.reply_type)
    if value is None and run.stopped_for == TOO_LONG:
        raise _CutOff(
            f"The {question.role} gave no usable reply: it used all its {traits.output_tokens:,} "
            "output tokens, thinking included, before it had answered. "
            f"Another `{question.role}.model` may do better."
        )
    if value is None:
        return None
    answer = typed(value=value, model=run.model)
    if saved:
        replace_file(str(saved), answer.model_dump_json().encode())
    return answer


def _options(question: Question[T], folder: str, traits: Profile) -> ClaudeAgentOptions:
    options = ClaudeAgentOptions(
        system_prompt=question.instructions,
        tools=[],
        cwd=traits.folder or folder,
        max_turns=3,
        output_format={
            "type": "json_schema",
            "schema": _schema(question.reply_type, question.form),
        },
        env={
            "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(traits.output_tokens),
            "ENABLE_TOOL_SEARCH": "false",
            # One of them names the run's cap as a budget, and a model then does less.
            "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
        },
        verbatim_prompts=True,  # Traces are untrusted: an `@path` in one must stay text.
    )
    if read := question.read:

        @tool("read", "Read a file or an episode by the name that you were given.", {"name": str})
        async def read_tool(arguments: dict[str, Any]) -> dict[str, Any]:
            return {"content": [{"type": "text", "text": read(arguments["name"])}]}

        options.mcp_servers = {"store": create_sdk_mcp_server("store", tools=[read_tool])}
        options.allowed_tools = ["mcp__store__read"]
        options.max_turns = 12
    return options


def _schema(reply_type: type[BaseModel], form: Form | None) -> dict[str, Any]:
    """The reply's JSON Schema, bare: references, titles and defaults confuse small models."""
    schema = reply_type.model_json_schema()
    definitions = schema.pop("$defs", {})

    def flatten(node: Any) -> Any:
        if isinstance(node, list):
            return [flatten(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            return flatten(definitions[node["$ref"].rpartition("/")[2]])
        if form and (fields := node.get("properties")):
            asked = {name: {**fields[name], **form[name]} for name in form if name in fields}
            node = node | {"properties": asked, "required": list(asked)}
        # A field may itself be called `title`.
        return {k: flatten(v) for k, v in node.items() if k not in _LEFT_OUT or isinstance(v, dict)}

    flat: dict[str, Any] = flatten(schema)
    return flat


def _value(run: Run, reply_type: type[T]) -> T | None:
    """The last valid reply: also one that came with the cap, or that was written as text."""
    blocks = [block for reply in run.replies for block in reply.content]
    for block in reversed(blocks):
        try:
            if isinstance(block, ToolUseBlock) and block.name == "StructuredOutput":
                return reply_type.model_validate(block.input)
            if isinstance(block, TextBlock):
                text = block.text
                return reply_type.model_validate_json(text[text.find("{") : text.rfind("}") + 1])
        except ValidationError:
            continue
    return None
