"""The sessions that the user had erased. Their transcripts are never read again."""

from collections.abc import Iterable

from hardwon.live import jsonl, layout
from hardwon.store.project import Project


def forgotten(project: Project) -> set[str]:
    return set(layout.read_line(str(project.path / "forgotten")).split())


def mark_forgotten(project: Project, ids: Iterable[str]) -> None:
    project.path.mkdir(parents=True, exist_ok=True)
    new = sorted({layout.safe_name(session) for session in ids} - forgotten(project))
    jsonl.append(str(project.path / "forgotten"), "".join(f"{name}\n" for name in new).encode())
