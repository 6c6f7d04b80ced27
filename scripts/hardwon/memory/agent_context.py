"""What Claude Code gives an agent, apart from Hardwon's rules. The one reader of those files."""

import itertools
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from hardwon.actions.globs import fits_whole, matches_any
from hardwon.disk import locations
from hardwon.errors import HardwonError
from hardwon.masking import mask, mask_value
from hardwon.memory import frontmatter
from hardwon.memory.auto_memory import loaded_part, memory_file
from hardwon.memory.export import agents_md
from hardwon.memory.export.rule_format import RULES, rule_path
from hardwon.memory.instructions import (
    OUTSIDE,
    InstructionFile,
    given_lines,
    named,
    survey_instructions,
)
from hardwon.memory.native_skills import NativeSkill, listing, read_skill
from hardwon.memory.path_patterns import expand_braces, native_paths
from hardwon.memory.skills import slug
from hardwon.model.host import (
    allows_external_imports,
    claude_folder,
    project_settings,
    settings_layers,
    variables_of,
)
from hardwon.store.git import git

_LOCAL = "CLAUDE.local.md"
_HIDDEN_BY_CLAUDE_MD = (
    f"Claude Code reads it only where there is no CLAUDE.md or {_LOCAL}, here or in a folder "
    "above, or if one imports it."
)
_NOT_ALLOWED = (
    f"{OUTSIDE} Claude Code loads such a file only at a session's start, and only once you have "
    "allowed this project's external imports."
)
_HELPERS = ("commands", "skills", "agents")
_MOST_FOLDERS = 20_000
_OTHERS_CODE = ("node_modules", "vendor", "venv", "site-packages", "target", "dist", "build")


class _ForPaths(NamedTuple):
    folder: Path  # The globs begin here.
    globs: list[list[str]]
    file: InstructionFile


class AgentContext:
    """`files` is what a session starts with.

    `replaced` holds other texts for files, by path from `root` or absolute. None removes one.
    A link that came with the repository may lead to the user's other files only with `outside`,
    which is for what stays on this machine. `as_written` keeps what `export` put into AGENTS.md.
    """

    def __init__(
        self,
        root: Path,
        replaced: Mapping[str, str | None] | None = None,
        outside: bool = False,
        as_written: bool = False,
    ) -> None:
        self._root, self._outside, self._as_written = root.resolve(), outside, as_written
        self._replaced = dict(replaced or {})
        self.unread: dict[str, str] = {}  # Why, by path.
        self.cut_off: dict[str, int] = {}  # By path, the line from which a file is not loaded.
        self._given: set[str] = set()
        self._for_paths: list[_ForPaths] = []
        self._below: dict[Path, list[InstructionFile]] = {}

        self._personal = claude_folder().resolve()
        self._is_git = (self._root / ".git").exists()
        self._main = Path(locations.project_root(str(root))) if self._is_git else self._root
        settings = settings_layers(self._root, self._main)
        lists = (layer.get("claudeMdExcludes") for layer in settings)
        excluded = [str(glob) for globs in lists if isinstance(globs, list) for glob in globs]
        self._excluded = expand_braces(excluded)

        self._has_claude_md = False
        self.files = self._new(
            self._at_start() + self._auto_memory(memory_file(self._main, settings))
        )
        self.skills = self._all_skills()

    def everything(self, with_helpers: bool = False) -> list[InstructionFile]:
        """Also what comes only with some files, and the skills that the agent can choose."""
        below = [file for folder in _folders_with_memos(self._root) for file in self._in(folder)]
        found = [*self.files, *(rule.file for rule in self._for_paths), *below]
        found += [skill.file for skill in self.skills.values() if not skill.is_command]
        found += [file for _, file in self.helpers] if with_helpers else []
        unique = {file.path: file for file in found}
        self.unread = {path: why for path, why in self.unread.items() if path not in unique}
        return sorted(unique.values(), key=lambda file: os.path.isabs(file.path))

    @cached_property
    def helpers(self) -> list[tuple[str, InstructionFile]]:
        """Every command, skill and agent by its name, those that only the user can invoke too."""
        found = [
            pair
            for kind in _HELPERS
            for pair in {n: f for at in self._folders(kind) for n, f in self._held(at)}.items()
        ]
        return sorted(found, key=lambda pair: os.path.isabs(pair[1].path))

    @cached_property
    def commands(self) -> dict[str, InstructionFile]:
        """What the user can type after a slash, by name."""
        folders = (*self._folders("commands"), *self._folders("skills"))
        found = {name: file for folder in folders for name, file in self._held(folder)}
        return dict(sorted(found.items(), key=lambda pair: os.path.isabs(pair[1].path)))

    def parts_of_helpers(self, paths: Iterable[str]) -> list[InstructionFile]:
        """Of these files that an agent read, those that a command, skill or agent consists of."""
        folders = tuple(f".claude/{kind}/" for kind in _HELPERS)
        pages = (path for path in paths if path.startswith(folders) and path.endswith(".md"))
        return [file for path in pages for file in self._helper(self._root / path)]

    def memos_for(self, path: str) -> list[InstructionFile]:
        """The instruction files that come with `path`, which is relative to the top."""
        read = self._root / path
        files = [file for folder in self._above(path) for file in self._in(folder)]
        return files + [
            file
            for folder, globs, file in self._for_paths
            if read.is_relative_to(folder) and matches_any(globs, [str(read.relative_to(folder))])
        ]

    def for_path(self, path: str) -> list[InstructionFile]:
        """What is new once the agent has read `path`."""
        files = self.memos_for(path)
        skills = {n: s for n, s in self.skills.items() if s.globs and matches_any(s.globs, [path])}
        for folder in self._above(path):
            skills |= self._skills(folder / ".claude/skills")
        listed = [InstructionFile(s.file.path, listing({name: s})) for name, s in skills.items()]
        return self._new(files + listed)

    def has_file(self, path: str) -> bool:
        return os.path.isfile(self._root / path)

    def skill_listing(self) -> str:
        return listing({name: skill for name, skill in self.skills.items() if skill.globs is None})

    def _new(self, files: list[InstructionFile]) -> list[InstructionFile]:
        """Those that the agent does not have already."""
        new = {file.path: file for file in files if file.path not in self._given}
        self._given.update(new)
        return list(new.values())

    def _above(self, path: str) -> list[Path]:
        return [self._root / folder for folder in reversed(Path(path).parents[:-1])]

    def _at_start(self) -> list[InstructionFile]:
        files = self._memos(self._personal, "CLAUDE.md") + self._rules(self._personal, self._root)
        folders = [*reversed(self._root.parents), self._root]
        # A worktree inside the main checkout has its own copy of all that git tracks there.
        whole = [f for f in folders if f == self._root or not f.is_relative_to(self._main)]
        for folder in folders:
            memos = self._claude_md(folder) if folder in whole else self._memos(folder, _LOCAL)
            self._has_claude_md |= any(map(_as_given, memos))
            files += memos
            if folder in whole and folder / ".claude" != self._personal:
                files += self._rules(folder / ".claude", folder)
        return files + [f for folder in whole for f in self._agents_md(folder, self._has_claude_md)]

    def _in(self, folder: Path) -> list[InstructionFile]:
        """What comes with any file of a folder below the top."""
        if folder not in self._below:
            memos = self._claude_md(folder)
            memos += self._agents_md(folder, self._has_claude_md or any(map(_as_given, memos)))
            self._below[folder] = memos + self._rules(folder / ".claude", folder)
        return self._below[folder]

    def _places(self, folder: Path) -> list[Path]:
        return [place for place in (folder, folder / ".claude") if place != self._personal]

    def _claude_md(self, folder: Path) -> list[InstructionFile]:
        found = [file for place in self._places(folder) for file in self._memos(place, "CLAUDE.md")]
        return found + self._memos(folder, _LOCAL)

    def _agents_md(self, folder: Path, is_hidden: bool) -> list[InstructionFile]:
        """One under test is read all the same."""
        files = []
        for path in (p for place in self._places(folder) for p in self._named(place, "AGENTS.md")):
            if not is_hidden or self._shown(path) in self._replaced:
                files += self._read(path)
            elif path.is_relative_to(self._root):
                self.unread[self._shown(Path(os.path.realpath(path)))] = _HIDDEN_BY_CLAUDE_MD
        return files

    def _memos(self, folder: Path, name: str) -> list[InstructionFile]:
        return [file for path in self._named(folder, name) for file in self._read(path)]

    def _rules(self, claude: Path, folder: Path) -> list[InstructionFile]:
        """Those without `paths`. Each file that a rule imports goes by its own."""
        always = []
        for path in _markdown_below(claude / "rules"):
            for file in self._read(path):
                is_external = os.path.isabs(file.path) and file.path != str(path)
                if (globs := native_paths(file.text)) is None:
                    always.append(file)
                elif is_external and claude != self._personal:
                    self.unread[file.path] = _NOT_ALLOWED
                else:
                    self._for_paths.append(_ForPaths(folder, globs, file))
        return always

    def _all_skills(self) -> dict[str, NativeSkill]:
        """Of two with one name, a skill wins over a command, and the user's over the project's."""
        skills: dict[str, NativeSkill] = {}
        for folder in (*self._folders("commands"), *self._folders("skills")):
            skills |= self._skills(folder)
        # The project's come first, so that they keep their descriptions.
        return dict(
            sorted(skills.items(), key=lambda s: (s[1].is_command, s[1].file.path[0] == "/"))
        )

    def _folders(self, kind: str) -> list[Path]:
        """Of commands, skills or agents. The last one wins: the project's only for an agent."""
        own = self._root if (self._root / ".claude" / kind).exists() else self._main
        tops = [own] if self._is_git else [*reversed(own.parents), own]
        folders, personal = [top / ".claude" / kind for top in tops], self._personal / kind
        return [personal, *folders] if kind == "agents" else [*folders, personal]

    def _skills(self, folder: Path) -> dict[str, NativeSkill]:
        read = ((n, read_skill(file, folder.name == "commands")) for n, file in self._held(folder))
        return {name: skill for name, skill in read if skill}

    def _held(self, folder: Path) -> Iterator[tuple[str, InstructionFile]]:
        """What one of `_folders` holds, by name."""
        if folder.name == "skills":
            paths = {
                f.name: p for f in sorted(folder.glob("*")) for p in self._named(f, "SKILL.md")
            }
        else:
            paths = {":".join(p.relative_to(folder).parts)[:-3]: p for p in _markdown_below(folder)}
        for name, path in paths.items():
            for file in self._helper(path):
                fields = frontmatter.split(file.text)[0] if folder.name == "agents" else {}
                yield frontmatter.text_of(frontmatter.take(fields, "name")) or name, file

    def _helper(self, path: Path) -> list[InstructionFile]:
        return [replace(file, is_helper=True) for file in self._read(path, is_plain=True)]

    def _auto_memory(self, path: Path | None) -> list[InstructionFile]:
        for file in self._read(path, is_plain=True) if path and os.path.isfile(path) else []:
            text, line = loaded_part(file.text)
            self.cut_off = {file.path: line} if line else {}
            return [InstructionFile(file.path, text, is_auto_memory=True)]
        return []

    def _named(self, folder: Path, name: str) -> list[Path]:
        """Only the disk knows whether another letter case will do."""
        path, found = folder / name, named(folder, name)
        if path in found or self._shown(path) in self._replaced:
            return [path]
        if os.path.lexists(path):
            return found
        why = f"Claude Code reads it only under the name {name}."
        self.unread |= {self._shown(other): why for other in found}
        return []

    def _read(self, path: Path, is_plain: bool = False) -> list[InstructionFile]:
        """With its imports. A file that `is_plain` has none, and no setting excludes it."""
        why_not = partial(self._why_not, path, [] if is_plain else self._excluded)
        found, unread = survey_instructions(
            self._root, [path], why_not, self._replaced, not is_plain
        )
        self.unread |= unread
        if self._as_written:
            return found
        # In a replay, hooks hand over what `export` put into AGENTS.md, each arm its own.
        return [replace(file, text=agents_md.without_block(file.text)) for file in found]

    def _why_not(self, first: Path, excluded: list[str], path: Path, hops: int) -> str:
        """`path` is `first`, or what that leads to by `hops` imports."""
        real = Path(os.path.realpath(path))
        if any(fits_whole(glob, one.parts[1:]) for glob in excluded for one in (path, real)):
            return "The setting `claudeMdExcludes` names it."
        if real.is_relative_to(self._root) or first.is_relative_to(self._personal):
            return ""
        folder, is_rule, _ = f"{first.parent}/".partition(f"/{RULES}/")
        if hops or (is_rule and real != path):
            is_at_start = self._root.is_relative_to(folder.removesuffix("/.claude/") or "/")
            is_allowed = is_at_start and allows_external_imports(self._root, self._main)
            return "" if is_allowed else _NOT_ALLOWED
        is_theirs = self._outside or not path.is_relative_to(self._root) or self._is_linked_in(path)
        return "" if is_theirs else OUTSIDE

    def _is_linked_in(self, path: Path) -> bool:
        """Whether the user made the link that leads out, and no commit brought it."""
        top = path.relative_to(self._root).parts[0]
        with suppress(HardwonError):
            tracked = git(self._root, "ls-files", "--stage", "--", f":(icase,literal){top}")
            return not any(mode in tracked for mode in (b"120000 ", b"160000 "))
        return False

    def _shown(self, path: Path) -> str:
        return str(path.relative_to(self._root) if path.is_relative_to(self._root) else path)


def project_instructions(root: Path) -> tuple[list[InstructionFile], dict[str, str]]:
    """Only the files that are in the project, as written, and why others were not read."""
    context = AgentContext(root, as_written=True)
    return [file for file in context.everything() if not os.path.isabs(file.path)], context.unread


def export_paths(rule: str) -> list[str]:
    """Where in a checkout Claude Code finds an exported rule of that name."""
    return [f".claude/skills/{slug(rule)}/SKILL.md", rule_path(rule)]


def as_text(files: list[InstructionFile]) -> str:
    parts = (f"Contents of {file.path}:\n\n{text}" for file in files if (text := _as_given(file)))
    return mask("\n\n".join(parts))


def project_variables(root: Path) -> dict[str, str]:
    """The `env` of the project's Claude Code settings, without secrets and the host's own."""
    return {
        name: value
        for name, value in variables_of(project_settings(root)).items()
        if name.isidentifier() and name.isascii() and not name.startswith(("ANTHROPIC_", "CLAUDE"))
        if "\0" not in value and mask_value(name, value) == value
        if mask(f"{name}={value}") == f"{name}={value}"
    }


def _as_given(file: InstructionFile) -> str:
    return "\n".join(given_lines(file.text).values()).strip()


def _markdown_below(folder: Path) -> Iterator[Path]:
    """Through linked folders too, each of them once."""
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        real = os.path.realpath(parent)
        folders[:] = [] if real in seen else sorted(folders)
        seen.add(real)
        yield from (Path(parent, name) for name in sorted(names) if name.endswith(".md"))


def _folders_with_memos(root: Path) -> Iterator[Path]:
    """Below the top. Hidden folders, dependencies and other checkouts are passed over."""
    for parent, folders, names in itertools.islice(os.walk(root), _MOST_FOLDERS):
        is_top = parent == str(root)
        if not is_top and ".git" in (*folders, *names):
            folders.clear()
            continue
        has_memos = any(name.lower().startswith(("claude.", "agents.")) for name in names)
        if not is_top and (has_memos or ".claude" in folders):
            yield Path(parent)
        folders[:] = sorted(n for n in folders if n[0] != "." and n not in _OTHERS_CODE)
