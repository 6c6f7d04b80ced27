"""Writing the skills in force into a worktree, and taking retired ones out again.

Hardwon replaces or removes only what it wrote itself. It knows that by checksums kept in the
store, so in a clone whose store has none, every file counts as a person's.
"""

import hashlib
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from pydantic import BaseModel, ValidationError

from hardwon.base import locations
from hardwon.errors import HardwonError
from hardwon.memory.agents import GENERALIST
from hardwon.memory.export import agents_md, rule_format
from hardwon.memory.export.agents_md import AGENTS_MD
from hardwon.memory.export.skill_format import SKILL_FILE, Native, as_native, has_learned_text
from hardwon.memory.skills import read_supporting, survey_skills
from hardwon.store.project import Project
from hardwon.text import MAX_TEXT_BYTES

if TYPE_CHECKING:
    from hardwon.memory.instructions import InstructionFile

SKILLS = ".claude/skills"
AGENTS_SKILLS = ".agents/skills"  # Where Codex, Gemini CLI and others look.
Action = Literal["create", "update", "remove", "unchanged", "keep"]


class _Written(BaseModel):
    """The checksum of every version ever exported, by path: any branch may still hold one."""

    version: Literal[1] = 1
    checksums: dict[str, list[str]] = {}

    def has(self, path: str, content: bytes) -> bool:
        return _checksum(content) in self.checksums.get(path, [])


@dataclass(frozen=True)
class ExportStep:
    """What happens to one skill's folder, one rule's file, or `AGENTS.md`."""

    name: str
    path: str
    action: Action
    note: str = ""
    # By their paths in the worktree: the files to write, or with None to remove; and all that
    # is Hardwon's own afterwards.
    changes: dict[str, bytes | None] = field(default_factory=dict)
    own: dict[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class ExportPlan:
    worktree: Path
    steps: list[ExportStep]
    damaged: list[str]

    @property
    def changing(self) -> list[ExportStep]:
        return [step for step in self.steps if step.changes]


@dataclass(frozen=True)
class Options:
    """What an export once wrote for other agents is kept up without being asked for again."""

    agents_md: bool = False
    agents_skills: bool = False
    verdict_of: Callable[[str], str] = lambda name: ""
    only: Sequence[str] = ()  # The names of the rules to export. Empty: all.

    def takes(self, name: str) -> bool:
        return not self.only or name in {_name(rule_format.rule_path(one)) for one in self.only}


def plan(project: Project, worktree: Path, options: Options) -> ExportPlan:
    """What an export would do."""
    worktree = worktree.resolve()
    _ensure_inside(worktree, SKILLS)
    files, written = project.files(), _read_written(project.path)
    skills, damaged = survey_skills(files)
    natives: dict[str, Native] = {}
    short = [rule_format.of_notes(files, path) for path in rule_format.NOTES]
    steps = []
    for skill in sorted(skills, key=lambda skill: not skill.name.islower()):
        if skill.is_personal:
            continue
        if skill.is_private:
            note = f"not exported: it quotes {skill.source}"
            steps.append(ExportStep(skill.name, f"{SKILLS}/{skill.name}", "keep", note))
            continue
        supporting, learned = (
            read_supporting(files, skill.name),
            has_learned_text(files, skill.name),
        )
        native = as_native(skill, supporting, learned, options.verdict_of(skill.name))
        if natives.setdefault(native.name, native) is native:
            short.append(rule_format.of_skill(skill, bool(supporting)))
        else:
            note = f"'{skill.name}' would share this folder with another skill; rename one"
            steps.append(ExportStep(skill.name, f"{SKILLS}/{native.name}", "keep", note))

    exported: dict[str, list[str]] = {}
    for path in written.checksums.keys() - {AGENTS_MD}:
        exported.setdefault("/".join(path.split("/")[:3]), []).append(path)
    has_others = any(p.startswith(AGENTS_SKILLS) and (worktree / p).exists() for p in exported)
    wanted = {rule.path: _Wanted({rule.path: rule.text.encode()}) for rule in short if rule}
    for top in [SKILLS] + [AGENTS_SKILLS] * (options.agents_skills or has_others):
        for name, native in natives.items():
            contents = {f"{top}/{name}/{path}": data for path, data in native.files.items()}
            wanted[f"{top}/{name}"] = _Wanted(contents, native.moved)
    for place in sorted(
        wanted.keys() | exported.keys(), key=lambda p: (not p.startswith(SKILLS), p)
    ):
        # A skill that cannot be read is not retired: its export stays.
        if (place in wanted or _name(place) not in damaged) and options.takes(_name(place)):
            step = _step(worktree, place, wanted.get(place), exported.get(place, []), written)
            steps += [step] if step else []
    if unknown := [
        n for n in options.only if _name(rule_format.rule_path(n)) not in {s.name for s in steps}
    ]:
        raise HardwonError(f"There is no rule '{unknown[0]}' to export. Personal rules never are.")
    if not options.only and (options.agents_md or AGENTS_MD in written.checksums):
        text = agents_md.block(files.read(GENERALIST) or "", list(natives.values()), SKILLS)
        step = _block_step(worktree, text, options.agents_md, written)
        steps += [step] if step else []
    return ExportPlan(worktree, steps, list(damaged.values()))


def export(project: Project, agreed: ExportPlan, options: Options) -> None:
    """Carry out a plan, unless something changed while the user was reading it."""
    with project.locked():
        if plan(project, agreed.worktree, options) != agreed:
            raise HardwonError(
                "The files or the skills changed just now. Nothing was written; try again."
            )
        # The checksums go first, so that running it again finishes what a kill interrupted.
        _remember(project, agreed)
        for step in agreed.changing:
            for path, content in step.changes.items():
                if content is None:
                    _remove(agreed.worktree, path)
                else:
                    _write(Path(os.path.realpath(agreed.worktree / path)), content)


def outdated(project: Project, worktree: Path, options: Options) -> list[str]:
    """The skills whose export in this worktree is of an older revision, or of a retired skill."""
    if not _record(project.path).exists():
        return []
    try:
        steps = plan(project, worktree, options).steps
    except (HardwonError, OSError):
        return []
    return list(dict.fromkeys(s.name for s in steps if s.action in ("update", "remove")))


def without_exports(store: Path, found: "list[InstructionFile]") -> "list[InstructionFile]":
    """What people wrote. An export that nobody edited is only a copy of the memory in `store`."""
    try:
        ours = {one for some in _read_written(store).checksums.values() for one in some}
    except HardwonError:
        return found  # `export` says what is wrong.
    left = []
    for file in found:
        text = file.text
        with suppress(HardwonError):
            for part in (text, agents_md.Document(text.encode(errors="replace")).block):
                if part and _checksum(part.encode(errors="replace")) in ours:
                    text = text.replace(part, "\n" * part.count("\n"))  # Lines keep their numbers.
        if text.strip() or text == file.text:
            left.append(replace(file, text=text))
    return left


class _Wanted(NamedTuple):
    files: dict[str, bytes]
    moved: Sequence[str] = ()


def _name(place: str) -> str:
    return place.rpartition("/")[2].removesuffix(".md")


def _step(
    worktree: Path, folder: str, native: _Wanted | None, earlier: list[str], written: _Written
) -> ExportStep | None:
    """For a skill's folder, or for a rule's one file."""
    name, wanted = _name(folder), native.files if native else {}
    # Where letter case counts, a person's `skill.md` would not be in the way of ours.
    twins = [
        f"{folder}/{p.name}" for p in (worktree / folder).glob("[sS][kK][iI][lL][lL].[mM][dD]")
    ]
    changes: dict[str, bytes | None] = {}
    found = False
    for path in dict.fromkeys([*sorted(earlier), *wanted, *(twins if native else [])]):
        if obstacle := _obstacle(worktree, path):
            return ExportStep(
                name, folder, "keep", f"{obstacle} is a link, or not the kind of file expected"
            )
        file, new = worktree / path, wanted.get(path)
        old = file.read_bytes() if file.exists() else None
        found = found or old is not None
        if old is not None and new is not None and _checksum(old) == _checksum(new):
            continue
        if old is not None and not written.has(path, old):
            return ExportStep(name, folder, "keep", _whose(path, folder, bool(native), written))
        if old != new:
            changes[path] = new
    if native is None:
        return (
            ExportStep(name, folder, "remove", "no longer in force", changes) if changes else None
        )
    action: Action = "unchanged" if not changes else "update" if found else "create"
    note = f"moved under `metadata`, so without effect: {', '.join(native.moved)}"
    return ExportStep(
        name, folder, action, note if native.moved and changes else "", changes, wanted
    )


def _whose(path: str, folder: str, in_force: bool, written: _Written) -> str:
    file = path.removeprefix(f"{folder}/")
    if not in_force:
        return (
            f"no longer in force, but {file} was edited; Claude Code loads it until you delete it"
        )
    cause = "was edited since the export" if path in written.checksums else "is not your export"
    return f"{file} {cause}; to replace it, delete it and export again"


def _block_step(worktree: Path, block: str, asked: bool, written: _Written) -> ExportStep | None:
    file = worktree / AGENTS_MD
    try:
        if not _is_inside(worktree, AGENTS_MD) or (os.path.lexists(file) and not file.is_file()):
            raise HardwonError("it is not a file in this worktree")
        if file.exists() and file.stat().st_size > MAX_TEXT_BYTES:
            raise HardwonError(f"it has more than {MAX_TEXT_BYTES:,} bytes")
        document = agents_md.Document(file.read_bytes() if file.exists() else b"")
    except HardwonError as error:
        return ExportStep(AGENTS_MD, AGENTS_MD, "keep", str(error))
    own = {AGENTS_MD: block.encode()}
    if not document.block and not (asked and block):
        return None
    if document.block == block:
        return ExportStep(AGENTS_MD, AGENTS_MD, "unchanged", own=own)
    if document.block and not written.has(AGENTS_MD, document.block.encode(errors="replace")):
        note = "its block was edited, or is not your export; to replace it, delete the block"
        return ExportStep(AGENTS_MD, AGENTS_MD, "keep", note)
    content = document.with_block(block)
    action: Action = "remove" if not block else "update" if file.exists() else "create"
    changes = {AGENTS_MD: content if content or file.is_symlink() else None}
    return ExportStep(AGENTS_MD, AGENTS_MD, action, "only the marked block", changes, own)


def _is_inside(worktree: Path, path: str) -> bool:
    real = Path(os.path.realpath(worktree / path))
    return real.is_relative_to(worktree) and ".git" not in real.relative_to(worktree).parts


def _ensure_inside(worktree: Path, path: str) -> None:
    for folder in (Path(path).parent, Path(path)):
        if not _is_inside(worktree, str(folder)):
            raise HardwonError(
                f"{worktree / folder} is a link that leads out of the worktree, so nothing was "
                "written. Make it a real folder, and try again."
            )
        if os.path.lexists(worktree / folder) and not (worktree / folder).is_dir():
            raise HardwonError(f"{worktree / folder} is not a folder. Move it away, and try again.")


def _obstacle(worktree: Path, path: str) -> str:
    """The part of a path that leads out of the worktree, or is not a plain folder or file."""
    first, second, *below = path.split("/")
    here = worktree / first / second
    for top in (here.parent, here):
        shown = str(top.relative_to(worktree))
        if not _is_inside(worktree, shown) or (os.path.lexists(top) and not top.is_dir()):
            return shown
    for part in below:
        here /= part
        is_right = here.is_file() if here == worktree / path else here.is_dir()
        if part == ".." or here.is_symlink() or (here.exists() and not is_right):
            return str(here.relative_to(worktree))
    return ""


def _write(file: Path, content: bytes) -> None:
    mode = file.stat().st_mode if file.exists() else 0
    locations.replace_file(str(file), content)
    mode = mode or file.stat().st_mode
    is_script = content.startswith(b"#!") and file.name not in (SKILL_FILE, AGENTS_MD)
    file.chmod(mode | (mode & 0o444) >> 2 if is_script else mode)


def _remove(worktree: Path, path: str) -> None:
    (worktree / path).unlink(missing_ok=True)  # One folder of skills may be a link to the other.
    with suppress(OSError):  # A folder that holds anything else stays.
        for folder in Path(path).parents[: -len(Path(SKILLS).parts) - 1]:
            (worktree / folder).rmdir()


def _checksum(content: bytes) -> str:
    """Blind to what git or an editor may do to a file that nobody changed."""
    plain = content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
    return hashlib.sha256(plain).hexdigest()[:24]


def _record(store: Path) -> Path:
    return store / "exported.json"


def _read_written(store: Path) -> _Written:
    try:
        written = _Written.model_validate_json(_record(store).read_bytes())
    except FileNotFoundError:
        return _Written()
    except ValidationError as error:
        raise HardwonError(
            f"{_record(store)} is damaged, or from a newer Hardwon. Update Hardwon, or delete "
            "it: earlier exports then count as yours, and are left alone."
        ) from error
    return written


def _remember(project: Project, done: ExportPlan) -> None:
    written = _read_written(project.path)
    for step in done.steps:
        for path, content in step.own.items():
            if not written.has(path, content):
                written.checksums.setdefault(path, []).append(_checksum(content))
    if written.checksums:
        locations.replace_file(
            str(_record(project.path)), written.model_dump_json(indent=1).encode()
        )
