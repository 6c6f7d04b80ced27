"""Hardwon's side of an arm, driven through its command line wherever a user has a command."""

import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import hardwon
from hardwon.errors import HardwonError
from hardwon.loop.next_failure import lessons
from hardwon.memory.skills import read_skills, skill_path
from hardwon.proposals.decisions import apply, submit
from hardwon.proposals.proposal import Change, Proposal, pending
from hardwon.store.home import Home
from hardwon.store.project import Project
from real_model.sessions import SYSTEM_PROMPT, TOOLS

# The rule of review: an edit that the gate replayed must have helped, and one that it could not
# replay is taken as offered. Nobody reads the text.
ACCEPTED_VERDICTS = ("better", "checked", "untested")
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

    def learn(self, endpoint: Endpoint) -> dict[str, Any]:
        """Learning, and then a review of what it proposes."""
        self.configure(endpoint, learn=True)
        started = time.monotonic()
        try:
            result = self.command("learn")
        finally:
            self.configure(endpoint, learn=False)
        decisions = [self._decide(proposal) for proposal in pending(self._project.files())]
        took = {"decisions": decisions, "seconds": round(time.monotonic() - started, 1)}
        return {name: result[name] for name in ("pages", "tokens", "cost_usd")} | took

    def lessons(self) -> list[Proposal]:
        return lessons(self._project.files())

    def plant(self, name: str, text: str) -> None:
        change = Change(path=skill_path(name), after=text)
        if all(lesson.name != name for lesson in self.lessons()):
            with self._project.change(f"Plant {name}") as files:
                submit(files, Proposal(level="skill", name=name, summary=name, changes=[change]))

    def accept_everything(self) -> None:
        """Of two lessons for one skill, the later one stands."""
        with self._project.change("Accept everything") as files:
            for lesson in lessons(files):
                for change in lesson.changes:
                    if lesson.level == "skill":
                        files.write(change.path, change.after)
                    else:
                        apply(files, [change])

    def remove_tripwires(self) -> None:
        with self._project.change("Remove tripwires") as files:
            for skill in read_skills(files):
                bare = skill.model_copy(update={"tripwires": []})
                files.write(skill_path(skill.name), bare.render())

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

    @property
    def _project(self) -> Project:
        return Home(self.home).project(self.checkout)

    def _decide(self, proposal: Proposal) -> dict[str, Any]:
        """One that later tasks could still settle is left waiting."""
        id, verdict = proposal.id, proposal.trial.verdict
        if accepted := verdict in ACCEPTED_VERDICTS:
            self.command("accept", id)
        elif proposal.trial.finished:
            self.command("reject", id, "It did not help in replays.")
        return {"id": id, "level": proposal.level, "verdict": verdict, "accepted": accepted}
