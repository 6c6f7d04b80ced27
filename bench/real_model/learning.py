"""Hardwon's side of an arm, driven only through its command line, as a user would."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import hardwon
from hardwon.errors import HardwonError
from real_model.sessions import SYSTEM_PROMPT, TOOLS

# The rule of review: an edit that the gate replayed must have helped, and one that it could not
# replay is taken as offered. Nobody reads the text.
ACCEPTED_VERDICTS = ("better", "checked", "untested")
_MAX_ROUNDS = 8
_LEARNED = ("wiki", "skills", "agents", "routing.md", "proposals")


@dataclass(frozen=True)
class Endpoint:
    url: str
    model: str
    usd: float  # Hardwon's daily budget for each project. Zero: the model is free.


@dataclass(frozen=True)
class Store:
    home: Path
    checkout: Path

    def command(self, *words: str) -> Any:
        main = Path(hardwon.__file__).with_name("__main__.py")
        done = subprocess.run(
            [sys.executable, main, *words, "--project", self.checkout, "--json"],
            env=os.environ | {"HARDWON_HOME": str(self.home)},
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise HardwonError(f"`hardwon {words[0]}` failed: {done.stdout}{done.stderr}".strip())
        return json.loads(done.stdout)

    def configure(self, endpoint: Endpoint, learn: bool) -> None:
        role = {"model": endpoint.model, "base_url": endpoint.url, "free": not endpoint.usd}
        settings = {"learn": learn, "learn_from_headless": True, "daily_usd": endpoint.usd or 2}
        settings["idle_minutes"] = 10**6  # Rounds run when asked for, never in the background.
        for name in ("maintainer", "proposer", "replay"):
            settings |= {f"{name}.{key}": value for key, value in role.items()}
        settings |= {"replay.system_prompt": SYSTEM_PROMPT, "replay.tools": TOOLS}
        lines = (f"{name} = {json.dumps(value)}\n" for name, value in settings.items())
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.home / "config.toml").write_text("".join(lines))

    def learn(self, endpoint: Endpoint) -> Iterator[dict[str, Any]]:
        """Rounds, each followed by a review, until one has nothing to do."""
        self.configure(endpoint, learn=True)
        try:
            for _ in range(_MAX_ROUNDS):
                started = time.monotonic()
                result = self.command("learn")
                decisions = [self._decide(proposal) for proposal in self.command("review")]
                if not (result["tokens"] or decisions):
                    return
                yield {name: result[name] for name in ("pages", "tokens", "cost_usd")} | {
                    "decisions": decisions,
                    "seconds": round(time.monotonic() - started, 1),
                }
        finally:
            self.configure(endpoint, learn=False)

    def add_skills(self, skills: dict[str, str]) -> None:
        folder = self.home.with_name(f"{self.home.name}-skills")
        for name, text in skills.items():
            (folder / name).mkdir(parents=True, exist_ok=True)
            (folder / name / "SKILL.md").write_text(text, encoding="utf-8")
        self.command("skills", "add", str(folder), "--replace")

    def copy_learned(self, target: Path) -> None:
        source = Path(self.command("status")["store"])
        shutil.rmtree(target, ignore_errors=True)
        target.mkdir(parents=True)
        for path in (source / name for name in _LEARNED):
            if path.exists():
                (shutil.copytree if path.is_dir() else shutil.copy)(path, target / path.name)

    def _decide(self, proposal: dict[str, Any]) -> dict[str, Any]:
        id, verdict = proposal["id"], proposal["verdict"]
        if accepted := verdict in ACCEPTED_VERDICTS:
            self.command("accept", id)
        else:
            self.command("reject", id, "It did not help in replays.")
        return {"id": id, "level": proposal["level"], "verdict": verdict, "accepted": accepted}
