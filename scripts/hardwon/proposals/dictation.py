"""The proposer's job, cut down for a small model: it words the rule, and code decides the rest."""

from hardwon.memory.skills import skill_path
from hardwon.model.prompts import data, sections
from hardwon.model.typed import Form
from hardwon.proposals.edits import Edit, call_tripwires
from hardwon.proposals.failure import Failure
from hardwon.proposals.proposal import Level
from hardwon.store.files import Files
from hardwon.store.text import one_line

_CALL_NOW = (
    "Now call StructuredOutput with a rule for all tasks of this kind, so that the agent does what "
    "worked at its first try."
)


def prompt(failure: Failure, with_wiki: bool) -> str:
    """This failure alone: a small model copies from any other rule that it is shown."""
    task = next((e.prompt for e in failure.episodes if e.ref == failure.mistake.episode), "")
    return sections(
        data("The task", one_line(task, 300)),
        failure.describe(steps=0, with_page=with_wiki),
        _CALL_NOW,
    )


def form(failure: Failure, levels: list[Level]) -> Form:
    """Where the cure is known there is a rule to write, and the gate says if it helps."""
    is_known = failure.mistake.fix or failure.mistake.user_said
    return {
        "level": {"enum": levels if is_known else [*levels, "none"]},
        "description": {"description": "'Use when', then the kind of task.", "maxLength": 200},
        "text": {"description": "The rule: one or two imperative sentences.", "maxLength": 500},
    }


def completed(reply: Edit, failure: Failure, files: Files) -> Edit:
    """The reply with a name, the call that worked, and a tripwire if its rule was ignored."""
    tried = [p.name for p in failure.options.earlier if p.level == reply.level]
    name = tried[-1] if tried else failure.pattern.name
    while not tried and files.read(skill_path(name)) is not None:
        name += "-2"
    edit = reply.model_copy(update={"name": name})
    if edit.level == "skill" and edit.text.strip():
        if (fix := failure.mistake.fix) and fix not in edit.text and "[masked:" not in fix:
            edit.text = f"{edit.text.strip()}\n\nFor example, this worked: `{fix}`"
        was_ignored = any(name in episode.handed_over for episode in failure.episodes)
        edit.tripwire = was_ignored and bool(call_tripwires(edit, failure))
    return edit
