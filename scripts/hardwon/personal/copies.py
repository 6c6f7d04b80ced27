"""Each project keeps its own copy of a personal rule, and this keeps the copies alike.

So hooks, replays, records and `why` need know nothing of scope. The store's `personal/` folder has
the current text. A project remembers what it last took or gave, which tells who changed it since.
"""

from contextlib import suppress
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel

from hardwon.base import locations
from hardwon.errors import HardwonError
from hardwon.memory.skills import Purpose, Skill, purpose_path, skill_path, survey_skills
from hardwon.proposals.decisions import do_as_told
from hardwon.proposals.proposal import Change
from hardwon.store.files import Files
from hardwon.store.project import Project
from hardwon.tasks.task import read_record, write_record
from hardwon.text import read_text

_LOCK_SECONDS = 20
_AGREED = "wiki/personal.json"


class Agreed(BaseModel):
    version: int = 1
    texts: dict[str, str] = {}


def folder_of(project: Project) -> Path:
    return project.path.parents[1] / locations.PERSONAL


def lock(folder: Path) -> FileLock:
    folder.mkdir(exist_ok=True)
    return FileLock(folder / "lock", _LOCK_SECONDS)


def shared_text(skill: Skill) -> str:
    """The rule alone. Error phrases quote one project's sessions, and stay there."""
    fields = skill.model_dump(include={"name", "description", "body", "paths", "only_models"})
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
        skills, damaged = survey_skills(files)
        own = {skill.name: shared_text(skill) for skill in skills if skill.is_personal}
        if not (own or agreed.texts or folder.exists()):
            return
        # A project's rule wins over a personal one of the same name, unless it is that very rule,
        # which the user has made the project's alone.
        local = (
            s for s in skills if not s.is_personal and shared_text(s) != agreed.texts.get(s.name)
        )
        apart = {*damaged, *(skill.name for skill in local)}
        with lock(folder):
            current = read_rules(folder)
            # Two projects gave one name to different rules. Neither overwrites the other's.
            apart |= {
                n for n in own.keys() - agreed.texts.keys() if current.get(n, own[n]) != own[n]
            }
            for name in sorted({*own, *agreed.texts, *current} - apart):
                if own.get(name) != agreed.texts.get(name):
                    write_rule(folder, name, own.get(name))
                elif current.get(name) != own.get(name):
                    with suppress(HardwonError):
                        _take(files, name, current.get(name))
        now = (s for s in survey_skills(files)[0] if s.is_personal and s.name not in apart)
        texts = {skill.name: shared_text(skill) for skill in now}
        if texts != agreed.texts:
            write_record(files, _AGREED, Agreed(texts=texts))


def _take(files: Files, name: str, text: str | None) -> None:
    path = skill_path(name)
    if text is None:
        gone = Change(path=path, before=files.read(path))
        do_as_told(files, name, "retire", "It is no longer one of your personal rules.", gone)
        return
    skill, old = Skill.parse(text, name), files.read(path)
    kept = {"errors": Skill.parse(old, name).errors if old else [], "scope": "personal"}
    files.write(path, skill.model_copy(update=kept).render())
    if files.read(purpose_path(name)) is None:
        purpose = Purpose(origin="remembered", why="It is one of your personal rules.")
        files.write(purpose_path(name), purpose.render())
