"""Short rules as files in `.claude/rules/`, which Claude Code loads into every session."""

import re
from typing import NamedTuple

from hardwon.memory.agents import GENERALIST, ROUTING
from hardwon.memory.skills import Skill, slug
from hardwon.store.files import Files

RULES = ".claude/rules"
SHORT = 600  # Characters of a skill's body. A longer one is not worth its room in every session.
# No skill's name has two hyphens in a row.
NOTES = {
    GENERALIST: ("hardwon--habits", "Working habits"),
    ROUTING: ("hardwon--routing", "Splitting and delegating work"),
}


class RuleFile(NamedTuple):
    path: str
    text: str


def is_short(skill: Skill) -> bool:
    return len(skill.body) <= SHORT


def rule_path(name: str) -> str:
    """By the name that hooks know a rule by."""
    notes = {"generalist": GENERALIST, "routing": ROUTING}
    return f"{RULES}/{NOTES[notes[name]][0] if name in notes else slug(name)}.md"


def of_skill(skill: Skill, has_files: bool) -> RuleFile | None:
    """Not for a skill that only some agents should get, or that needs its other files."""
    if not is_short(skill) or has_files or skill.agent or skill.only_models:
        return None
    # With `paths` in its front matter, the host would load it only after a Read.
    files = f"For the files {', '.join(f'`{glob}`' for glob in skill.paths)}." * bool(skill.paths)
    parts = (f"# {slug(skill.name)}", " ".join(skill.summary.split()), files, skill.body)
    return _file(rule_path(skill.name), parts)


def of_notes(files: Files, path: str) -> RuleFile | None:
    name, title = NOTES[path]
    text = (files.read(path) or "").strip()
    return _file(f"{RULES}/{name}.md", (f"# {title}", text)) if text else None


def _file(path: str, parts: tuple[str, ...]) -> RuleFile:
    return RuleFile(path, _without_imports("\n\n".join(filter(None, parts))) + "\n")


def _without_imports(text: str) -> str:
    """The host would load the file behind an `@path` that is outside of code."""
    pieces = re.split(r"(```.*?```|`[^`\n]*`)", text, flags=re.DOTALL)
    return "".join(
        piece if number % 2 else re.sub(r"(?<!\S)@[^\s`]+", r"`\g<0>`", piece)
        for number, piece in enumerate(pieces)
    )
