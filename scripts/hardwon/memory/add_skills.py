"""Bringing in skills that the user has already."""

from dataclasses import dataclass
from pathlib import Path

from hardwon.errors import HardwonError
from hardwon.masking.key_files import is_key_file
from hardwon.memory.skills import (
    Purpose,
    Skill,
    is_supporting,
    purpose_path,
    read_skills,
    read_supporting,
    skill_path,
    write_supporting,
)
from hardwon.store.files import Files
from hardwon.store.project import Project
from hardwon.text import count, has_conflict_markers, read_text

MAX_SKILL_BYTES = 1_000_000
MAX_FOLDER_BYTES = 20_000_000
MAX_FOLDER_FILES = 2_000
_MAX_DEPTH = 4
_BUILT = ("node_modules", "__pycache__")


@dataclass(frozen=True)
class Brought:
    source: Path
    skill: Skill
    supporting: dict[str, bytes]
    left_out: list[str]  # Hidden files, key files, and links that lead out of the skill's folder.


def gather(paths: list[Path]) -> list[Brought]:
    """Read skill files, skill folders, and folders of those. One bad skill refuses them all."""
    brought: dict[str, Brought] = {}
    for new in (_read(file, path.is_dir()) for path in paths for file in _sources(path.absolute())):
        first = brought.setdefault(new.skill.name, new)
        if (first.skill, first.supporting) != (new.skill, new.supporting):
            raise HardwonError(
                f"{first.source} and {new.source} are different skills with one name, "
                f"'{new.skill.name}'. Nothing was added. Change the `name` in one of them."
            )
    return list(brought.values())


def add(project: Project, brought: list[Brought], replace: bool = False) -> dict[str, str]:
    """Store the skills as one commit. Says of each: added, replaced or unchanged."""
    with project.change_rules(f"Add {count(len(brought), 'skill')} by hand") as files:
        stored = {skill.name: skill for skill in read_skills(files)}
        outcomes = {
            one.skill.name: _store(files, one, stored.get(one.skill.name)) for one in brought
        }
        if not replace and (taken := [name for name, o in outcomes.items() if o == "replaced"]):
            raise HardwonError(
                f"This project has a different skill by that name already: {', '.join(taken)}. "
                "Nothing was added. Use --replace to put yours in its place, or change its `name`."
            )
    return outcomes


def _store(files: Files, one: Brought, stored: Skill | None) -> str:
    name = one.skill.name
    is_same_text = stored is not None and stored.render() == one.skill.render()
    if is_same_text and read_supporting(files, name) == one.supporting:
        return "unchanged"
    old = [path for path in files.under(f"skills/{name}") if path != purpose_path(name)]
    for path in old:
        files.write(path, None)
    files.write(skill_path(name), one.skill.render())
    for path, content in one.supporting.items():
        write_supporting(files, name, path, content)
    if files.read(purpose_path(name)) is None:
        files.write(purpose_path(name), Purpose(why="Added by the user.").render())
    return "replaced" if old else "added"


def _sources(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise HardwonError(f"There is no file or folder at {path}. Check the path.")
    if found := _skill_files(path, _MAX_DEPTH):
        return found
    raise HardwonError(
        f"There is no SKILL.md in {path} or the folders in it. "
        "Name a skill's folder, a folder of those, or a Markdown file."
    )


def _skill_files(folder: Path, depth: int) -> list[Path]:
    entries = sorted(folder.iterdir())
    if own := [entry for entry in entries if entry.name.lower() == "skill.md" and entry.is_file()]:
        return own[:1]
    below = [e for e in entries if e.is_dir() and (e.name == ".claude" or not _is_skipped(e.name))]
    return [file for sub in below for file in _skill_files(sub, depth - 1)] if depth else []


def _read(source: Path, with_folder: bool) -> Brought:
    is_standard = source.name.lower() == "skill.md"
    folder = source.parent.resolve()
    text = read_text(source, MAX_SKILL_BYTES)
    try:
        if has_conflict_markers(text):
            raise HardwonError("It has git's conflict markers. Finish the merge first.")
        skill = Skill.parse(text, folder.name if is_standard else source.stem)
    except HardwonError as error:
        raise HardwonError(f"{source} is not a usable skill. {error} Nothing was added.") from error
    entries = [e for e in sorted(folder.iterdir()) if is_supporting(e.name)] if is_standard else []
    if not with_folder:
        # A file named by itself may lie among anything, so it brings only what it mentions.
        entries = [e for e in entries if (f"{e.name}/" if e.is_dir() else e.name) in text]
    return Brought(source, skill, *_supporting(folder, entries))


def _supporting(folder: Path, entries: list[Path]) -> tuple[dict[str, bytes], list[str]]:
    kept: list[Path] = []
    left_out: list[Path] = []
    size = 0
    for entry in entries:
        if _is_skipped(entry.name) or is_key_file(entry.name):
            left_out.append(entry)
        elif entry.is_dir() and not entry.is_symlink():
            entries += sorted(entry.iterdir())
        elif entry.is_file() and folder in entry.resolve().parents:
            kept.append(entry)
            size += entry.stat().st_size
        else:
            left_out.append(entry)
        if size > MAX_FOLDER_BYTES or len(entries) > MAX_FOLDER_FILES:
            raise HardwonError(
                f"{folder} holds more than a skill may: {MAX_FOLDER_FILES:,} files or "
                f"{MAX_FOLDER_BYTES:,} bytes. Put the skill into a folder of its own."
            )
    contents = {str(file.relative_to(folder)): file.read_bytes() for file in kept}
    return contents, [str(path.relative_to(folder)) for path in left_out]


def _is_skipped(name: str) -> bool:
    return name.startswith(".") or name in _BUILT
