"""What Claude Code gives an agent today, apart from Hardwon's rules. Both arms of a pair get it."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from hardwon.base.masking import mask, mask_value
from hardwon.live.triggers import matches
from hardwon.memory import frontmatter
from hardwon.memory.export import agents_md
from hardwon.memory.instructions import InstructionFile, named, survey_instructions
from hardwon.memory.skills import expand_braces, slug
from hardwon.model.host import claude_folder, project_settings, user_settings, variables_of
from hardwon.text import one_line

_MEMORY_LINES = 200  # As many of MEMORY.md as Claude Code loads.
_DESCRIPTION = 250
_LISTING = 10_000  # Characters. As in Claude Code, the skills past that are listed by name.


class NativeSkill(NamedTuple):
    file: InstructionFile
    description: str


class AgentContext:
    """`replaced` holds other texts for files, by path from `root` or absolute. None removes one."""

    def __init__(self, root: Path, replaced: Mapping[str, str | None] | None = None) -> None:
        self._root = root.resolve()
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
            file.path.lower() in ("claude.md", ".claude/claude.md") for file in self.files
        )
        for path in self._named(self._root, "agents.md"):
            if not has_own or self._shown(path) in self._replaced:
                self.files += self._load(path)
        self.files += self._auto_memory()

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
        # A file that came with the repository may not pull in the user's other files.
        is_own = not path.is_relative_to(self._root)
        found = survey_instructions(self._root, is_own, [path], self._replaced)[0]
        # Hooks hand over what `export` put into AGENTS.md, each arm its own.
        return [InstructionFile(file.path, agents_md.without_block(file.text)) for file in found]

    def _shown(self, path: Path) -> str:
        return str(path.relative_to(self._root))

    def _auto_memory(self) -> list[InstructionFile]:
        settings = user_settings() | project_settings(self._root)
        slug = re.sub(r"[^A-Za-z0-9]", "-", str(self._root))
        usual = claude_folder() / "projects" / slug / "memory"
        chosen = user_settings().get("autoMemoryDirectory")
        file = Path(os.path.expanduser(str(chosen or usual)), "MEMORY.md")
        found = self._read(file)[:1] if settings.get("autoMemoryEnabled") is not False else []
        return [
            InstructionFile(f.path, "\n".join(f.text.split("\n")[:_MEMORY_LINES])) for f in found
        ]


def native_path(skill: str) -> str:
    """Where in a checkout Claude Code finds a skill of that name."""
    return f".claude/skills/{slug(skill)}/SKILL.md"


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
