"""What comes before any look at a project's mistakes."""

from contextlib import suppress

from hardwon.errors import HardwonError
from hardwon.store.project import Project
from hardwon.traces import cache
from hardwon.traces.importer import complete_sessions


def catch_up(project: Project) -> None:
    """Add what only the transcripts have, and mend the links once after each update."""
    complete_sessions(project)
    if (project.path / "wiki").is_dir() and not cache.is_marked(project, "linked"):
        from hardwon.migrations.relink import relink
        from hardwon.mistakes.survey import read_survey

        # A damaged or read-only store is still shown, and the command that needs the file names it.
        with suppress(HardwonError, OSError):
            relink(project, read_survey(project))
