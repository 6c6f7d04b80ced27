"""One full replay: real Claude Code on a throwaway copy, and then the check."""

import json
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from claude_agent_sdk import ClaudeAgentOptions
from claude_agent_sdk.types import SystemPromptPreset

from hardwon.errors import ModelUnavailable
from hardwon.gate.experiment import WorkingModel
from hardwon.gate.replay_trace import retrace
from hardwon.memory import frontmatter
from hardwon.memory.agent_context import AgentContext, as_text
from hardwon.memory.agents import read_specialists
from hardwon.memory.index.refresh import build_index
from hardwon.memory.installing import install
from hardwon.model.budget import LedgerEntry
from hardwon.model.prompts import sections
from hardwon.model.run import Run
from hardwon.model.runner import Runner
from hardwon.model.sign_in import SignIn
from hardwon.sandbox import claude_launcher
from hardwon.sandbox.bubblewrap import CheckResult
from hardwon.sandbox.protected_check import GuardedCheck
from hardwon.sandbox.self_test import sandbox_fault
from hardwon.sandbox.workspace import Check, Start, Workspace, open_workspace
from hardwon.store.files import Files
from hardwon.store.project import Project
from hardwon.store.settings import ReplaySettings
from hardwon.text import read_text
from hardwon.traces.events import Call
from hardwon.traces.sendable import Sendable
from hardwon.traces.trace import Trace

# Every tool's description is paid for in every turn, and the others need a network or a person.
TOOLS = ("Bash", "Read", "Edit", "Write")
# Other fields of a subagent start hooks and servers, or widen what it may do.
_AGENT_FIELDS = ("name", "description", "tools", "disallowedTools", "model", "maxTurns")
# The id is part of a path that the model is told, so a new one each run would miss the cache.
_SESSION = "00000000-0000-4000-8000-000000000000"
_SANDBOX_ERRORS = ("bwrap: ", "apply-seccomp: ")


@dataclass(frozen=True)
class Replay:
    run: Run
    trace: Trace
    answer: str
    check: CheckResult | None


def replay(
    runner: Runner,
    reserved: LedgerEntry,
    project: Sendable,
    start: Start,
    prompt: str,
    memory: Files,
    *,
    check: Check | None = None,
    max_turns: int,
    working: WorkingModel | None = None,
    instructions: Mapping[str, str | None] | None = None,
    all_skills: bool = False,
    extra_context: str = "",
) -> Replay:
    """`instructions` replaces files of the copy, by their path from its top; None removes one."""
    settings = runner.home.settings().replay
    with open_workspace(project, start, runner.should_yield) as workspace:
        guarded = GuardedCheck(workspace, check) if check else None
        hooks = Project(claude_launcher.hooks_project(workspace), workspace.sandbox.place)
        hooks.create()
        build_index(
            memory,
            hooks.path,
            claude_launcher.handouts(workspace),
            all_skills,
            claude_launcher.HANDOUTS,
        )
        _instruct(workspace, instructions or {})
        has_agents = _place_agents(workspace, memory)
        options = _options(workspace, settings, runner.sign_in("replay"), has_agents, extra_context)
        model, options.effort = working or WorkingModel()
        options.max_turns, options.model = max_turns, model or None

        started = time.time()
        run = runner.run("replay", reserved, prompt, options)
        trace = retrace(run, prompt, hooks, workspace.folder, started)
        _require_sandbox(trace)
        answer = next((e.text for e in trace.events if e.type == "stop"), "")
        return Replay(run, trace, answer, guarded.run() if guarded else None)


def as_today(
    context: AgentContext, replaced: Mapping[str, str | None]
) -> tuple[dict[str, str | None], str]:
    """A snapshot has the instructions of its own day, and nothing from outside the checkout.

    Returns the files to put into the copy, and the text for what Claude Code does not load there.
    Skills are listed as files to read: the Skill tool would also start their hooks.
    """
    is_outside = {
        f: os.path.isabs(f.path) or f.path.lower() == "claude.local.md" for f in context.files
    }
    files: dict[str, str | None] = dict.fromkeys(("CLAUDE.md", ".claude/CLAUDE.md"))
    files |= {file.path: file.text for file in context.files if not is_outside[file]}
    files |= {path: text for path, text in replaced.items() if not os.path.isabs(path)}
    files |= {f".claude/skills/{n}/SKILL.md": s.file.text for n, s in context.skills.items()}
    skills = context.skill_listing()
    where = "When one of these skills applies, read .claude/skills/NAME/SKILL.md in the project:"
    outside = as_text([file for file in context.files if is_outside[file]])
    return files, sections(outside, skills and f"{where}\n{skills}")


def system_prompt(settings: ReplaySettings, extra_context: str) -> str | SystemPromptPreset:
    if settings.system_prompt:
        return f"{settings.system_prompt}\n\n{extra_context}".strip()
    preset = SystemPromptPreset(type="preset", preset="claude_code", exclude_dynamic_sections=True)
    if extra_context:
        preset["append"] = extra_context
    return preset


def _options(
    workspace: Workspace,
    settings: ReplaySettings,
    given: SignIn,
    has_agents: bool,
    extra_context: str,
) -> ClaudeAgentOptions:
    launcher = claude_launcher.make_launcher(
        workspace, {**os.environ, **given.variables}, needs_home=bool(given.commands)
    )
    return ClaudeAgentOptions(
        cli_path=launcher.script,
        cwd=workspace.sandbox.scratch,
        settings=json.dumps(launcher.settings),
        setting_sources=["project"],  # For CLAUDE.md. The copy has no settings files.
        system_prompt=system_prompt(settings, extra_context),
        tools=settings.tools or [*TOOLS, *(["Agent"] if has_agents else [])],
        verbatim_prompts=True,
        session_id=_SESSION,
    )


def _instruct(workspace: Workspace, instructions: Mapping[str, str | None]) -> None:
    for path, text in instructions.items():
        workspace.write(path, text)
    # Claude Code reads an AGENTS.md that lies beside a CLAUDE.md only if that imports it.
    for path, text in instructions.items():
        if text is not None and PurePosixPath(path).name.lower() == "agents.md":
            beside = str(PurePosixPath(path).with_name("CLAUDE.md"))
            own = _text_in_copy(workspace, workspace.sandbox.copy / beside)
            line = f"@{PurePosixPath(path).name}"
            if own != text and line not in own.split():
                workspace.write(beside, f"{own}\n\n{line}\n".lstrip())


def _place_agents(workspace: Workspace, memory: Files) -> bool:
    """Put the memory's specialists beside the project's own subagents. Says if there are any."""
    copy = workspace.sandbox.copy
    subfolder = workspace.folder.relative_to(workspace.sandbox.place)
    folders = [path / ".claude/agents" for path in (subfolder, *subfolder.parents)]

    def agents() -> dict[Path, str]:
        files = (file for folder in folders for file in (copy / folder).rglob("*.md"))
        return {file.relative_to(copy): _text_in_copy(workspace, file) for file in files}

    # The snapshot holds the specialists that were in force then, which `memory` replaces.
    ours = {s.name for m in (memory, Files(workspace.project.path)) for s in read_specialists(m)}
    own = {path: text for path, text in agents().items() if path.stem not in ours}
    for folder in folders:
        workspace.write(str(folder), None)
    install(memory, [copy], None)
    placed = own | agents()
    for path, text in placed.items():
        workspace.write(str(path), _disarmed(text))
    return bool(placed)


def _disarmed(agent: str) -> str:
    fields, body = frontmatter.split(agent)
    return frontmatter.join({name: fields[name] for name in _AGENT_FIELDS if name in fields}, body)


def _text_in_copy(workspace: Workspace, file: Path) -> str:
    """A link may lead out of the copy, where nothing is confining this process."""
    is_inside = Path(os.path.realpath(file)).is_relative_to(workspace.sandbox.copy)
    return read_text(file) if is_inside and file.is_file() else ""


def _require_sandbox(trace: Trace) -> None:
    """With a broken sandbox every command fails, and Claude Code still reports success."""
    failures = (e.output for e in trace.events if isinstance(e, Call) and e.status == "error")
    complaints = [
        line
        for text in failures
        for line in text.split("\n")[:2]
        if line.startswith(_SANDBOX_ERRORS)
    ]
    if complaints:
        fault = sandbox_fault() or "If that recurs, run `hardwon doctor`."
        raise ModelUnavailable(f"The sandbox failed during a replay ({complaints[0]}). {fault}")
