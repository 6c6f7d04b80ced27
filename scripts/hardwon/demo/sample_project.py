"""The demo's throwaway project and store, and real Claude Code sessions in them."""

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from claude_agent_sdk import ClaudeAgentOptions, ToolUseBlock
from filelock import FileLock

from hardwon import recording
from hardwon.demo.replies import reply
from hardwon.disk import locations, worker_locks
from hardwon.model.account import Consent
from hardwon.model.run import Run
from hardwon.model.runner import Runner
from hardwon.model.scripted import ScriptedModel, isolated_environment
from hardwon.snapshots import snapshots
from hardwon.store.git import git
from hardwon.store.home import Home
from hardwon.store.settings import Settings
from hardwon.traces.sendable import Sendable

LIVE_BUDGET_USD = 3
_SESSION_USD = 0.4
_SAMPLE_ROOT = "/sample/shop"
_DAY = 24 * 3600


class SampleProject:
    def __init__(self, folder: Path) -> None:
        self.home = Home(folder / "store")
        self.repository = _make_repository(folder / "project")
        self.project = Sendable(self.home.project(self.repository), with_codex=False)
        self.runner = Runner(self.home, self.project.name)

    def load_samples(self) -> int:
        """File the sample sessions as those of the last few days, with their snapshots."""
        project = self.project
        project.create()
        tree = snapshots.take(project.snapshots, self.repository)
        samples = sorted(Path(locations.plugin_root(), "raw", "samples").glob("*.jsonl"))
        here = json.dumps(str(self.repository))[1:-1]
        for days_ago, sample in enumerate(reversed(samples), 1):
            lines = sample.read_text(encoding="utf-8").replace(_SAMPLE_ROOT, here).splitlines()
            events = [json.loads(line) for line in lines]
            shift = time.time() - days_ago * _DAY - events[0]["at"]
            # Without the samples' made-up model, replays use the one that is really there.
            events = [event | {"at": event["at"] + shift, "model": ""} for event in events]
            saved = recording.event("snapshot", "before", events[1]["at"], prompt="p1", tree=tree)
            snapshots.keep(project.snapshots, f"refs/sessions/{sample.stem}/p1-before", tree)
            recording.record(str(project.path), sample.stem, *events, saved)
        return len(samples)

    def session(self, prompt: str) -> Run:
        """A session with the real plugin, allowed to run the sample's tests and nothing else."""
        options = ClaudeAgentOptions(
            cwd=self.repository,
            plugins=[{"type": "local", "path": locations.plugin_root()}],
            system_prompt={"type": "preset", "preset": "claude_code"},
            tools=["Bash", "Read"],
            allowed_tools=["Bash(python3 -m unittest:*)", "Bash(./check:*)"],
            max_turns=6,
        )
        with self.runner.reserve("replay", _SESSION_USD) as (reserved,):
            return self.runner.run("replay", reserved, prompt, options)


def commands_of(run: Run) -> list[str]:
    blocks = [block for reply in run.replies for block in reply.content]
    return [
        b.input["command"] for b in blocks if isinstance(b, ToolUseBlock) and "command" in b.input
    ]


@contextmanager
def open_sample(folder: Path, live: Settings | None) -> Iterator[SampleProject]:
    """With `live`, the user's own models and sign-in. Otherwise nothing of theirs is in reach."""
    outside = dict(os.environ)
    with ExitStack() as stack:
        stack.callback(_set_environment, outside)
        if live:
            variables = dict(outside)
        else:
            model = stack.enter_context(ScriptedModel(reply))
            variables = isolated_environment(folder / "home", model.url)
        variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{variables.get('PATH', '')}"
        variables |= {"HARDWON_HOME": str(folder / "store"), "HARDWON_PYTHON": sys.executable}
        _set_environment(variables)

        sample = SampleProject(folder)
        roles = {k: v for k, v in (live or Settings()).flat().items() if "." in k and live}
        ours = {
            "learn_from_headless": True,
            "daily_usd": LIVE_BUDGET_USD if live else 100,
        }
        for name, value in (roles | ours).items():
            sample.home.change_setting(name, value)
        Consent(sample.home).give(None)
        # The demo runs the rounds itself, so that they can be watched: hooks must start no worker.
        stack.enter_context(FileLock(worker_locks.lock_path(str(sample.home.path))))
        stack.callback(sample.home.change_setting, "learn", False)
        yield sample


def _set_environment(variables: dict[str, str]) -> None:
    os.environ.clear()
    os.environ.update(variables)


def _make_repository(folder: Path) -> Path:
    folder.mkdir(parents=True)
    for file in (Path(__file__).parent / "shop").iterdir():
        (folder / file.name.removesuffix(".sample")).write_bytes(file.read_bytes())
    (folder / "check").chmod(0o755)
    (folder / ".gitignore").write_text("__pycache__/\n")
    git(folder, "init", "--quiet", "--template=")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message", "Open the shop")
    return folder.resolve()
