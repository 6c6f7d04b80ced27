"""What the user had asked for when a call was made: in the prompt, or by a command of theirs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePosixPath

from hardwon import hosts
from hardwon.actions.action import Action
from hardwon.actions.match import Match
from hardwon.actions.programs import base_command
from hardwon.actions.shell import Command, has_word
from hardwon.memory.agent_context import AgentContext
from hardwon.memory.bans import spelled_out
from hardwon.memory.instructions import rules
from hardwon.store.project import Project
from hardwon.wording import asks_for, calls_for, is_correction, without_quotations

_SLASH_COMMAND = re.compile(r"(?<!\S)/([\w:-]+)(?!\S*/)")


class UsersCommands:
    """The texts of their commands, skills and agents, each read when it is first invoked."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._texts: dict[str, str] = {}

    def text_of(self, name: str) -> str:
        if name not in self._texts:
            files = (file for own, file in self._context.helpers if own == name)
            self._texts[name] = "\n".join(spelled_out(r) for file in files for r in rules(file))
        return self._texts[name]

    @cached_property
    def _context(self) -> AgentContext:
        return AgentContext(self._project.root, as_written=True)


@dataclass(frozen=True)
class Orders:
    """A prompt holds for its turn. A command's text stays with the agent for the session."""

    commands: UsersCommands
    typed: str = ""
    invoked: frozenset[str] = frozenset()

    def after_prompt(self, typed: str) -> "Orders":
        return Orders(self.commands, typed, self.invoked.union(_SLASH_COMMAND.findall(typed)))

    def after_call(self, action: Action) -> "Orders":
        helper = hosts.helper_of(action.tool, action.input)
        return replace(self, invoked=self.invoked | {helper}) if helper else self

    def ask_to_run(self, command: Command, ban: Match) -> bool:
        """That command, with all that the ban is about: "commit" asks for no `--no-verify`."""
        base, banned = list(base_command(command)), " ".join(ban.has).split()
        # "Push it" can only mean git, while "install it" does not say with which program.
        is_plain = base[0] in ("git", "gh") and banned == base and not ban.lacks
        is_ordered = is_plain and asks_for(self.typed, base[-1:])
        return is_ordered or self._name([*banned, *base], ban.lacks)

    def ask_to_write(self, path: str) -> bool:
        return self._name([PurePosixPath(path).name])

    def _name(self, words: list[str], lacks: Sequence[str] = ()) -> bool:
        said = "" if is_correction(self.typed) else without_quotations(self.typed)
        texts = (said, *map(self.commands.text_of, self.invoked))
        lines = (line for text in texts if words[0] in text for line in text.split("\n"))
        bare = (line for line in lines if not any(has_word(line, word) for word in lacks))
        # Where a rule is about how a step is done, "run pytest" leaves that open.
        return any(calls_for(line, words, as_code=bool(lacks) and line in said) for line in bare)
