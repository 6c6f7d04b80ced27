"""Mistakes that only the user's words point at. A wiki page may know which call was meant."""

from functools import lru_cache

from hardwon import hosts
from hardwon.mistakes.mistake import Mistake
from hardwon.store.project import Project
from hardwon.traces.detectors import Detector
from hardwon.traces.episodes import Episode, read_episodes
from hardwon.wiki.pages import read_patterns

# People word an objection anew each time, so the latest ones that no page cites are looked at too.
_LATEST = 20


def pinned_down(project: Project, mistakes: list[Mistake]) -> list[Mistake]:
    """Those with no detector of their own, each with a page's that fires on its episode."""
    vague = [m for m in mistakes if m.user_said and not (m.detector or m.noise or m.is_with_task)]
    ids = {mistake.id for mistake in vague}
    pages = [
        page
        for page in (read_patterns(project.files()) if vague else [])
        if page.kind == "failure" and page.detectors and ids.intersection(page.mistakes)
    ]
    read = lru_cache(4)(lambda id: {e.ref: e for e in read_episodes(project, id)})
    found = []
    for from_end, mistake in enumerate(vague, -len(vague)):
        own = [page for page in pages if mistake.id in page.mistakes]
        others = pages if -from_end <= _LATEST else []
        for page in own or others:
            episode = read(mistake.session).get(mistake.episode)
            if episode and (pinned := _at_its_call(mistake, episode, page.detectors)):
                # It tests the page's mistake, whatever else the user may have meant.
                pinned.id = mistake.id if own else page.mistakes[0]
                found.append(pinned)
    return found


def _at_its_call(mistake: Mistake, episode: Episode, detectors: list[Detector]) -> Mistake | None:
    """The user speaks of the last such call. Only a command or an edit does something."""
    for call in reversed(episode.calls):
        detector = next((detector for detector in detectors if detector.matches(call)), None)
        if detector and call.action.kind in ("shell", *hosts.EDITING):
            tool = hosts.SHELL if call.action.kind == "shell" else hosts.names_of(*hosts.EDITING)
            narrowed = detector.model_copy(update={"tool": tool})
            return mistake.model_copy(update={"call": call.id, "detector": narrowed})
    return None
