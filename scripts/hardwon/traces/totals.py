"""How much is recorded. It is on the path of `status`, so it loads no pydantic."""

from hardwon.store.project import Project
from hardwon.traces import cache
from hardwon.traces.raw_files import TOTALS, stored_events, tally


def totals(project: Project) -> dict[str, int]:
    rows = [counts for counts, _, _ in outlines(project).values()]
    return {name: sum(row[column] for row in rows) for column, name in enumerate(TOTALS)}


def outlines(project: Project) -> dict[str, tuple[list[int], str, str]]:
    """For each session: its share of the totals, the transcript that hooks named, its folder."""

    def derive(session: str) -> object:
        events = stored_events(project, session)
        start = events.get(("session", "start"), {})
        return tally(events), str(start.get("transcript", "")), str(start.get("cwd", ""))

    return cache.per_session(project, "outlines", derive)
