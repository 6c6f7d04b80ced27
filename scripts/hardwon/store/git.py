"""Running git on the store's own repositories, untouched by the user's git settings."""

import os
import subprocess
from pathlib import Path

from hardwon.base.locations import GIT_SYNC
from hardwon.errors import HardwonError


def git(folder: Path, *arguments: str, input: bytes | None = None, **variables: str) -> bytes:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= {
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_OPTIONAL_LOCKS": "0",
        "GIT_AUTHOR_NAME": "Hardwon",
        "GIT_AUTHOR_EMAIL": "",
        "GIT_COMMITTER_NAME": "Hardwon",
        "GIT_COMMITTER_EMAIL": "",
    }
    # Housekeeping must not outlive the command, and the user's global ignore list is not ours.
    options = ["gc.autoDetach=false", "maintenance.autoDetach=false", "core.excludesFile="]
    options += GIT_SYNC
    try:
        done = subprocess.run(
            ["git", *(f for option in options for f in ("-c", option)), "-C", folder, *arguments],
            input=input or b"",
            env=environment | variables,
            capture_output=True,
        )
    except FileNotFoundError as error:
        raise HardwonError("Hardwon needs git, and none is on PATH. Install it.") from error
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip()
        raise HardwonError(f"git {arguments[0]} failed in {folder}: {reason}")
    return done.stdout
