"""From the proposer's reply to exact changes. The model gives wording; code builds the files."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from hardwon.memory.agents import Specialist, read_specialists, specialist_path
from hardwon.memory.skills import Skill, skill_path, slug
from hardwon.memory.tripwires import Tripwire
from hardwon.proposals.failure import Failure
from hardwon.proposals.instruction_edits import passage_change
from hardwon.proposals.proposal import RULE_LISTS, Change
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
    drop_lines: list[int] = Field(
        [], description="Generalist or routing: the numbers of the lines that the rule replaces."
    )
    paths: list[str] = Field([], description="Skill: globs, if it concerns only certain files.")
    agent: str = Field("", description="Skill: the specialist that it is for, if only for one.")
    tripwire: bool = Field(False, description="Skill: enforce it with a hook.")

    @property
    def rule_name(self) -> str:
        if self.level == "instructions":
            return self.name.strip().partition(":")[0].removeprefix("./")
        return self.level if self.level in RULE_LISTS else slug(self.name)


def incomplete(edit: Edit, files: Files, editable: list[str]) -> str:
    """What the reply lacks for code to build the files from it."""
    if edit.level == "instructions":
        names = ", ".join(editable[:10]) or "none"
        return "" if edit.rule_name in editable else f"`name` must be one of these files: {names}."
    if not edit.text.strip():
        return "Give the `text`."
    if edit.level in RULE_LISTS:
        return ""
    if not (edit.rule_name and edit.description.strip()):
        return f"A {edit.level} needs a `name` and a `description`."
    if edit.rule_name in RULE_LISTS:
        return f"`{edit.rule_name}` is the name of a level. Choose another."
    if edit.agent and edit.agent not in [agent.name for agent in read_specialists(files)]:
        return f"There is no specialist `{edit.agent}`. Leave `agent` empty."
    return ""


def changes(
    edit: Edit, failure: Failure, files: Files, root: Path, wire: Tripwire | None
) -> list[Change]:
    def change(path: str, text: str) -> Change:
        return Change(path=path, before=files.read(path), after=text)

    if edit.level == "instructions":
        return [passage_change(root, edit.rule_name, edit.replaces, edit.text)]
    if edit.level in RULE_LISTS:
        path = RULE_LISTS[edit.level]
        lines = enumerate((files.read(path) or "").splitlines(), 1)
        kept = [line for number, line in lines if number not in edit.drop_lines]
        rule = " ".join(edit.text.split()).removeprefix("- ")
        return [change(path, "\n".join([*kept, f"- {rule}"]) + "\n")]
    if edit.level == "skill":
        return [change(skill_path(edit.rule_name), skill_of(edit, failure, files, wire).render())]

    name = edit.rule_name
    specialist = Specialist(
        name=name, description=one_line(edit.description, 1_000), prompt=edit.text
    )
    result = [change(specialist_path(name), specialist.render())]
    # The skills that were not enough for the generalist become the new specialist's own.
    for tried in dict.fromkeys(p.name for p in failure.options.earlier if p.level == "skill"):
        if result[0].before is None and (text := files.read(skill_path(tried))):
            skill = Skill.parse(text, tried).model_copy(update={"agent": name})
            result.append(change(skill_path(tried), skill.render()))
    return result


def skill_of(edit: Edit, failure: Failure, files: Files, wire: Tripwire | None) -> Skill:
    """A revision keeps the triggers and tripwires that the skill has."""
    name = edit.rule_name
    description = one_line(edit.description, 1_000)
    text = files.read(skill_path(name))
    old = Skill.parse(text, name) if text else Skill(name=name, description=description, body="")
    errors = [d.output_has[0] for d in failure.pattern.detectors if d.output_has]
    tripwires = [*old.tripwires, *filter(None, [wire])]
    return old.model_copy(
        update={
            "description": description,
            "body": edit.text.strip(),
            "paths": edit.paths or old.paths,
            "errors": list(dict.fromkeys([*old.errors, *errors]))[:5],
            "agent": edit.agent or old.agent,
            "tripwires": list({repr(tripwire): tripwire for tripwire in tripwires}.values()),
        }
    )
