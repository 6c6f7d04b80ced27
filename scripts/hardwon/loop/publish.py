"""Keeping what hooks read in step with the store. None of it calls a model."""

from hardwon.memory.index.refresh import refresh_index
from hardwon.proposals.notice import announce
from hardwon.store.project import Project


def publish(project: Project) -> None:
    """Put the memory on disk into force, hand edits included, and announce what waits."""
    if project.path.is_dir():
        project.recover()
        refresh_index(project)
        announce(project)
