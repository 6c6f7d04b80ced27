"""What a model refused or could not answer, so that it holds up nothing and is not sent again.

It holds ids and no text, and lies in the cache, which `forget` erases.
"""

import time
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from hardwon import errorlog
from hardwon.errors import Refused, UnusableReply
from hardwon.store import cache_file
from hardwon.store.home import Home
from hardwon.store.project import Project
from hardwon.store.settings import Role
from hardwon.text import count

_WAIT_SECONDS = 7 * 24 * 3600
_TRIES = 3


class _Entry(NamedTuple):
    role: Role
    asked: str  # The role's settings then. Another model may well answer.
    what: str  # A noun, for the user.
    refused: bool
    tries: int
    until: float


class SetAside:
    def __init__(self, home: Home, project: Project) -> None:
        self._path, self._settings = project.cache / "set-aside", home.settings()

    def now(self) -> set[str]:
        """The keys of those to pass over."""
        return set(self._waiting())

    def add(self, role: Role, what: str, keys: Iterable[str], error: UnusableReply) -> None:
        entries, keys = self._entries(), list(keys)
        asked, until = self._settings.role(role).key, time.time() + _WAIT_SECONDS
        for key in keys:
            tries = entries[key].tries + 1 if key in entries else 1
            entries[key] = _Entry(role, asked, what, isinstance(error, Refused), tries, until)
        self._save(entries)
        errorlog.log(role, f"{error} Put aside: {count(len(keys), what)}.")

    def release(self, everything: bool = False) -> None:
        """End the wait of what was not refused, unless it has had all its tries."""
        entries = {} if everything else self._entries()
        self._save({k: one if one.refused else one._replace(until=0) for k, one in entries.items()})

    def summary(self) -> str:
        kinds = Counter((one.what, one.role, one.refused) for one in self._waiting().values())
        return "; ".join(
            f"{count(number, what)} that the {role}'s model "
            + ("refused" if refused else "gave no usable answer about")
            for (what, role, refused), number in kinds.items()
        )

    def _waiting(self) -> dict[str, _Entry]:
        now = time.time()
        return {k: e for k, e in self._entries().items() if e.tries >= _TRIES or e.until > now}

    def _entries(self) -> dict[str, _Entry]:
        stored = {key: _Entry(*fields) for key, fields in cache_file.load(self._path, 0).items()}
        return {k: e for k, e in stored.items() if e.asked == self._settings.role(e.role).key}

    def _save(self, entries: dict[str, _Entry]) -> None:
        cache_file.save(self._path, 0, {key: list(entry) for key, entry in entries.items()})
