"""Which of the user's own files the agent had in some episodes, and the lines that may mislead."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence

from hardwon import hosts
from hardwon.actions.shell import commands, has_word, only_shows
from hardwon.masking import mask
from hardwon.memory.agent_context import AgentContext
from hardwon.memory.codex_context import with_codex
from hardwon.memory.instructions import InstructionFile, given_lines
from hardwon.memory.similarity import likeness
from hardwon.mistakes.mistake import Mistake
from hardwon.proposals.told import not_hardwons
from hardwon.store.project import Project
from hardwon.text import shorten
from hardwon.traces.calls import main_commands
from hardwon.traces.episodes import Episode, read_episodes
from hardwon.traces.events import Subagent

_EPISODES = 12  # The newest. Each takes a reading of its session.
_NAMES = 8
_LINE_CHARACTERS = 300


class GivenFiles:
    """With no episodes, it is what every session starts with."""

    def __init__(self, project: Project, episodes: Sequence[Episode] = ()) -> None:
        self.episodes = sorted(episodes, key=lambda episode: episode.at)[-_EPISODES:]
        context = AgentContext(project.root, as_written=True)
        nested, helpers = Counter[InstructionFile](), Counter[InstructionFile]()
        for episode in self.episodes:
            paths = _paths_in(episode)
            nested.update({file for path in paths for file in context.memos_for(path)})
            if episode.host != hosts.CLAUDE_CODE:
                continue
            names = set(_helpers_until(project, episode))
            named = (file for name, file in context.helpers if name in names)
            helpers.update({*named, *context.parts_of_helpers(paths)})

        def written(files: Sequence[InstructionFile]) -> list[InstructionFile]:
            return not_hardwons(project, list({f.path: f for f in files}.values()))

        working = {episode.host for episode in self.episodes} or {hosts.CLAUDE_CODE}
        at_start = [file for file in context.files if not file.is_auto_memory]
        found = at_start + sorted(nested, key=lambda file: file.path)
        seldom = {file.path for file in nested if nested[file] < len(self.episodes)}
        seldom -= {file.path for file in at_start}
        found = with_codex(project.root, found) if hosts.CODEX in working else found
        had_claude = hosts.CLAUDE_CODE in working
        self.auto_memory = [file for file in context.files if file.is_auto_memory and had_claude]
        # Only a rule that was there each time can be said to have been ignored.
        self.always = written(
            [f for f in found if f.path not in seldom and (not f.host or {f.host} == working)]
        )
        self.instructions = written([file for file in found if file.host in ("", *working)])
        # Skills, commands and agents, the most used first.
        self.uses = {file.path: times for file, times in helpers.items()}
        self.used = written(sorted(helpers, key=lambda file: (-helpers[file], file.path)))
        self.unused = written(
            [file for _, file in context.helpers if had_claude and file not in helpers]
        )

    def names_of(self, mistakes: Sequence[Mistake]) -> list[str]:
        """The commands that failed, what only they name, and the `cd` that led to their folder."""
        names = [name for mistake in mistakes for name in _names_in(mistake)]
        failed = {mistake.call for mistake in mistakes}
        for episode in self.episodes:
            for call in (call for call in episode.calls if call.id in failed):
                names += [" ".join(c.words) for c in main_commands(call) if len(c.words) > 1]
                if folder := _inner(call.cwd, episode):
                    names += [f"cd {folder}", f"cd ./{folder}"]
        return [name for name, _ in Counter(filter(None, names)).most_common(_NAMES)]


def lines_naming(files: Sequence[InstructionFile], names: Sequence[str]) -> list[str]:
    """One line among hundreds may be the cause, and share no other word with the failure.

    Those with the longest name come first, since many lines may name a program.
    """
    found = {
        f"{file.path}, {_numbered(index, line)}": longest
        for file in files
        for index, line in _lines(file).items()
        if (longest := max((len(name) for name in names if has_word(line, name)), default=0))
    }
    return sorted(found, key=lambda line: -found[line])


def nearest_lines(file: InstructionFile, names: Sequence[str], about: str, room: int) -> str:
    """All of a short file. Of a long one, first those that have one of the `names`."""
    lines = _lines(file)

    def rank(index: int) -> tuple[bool, float]:
        return any(has_word(lines[index], name) for name in names), likeness(about, lines[index])

    shown = {index: _numbered(index, lines[index]) for index in sorted(lines, key=rank)[::-1]}
    chosen = [index for index, line in shown.items() if (room := room - len(line)) >= 0]
    return "\n".join(shown[index] for index in sorted(chosen))


def _lines(file: InstructionFile) -> dict[int, str]:
    return {index: line for index, line in given_lines(file.text).items() if line.strip()}


def _numbered(index: int, line: str) -> str:
    return f"line {index + 1}: {shorten(mask(line), _LINE_CHARACTERS)}"


def _names_in(mistake: Mistake) -> list[str]:
    worked = f"{mistake.cure.call} {mistake.cure.subject}".replace(mistake.failed, "")
    arguments = (word.rpartition("/")[2] for word in mistake.failed.split()[1:])
    names = [
        word.strip("\"'") for word in arguments if len(word) > 3 and not has_word(worked, word)
    ]
    return [mistake.failed, *(name for name in names if not name.isalpha()), *_given_up(mistake)]


def _given_up(mistake: Mistake) -> list[str]:
    """The programs that the cure does without."""
    if mistake.kind != "command" or mistake.cure.way not in ("replace", "reword"):
        return []
    tried = (command.program for command in commands(mistake.failed) if not only_shows(command))
    return [name for name in tried if name != "cd" and not has_word(mistake.cure.call, name)]


def _inner(path: str, episode: Episode) -> str:
    """From the top of the episode's checkout. Empty for the top itself, and for what is outside."""
    whole, top = os.path.normpath(os.path.join(episode.cwd, path)), f"{episode.worktree}/"
    return whole.removeprefix(top) if episode.worktree and whole.startswith(top) else ""


def _paths_in(episode: Episode) -> set[str]:
    """The files that the agent opened, and one that stands for the folder that it began in."""
    actions = (call.action for call in episode.calls if call.status == "ok")
    opened = [action.path for action in actions if action.kind == "read" or action.is_editing]
    return {_inner(path, episode) for path in ("*", *opened)} - {""}


def _helpers_until(project: Project, last: Episode) -> Iterator[str]:
    """A command or a skill still holds at the session's later prompts. An agent does not."""
    earlier = [episode for episode in read_episodes(project, last.session) if episode.at < last.at]
    for episode in (*earlier, last):
        if episode.typed.startswith("/"):
            yield episode.typed.split()[0][1:]
        kinds = ("skill", "delegate") if episode is last else ("skill",)
        calls = (call for call in episode.calls if call.action.kind in kinds)
        yield from (hosts.helper_of(call.tool, call.input).lstrip("/") for call in calls)
    yield from (event.agent_type for event in last.events if isinstance(event, Subagent))
