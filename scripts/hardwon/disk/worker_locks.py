"""Which worker may learn from which project.

A worker inherits the key and endpoint of the session that started it, and a project's settings can
set both. So it serves only projects whose sessions signed in the same way.
"""

import fcntl
import os
from zlib import crc32

from hardwon.disk import locations

_SIGN_IN = (
    "ANTHROPIC_",
    "CLAUDE_CODE_USE_",
    "CLAUDE_CODE_OAUTH_",
    "CLAUDE_CONFIG_DIR",
    "AWS_PROFILE",
)


def mark_due(project: str) -> None:
    locations.replace_file(os.path.join(project, locations.DUE), sign_in().encode(), sync=False)


def is_due(project: str) -> bool:
    marker = os.path.join(project, locations.DUE)
    return os.path.exists(marker) and locations.read_line(marker) == sign_in()


def lock_path(home: str) -> str:
    return os.path.join(home, f"worker-{sign_in()}.lock")


def is_running(lock: str) -> bool:
    with open(lock, "ab") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def any_is_running(home: str) -> bool:
    locks = (name for name in os.listdir(home) if name.startswith("worker-"))
    return any(is_running(os.path.join(home, name)) for name in locks)


def sign_in() -> str:
    """A checksum, far too short to give a key away."""
    variables = sorted(item for item in os.environ.items() if item[0].startswith(_SIGN_IN))
    return f"{crc32(ascii(variables).encode()):08x}"
