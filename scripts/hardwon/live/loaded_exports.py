"""What the host has loaded from an export by itself, so that hooks need not repeat it.

In doubt it has not: a rule that comes twice does less harm than one that does not come.
"""

from __future__ import annotations

import os

from hardwon import hosts
from hardwon.disk import locations
from hardwon.live.session import BEGAN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hardwon.live.session import Session

AGENTS_MD = "AGENTS.md"
# Whether Claude Code reads AGENTS.md by itself depends on its version, but it follows an import.
IMPORT_PATH, IMPORT_TEXT = ".claude/rules/hardwon--agents.md", "@../../AGENTS.md\n"
_MAX_BYTES = 200_000
_READ_BY_CODEX = 32_768


class LoadedExports:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._start = os.path.realpath(session.start_folder)
        self._top = locations.find_worktree(self._start) or self._start
        self._texts: dict[str, str] = {}

    def has(self, native: list[str] | None) -> bool:
        """`native` is the path of a rule's export, and its text."""
        # Explore gets none of these files, and of other subagents that is not known.
        if not native or (self._session.agent and self._kind != "general-purpose"):
            return False
        path, text = native
        if self._session.hook.host == hosts.CODEX:
            return f"\n{text}\n" in f"\n{self._block_in_codex()}"
        texts = self._rule(path), self._block()
        return any(f"\n{text}\n" in f"\n{loaded}" for loaded in texts) and not self._may_skip()

    def _may_skip(self) -> bool:
        """Whether settings tell the host to pass over some files."""
        personal = os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude")
        own = (f"{top}/.claude" for top in (self._top, self._session.root))
        files = (f"{f}/settings{end}.json" for f in (personal, *own) for end in ("", ".local"))
        try:
            return any("claudeMdExcludes" in locations.read_line(file) for file in files)
        except OSError:
            return True

    @property
    def _kind(self) -> str:
        return self._session.hook.agent_type

    def _rule(self, path: str) -> str:
        """Someone may have limited it to some files, or put it into a comment."""
        text = self._read(path)
        return "" if "<!--" in text or "\npaths" in text.lower() else text

    def _block(self) -> str:
        # From a folder further down, the host asks the user before it follows the import.
        if self._start != self._top or self._read(IMPORT_PATH) != IMPORT_TEXT:
            return ""
        return _block_of(self._read(AGENTS_MD))

    def _block_in_codex(self) -> str:
        text = self._read(AGENTS_MD)
        is_replaced = os.path.exists(f"{self._top}/AGENTS.override.md")
        return "" if is_replaced or len(text.encode()) > _READ_BY_CODEX else _block_of(text)

    def _read(self, path: str) -> str:
        if path not in self._texts:
            self._texts[path] = ""
            try:
                with open(os.path.join(self._top, path), encoding="utf-8-sig") as file:
                    # A file that was exported during the session is not in its context.
                    if os.fstat(file.fileno()).st_mtime <= self._began():
                        self._texts[path] = file.read(_MAX_BYTES)
            except (OSError, ValueError):
                pass
        return self._texts[path]

    def _began(self) -> float:
        if self._session.hook.event == "start":
            return float("inf")
        return os.path.getmtime(os.path.join(self._session.state, BEGAN))


def _block_of(agents_md: str) -> str:
    block = agents_md.partition("<!-- hardwon:begin")[2].partition("<!-- hardwon:end")[0]
    return "" if "<!--" in block else block
