"""Lines for the user, which hooks show once."""

from hardwon.disk import locations
from hardwon.store.project import Project


def leave_news(project: Project, line: str, attended: bool = True) -> None:
    """With `attended`, it waits for a session that somebody watches, and so do the others."""
    path = str(project.path / locations.NEWS)
    audience, *lines = locations.read_line(path).split("\n")
    audience = "attended" if attended or audience == "attended" else "anyone"
    lines.append("Hardwon: " + "".join(filter(str.isprintable, line)))
    locations.replace_file(path, "\n".join([audience, *dict.fromkeys(lines)]).encode())


def tell_once(project: Project, line: str) -> None:
    """For a fault that is met again and again: not if it is the one that the user saw last."""
    told = str(project.cache / "told")
    if locations.read_line(told) != line:
        leave_news(project, line)
        locations.replace_file(told, line.encode())
