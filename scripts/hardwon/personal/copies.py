"""Each project keeps its own copy of a personal rule, and this keeps the copies alike.

So hooks, replays, records and `why` need know nothing of scope. The store's `personal/` folder has
the current text. A project remembers what it last took or gave, which tells who changed it since.
"""

from collections.abc import Callable, Container
from contextlib import suppress
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel

from hardwon.disk import locations
from hardwon.errors import HardwonError
from hardwon.memory.rulebook import Rule, Rulebook
from hardwon.memory.skills import Purpose, Skill, purpose_path, skill_path, survey_skills
from hardwon.proposals.decisions import do_as_told
from hardwon.proposals.proposal import Change, read_proposals
from hardwon.proposals.rule_changes import replacing
from hardwon.store.files import Files
from hardwon.store.home import Home
from hardwon.store.project import Project
from hardwon.store.records import read_record, write_record
from hardwon.text import read_text

_LOCK_SECONDS = 20
_AGREED = "wiki/personal.json"


class Agreed(BaseModel):
    version: int = 1
    texts: dict[str, str] = {}
    # For `personal_dir`: the checksum of each file that was rejected.
    declined: dict[str, str] = {}

    @classmethod
    def read(cls, record: Path) -> "Agreed":
        return cls.model_validate_json(locations.read_line(str(record)) or "{}")

    def write(self, record: Path) -> None:
        if self != self.read(record):
            locations.replace_file(str(record), self.model_dump_json().encode())


def folder_of(project: Project) -> Path:
    return project.home_path / locations.PERSONAL


def lock(folder: Path) -> FileLock:
    folder.mkdir(exist_ok=True)
    return FileLock(folder / "lock", _LOCK_SECONDS)


def shared_text(skill: Skill) -> str:
    """The rule alone. Error phrases quote one project's sessions, and stay there."""
    fields = skill.model_dump(
        include={"name", "description", "body", "paths", "only_models", "host"}
    )
    return Skill(**fields, tripwires=skill.tripwires, scope="personal").render()


def read_rules(folder: Path) -> dict[str, str]:
    return {file.stem: read_text(file) for file in sorted(folder.glob("[!.]*.md"))}


def write_rule(folder: Path, name: str, text: str | None) -> None:
    file = folder / f"{name}.md"
    if text is None:
        file.unlink(missing_ok=True)
    else:
        locations.replace_file(str(file.resolve()), text.encode())


def exchange(project: Project) -> None:
    """Give this project's changes to the others, and take theirs."""
    folder = folder_of(project)
    with project.change("Keep personal rules in step") as files:
        agreed = read_record(files, _AGREED, Agreed)
        stored = dict(agreed.texts)
        if not (agreed.texts or folder.exists() or _own(files)):
            return
        with lock(folder):
            current = read_rules(folder)
            for skill in survey_skills(files)[0]:
                # The project has given its name to another rule than the others know by it.
                is_new = skill.name not in agreed.texts
                if is_new and current.get(skill.name) not in (None, shared_text(skill)):
                    make_way(files, skill.name, current)
            skills, damaged = survey_skills(files)
            # Any other skill of the project's wins, unless it is that very rule, which the user has
            # made the project's alone.
            local = (s for s in skills if not s.is_personal)
            apart = {
                *damaged,
                *(s.name for s in local if shared_text(s) != agreed.texts.get(s.name)),
            }
            _follow_renames(files, folder, agreed, current)
            own = _own(files)
            for name in sorted({*own, *agreed.texts, *current} - apart):
                if own.get(name) != agreed.texts.get(name):
                    write_rule(folder, name, own.get(name))
                elif current.get(name) != own.get(name):
                    with suppress(HardwonError):
                        _take(files, name, current.get(name))
        now = (s for s in survey_skills(files)[0] if s.is_personal and s.name not in apart)
        texts = {skill.name: shared_text(skill) for skill in now}
        if texts != stored:
            write_record(files, _AGREED, Agreed(texts=texts))


def _follow_renames(files: Files, folder: Path, agreed: Agreed, current: dict[str, str]) -> None:
    """A rule with a new name is the same rule in every project, and keeps its record there."""
    record, own = folder / "renamed.json", _own(files)
    renamed = Agreed.read(record).texts
    gone, new = agreed.texts.keys() - own.keys(), own.keys() - agreed.texts.keys()
    for proposal in read_proposals(files) if gone and new else []:
        names = {change.skill for change in proposal.changes if proposal.level == "skill"}
        if proposal.action == "reword" and names & gone and names & new:
            renamed[min(names & gone)] = min(names & new)
    for old in own.keys() - current.keys():
        name, rule = renamed.get(old, ""), Rulebook(files).get(old)
        is_untouched = own[old] == agreed.texts.get(old)
        if (
            rule
            and rule.skill
            and is_untouched
            and name in current
            and not files.read(skill_path(name))
        ):
            skill = Skill.parse(current[name], name).model_copy(
                update={"errors": rule.skill.errors}
            )
            _rename(files, rule, skill, "It was reworded in another project.")
            agreed.texts[name] = current[name]
            del agreed.texts[old]
    Agreed(texts=renamed).write(record)


def _rename(files: Files, rule: Rule, skill: Skill, why: str) -> None:
    do_as_told(files, skill.name, "reword", why, *replacing(files, [rule], skill), is_own=False)
    files.write(purpose_path(skill.name), rule.purpose.render())
    files.write(purpose_path(rule.name), None)


def make_way(files: Files, name: str, taken: Container[str]) -> None:
    """Rename a rule whose name a personal one has. Not a skill that the user added and named."""
    rule = Rulebook(files).get(name)
    if not (rule and rule.skill) or rule.has_files:
        return
    if rule.purpose.origin == "added" and not rule.is_personal:
        return
    _rename(
        files, rule, rule.skill.named_apart(files, taken), f"A personal rule is called {name} too."
    )


def erase_records(
    project: Project, files: Files, names: Container[str], is_erased: Callable[[str], bool]
) -> None:
    """Take rules that `forget` erases, by name and by text, out of what keeps the copies alike."""

    def without(known: Agreed) -> Agreed:
        # Among the renames, a text is another name.
        texts = {
            name: text
            for name, text in known.texts.items()
            if not (name in names or text in names or is_erased(text))
        }
        return known.model_copy(update={"texts": texts})

    if (kept := without(agreed := read_record(files, _AGREED, Agreed))) != agreed:
        write_record(files, _AGREED, kept)
    for record in folder_of(project).glob("*.json"):
        with lock(record.parent):
            without(Agreed.read(record)).write(record)


def names_elsewhere(home: Home) -> set[str]:
    """Those that a personal rule should not get, since some project has a skill by that name."""
    return {path.name for path in home.path.glob(f"{locations.PROJECTS}/*/skills/*")}


def naming_lock(home: Home) -> FileLock:
    """Held from choosing a personal rule's name until the other projects know of it."""
    return FileLock(home.path / "naming.lock", 3 * _LOCK_SECONDS)


def _own(files: Files) -> dict[str, str]:
    return {
        skill.name: shared_text(skill) for skill in survey_skills(files)[0] if skill.is_personal
    }


def _take(files: Files, name: str, text: str | None) -> None:
    path = skill_path(name)
    if text is None:
        gone = Change.of(files, path, None)
        do_as_told(
            files, name, "retire", "It is no longer one of your personal rules.", gone, is_own=False
        )
        return
    skill, old = Skill.parse(text, name), files.read(path)
    kept = {"errors": Skill.parse(old, name).errors if old else [], "scope": "personal"}
    files.write(path, skill.model_copy(update=kept).render())
    if files.read(purpose_path(name)) is None:
        purpose = Purpose(origin="remembered", why="It is one of your personal rules.")
        files.write(purpose_path(name), purpose.render())
