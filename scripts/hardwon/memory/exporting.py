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
from typing import Literal, NamedTuple

from pydantic import BaseModel, ValidationError

from hardwon.disk import locations
from hardwon.errors import HardwonError
from hardwon.hosts import CLAUDE_CODE, CODEX
from hardwon.live.loaded_exports import AGENTS_MD, IMPORT_PATH, IMPORT_TEXT
from hardwon.memory.agent_context import AgentContext
from hardwon.memory.export import agents_md, rule_format
from hardwon.memory.export.skill_format import SKILL_FILE, Native, as_native, has_learned_text
from hardwon.memory.instructions import InstructionFile
from hardwon.memory.rulebook import RULE_LISTS, Rule, Rulebook
from hardwon.memory.skills import read_supporting
from hardwon.store.files import Files
from hardwon.store.project import Project
from hardwon.text import MAX_TEXT_BYTES

SKILLS = ".claude/skills"
AGENTS_SKILLS = ".agents/skills"  # Where Codex, Gemini CLI and others look.
FileFate = Literal["create", "update", "remove", "unchanged", "keep"]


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
    action: FileFate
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
    """What an export would do. No agent finds a rule in two places."""
    worktree = worktree.resolve()
    _ensure_inside(worktree, SKILLS)
    files, written = project.files(), _read_written(project.path)
    book = Rulebook(files)
    natives, steps = _natives(files, book, options)
    shared = [rule for rule in book.rules if not rule.skill or rule.name in natives]
    # Either agent may read AGENTS.md, so a rule for one of them stays out of it.
    for_all = [rule for rule in shared if not rule.host]
    for_claude = [rule for rule in shared if rule.host != CODEX]
    items = list(filter(rule_format.is_item, for_all))
    short = [rule for rule in for_claude if rule_format.is_for_every_session(rule)]
    long = [natives[rule.name] for rule in for_claude if not rule_format.is_for_every_session(rule)]

    exported: dict[str, list[str]] = {}
    for path in written.checksums.keys() - {AGENTS_MD}:
        exported.setdefault("/".join(path.split("/")[:3]), []).append(path)
    for_others = options.agents_skills or any(
        path.startswith(AGENTS_SKILLS) and (worktree / path).exists() for path in exported
    )
    block_step = None
    if options.agents_md or AGENTS_MD in written.checksums:
        listed = rule_format.as_list([rule for rule in items if rule.level != "routing"])
        named = [
            natives[rule.name] for rule in for_all if not (for_others or rule_format.is_item(rule))
        ]
        block = agents_md.block(listed, named, SKILLS)
        block_step = _block_step(worktree, block, options.agents_md, written)
    block = block_step.own.get(AGENTS_MD, b"").decode() if block_step else ""
    if options.only and block_step and block_step.action != "unchanged":
        block = ""  # With names, it is not written.
    in_block = {rule.id for rule in items if f"\n{rule_format.text_of(rule)}\n" in block}

    is_imported = bool(in_block) and _claude_code_reads_agents_md(worktree)
    wanted = _rule_files(short, natives, in_block if is_imported else set())
    rest = (r for r in shared if r.skill and r.host != CLAUDE_CODE and r.name not in in_block)
    others = [natives[rule.name] for rule in rest if for_others]
    steps += [
        ExportStep(rule.name, f"{AGENTS_SKILLS}/{natives[rule.name].name}", "keep", _FOR_CODEX)
        for rule in shared
        if rule.host == CODEX and not for_others and options.takes(rule.name)
    ]
    for top, skills in ((SKILLS, long), (AGENTS_SKILLS, others)):
        for native in skills:
            contents = {f"{top}/{native.name}/{path}": data for path, data in native.files.items()}
            wanted[f"{top}/{native.name}"] = _Wanted(contents, native.moved)

    names = {_name(rule_format.rule_path(rule.name)) for rule in shared}
    for place in sorted(
        wanted.keys() | exported.keys(), key=lambda p: (not p.startswith(SKILLS), p)
    ):
        name = _name(place)
        is_taken = options.takes(name) or (place == IMPORT_PATH and is_imported)
        # A skill that cannot be read is not retired: its export stays.
        if (place in wanted or name not in book.damaged) and is_taken:
            gone = _MOVED if name in names or place == IMPORT_PATH else _RETIRED
            step = _step(worktree, place, wanted.get(place, gone), exported.get(place, []), written)
            steps += [step] if step else []
    known = names | {step.name for step in steps}
    if unknown := [n for n in options.only if _name(rule_format.rule_path(n)) not in known]:
        raise HardwonError(f"There is no rule '{unknown[0]}' to export. Personal rules never are.")
    if block_step and not options.only:
        steps.append(block_step)
    return ExportPlan(worktree, steps, list(book.damaged.values()))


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


def without_exports(store: Path, found: list[InstructionFile]) -> list[InstructionFile]:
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
    why_not: str = ""  # If there are no files.


_FOR_CODEX = "not exported: it is only for Codex, which takes --agents-skills"
_RETIRED = _Wanted({}, why_not="no longer in force")
_MOVED = _Wanted({}, why_not="exported elsewhere now")


def _natives(
    files: Files, book: Rulebook, options: Options
) -> tuple[dict[str, Native], list[ExportStep]]:
    """The skills to share, by their names in the store, and why others are not."""
    natives: dict[str, Native] = {}
    folders, steps = set(), []
    skills = (rule.skill for rule in book.rules if rule.skill and not rule.is_personal)
    for skill in sorted(skills, key=lambda skill: not skill.name.islower()):
        name = skill.name
        learned, verdict = has_learned_text(files, name), options.verdict_of(name)
        native = as_native(skill, read_supporting(files, name), learned, verdict)
        if skill.is_private:
            note = f"not exported: it quotes {skill.source}"
            steps.append(ExportStep(name, f"{SKILLS}/{name}", "keep", note))
        elif native.name in folders:
            note = f"'{name}' would share this folder with another skill; rename one"
            steps.append(ExportStep(name, f"{SKILLS}/{native.name}", "keep", note))
        else:
            natives[name] = native
            folders.add(native.name)
    return natives, steps


def _rule_files(
    rules: list[Rule], natives: dict[str, Native], imported: set[str]
) -> dict[str, _Wanted]:
    """`imported` are the ids of those that Claude Code gets from AGENTS.md."""
    texts = {IMPORT_PATH: IMPORT_TEXT if imported else ""}
    for level in RULE_LISTS:
        listed = rule_format.as_list(
            [r for r in rules if r.level == level and r.id not in imported]
        )
        texts[rule_format.rule_path(level)] = listed and f"{listed}\n"
    for rule in (rule for rule in rules if rule.skill):
        text = rule_format.file_of(rule, natives[rule.name], rule.id in imported)
        texts[rule_format.rule_path(rule.name)] = text
    return {path: _Wanted({path: text.encode()}) for path, text in texts.items() if text}


def _claude_code_reads_agents_md(worktree: Path) -> bool:
    """Once it exists, that is. A CLAUDE.md that the team does not share has no say."""
    if not any((worktree / path).exists() for path in ("CLAUDE.md", ".claude/CLAUDE.md")):
        return True
    context, file = AgentContext(worktree, as_written=True), (worktree / AGENTS_MD).resolve()
    if file.exists():
        return any((worktree / given.path).resolve() == file for given in context.files)
    return AGENTS_MD in context.unread


def _name(place: str) -> str:
    return place.rpartition("/")[2].removesuffix(".md")


def _step(
    worktree: Path, folder: str, native: _Wanted, earlier: list[str], written: _Written
) -> ExportStep | None:
    """For a skill's folder, or for a rule's one file."""
    name, wanted = _name(folder), native.files
    # Where letter case counts, a person's `skill.md` would not be in the way of ours.
    twins = [
        f"{folder}/{p.name}" for p in (worktree / folder).glob("[sS][kK][iI][lL][lL].[mM][dD]")
    ]
    changes: dict[str, bytes | None] = {}
    found = False
    for path in dict.fromkeys([*sorted(earlier), *wanted, *(twins if wanted else [])]):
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
            return ExportStep(name, folder, "keep", _whose(path, folder, native.why_not, written))
        if old != new:
            changes[path] = new
    if not wanted:
        return ExportStep(name, folder, "remove", native.why_not, changes) if changes else None
    action: FileFate = "unchanged" if not changes else "update" if found else "create"
    note = f"moved under `metadata`, so without effect: {', '.join(native.moved)}"
    return ExportStep(
        name, folder, action, note if native.moved and changes else "", changes, wanted
    )


def _whose(path: str, folder: str, why_not: str, written: _Written) -> str:
    file = path.removeprefix(f"{folder}/")
    if why_not:
        return f"{why_not}, but {file} was edited; Claude Code loads it until you delete it"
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
    action: FileFate = "remove" if not block else "update" if file.exists() else "create"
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
