"""Keeping the wiki readable: overlapping pages are merged, and cold ones move to `archive/`.

No text is deleted, and a page that moves leaves a signpost where it was.
"""

import re
import time

from hardwon.memory.similarity import likeness, repeats
from hardwon.mistakes.survey import Survey
from hardwon.store.files import Files
from hardwon.wiki.pages import (
    ARCHIVE,
    PATTERNS,
    Pattern,
    current_patterns,
    log,
    read_patterns,
    signpost,
    write_index,
    write_pattern,
)

# Both must have passed, so that a project which is picked up again finds its wiki as it was.
COLD_DAYS = 90
COLD_SESSIONS = 30
_ALIKE = 0.5
_EVIDENCE_LINES = 6
_LINK_TO_NEIGHBOUR = re.compile(r"\]\((?:\./)?([^/:)\s]+\.md[)#])")


def merge_overlapping(files: Files) -> dict[str, str]:
    """Returns, for each page that was merged away, the page that it went into."""
    pages = sorted(current_patterns(files), key=lambda page: (-len(page.episodes), page.name))
    worded_alike = repeats([page.text for page in pages])
    homes: list[Pattern] = []  # For each page, the one that holds it now.
    owners: dict[str, int] = {}
    moved = {}
    for position, page in enumerate(pages):
        marks = [*page.mistakes, *(detector.model_dump_json() for detector in page.detectors)]
        near = [homes[owners[mark]] for mark in marks if mark in owners]
        same = [homes[worded_alike[position]]] if position in worded_alike else []
        same = [other for other in same if likeness(other.title, page.title) > _ALIKE]
        same += [other for other in near if _overlap(other, page)]
        home = next((other for other in same if other.kind == page.kind), page)
        homes.append(home)
        owners |= {mark: position for mark in marks if mark not in owners}
        if home is not page:
            _absorb(files, home, page)
            moved[page.name] = home.name
    if moved:
        write_index(files)
    return moved


def archive_cold(files: Files, survey: Survey) -> None:
    """Also brings back a page whose mistake is made again."""
    last_made = {mistake.id: mistake.at for mistake in survey.mistakes}
    starts = [session.started_at for session in survey.worked]
    enough_since = starts[-COLD_SESSIONS] if len(starts) >= COLD_SESSIONS else 0
    cutoff = min(time.time() - COLD_DAYS * 86_400, enough_since)
    moved = False
    for page in read_patterns(files):
        made = max((last_made.get(id, 0) for id in page.mistakes), default=0)
        # A page that a person wrote has no date, and stays where they put it.
        is_cold = 0 < page.updated < cutoff and made < cutoff
        is_back = made > max(cutoff, page.updated)
        if is_back if page.archived else is_cold:
            page.text = _LINK_TO_NEIGHBOUR.sub(r"](../patterns/\1", page.text)
            page.archived = not page.archived
            write_pattern(files, page)
            news = "moved to the archive" if page.archived else "is back: its mistake recurred"
            log(files, f"{page.name} {news}.")
            moved = True
    if moved:
        write_index(files)


def _overlap(first: Pattern, second: Pattern) -> bool:
    """Different lessons can share a detector, such as a green check, but not a mistake."""
    return bool({*first.mistakes} & {*second.mistakes}) or (
        likeness(first.text, second.text) >= _ALIKE
    )


def _absorb(files: Files, home: Pattern, page: Pattern) -> None:
    unweighed = sum(max(len(p.episodes) - p.considered, 0) for p in (home, page))
    for field in ("mistakes", "signatures", "episodes", "detectors", "evidence", "merged"):
        ours = getattr(home, field)
        ours += [item for item in getattr(page, field) if item not in ours]
    home.merged.append(page.name)
    home.evidence = sorted(home.evidence)[-_EVIDENCE_LINES:]
    home.considered = max(len(home.episodes) - unweighed, 0)
    home.updated = max(home.updated, page.updated)
    home.slipped |= page.slipped
    home.archived &= page.archived
    write_pattern(files, home)
    files.write(f"{ARCHIVE}/{page.name}.md", None)
    files.write(f"{PATTERNS}/{page.name}.md", signpost(f"{home.name}.md", page.body))
    log(files, f"{page.name} was merged into {home.name}.")
