"""Which sessions a lesson's authors have seen something of. The others can prove it."""

from collections import defaultdict
from collections.abc import Collection

from hardwon.mistakes.mistake import Mistake
from hardwon.mistakes.survey import Survey
from hardwon.store.project import Project
from hardwon.traces.episodes import read_episodes
from hardwon.traces.excerpts import EXCERPT_CHARACTERS, WHOLE_EXCERPT, excerpt
from hardwon.wiki.cases import facts
from hardwon.wiki.read_log import Reading, readings

_TELLING = 30  # Characters of a command or a message. An excerpt may cut off the rest.


def seen_sessions(project: Project, survey: Survey, ids: Collection[str], until: float) -> set[str]:
    """Those of which an occurrence of these mistakes had reached a role by `until`.

    With no ids, that is every session of which anything was read.
    """
    read: dict[str, list[Reading]] = defaultdict(list)
    for reading in readings(project.files()):
        if reading.at <= until:
            read[reading.session].append(reading)
    made: dict[str, list[Mistake]] = defaultdict(list)
    for mistake in survey.mistakes if read else []:
        made[mistake.session].append(mistake)

    def is_seen(session: str) -> bool:
        if not ids or any(r.whole_session or r.mistake in ids for r in read[session]):
            return True
        own = [mistake for mistake in made[session] if mistake.id in ids]
        shown = _shown(project, read[session], made[session]) if own else ""
        texts = (text for m in own for text in (m.failed, m.cure.call, m.user_said))
        return any(_plain(text)[:_TELLING] in shown for text in texts if text.strip())

    return set(filter(is_seen, read))


def _shown(project: Project, read: list[Reading], made: list[Mistake]) -> str:
    """All that a role can have been shown of one session, on account of other mistakes."""
    by_ref = {e.ref: e for e in read_episodes(project, read[0].session)}
    parts = []
    for reading in read:
        if episode := by_ref.get(reading.episode):
            parts += [excerpt(episode, limit=n) for n in (WHOLE_EXCERPT, EXCERPT_CHARACTERS // 2)]
            for mistake in made:
                if (mistake.episode, mistake.id) == (reading.episode, reading.mistake):
                    shown = excerpt(
                        episode, mistake.call, with_answer=True, worked=mistake.cure.call
                    )
                    parts += [shown, *facts(mistake)]
    return _plain(" ".join(parts))


def _plain(text: str) -> str:
    return " ".join(text.split())
