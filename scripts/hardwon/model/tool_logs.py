"""Claude Code logs what our in-process tools answer, in a cache that others can read.

No setting turns that off. The logs' folder is named after the working folder, so a file of that
name keeps them from being written. Moving the cache would take it from sign-in commands too.
"""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_LOGS = "claude-cli-nodejs"
# By the name of each of our servers, how the name of its temporary working folder ends.
_OURS = {
    "standins": re.compile(r"-hardwon-replay-[a-z0-9-]{8}-empty$"),
    "store": re.compile(r"-hardwon-[a-z0-9-]{8}$"),
}


@contextmanager
def no_tool_logs(folder: str | Path) -> Iterator[None]:
    """While Claude Code runs in `folder`."""
    real = os.path.realpath(folder)
    # JavaScript counts an emoji as two characters.
    name = re.sub("[^a-zA-Z0-9]", lambda found: "--" if ord(found[0]) > 0xFFFF else "-", real)
    blocker = _caches()[0] / _LOGS / name
    with ExitStack() as stack:
        with suppress(OSError):  # Then Claude Code cannot write there either.
            blocker.parent.mkdir(parents=True, exist_ok=True)
            with blocker.open("xb") as file:
                stack.callback(blocker.unlink, missing_ok=True)
                file.write(os.fsencode(real))
        yield


def clear_tool_logs() -> None:
    """Those of our own runs, and the files that killed runs left in their place."""
    for entry in (entry for cache in _caches() for entry in cache.glob(f"{_LOGS}/*-hardwon-*")):
        for server in (name for name, ending in _OURS.items() if ending.search(entry.name)):
            with suppress(OSError):
                if (entry / f"mcp-logs-{server}").is_dir():
                    shutil.rmtree(entry)
                elif not Path(os.fsdecode(entry.read_bytes())).exists():
                    entry.unlink()


def _caches() -> list[Path]:
    """The one that is in use comes first."""
    home = Path(os.path.expanduser("~"))
    if sys.platform == "darwin":
        return [home / "Library/Caches"]
    return [Path(os.environ.get("XDG_CACHE_HOME") or home / ".cache"), home / ".cache"]
