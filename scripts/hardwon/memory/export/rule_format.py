"""Short rules as files in `.claude/rules/`, which Claude Code loads into every session."""

import re

from hardwon.hosts import CODEX
from hardwon.memory import frontmatter
from hardwon.memory.export.skill_format import Native, from_native
from hardwon.memory.rulebook import Rule, files_line
from hardwon.memory.skills import Skill, slug

RULES = ".claude/rules"
# No skill's name has two hyphens in a row.
_LISTS = {"generalist": "hardwon--habits", "routing": "hardwon--routing"}
_TEXT = "hardwon-text"


def rule_path(name: str) -> str:
    """By the name that traces know a rule by."""
    return f"{RULES}/{_LISTS.get(name) or slug(name)}.md"


def is_item(rule: Rule) -> bool:
    """Whether it can stand in a list that Claude Code and all its subagents read."""
    if rule.host == CODEX:
        return False
    return rule.is_short and not (rule.skill and (rule.skill.agent or rule.skill.only_models))


def is_for_every_session(rule: Rule) -> bool:
    """Any other is exported as a skill, which the agent loads when it sees fit."""
    return is_item(rule) and not rule.is_from_library


def text_of(rule: Rule) -> str:
    """As hooks give it. But the host would load the file behind an `@path` outside of code."""
    pieces = re.split(r"(```.*?```|`[^`\n]*`)", rule.as_item.strip(), flags=re.DOTALL)
    return "".join(
        piece if number % 2 else re.sub(r"(?<!\S)@[^\s`]+", r"`\g<0>`", piece)
        for number, piece in enumerate(pieces)
    )


def as_list(rules: list[Rule]) -> str:
    lines, heading = [], ""
    for rule in sorted(rules, key=lambda rule: bool(rule.heading)):
        if rule.heading != heading:
            lines.append(f"\n### {(heading := rule.heading)}\n")
        text = text_of(rule)
        lines.append(f"\n{text}\n" if "\n" in text else text)
    return "\n".join(lines).strip()


def native_copy(rule: Rule) -> list[str] | None:
    """Where an export puts it, and as what."""
    return [rule_path(rule.name), text_of(rule)] if is_item(rule) else None


def file_of(rule: Rule, native: Native, is_elsewhere: bool) -> str:
    """A skill's file, if it needs one. The host leaves out its front matter.

    That holds what a teammate's Hardwon needs for triggers and tripwires, with the text too if
    Claude Code gets that from elsewhere.
    """
    assert rule.skill
    text = "" if is_elsewhere else f"{text_of(rule)}\n"
    if not (rule.skill.tripwires or rule.skill.errors):
        return text
    fields = {"name": native.name} | (
        {"description": native.description} if rule.skill.summary else {}
    )
    elsewhere = {_TEXT: re.sub("-{3,}", "--", text_of(rule))} if is_elsewhere else {}
    return frontmatter.join(fields | {"metadata": native.metadata | elsewhere}, text)


def from_file(text: str, name: str) -> tuple[Skill, str] | None:
    """The skill behind such a file, and its verdict. None if it has no triggers of ours."""
    fields, body = frontmatter.split(text)
    if not isinstance(metadata := fields.get("metadata"), dict):
        return None
    told = frontmatter.text_of(metadata.pop(_TEXT, None)) or body.strip()
    if not (shared := from_native(frontmatter.join(fields, told), name)):
        return None
    skill, verdict = shared
    summary = skill.description if "description" in fields else ""
    opening = " ".join(filter(None, [files_line(skill), summary]))
    skill.body = (told if "\n" in told else told.removeprefix("- ")).removeprefix(opening).strip()
    skill.description = summary or Skill.of_rule(skill.body).description
    return skill, verdict
