"""The names, descriptions and schemas of Claude Code's tools, as it would send them to a model.

They differ from model to model and from version to version, so the binary is asked. It talks to a
scripted model on loopback, with a throwaway home, and that model calls no tool.
"""

import subprocess
from functools import cache
from typing import Any

from hardwon.errors import ModelUnavailable
from hardwon.model.host import claude_binary
from hardwon.model.scripted import ScriptedModel, isolated_environment
from hardwon.sandbox.temp_folders import scratch_folder

USUAL = ("Bash", "Read", "Edit", "Write", "Glob", "Grep", "Skill", "Agent")
_SECONDS = 120


@cache
def real_tools(model: str, names: tuple[str, ...]) -> list[dict[str, Any]]:
    """A name that Claude Code does not know, such as an MCP server's, takes any input."""
    flags = ["--print", f"--tools={','.join(names)}", "--max-turns=1", "--setting-sources="]
    flags += [f"--model={model}"] if model else []
    with ScriptedModel() as server, scratch_folder() as folder:
        environment = isolated_environment(folder, server.url)
        try:
            subprocess.run(
                [claude_binary(), *flags],
                input=b"Hello.",
                cwd=folder,
                env=environment | {"ENABLE_TOOL_SEARCH": "false"},
                capture_output=True,
                timeout=_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise ModelUnavailable(f"Claude Code could not list its tools: {error}") from error
    if not server.requests:
        raise ModelUnavailable("Claude Code could not list its tools. Run `hardwon doctor`.")
    real = {tool["name"]: tool for tool in server.requests[-1].body.get("tools", [])}
    anything = {"type": "object", "properties": {}}
    return [
        real.get(name) or {"name": name, "description": name, "input_schema": anything}
        for name in names
    ]
