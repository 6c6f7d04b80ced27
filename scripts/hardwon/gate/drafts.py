"""A file that the user wrote, as an experiment against what is in force."""

import difflib
import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hardwon.disk import locations
from hardwon.errors import HardwonError
from hardwon.gate.experiment import Experiment
from hardwon.memory import add_skills
from hardwon.memory.agent_context import export_paths
from hardwon.memory.instructions import MAX_BYTES
from hardwon.memory.skills import read_skills, read_supporting, skill_path, write_supporting
from hardwon.store.files import Files
from hardwon.store.git import git
from hardwon.store.project import Project
from hardwon.store.settings import ReplaySettings
from hardwon.tasks.task import TRIES
from hardwon.text import decode, read_text

# CLAUDE.md, and the names that people give to a new version of it: CLAUDE.new.md, agents.md.bak.
_INSTRUCTIONS = re.compile(r"(claude|agents)(\.[\w.-]+)?\.md(\.\w+)?", re.IGNORECASE)


@dataclass(frozen=True)
class Draft:
    title: str
    against: str  # What it is compared with, in words.
    diff: str
    experiment: Experiment
    rule_id: str = ""  # The id that `audit` gives it, if it is a rule in force.

    def record_path(self, settings: ReplaySettings) -> str:
        """Where its pairs are kept. They count only while both arms stay what they were."""
        parts = [self.diff, settings.key]
        for files in (self.experiment.before, self.experiment.after):
            paths = [*files.under("skills"), *files.under("agents"), "routing.md"]
            parts += [f"{p} {files.read(p)}" for p in paths if not p.endswith("/PURPOSE.md")]
        replaced = self.experiment.before_instructions.items()
        parts += [str(text) for path, text in replaced if text or not path.endswith("/SKILL.md")]
        digest = hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()
        return f"{TRIES}/{digest[:16]}.json"


def read_draft(project: Project, folder: Path, path: Path) -> Draft:
    """`folder` is where the user is in the project."""
    if path.is_file() and (name := _INSTRUCTIONS.fullmatch(path.name)):
        top = Path(locations.find_worktree(str(folder)) or folder)
        place = path.absolute().parent.resolve() / path.name
        return _instructions(project.files(), top, place, f"{name[1].upper()}.md")
    brought = add_skills.gather([path])
    if len(brought) > 1:
        raise HardwonError(f"{path} holds {len(brought)} skills. Try them one at a time.")
    return _skill(project.files(), brought[0], "/.claude/skills/" in f"{path.absolute()}/")


def _skill(files: Files, brought: add_skills.Brought, is_native: bool) -> Draft:
    name, text = brought.skill.name, brought.skill.render()
    stored = next((skill.render() for skill in read_skills(files) if skill.name == name), None)
    without = files.copy()
    for path in files.under(f"skills/{name}"):
        without.write(path, None)
    after = without.copy()
    after.write(skill_path(name), text)
    for path, content in brought.supporting.items():
        write_supporting(after, name, path, content)
    if stored is None or (stored, read_supporting(files, name)) == (text, brought.supporting):
        before, old, against = without, "", "your memory without it"
    else:
        before, old, against = files, stored, "the version in force"
    # It takes the place of a skill of that name which Claude Code has, unless it is that one.
    gone = dict.fromkeys(export_paths(name))
    experiment = Experiment(
        before, after, gone if is_native else {}, gone, rules=[name], about=text
    )
    return Draft(f"the skill '{name}'", against, _diff(skill_path(name), old, text), experiment)


def _instructions(files: Files, top: Path, path: Path, standard_name: str) -> Draft:
    text = read_text(path, MAX_BYTES)
    if "\0" in text:
        raise HardwonError(f"{path} is not text. Name a Markdown file.")
    inner = str(path.relative_to(top)) if path.is_relative_to(top) else ""
    committed = _committed(top, inner) if inner else None
    is_standard = path.name.lower() in (standard_name.lower(), "claude.local.md")
    if is_standard and (path.parent in (top, top / ".claude") or committed is not None):
        # The file is in force already, so what it replaced is in git or is nothing.
        target = (
            inner if path.name != path.name.lower() else inner[: -len(path.name)] + standard_name
        )
        old = committed if committed != text else None
        against = f"no {target}" if old is None else "its last commit"
    else:
        target = standard_name
        if not (top / target).is_file() and (top / ".claude" / target).is_file():
            target = f".claude/{target}"
        old = read_text(top / target, MAX_BYTES) if (top / target).is_file() else None
        against = f"no {target}" if old is None else f"your {target}"
    if text.strip() == (old or "").strip():
        fault = f"says the same as {against}" if old else "is empty"
        raise HardwonError(f"{path} {fault}, so there is nothing to compare. Change it first.")
    diff = _diff(target, old or "", text)
    changed = "\n".join(line for line in diff.splitlines()[2:] if line[:1] in "+-")
    experiment = Experiment(files, files, {target: old}, {target: text}, about=changed)
    return Draft(inner or path.name, against, diff, experiment)


def _committed(top: Path, path: str) -> str | None:
    with suppress(HardwonError):
        return decode(git(top, "cat-file", "blob", f"HEAD:{path}"))
    return None


def _diff(path: str, old: str, new: str) -> str:
    lines = difflib.unified_diff(
        old.splitlines(), new.splitlines(), f"a/{path}", f"b/{path}", lineterm=""
    )
    return "\n".join(lines)
