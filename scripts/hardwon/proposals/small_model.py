"""The proposer's job, cut down for a small model: it words the rule, and code decides the rest."""

from typing import get_args

from hardwon.memory.similarity import words
from hardwon.memory.skills import skill_path, slug
from hardwon.model.ask import Form
from hardwon.model.prompts import data, sections
from hardwon.proposals.edits import Edit, call_tripwires
from hardwon.proposals.failure import Failure
from hardwon.proposals.guards import LEAKED_WORDS
from hardwon.proposals.placeholders import task_arguments, with_placeholders
from hardwon.proposals.proposal import Level
from hardwon.store.files import Files
from hardwon.text import one_line
from hardwon.traces.calls import went_wrong
from hardwon.traces.episodes import Episode
from hardwon.wiki.cases import facts

_QUOTED = 300
_SAYS_NOTHING = (*get_args(Level), "rule", "task")  # As a name.
_CALL_NOW = (
    "Now call StructuredOutput. In `description`, say what kind of task this is for. In `text`, "
    "tell the agent what to run for any task of that kind, with the command that worked."
)


def prompt(failure: Failure, with_wiki: bool) -> str:
    """A small model copies what it is shown, so a known cure comes with no page and no error."""
    episode = _episode(failure)
    cure = facts(failure.mistake.model_copy(update={"failed": "", "error": "", "change": ""}))
    return sections(
        data("The task", one_line(episode.prompt, 300) if episode else ""),
        failure.history() if cure else failure.describe(with_wiki),
        data("The right way", "\n".join(cure)),
        _CALL_NOW,
    )


def form(failure: Failure, levels: list[Level]) -> Form:
    """Where the cure is known there is a rule to write, and the gate says if it helps."""
    is_known = failure.mistake.fix or failure.mistake.user_said
    return {
        "level": {"enum": levels if is_known else [*levels, "none"]},
        "description": {"description": "When to use it.", "minLength": 20, "maxLength": 200},
        "text": {"description": "The rule: one or two imperative sentences.", "maxLength": 500},
        "name": {"description": "The kind of task, in two or three words.", "maxLength": 40},
    }


def completed(reply: Edit, failure: Failure, files: Files) -> Edit:
    """The reply with a safe name, the call that worked, and a tripwire if its rule was ignored."""
    tried = [p.name for p in failure.options.earlier if p.level == reply.level]
    own = "" if slug(reply.name) in _SAYS_NOTHING else slug(reply.name)
    name = tried[-1] if tried else own or failure.pattern.name
    while not tried and files.read(skill_path(name)) is not None:
        name += "-2"
    edit = reply.model_copy(update={"name": name})
    if edit.level == "skill" and edit.text.strip():
        # It copies the one command that it was shown, and an agent would run that for any task.
        arguments = task_arguments(failure)
        rule = with_placeholders(sections(edit.text.strip(), _quotation(failure)), arguments)
        hint = "Put what your own task names in place of each <...>." * ("<name" in rule)
        edit.text = sections(rule, hint, _example(failure, rule))
        was_ignored = any(name in episode.handed_over for episode in failure.episodes)
        edit.tripwire = was_ignored and bool(call_tripwires(edit, failure))
    return edit


def _quotation(failure: Failure) -> str:
    """A small model's paraphrase often loses the rule that the user stated."""
    said = failure.mistake.user_said
    if failure.mistake.kind == "disputed" or "[masked:" in said or not 0 < len(said) <= _QUOTED:
        return ""
    return f'The user said: "{said}"'


def _example(failure: Failure, text: str) -> str:
    """A short task beside its call shows which words change from one task to the next."""
    fix, episode = failure.mistake.fix, _episode(failure)
    if not fix or "[masked:" in fix:
        return ""
    is_whole_task = episode and (len(episode.calls) == 1 or all(map(went_wrong, episode.calls)))
    if episode and is_whole_task and 0 < len(words(episode.prompt)) < LEAKED_WORDS:
        return f'For example, for "{one_line(episode.prompt)}" the right call was `{fix}`'
    return "" if fix in text else f"For example, this worked: `{fix}`"


def _episode(failure: Failure) -> Episode | None:
    return next((e for e in failure.episodes if e.ref == failure.mistake.episode), None)
