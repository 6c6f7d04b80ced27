"""What Claude Code gives an agent, apart from Hardwon's rules. The one reader of those files."""

import itertools
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from hardwon.base.masking import mask, mask_value
from hardwon.errors import HardwonError
from hardwon.live.triggers import matches
from hardwon.memory import frontmatter
from hardwon.memory.export import agents_md
from hardwon.memory.export.rule_format import RULES, rule_path
from hardwon.memory.instructions import InstructionFile, named, survey_instructions
from hardwon.memory.skills import expand_braces, slug
from hardwon.model.host import claude_folder, project_settings, user_settings, variables_of
from hardwon.store.git import git
from hardwon.text import one_line

_MEMORY_LINES = 200  # As many of MEMORY.md as Claude Code loads.
_HIDDEN_BY_CLAUDE_MD = (
    "Claude Code reads it only where there is no CLAUDE.md, or if that imports it."
)
_MOST_FOLDERS = 20_000
_OTHERS_CODE = ("node_modules", "vendor", "venv", "site-packages", "target", "dist", "build")
_DESCRIPTION = 250
_LISTING = 10_000  # Characters. As in Claude Code, the skills past that are listed by name.


class NativeSkill(NamedTuple):
    file: InstructionFile
    description: str


class AgentContext:
    """`files` is what a session starts with.

    `replaced` holds other texts for files, by path from `root` or absolute. None removes one.
    A file that came with the repository may pull in the user's other files only with `outside`,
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
        self.unread: dict[str, str] = {}  # Why, by path.
        self._replaced = dict(replaced or {})
        self._given: set[str] = set()
        self._by_path: list[tuple[list[str], Path]] = []
        self.skills: dict[str, NativeSkill] = {}
        self.files: list[InstructionFile] = []

        personal = claude_folder().resolve()
        self._add_folder(personal, [personal])
        for folder in (*reversed(self._root.parents), self._root):
            if folder / ".claude" != personal:
                self._add_folder(folder / ".claude", [folder, folder / ".claude"])
        # Claude Code reads AGENTS.md only where there is no CLAUDE.md. One under test is read.
        has_own = any(
            self._read(path)
            for folder in (self._root, self._root / ".claude")
            for path in self._named(folder, "claude.md")
        )
        for path in self._named(self._root, "agents.md"):
            if not has_own or self._shown(path) in self._replaced:
                self.files += self._load(path)
            elif not {self._shown(path), self._real(path)} & self._given:
                self.unread[self._shown(path)] = _HIDDEN_BY_CLAUDE_MD
        self.files += self._auto_memory()

    def everything(self) -> list[InstructionFile]:
        """Also what comes only with some files, and the skills."""
        later = [path for _, path in self._by_path]
        later += [
            path for folder in _folders_with_memos(self._root) for path in self._memos(folder)
        ]
        found = [*self.files, *(file for path in later for file in self._read(path))]
        found += [skill.file for skill in reversed(self.skills.values())]
        unique = {file.path: file for file in found}
        self.unread = {path: why for path, why in self.unread.items() if path not in unique}
        return sorted(unique.values(), key=lambda file: os.path.isabs(file.path))

    def for_path(self, path: str) -> list[InstructionFile]:
        """What comes once the agent has read `path`, which is relative to the top."""
        folders = reversed(PurePosixPath(path).parents[:-1])
        nested = [f for folder in folders for f in self._memos(self._root / folder)]
        rules = [file for globs, file in self._by_path if any(matches(g, path) for g in globs)]
        return [file for path in (*nested, *rules) for file in self._load(path)]

    def has_file(self, path: str) -> bool:
        return os.path.isfile(self._root / path)

    def skill_listing(self) -> str:
        lines, room = [], _LISTING
        for name, skill in self.skills.items():
            room -= len(line := f"- {name}: {one_line(skill.description, _DESCRIPTION)}")
            lines.append(line if room >= 0 else f"- {name}")
        return mask("\n".join(lines))

    def _add_folder(self, claude: Path, places: list[Path]) -> None:
        """`claude` is a `.claude` folder, and `places` is where its CLAUDE.md may be."""
        self.files += [
            file for place in places for p in self._memos(place) for file in self._load(p)
        ]
        for path in _markdown_below(claude / "rules"):
            text = "".join(file.text for file in self._read(path)[:1])
            paths = frontmatter.text_of(frontmatter.take(frontmatter.split(text)[0], "paths"))
            if globs := [g.strip() for g in re.split(r",(?![^{]*})", paths) if g.strip()]:
                self._by_path.append((expand_braces(globs), path))
            else:
                self.files += self._load(path)
        for folder in sorted(claude.glob("skills/*")):
            for file in (f for path in named(folder, "skill.md") for f in self._read(path)):
                fields = frontmatter.split(file.text)[0]
                if frontmatter.take(fields, "disable-model-invocation") is not True:
                    description = frontmatter.text_of(frontmatter.take(fields, "description"))
                    # The project's come first, so that they keep their descriptions.
                    self.skills.pop(folder.name, None)
                    self.skills = {folder.name: NativeSkill(file, description)} | self.skills

    def _memos(self, folder: Path) -> list[Path]:
        return [*self._named(folder, "claude.md"), *self._named(folder, "claude.local.md")]

    def _named(self, folder: Path, name: str) -> list[Path]:
        new = (self._root / path for path in self._replaced)
        here = (path for path in new if path.parent == folder and path.name.lower() == name)
        return list(dict.fromkeys([*named(folder, name), *here]))

    def _load(self, path: Path) -> list[InstructionFile]:
        """The file and its imports, but for those that the agent has already."""
        new = [file for file in self._read(path) if file.path not in self._given]
        self._given.update(file.path for file in new)
        return new

    def _read(self, path: Path) -> list[InstructionFile]:
        outside = self._outside or not path.is_relative_to(self._root) or self._is_linked_in(path)
        found, unread = survey_instructions(self._root, [path], outside, self._replaced)
        self.unread |= unread
        if self._as_written:
            return found
        # In a replay, hooks hand over what `export` put into AGENTS.md, each arm its own.
        return [InstructionFile(file.path, agents_md.without_block(file.text)) for file in found]

    def _is_linked_in(self, path: Path) -> bool:
        """Whether it is in a folder of rules that the user linked here, and no commit brought."""
        if not path.is_relative_to(self._root / RULES) or path.is_symlink():
            return False
        if path.resolve().is_relative_to(self._root):
            return False
        with suppress(HardwonError):
            return b"120000 " not in git(self._root, "ls-files", "--stage", "--", ".claude")
        return False

    def _real(self, path: Path) -> str:
        return os.path.relpath(path.resolve(), self._root)

    def _shown(self, path: Path) -> str:
        return str(path.relative_to(self._root))

    def _auto_memory(self) -> list[InstructionFile]:
        settings = user_settings() | project_settings(self._root)
        slug = re.sub(r"[^A-Za-z0-9]", "-", str(self._root))
        usual = claude_folder() / "projects" / slug / "memory"
        chosen = user_settings().get("autoMemoryDirectory")
        file = Path(os.path.expanduser(str(chosen or usual)), "MEMORY.md")
        is_on = settings.get("autoMemoryEnabled") is not False and file.is_file()
        found = self._read(file)[:1] if is_on else []
        return [
            InstructionFile(f.path, "\n".join(f.text.split("\n")[:_MEMORY_LINES])) for f in found
        ]


def project_instructions(root: Path) -> tuple[list[InstructionFile], dict[str, str]]:
    """Only the files that are in the project, as written, and why others were not read."""
    context = AgentContext(root, as_written=True)
    return [file for file in context.everything() if not os.path.isabs(file.path)], context.unread


def export_paths(rule: str) -> list[str]:
    """Where in a checkout Claude Code finds an exported rule of that name."""
    return [f".claude/skills/{slug(rule)}/SKILL.md", rule_path(rule)]


def as_text(files: list[InstructionFile]) -> str:
    parts = (
        f"Contents of {file.path}:\n\n{file.text.strip()}" for file in files if file.text.strip()
    )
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


def _markdown_below(folder: Path) -> Iterator[Path]:
    """Through linked folders too, each of them once."""
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        real = os.path.realpath(parent)
        folders[:] = [] if real in seen else sorted(folders)
        seen.add(real)
        yield from (Path(parent, name) for name in sorted(names) if name.lower().endswith(".md"))


def _folders_with_memos(root: Path) -> Iterator[Path]:
    """Below the top. Hidden folders, dependencies and other checkouts are passed over."""
    for parent, folders, names in itertools.islice(os.walk(root), _MOST_FOLDERS):
        is_top = parent == str(root)
        if not is_top and ".git" in (*folders, *names):
            folders.clear()
            continue
        folders[:] = sorted(n for n in folders if n[0] != "." and n not in _OTHERS_CODE)
        if not is_top and any(name.lower().startswith("claude.") for name in names):
            yield Path(parent)
