"""Keeping one task's argument out of a rule that is for all such tasks."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import PurePosixPath

from hardwon.base.shell import commands, has_word
from hardwon.mistakes.quoted_commands import dictated
from hardwon.proposals.failure import Failure
from hardwon.traces.programs import base_command, launched

# A task says these too, and a script of the project's own may take them as subcommands.
_VERBS = ("run", "test", "tests", "lint", "build", "check", "add", "install", "start", "deploy")


def task_arguments(failure: Failure) -> list[str]:
    """The words that the right command took from its task: `march` in `./report march --json`.

    A word that is in every occurrence, although the tasks differ, belongs to the cure.
    """
    prompts = {episode.ref: episode.typed for episode in failure.episodes}
    each = {}
    for mistake in failure.mistakes:
        prompt = prompts.get(mistake.episode, "")
        line = mistake.fix or dictated(mistake.user_said)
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
