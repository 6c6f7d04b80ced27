"""From the proposer's reply to exact changes. The model gives wording; code builds the files."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from hardwon.errors import HardwonError
from hardwon.memory.agents import Specialist, read_specialists, specialist_path
from hardwon.memory.rulebook import RULE_LISTS, SHORT, Rule, Rulebook
from hardwon.memory.skills import Skill, skill_path, slug
from hardwon.memory.tripwires import Tripwire
from hardwon.proposals.failure import Failure
from hardwon.proposals.instruction_edits import passage_change
from hardwon.proposals.proposal import Change
from hardwon.proposals.rule_changes import as_item, ending, replacing, turned_round, with_triggers
from hardwon.store.files import Files
from hardwon.text import one_line


class Edit(BaseModel):
    level: Literal["skill", "generalist", "routing", "specialist", "instructions", "none"]
    name: str = Field(
        "", description="Of the skill or specialist, in words joined by hyphens. Reuse to revise."
    )
    description: str = Field("", description="Of the skill or specialist: when to use it.")
    text: str = Field(
        "", description="A skill's or specialist's whole text, or the one rule to add."
    )
    answered_by: str = Field("", description="With `none`: the user's own rule that covers it.")
    replaces: str = Field("", description="Instructions: the exact text that `text` replaces.")
    merges: list[str] = Field(
        [], description="The names of rules in force that this one takes in. They are removed."
    )
    contradicts: list[str] = Field(
        [], description="The names of rules in force that no longer hold. They are removed."
    )
    paths: list[str] = Field([], description="Skill: globs, if it concerns only certain files.")
    agent: str = Field("", description="Skill: the specialist that it is for, if only for one.")
    only_in: Literal["", "claude-code", "codex"] = Field(
        "", description="Only if it is about that agent's own tools, or the user said so."
    )
    tripwire: bool = Field(False, description="Skill: enforce it with a hook.")

    @property
    def rule_name(self) -> str:
        if self.level == "instructions":
            return self.name.strip().partition(":")[0].removeprefix("./")
        return self.level if self.level in RULE_LISTS else slug(self.name)


def as_habit(edit: Edit, files: Files) -> Edit:
    """A new skill that is only a short rule says what a line of the generalist's prompt would."""
    is_new = edit.level == "skill" and files.read(skill_path(edit.rule_name)) is None
    is_more = edit.description or edit.paths or edit.agent or edit.tripwire
    if not is_new or is_more or edit.merges or edit.contradicts or len(edit.text) > SHORT:
        return edit
    return edit.model_copy(update={"level": "generalist"})


def incomplete(edit: Edit, files: Files, editable: list[str]) -> str:
    """What the reply lacks for code to build the files from it."""
    if edit.level == "instructions":
        names = ", ".join(editable[:10]) or "none"
        return "" if edit.rule_name in editable else f"`name` must be one of these files: {names}."
    if edit.level == "none":
        return ""
    ended = named_rules(files, [*edit.merges, *edit.contradicts])
    if edit.level != "skill" and any(rule.is_personal for rule in ended):
        return "A personal rule holds in all projects, so only a `skill` can take its place."
    if not edit.text.strip():
        return "Give the `text`."
    if edit.level in RULE_LISTS:
        return ""
    needs_none = edit.level == "skill" and len(edit.text) <= SHORT
    if not (edit.rule_name and (edit.description.strip() or needs_none)):
        return f"A {edit.level} needs a `name` and a `description`."
    if edit.rule_name in RULE_LISTS:
        return f"`{edit.rule_name}` is the name of a level. Choose another."
    if edit.agent and edit.agent not in [agent.name for agent in read_specialists(files)]:
        return f"There is no specialist `{edit.agent}`. Leave `agent` empty."
    return ""


def named_rules(files: Files, names: list[str]) -> list[Rule]:
    """Raises HardwonError, in words for the proposer, for one that cannot be removed."""
    if not names:
        return []
    book, rules = Rulebook(files), []
    for name in dict.fromkeys(names):
        if not (rule := book.get(name)) or rule.has_files:
            raise HardwonError(f"`{name}` is no rule in force that you can remove.")
        rules.append(rule)
    return rules


def changes(
    edit: Edit, failure: Failure, files: Files, root: Path, wire: Tripwire | None
) -> list[Change]:

    if edit.level == "instructions":
        return [passage_change(root, edit.rule_name, edit.replaces, edit.text)]
    ended = named_rules(files, [*edit.merges, *edit.contradicts])
    if edit.level == "none":
        return ending(ended)
    if edit.level in RULE_LISTS:
        path = RULE_LISTS[edit.level]
        lines = [*(files.read(path) or "").splitlines(), as_item(edit.text)]
        return ending(ended, [Change.of(files, path, "\n".join(lines) + "\n")])
    if edit.level == "skill":
        return replacing(files, ended, skill_of(edit, failure, files, wire))

    name = edit.rule_name
    specialist = Specialist(
        name=name, description=one_line(edit.description, 1_000), prompt=edit.text
    )
    result = [Change.of(files, specialist_path(name), specialist.render())]
    # The skills that were not enough for the generalist become the new specialist's own.
    for tried in dict.fromkeys(p.name for p in failure.options.earlier if p.level == "skill"):
        if result[0].before is None and (text := files.read(skill_path(tried))):
            skill = Skill.parse(text, tried).model_copy(update={"agent": name})
            result.append(Change.of(files, skill_path(tried), skill.render()))
    return ending(ended, result)


def skill_of(edit: Edit, failure: Failure, files: Files, wire: Tripwire | None) -> Skill:
    """A revision or a merge keeps the triggers and tripwires that the skills have."""
    name, text = edit.rule_name, files.read(skill_path(edit.rule_name))
    description = one_line(edit.description, 1_000) or Skill.of_rule(edit.text).description
    merged, turned = (
        [rule.skill for rule in named_rules(files, names) if rule.skill]
        for names in (edit.merges, edit.contradicts)
    )
    old = Skill.parse(text, name) if text else next(iter([*merged, *turned]), Skill(name=name))
    if any(skill.name == old.name for skill in turned):
        old = turned_round(old, Skill(name=name))
    old = with_triggers(old, merged)
    if any(skill.is_personal for skill in (*merged, *turned)):
        old.scope = "personal"
    # A rule for one agent is for both once the other needs it.
    host = edit.only_in or (old.host if failure.hosts <= {old.host} else "")
    errors = [d.output_has[0] for d in failure.pattern.detectors if d.output_has]
    tripwires = [*old.tripwires, *filter(None, [wire])]
    return old.model_copy(
        update={
            "name": name,
            "description": description,
            "body": edit.text.strip(),
            "paths": edit.paths or old.paths,
            "errors": list(dict.fromkeys([*old.errors, *errors]))[:5],
            "host": host,
            "agent": edit.agent or old.agent,
            "tripwires": list({repr(tripwire): tripwire for tripwire in tripwires}.values()),
        }
    )
