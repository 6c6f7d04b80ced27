"""One dry replay: real Claude Code resumes a recorded conversation, and none of its tools is real.

Claude Code is started with no built-in tool, no settings and an empty folder. The only tools that
it has are functions of this process. If one of them fails, the agent gets an error.
"""

import json
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from itertools import takewhile
from pathlib import Path
from typing import Any, cast

from claude_agent_sdk import ClaudeAgentOptions, HookMatcher, SdkMcpTool, create_sdk_mcp_server

from hardwon import hosts
from hardwon.gate.dry.conversation import GO_ON, Message, rebuild
from hardwon.gate.dry.files_then import FilesThen
from hardwon.gate.dry.real_tools import USUAL, real_tools
from hardwon.gate.dry.rules import Rules
from hardwon.gate.dry.searches import Searches
from hardwon.gate.dry.stand_ins import StandIns
from hardwon.gate.experiment import Arm, WorkingModel
from hardwon.gate.replay import system_prompt
from hardwon.memory.agent_context import AgentContext, as_text, project_variables
from hardwon.memory.agents import Specialist, read_specialists
from hardwon.model.budget import LedgerEntry
from hardwon.model.profile import profile
from hardwon.model.prompts import sections
from hardwon.model.run import Run
from hardwon.model.runner import Runner
from hardwon.sandbox.temp_folders import scratch_folder
from hardwon.store.project import Project
from hardwon.tasks.moment import Moment
from hardwon.tasks.past_files import inside
from hardwon.tasks.task import Task, Unusable
from hardwon.traces.episodes import Episode, read_episodes
from hardwon.traces.events import Call
from hardwon.traces.sendable import Sendable

SECONDS = 600
_SERVER = "standins"
_NEVER_DECLARED = "ToolSearch"  # With tool search off, Claude Code drops a tool of this name.
_BYTES_A_TOKEN = 4
# They are today's, and an agent that reads there that its task is done would stop.
_INSTRUCTIONS = (
    "The user's instructions for this project follow. They override your defaults. They may "
    "describe parts of the project that have yet to be built."
)
_VARIABLES = {
    "CLAUDE_AGENT_SDK_MCP_NO_PREFIX": "1",  # The stand-ins get the real tools' names,
    "CLAUDE_CODE_MAX_MCP_DESCRIPTION_LENGTH": "20000",  # and their whole descriptions.
    "ENABLE_TOOL_SEARCH": "false",
    # The host would describe the empty folder, and tell the agent how little it may spend.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    "CLAUDE_CODE_DISABLE_ENVIRONMENT_INFO": "1",
    "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS": "1",
    "FORCE_PROMPT_CACHING_5M": "1",  # Pairs follow each other at once, and an hour costs more.
}


@dataclass(frozen=True)
class DryReplay:
    run: Run
    calls: list[Call]
    turned_back: set[str]  # The ids of those that a tripwire refused. They are no attempts.
    delivered: list[str]
    top: str

    @property
    def attempts(self) -> list[Call]:
        return [call for call in self.calls if call.id not in self.turned_back]


def session_until(project: Project, moment: Moment) -> list[Episode]:
    """The session's turns, of which the last is the one that is resumed."""
    session = read_episodes(project, moment.episode.partition("/")[0])
    for number, episode in enumerate(session, 1):
        has_call = not moment.before or any(call.id == moment.before for call in episode.calls)
        if episode.ref == moment.episode and episode.prompt and has_call:
            return session[:number]
    raise Unusable("Its session is no longer in the store.")


def dry_replay(
    runner: Runner,
    reserved: LedgerEntry,
    project: Sendable,
    task: Task,
    arm: Arm,
    working: WorkingModel,
) -> DryReplay:
    moment, settings = task.moment, runner.home.settings().replay
    assert moment
    session = session_until(project, moment)
    turn, model = session[-1], settings.model or working.name
    context, specialists = (
        AgentContext(project.root, arm.instructions),
        read_specialists(arm.memory),
    )
    with scratch_folder() as scratch:
        rules = Rules(scratch, arm.memory, context, turn.worktree, model or turn.model)
        context.files += context.for_path(f"{inside(turn.cwd, turn.worktree) or '.'}/any")
        room = profile(runner.home, "replay").past_tokens * _BYTES_A_TOKEN
        wanted = dict.fromkeys((*(settings.tools or USUAL), *_other_tools(moment)))
        names = tuple(name for name in wanted if name != _NEVER_DECLARED)
        messages = rebuild(session, moment, rules, room, names)
        done = list(takewhile(lambda call: call.id != moment.before, turn.calls))
        texts = {file.path: file.text for file in context.files} | dict(arm.instructions)
        files = FilesThen(project, session, done, texts)
        variables = project_variables(project.root)
        searches = Searches(files, turn.worktree, scratch / "searched")
        tools = StandIns(session, moment, rules, context, files, searches, specialists, variables)

        stand_ins = [_stand_in(real, tools) for real in real_tools(model, names)]
        (scratch / "empty").mkdir()
        options = ClaudeAgentOptions(
            tools=[],
            mcp_servers={_SERVER: create_sdk_mcp_server(_SERVER, tools=stand_ins)},
            allowed_tools=[f"mcp__{_SERVER}"],
            permission_mode="dontAsk",
            skills=[],
            cwd=scratch / "empty",
            # In the system prompt, which all runs share, the instructions are paid for once.
            system_prompt=system_prompt(settings, _standing_text(context, specialists)),
            hooks=_hooks(rules, lambda: moment.is_decided(tools.attempts, turn.worktree), moment),
            max_turns=task.max_turns,
            model=working.name or None,
            effort=working.effort,
            env=_VARIABLES,
            extra_args={"system-prompt-snapshot": "off"},
            verbatim_prompts=True,  # Traces are untrusted: an `@path` in one must stay text.
        )
        prompt = _resume(options, messages, scratch / "past.jsonl")
        run = runner.run("replay", reserved, prompt, options, SECONDS)
        delivered = list(dict.fromkeys([*rules.delivered(), *tools.skills_loaded]))
    return DryReplay(run, tools.calls, tools.turned_back, delivered, turn.worktree)


def _other_tools(moment: Moment) -> list[str]:
    """Those that the task is about. Any more would keep runs from sharing their cache."""
    calls = (*moment.wrong, *moment.right)
    # The usual tool of these kinds has taken the place of the others.
    used = {call.tool for call in calls if call.action.kind not in ("edit", "delegate")}
    return sorted(used - {*USUAL})


def _stand_in(real: dict[str, Any], tools: StandIns) -> SdkMcpTool[Any]:
    async def answer(given: dict[str, Any]) -> dict[str, Any]:
        text, is_error = tools.answer(real["name"], given)
        return {"content": [{"type": "text", "text": text}], "is_error": is_error}

    return SdkMcpTool(real["name"], real["description"], real["input_schema"], answer)


def _hooks(rules: Rules, is_decided: Callable[[], bool], moment: Moment) -> Any:
    async def after_calls(*_: object) -> Any:
        return {"continue_": not is_decided()}

    async def at_stop(payload: Any, *_: object) -> Any:
        held = "" if moment.agent else rules.at_stop(bool(payload.get("stop_hook_active")))
        return {"decision": "block", "reason": held} if held else {}

    return {
        "PostToolBatch": [HookMatcher(hooks=[after_calls])],
        "Stop": [HookMatcher(hooks=[at_stop])],
    }


def _standing_text(context: AgentContext, specialists: list[Specialist]) -> str:
    instructions, skills = as_text(context.files), context.skill_listing()
    agents = "\n".join(f"- {s.name}: {s.description}" for s in specialists)
    return sections(
        instructions and f"{_INSTRUCTIONS}\n\n{instructions}",
        skills and f"These skills can be used with the {hosts.name_of('skill')} tool:\n{skills}",
        agents and f"The {hosts.name_of('delegate')} tool also has these types of agent:\n{agents}",
    )


def _resume(options: ClaudeAgentOptions, messages: list[Message], file: Path) -> str:
    """Have Claude Code load `messages` as a session. Returns the prompt to go on with."""
    last = messages[-1]["content"][0]
    is_prompt = "text" in last and messages[-1]["role"] == "user"
    prompt, past = (last["text"], messages[:-1]) if is_prompt else (GO_ON, messages)
    session, parent, lines = str(uuid.uuid4()), None, []
    for record in _records(past):
        record |= {"uuid": str(uuid.uuid4()), "parentUuid": parent}
        record |= {"sessionId": session, "timestamp": "2025-01-01T00:00:00Z"}
        lines.append(json.dumps(record) + "\n")
        parent = record["uuid"]
    if parent:
        file.write_text("".join(lines), encoding="ascii")
        options.resume, options.fork_session = str(file), True
        options.extra_args["resume-session-at"] = parent
    return cast(str, prompt)


def _records(past: list[Message]) -> Iterator[dict[str, Any]]:
    """If the past has no date, the host adds it at the very end, and a small model answers that."""
    if past:
        yield {"type": "attachment", "attachment": {"type": "date", "date": str(date.today())}}
    for number, message in enumerate(past):
        if message["role"] == "assistant":
            message = message | {"id": f"msg_{number}", "model": "<recorded>"}
        yield {"type": message["role"], "message": message}
