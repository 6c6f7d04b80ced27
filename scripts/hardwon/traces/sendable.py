"""What of a project may go to a model. The user's yes to learning does not cover Codex."""

from hardwon.hosts import CODEX
from hardwon.store.project import Project
from hardwon.traces import cache
from hardwon.traces.raw_files import host_in, stored_events


class Sendable(Project):
    """The project for code that calls a model, which takes no other.

    Without `with_codex` it has no session of Codex's: not its trace, its place in the survey or
    what the reader made of it, and no page or undecided proposal that cites it. A rule that the
    user has put into force is their own text.
    """

    def __init__(self, project: Project, with_codex: bool) -> None:
        vars(self).update(vars(project))  # With its lock, which one process must not wait for.
        self._whole, self._with_codex = project.whole, with_codex
        self._hosts: dict[str, str] = {}

    @property
    def whole(self) -> Project:
        return self._whole

    def withholds(self, *refs: str) -> bool:
        if self._with_codex:
            return False
        sessions = [ref.partition("/")[0] for ref in refs]
        if not all(session in self._hosts for session in sessions):  # It may be a new one.
            self._hosts = dict.fromkeys(sessions, "") | self._hosts | session_hosts(self._whole)
        return any(self._hosts[session] == CODEX for session in sessions)


def has_codex(project: Project) -> bool:
    return CODEX in session_hosts(project).values()


def session_hosts(project: Project) -> dict[str, str]:
    def derive(session: str) -> str:
        return host_in(stored_events(project, session, having=b'"start"'))

    return cache.per_session(project, "hosts", derive)
