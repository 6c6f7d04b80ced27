"""Taking each project to today's format, before the first command reads it."""

from hardwon import errorlog
from hardwon.disk import locations
from hardwon.errors import HardwonError
from hardwon.migrations import from_format_1, from_format_2
from hardwon.store.project import Project


def upgrade(project: Project) -> None:
    """What a kill or a full disk stops is begun again by the next command.

    Every step runs, since a store of format 2 may still hold records of format 1.
    """
    marker = project.path / locations.UPGRADED
    if not marker.exists():
        return
    trainings = (Project(w.parent, w.parent) for w in project.path.glob("training/*/wiki"))
    try:
        from_format_2.join_forgotten(project)
        for store in (project, *trainings):
            if any((store.path / name).is_dir() for name in ("wiki", "proposals", "tasks")):
                with store.change(f"Upgrade to format {locations.STORE_FORMAT}") as files:
                    from_format_1.convert(files)
                    from_format_2.convert(files)
        from_format_2.reopen_messages(project)
        locations.remove_file(str(marker))
        from_format_2.tell_of_rules_that_are_back(project)
    except (HardwonError, OSError) as error:
        errorlog.log("upgrade", str(error))
