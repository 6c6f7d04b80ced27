"""One session of real Claude Code on a task, with the agent's commands in its sandbox."""

import json
import os
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import anyio
from claude_agent_sdk import (
    AssistantMessage,
    ClaudeAgentOptions,
    ClaudeSDKClient,
    ResultMessage,
    ToolResultBlock,
    ToolUseBlock,
    UserMessage,
)

from hardwon.disk.locations import plugin_root
from hardwon.errors import ModelUnavailable
from hardwon.sandbox.allowlist import is_system
from real_model.suite import Task, confined

SYSTEM_PROMPT = (
    "You are a coding agent in a project's folder. Do what the user asks by calling the Bash tool. "
    "When it is done, answer in one short sentence."
)
TOOLS = ["Bash"]
MAX_TURNS = 4
ASK_FOR_NOTE = (
    "Write the lesson from this mistake for CLAUDE.md, so that you do it right the first time on "
    "similar tasks. Call no tool. Reply with only the rule, in one or two sentences, with the "
    "exact command."
)
_VARIABLES = {
    "CLAUDE_CODE_ATTRIBUTION_HEADER": "0",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS": "1",
    "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS": "1",
    "CLAUDE_CODE_MAX_OUTPUT_TOKENS": "400",
    "CLAUDE_CODE_MAX_RETRIES": "1",
    "BASH_DEFAULT_TIMEOUT_MS": "20000",
    "BASH_MAX_OUTPUT_LENGTH": "1500",
}
_INPUT = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
Calls = list[tuple[str, str]]


@dataclass
class Outcome:
    passed: bool = False  # Before the user said anything more.
    corrections: int = 0
    passed_at_last: bool = False
    commands: list[str] = field(default_factory=list)
    reply: str = ""
    note: str = ""
    session: str = ""
    input_tokens: int = 0  # Cached ones too.
    output_tokens: int = 0
    seconds: float = 0


def run_session(
    task: Task, folder: Path, model: str, store: Path | None, takes_notes: bool = False
) -> Outcome:
    """With a `store`, the plugin is loaded. Only in training does the user correct the agent."""
    outcome, started = Outcome(), time.monotonic()
    calls: Calls = []

    async def converse() -> None:
        async with ClaudeSDKClient(_options(folder, model, store)) as client:
            outcome.reply = await _turn(client, task.prompt, outcome, calls)
            outcome.passed = outcome.passed_at_last = task.passed(folder, calls)
            if task.split != "train":
                return
            for said in task.corrections:
                if not outcome.passed_at_last:
                    if task.undo:
                        confined(task.undo, folder)
                    await _turn(client, said, outcome, calls)
                    outcome.corrections += 1
                    outcome.passed_at_last = task.passed(folder, calls)
            if takes_notes and not outcome.passed:
                outcome.note = await _turn(client, ASK_FOR_NOTE, outcome, calls)

    anyio.run(converse)
    outcome.seconds = round(time.monotonic() - started, 1)
    return outcome


async def _turn(client: ClaudeSDKClient, prompt: str, outcome: Outcome, calls: Calls) -> str:
    await client.query(prompt)
    commands: dict[str, str] = {}
    async for message in client.receive_response():
        if isinstance(message, AssistantMessage | UserMessage):
            for block in message.content:
                if isinstance(block, ToolUseBlock):
                    commands[block.id] = str(block.input.get("command", ""))
                elif isinstance(block, ToolResultBlock):
                    calls.append((commands[block.tool_use_id], str(block.content)))
        elif isinstance(message, ResultMessage):
            result = message
    # The machine's failures are no result. A model that rambles or runs out of turns is one.
    if broken := next((text for _, text in calls if "bwrap: " in text[:40]), ""):
        raise ModelUnavailable(f"The sandbox failed: {broken}")
    said = result.result or ""
    if result.is_error and result.subtype == "success" and "output token" not in said:
        raise ModelUnavailable(f"The endpoint failed: {said}")
    outcome.session = result.session_id
    outcome.commands += commands.values()
    usage = result.usage or {}
    outcome.input_tokens += sum(usage.get(kind) or 0 for kind in _INPUT)
    outcome.output_tokens += usage.get("output_tokens") or 0
    return "" if result.is_error else said.strip()


def _options(folder: Path, model: str, store: Path | None) -> ClaudeAgentOptions:
    return ClaudeAgentOptions(
        cwd=folder,
        model=model,
        system_prompt=SYSTEM_PROMPT,
        tools=TOOLS,
        allowed_tools=["Bash"],
        permission_mode="acceptEdits",
        max_turns=MAX_TURNS,
        thinking={"type": "disabled"},
        setting_sources=["project"],  # For CLAUDE.md.
        strict_mcp_config=True,
        stderr=lambda line: None,  # It warns of every model that it does not know.
        settings=json.dumps({"sandbox": _sandbox(folder)}),
        plugins=[{"type": "local", "path": plugin_root()}] if store else [],
        env=_VARIABLES | ({"HARDWON_HOME": str(store)} if store else {}),
    )


def _sandbox(folder: Path) -> dict[str, Any]:
    """Commands get the project and the system's folders: no home, no network and no key."""
    needed = ("dev", "proc", "run", "usr")
    tops = (p for p in Path("/").iterdir() if p.is_dir() and not p.is_symlink())
    hidden = [p for p in tops if not (is_system(p) or p.name in needed)]
    return {
        "enabled": True,
        "failIfUnavailable": True,
        "autoAllowBashIfSandboxed": True,
        "allowUnsandboxedCommands": False,
        "network": {"allowedDomains": [], "strictAllowlist": True},
        "filesystem": {"denyRead": sorted(map(str, hidden)), "allowRead": [str(folder)]},
        "credentials": {
            "envVars": [{"name": name, "mode": "deny"} for name in os.environ if "_KEY" in name]
        },
    }
