"""The proposer's job, cut down for a small model: it words the rule, and code decides the rest."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import PurePosixPath
from typing import get_args

from hardwon.actions.programs import base_command, launched
from hardwon.actions.shell import commands, has_word
from hardwon.memory.similarity import words
from hardwon.memory.skills import skill_path, slug
from hardwon.mistakes.corrections import dictated
from hardwon.mistakes.cure import Cure
from hardwon.model.ask import Form
from hardwon.model.prompts import data, sections
from hardwon.proposals.edits import Edit
from hardwon.proposals.failure import Failure
from hardwon.proposals.guards import LEAKED_WORDS
from hardwon.proposals.proposal import Level
from hardwon.store.files import Files
from hardwon.text import one_line
from hardwon.traces.calls import went_wrong
from hardwon.traces.episodes import Episode
from hardwon.wiki.cases import facts

_QUOTED = 300
_COMMAND_OR_PATH = re.compile(r"`[^`]+`|(?<![\w/.])(?:[.~]*/\w|[\w-]+/[\w-]+[/.]\w)[\w./-]*")
_SAYS_NOTHING = (*get_args(Level), "rule", "task")  # As a name.
_CALL_NOW = (
    "Now call StructuredOutput. In `description`, say what kind of task this is for. In `text`, "
    "tell the agent what to run for any task of that kind, with the command that worked."
)
# A task says these too, and a script of the project's own may take them as subcommands.
_VERBS = ("run", "test", "tests", "lint", "build", "check", "add", "install", "start", "deploy")


def prompt(failure: Failure, with_wiki: bool) -> str:
    """A small model copies what it is shown, so a known cure comes with no page and no error."""
    episode = _episode(failure)
    call_alone = {"failed": "", "error": "", "cure": Cure(failure.mistake.cure.call)}
    cure = facts(failure.mistake.model_copy(update=call_alone))
    return sections(
        data("The task", one_line(episode.prompt, 300) if episode else ""),
        failure.history() if cure else failure.describe(with_wiki),
        data("The right way", "\n".join(cure)),
        _CALL_NOW,
    )


def form(failure: Failure, levels: list[Level]) -> Form:
    """Where the cure is known there is a rule to write, and the gate says if it helps."""
    is_known = failure.mistake.cure.call or failure.mistake.user_said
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
        quotation = _quotation(failure)
        own_words = "" if quotation and _invents(edit.text, failure) else edit.text.strip()
        rule = with_placeholders(sections(own_words, quotation), arguments)
        hint = "Put what your own task names in place of each <...>." if "<name" in rule else ""
        edit.text = sections(rule, hint, _example(failure, rule))
        edit.tripwire = any(name in episode.handed_over for episode in failure.episodes)
    return edit


def _quotation(failure: Failure) -> str:
    """A small model's paraphrase often loses the rule that the user stated."""
    said = failure.mistake.user_said
    if failure.mistake.kind == "disputed" or "[masked:" in said or not 0 < len(said) <= _QUOTED:
        return ""
    return f'The user said: "{said}"'


def _invents(text: str, failure: Failure) -> bool:
    """With no call that worked to go by, it makes up commands, which an agent then runs."""
    named = (word.strip("`'\".,") for word in _COMMAND_OR_PATH.findall(text))
    return not failure.mistake.cure.call and any(
        word not in failure.mistake.user_said for word in named
    )


def _example(failure: Failure, text: str) -> str:
    """A short task beside its call shows which words change from one task to the next."""
    call, episode = failure.mistake.cure.call, _episode(failure)
    if not call or "[masked:" in call:
        return ""
    is_whole_task = episode and (len(episode.calls) == 1 or all(map(went_wrong, episode.calls)))
    if episode and is_whole_task and 0 < len(words(episode.prompt)) < LEAKED_WORDS:
        return f'For example, for "{one_line(episode.prompt)}" the right call was `{call}`'
    return "" if call in text else f"For example, this worked: `{call}`"


def _episode(failure: Failure) -> Episode | None:
    return next((e for e in failure.episodes if e.ref == failure.mistake.episode), None)


def task_arguments(failure: Failure) -> list[str]:
    """The words that the right command took from its task: `march` in `./report march --json`.

    A word that is in every occurrence, although the tasks differ, belongs to the cure.
    """
    prompts = {episode.ref: episode.typed for episode in failure.episodes}
    each = {}
    for mistake in failure.mistakes:
        prompt = prompts.get(mistake.episode, "")
        line = mistake.cure.call or dictated(mistake.user_said)
        if prompt and line and mistake.kind != "path" and not mistake.is_with_task:
            each[prompt] = [word for word in _arguments(line) if has_word(prompt, word)]
    constant = set.intersection(*map(set, each.values())) if len(each) > 1 else set()
    return list(dict.fromkeys(w for words in each.values() for w in words if w not in constant))


def with_placeholders(text: str, arguments: list[str]) -> str:
    patterns = (re.compile(rf"(?<![\w-]){re.escape(word)}(?![\w-])") for word in arguments)
    found = [pattern for pattern in patterns if pattern.search(text)]
    for number, pattern in enumerate(found, 1):
        text = pattern.sub(f"<name{number if found[1:] else ''}>", text)
    return text


def _arguments(line: str) -> Iterator[str]:
    """Not programs, subcommands or options. A task may name a file by its stem alone."""
    for command in commands(line):
        for before, word in pairwise(launched(command)):
            is_option = word.startswith("-") or before.startswith("--")
            is_verb = word in base_command(command) or word in _VERBS
            if len(word) > 1 and not (is_option or is_verb or " " in word):
                yield PurePosixPath(word).stem if "/" in word else word
