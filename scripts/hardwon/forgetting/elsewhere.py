"""Which other projects still hold the wording of a rule that was once personal."""

from hardwon.forgetting import rules
from hardwon.store import history
from hardwon.store.files import Files
from hardwon.store.home import Home
from hardwon.store.project import Project


def holders(project: Project, wordings: set[str]) -> list[tuple[Project, set[str]]]:
    """Each with those of `wordings` that it has on record, and not in force."""
    shared = wordings & _once_personal(project)
    found = []
    for other in others(project) if shared else []:
        if (ended := shared - rules.in_force(other)) and _holds(other, ended):
            found.append((other, ended))
    return found


def of_no_other(project: Project) -> set[str]:
    """Those that were personal here, unless another project wrote them: they are its own data."""
    wordings = _once_personal(project)
    for other in others(project) if wordings else []:
        own = [p for p in rules.readable_proposals(Files(other.path)) if p.is_own]
        wordings -= rules.written_by(own)
        local = (c for c in rules.changes_of(own) if not rules.is_personal(c.before))
        wordings -= {w for c in local for w in rules.wordings(c.path, c.after)}
    return wordings


def others(project: Project) -> list[Project]:
    return [p for p in Home(project.home_path).projects() if p.name != project.name]


def _versions(project: Project) -> list[tuple[str, str | None]]:
    """The path and text of each file of the memory, now and in any proposal."""
    files = Files(project.path)
    changes = rules.changes_of(rules.readable_proposals(files))
    earlier = ((c.path, text) for c in changes for text in (c.before, c.after))
    return [*rules.memory(files).items(), *earlier]


def _once_personal(project: Project) -> set[str]:
    personal = ((path, text) for path, text in _versions(project) if rules.is_personal(text))
    return {wording for file in personal for wording in rules.wordings(*file)}


def _holds(project: Project, wordings: set[str]) -> bool:
    is_on_record = wordings & _once_personal(project) or project.is_half_changed
    if is_on_record or any(rules.trainings_with(project, wordings)):
        return True
    lines = history.lines_ever(project.path, "skills")  # A copy is reworded with no proposal.
    return lines is None or any(
        lines.issuperset(map(str.strip, wording.splitlines())) for wording in wordings
    )
