"""The one test of an action against a rule's words, for tripwires, detectors and `audit` alike."""

from __future__ import annotations

from hardwon import hosts
from hardwon.actions.aliases import spellings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hardwon.actions.action import Action


class Match:
    """A call to one of `tools` that has all of some words, and none of others.

    For the shell, the words must run: see `running.py`. With `program`, it must be typed just so.
    """

    def __init__(
        self, has: Sequence[str], lacks: Sequence[str] = (), tools: str = "", program: str = ""
    ) -> None:
        self.has = [word for word in (program, *has) if word.strip()]
        self.lacks, self.tools, self.program = lacks, tools, program

    def __call__(self, action: Action) -> bool:
        if self.tools and not hosts.is_one_of(action.tool, self.tools):
            return False
        if action.line and self.has:
            return bool(self.places_in(action))
        has_all = not self.program and all(count(action.text, word) for word in self.has)
        return has_all and not self._is_let_through(action)

    def places_in(self, action: Action) -> list[int]:
        """Which of a shell line's `all_commands` have the words."""
        if not any(all(map(action.line.__contains__, pieces)) for pieces in spellings(self.has)):
            return []
        from hardwon.actions import running  # Most calls never get this far.

        # Where reading a file is meant too, so is showing it with the shell.
        is_any_path = not self.tools and any(sign in self.has[0] for sign in "./")
        covers_reading = is_any_path or "read" in hosts.kinds_in(self.tools)
        found = list(running.find(self.has, action, self.program, covers_reading))
        return [] if not found or self._is_let_through(action) else found

    def _is_let_through(self, action: Action) -> bool:
        for word in self.lacks:
            is_flag = action.line and word.startswith("-")
            if not is_flag and count(action.text, word):
                return True
            if action.line and (is_flag or " " in word) and Match([word])(action):
                return True
        return False


def adds(text: str, new: str, old: str) -> bool:
    """Whether an edit from `old` to `new` writes `text` anew. Keeping or moving it does not."""
    return count(new, text) > count(old, text)


def count(text: str, phrase: str) -> int:
    """As whole words, however they are spaced."""
    pieces = phrase.split()
    if not pieces or not all(map(text.__contains__, pieces)):
        return 0
    from hardwon.actions.shell import places_of

    spaced = " ".join(text.replace("\\\n", " ").split()) if pieces[1:] else text
    return sum(1 for _ in places_of(spaced, " ".join(pieces)))
