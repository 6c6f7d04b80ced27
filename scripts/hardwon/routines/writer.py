"""Writing the command for a routine. The model gives its steps, and code builds the file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from pydantic import BaseModel

from hardwon.actions.shell import commands
from hardwon.errors import HardwonError
from hardwon.hosts.claude_code import built_in
from hardwon.memory import frontmatter
from hardwon.memory.agent_context import AgentContext
from hardwon.memory.commands import Command, command_path, command_texts, installed_path
from hardwon.memory.instructions import InstructionFile
from hardwon.memory.rulebook import Rulebook
from hardwon.memory.similarity import closest
from hardwon.memory.skills import slug
from hardwon.mistakes.steps import PUBLISHING, step_of
from hardwon.mistakes.survey import Survey
from hardwon.model.ask import Question, ask
from hardwon.model.prompts import data, instructions, sections
from hardwon.model.runner import Runner
from hardwon.proposals import guards
from hardwon.proposals.checkouts import skills_checkout
from hardwon.proposals.instruction_edits import is_editable, passage_change
from hardwon.proposals.proposal import Change, Proposal, pending, read_proposals
from hardwon.proposals.risk_flags import flags
from hardwon.proposals.told import nearest, own_rules, users_rules
from hardwon.routines.occurrences import HARD_TO_UNDO, Occurrence, described
from hardwon.store.project import Project
from hardwon.text import one_line

WRITER_USD = 0.30
_NAME_CHARACTERS = 24
_LISTED, _SHOWN_WHOLE = 40, 2
_FILE_CHARACTERS, _RULES_CHARACTERS = 6_000, 3_000
_SAYING = ", for the reason in its last line"
_ASK_FIRST = "Before this step, say what you are about to do, and wait for my yes."
# Claude Code runs the first two, attaches the file of the third, and puts arguments for the last.
_EXPANDED = re.compile(r"!`|```!|(?<!\S)@[~./\w]|\$(?:\d|ARGUMENTS)")


class Step(BaseModel):
    text: str
    ask_first: bool = False


class Draft(BaseModel):
    write: Literal["command", "edit", "none"]
    why: str = ""
    name: str = ""
    description: str = ""
    argument_hint: str = ""
    steps: list[Step] = []
    replaces: str = ""
    text: str = ""


@dataclass
class Writer:
    project: Project
    survey: Survey
    about: str  # The routine, in a sentence.
    shown: list[Occurrence]
    revises: str = ""  # The name of the command that they are uses of.
    refused: Sequence[Proposal] = ()  # For their wording.

    def write(self, runner: Runner) -> Proposal | str:
        """One that has passed the guards, or why there is none. Raises UnusableReply."""
        question = Question("proposer", instructions(__file__), self._prompt(), Draft, WRITER_USD)
        reply = ask(runner, question, self._refusal, self.project.cache / "replies")
        if reply.value.write == "none":
            return one_line(reply.value.why, 300)
        proposal = self._proposal(reply.value)
        proposal.author, proposal.flags = reply.model, flags(proposal.added)
        return proposal

    def _prompt(self) -> str:
        files = self.project.files()
        said = " ".join([self.about, *(turn.typed for one in self.shown for turn in one.turns)])
        rules = nearest([*own_rules(files), *users_rules(self.project)], said, _RULES_CHARACTERS)
        listed = (f"/{name}: {_description(text)}" for name, text in self._existing(said).items())
        current = self._helpers[self.revises].text if self.revises else ""
        return sections(
            data("The commands that they have", "\n".join(list(listed)[:_LISTED])),
            *(data(f"Their own {f.path}", f.text, _FILE_CHARACTERS) for f in self._editable),
            data("Rules that the agent has anyway", "\n".join(rule.shown for rule in rules)),
            data("The job", self.about),
            data("The command as it stands", current, _FILE_CHARACTERS),
            *(
                data(f"They turned this down{_SAYING}", f"{p.added}\n{p.reason}")
                for p in self.refused
            ),
            data("The times, oldest first", described(self.shown, self.about)),
            f"These names are taken: {', '.join(sorted(self._taken))}." * (not self.revises),
        )

    @cached_property
    def _helpers(self) -> dict[str, InstructionFile]:
        return AgentContext(self.project.root, as_written=True).commands

    def _existing(self, about: str) -> dict[str, str]:
        """Their texts by name, the nearest first. One that waits for review counts too."""
        files = self.project.files()
        texts = {p.name: p.changes[0].after or "" for p in pending(files) if p.level == "command"}
        texts |= command_texts(files) | {name: file.text for name, file in self._helpers.items()}
        return dict(closest(about, texts.items(), lambda one: f"{one[0]} {_description(one[1])}"))

    @cached_property
    def _editable(self) -> list[InstructionFile]:
        """First those that the agent used for it. One of Hardwon's is theirs once they edit it."""
        used = [step[1:] for one in self.shown for step in one.steps if step.startswith("/")]
        names = [self.revises] if self.revises else [*used, *self._existing(self.about)]
        earlier = read_proposals(self.project.files())
        ours = {p.changes[0].after for p in earlier if p.level == "command"}
        theirs = (n for n in dict.fromkeys(names) if n in self._helpers)
        files = (self._helpers[n] for n in theirs if self._helpers[n].text not in ours)
        return list(filter(is_editable, files))[:_SHOWN_WHOLE]

    @cached_property
    def _taken(self) -> set[str]:
        """A plugin's commands are known only from their use. They have short names too."""
        used = {name for s in self.survey.sessions.values() for name in s.commands.values()}
        used |= {step[1:] for m in self.survey.messages for step in m.steps if step[0] == "/"}
        rules = {rule.name for rule in Rulebook(self.project.files()).rules if rule.skill}
        names = (*used, *rules, *self._existing(""), *built_in.COMMANDS)
        return {slug(name.rpartition(":")[2]) for name in names if "/" not in name} - {""}

    def _refusal(self, draft: Draft) -> str:
        if draft.write == "none":
            return ""
        try:
            proposal = self._proposal(draft)
        except HardwonError as error:
            return str(error)
        new = "\n".join([draft.text, *(step.text for step in draft.steps)])
        if found := _EXPANDED.search(new):
            return f"Claude Code would act on `{found[0]}`. Write that another way."
        taken = {step for one in self.shown for step in one.steps}
        kept = _steps_in(proposal.changes[0].before or "")
        if unasked := _steps_in(new) & {*PUBLISHING, *HARD_TO_UNDO} - taken - kept:
            return f"At none of these times was `{min(unasked)}` run. Do not name it."
        added = _steps_in(draft.text) - kept if draft.write == "edit" else ()
        if any(map(self._was_confirmed, added)) and _ASK_FIRST not in draft.text:
            return f'They confirmed that step, so put this before it: "{_ASK_FIRST}"'
        if any(proposal.changes == old.changes for old in self.refused):
            return "They turned that very text down. Mind their reason."
        return guards.refusal(proposal, self.project.files(), guards.GuardInputs())

    def _proposal(self, draft: Draft) -> Proposal:
        """Raises HardwonError, in words for the model."""
        if draft.write == "command":
            command = self._command(draft)
            change = Change.of(self.project.files(), command_path(command.name), command.render())
            name = command.name
        elif (name := draft.name.strip()) in [file.path for file in self._editable]:
            change = passage_change(self.project.root, name, draft.replaces, draft.text)
        else:
            paths = ", ".join(file.path for file in self._editable) or "none"
            raise HardwonError(f"You can edit only these files: {paths}.")
        level: Literal["instructions", "command"] = "instructions" if change.line else "command"
        return Proposal(level=level, name=name, action="routine", summary="", changes=[change])

    def _command(self, draft: Draft) -> Command:
        name = self.revises or slug(draft.name)
        if self.revises and self._editable:
            raise HardwonError("They have changed this command by hand, so give an `edit`.")
        is_there = (skills_checkout(self.project) / installed_path(name)).parent.exists()
        if not self.revises and (name in self._taken or is_there):
            raise HardwonError(f"The name `{name}` is taken. Choose another.")
        if not (0 < len(name) <= _NAME_CHARACTERS and draft.description.strip() and draft.steps):
            raise HardwonError(
                f"Give a `name` of at most {_NAME_CHARACTERS} letters, a `description` and `steps`."
            )
        lines = []
        for number, step in enumerate(draft.steps, 1):
            asks = step.ask_first or any(map(self._was_confirmed, _steps_in(step.text)))
            text = " ".join(step.text.replace(_ASK_FIRST, "").split())
            lines.append(f"{number}. {_ASK_FIRST} {text}" if asks else f"{number}. {text}")
        current = self.project.files().read(command_path(name)) or ""
        return Command(
            name=name,
            other=Command.parse(current, name).other,
            description=one_line(draft.description),
            argument_hint=one_line(draft.argument_hint, 80),
            body="\n".join(lines),
        )

    def _was_confirmed(self, step: str) -> bool:
        """As often as not. Whether a rarer yes was meant as a rule is for the model to say."""
        times = [one.steps[step] for one in self.shown if step in one.steps]
        return step in HARD_TO_UNDO and any(times) and 2 * sum(times) >= len(times)


def _steps_in(text: str) -> set[str]:
    found = re.findall(r"`([^`]+)`|\b((?:git|gh|glab)(?: [\w-]+){1,3})", text)
    lines = (re.sub(r"<[^<>]*>", "X", quoted or bare) for quoted, bare in found)
    return {step_of(command) for line in lines for command in commands(line)}


def _description(text: str) -> str:
    fields, body = frontmatter.split(text)
    return one_line(frontmatter.text_of(frontmatter.take(fields, "description")) or body, 150)
