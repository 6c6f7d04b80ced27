"""All that the agent is told, rule by rule: Hardwon's rules, and those of the user's own files."""

from dataclasses import dataclass
from pathlib import Path

from hardwon import hosts
from hardwon.memory.agent_context import AgentContext
from hardwon.memory.bans import spelled_out
from hardwon.memory.codex_context import with_codex
from hardwon.memory.contradictions import sentences
from hardwon.memory.exporting import without_exports
from hardwon.memory.installing import installed
from hardwon.memory.instructions import Instruction, InstructionFile, rules
from hardwon.memory.rulebook import line_id
from hardwon.memory.similarity import bare, closest
from hardwon.proposals.origins import TracedRule, rules_in_force
from hardwon.store.files import Files
from hardwon.store.project import Project
from hardwon.text import one_line, whole_sentences
from hardwon.traces.sendable import has_codex

_SHOWN = 700  # Characters of one rule, for a model.


@dataclass(frozen=True)
class Told:
    path: str
    text: str
    own: TracedRule | None = None
    written: Instruction | None = None  # Or else its place in a file of the user's.
    is_auto_memory: bool = False
    host: str = ""  # The one agent that has it. Empty: every agent.

    @classmethod
    def of(cls, rule: TracedRule) -> "Told":
        return cls(rule.path, rule.words, own=rule, host=rule.host)

    @property
    def key(self) -> str:
        return key_of(self.text)

    @property
    def id(self) -> str:
        """What the user types to name it."""
        return self.own.id if self.own else f"{self.path}:{self.written and self.written.line}"

    def reaches(self, host: str) -> bool:
        """With no `host`, whether it reaches every agent."""
        return self.host in ("", host)

    @property
    def in_full(self) -> str:
        """With a skill's description, which the agent is given too."""
        summary = self.own.skill.summary if self.own and self.own.skill else ""
        return f"{summary}\n{self.text}".strip()

    @property
    def is_one_sentence(self) -> bool:
        return len(list(filter(None, sentences(self.in_full)))) == 1

    @property
    def quoted(self) -> str:
        scope = ", personal" if self.own and self.own.is_personal else ""
        scope += f", only for {hosts.TITLES[self.host]}" if self.host else ""
        return f'"{one_line(self.in_full, 160)}" ({self.id}{scope})'

    @property
    def shown(self) -> str:
        """For a model."""
        own = self.own and self.own.told.strip().removeprefix("- ")
        return whole_sentences(own or self.text, _SHOWN)


def key_of(text: str) -> str:
    """What is known of a rule's meaning is stored under this, so it lapses with the words."""
    return line_id("", text, digits=12)


def own_rules(files: Files) -> list[Told]:
    """A skill that comes only with some prompts is for its own occasion, and is left out."""
    found = (r for r in rules_in_force(files) if r.is_standing or not r.is_from_library)
    return [Told.of(rule) for rule in found]


def not_hardwons(project: Project, found: list[InstructionFile]) -> list[InstructionFile]:
    """Without the rules, specialists and commands that Hardwon has put into the repository."""
    ours = installed(project.files())
    return without_exports(project.path, [file for file in found if file.path not in ours])


def users_files(project: Project, everywhere: bool = False) -> list[InstructionFile]:
    """Those that every session starts with. `everywhere` adds those for some folders or files."""
    context = AgentContext(project.root, as_written=True)
    found = context.everything() if everywhere else context.files
    return without_exports(project.path, of_each_agent(project, project.root, found))


def of_each_agent(
    project: Project, root: Path, files: list[InstructionFile]
) -> list[InstructionFile]:
    """Claude Code's `files`. Where Codex works too, also its own, and who reads which."""
    return with_codex(root, files) if has_codex(project) else files


def users_rules(project: Project, everywhere: bool = False) -> list[Told]:
    return [
        Told(rule.path, bare(spelled_out(rule)), None, rule, file.is_auto_memory, file.host)
        for file in users_files(project, everywhere)
        if not file.is_helper
        for rule in rules(file)
    ]


def nearest(told: list[Told], about: str, characters: int) -> list[Told]:
    """As many as fit, in their order, so that a request is no longer in a project's tenth year."""
    ranked = sorted(closest(about, told, lambda one: one.text), key=lambda one: not one.own)
    chosen = {id(one) for one in ranked if (characters := characters - len(one.shown)) >= 0}
    return [one for one in told if id(one) in chosen]
