"""Running git untouched by the user's git settings, except for which repositories they trust."""

import os
import subprocess
from pathlib import Path

from hardwon.disk import locations
from hardwon.errors import HardwonError

_OURS = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_AUTHOR_NAME": "Hardwon",
    "GIT_AUTHOR_EMAIL": "",
    "GIT_COMMITTER_NAME": "Hardwon",
    "GIT_COMMITTER_EMAIL": "",
}
# Housekeeping must not outlive the command, and the user's global ignore list is not ours.
_OPTIONS = (
    *("gc.autoDetach=false", "maintenance.autoDetach=false", "core.excludesFile="),
    *locations.GIT_SYNC,
)


def git(folder: Path, *arguments: str, input: bytes | None = None, **variables: str) -> bytes:
    done = _run(folder, arguments, _OURS | variables, input)
    if done.returncode and b"safe.directory" in done.stderr and (trusted := _trusted(folder)):
        done = _run(folder, arguments, _OURS | trusted | variables, input)
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip()
        raise HardwonError(f"git {arguments[0]} failed in {folder}: {reason}")
    return done.stdout


def _trusted(folder: Path) -> dict[str, str]:
    """Variables that name another owner's repository, if git opens it with the user's settings.

    git does not check the owner of one that is named. Before 2.38 it ignores `-c safe.directory`.
    """
    theirs = {name: value for name, value in os.environ.items() if name.startswith("GIT_CONFIG_")}
    found = _run(folder, ("rev-parse", "--absolute-git-dir"), theirs)
    if found.returncode:
        return {}
    top = locations.find_worktree(str(folder)) or "."
    return {"GIT_DIR": os.fsdecode(found.stdout.removesuffix(b"\n")), "GIT_WORK_TREE": top}


def _run(
    folder: Path, arguments: tuple[str, ...], variables: dict[str, str], input: bytes | None = None
) -> subprocess.CompletedProcess[bytes]:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        return subprocess.run(
            ["git", *(f for option in _OPTIONS for f in ("-c", option)), "-C", folder, *arguments],
            input=input or b"",
            env=environment | variables,
            capture_output=True,
        )
    except FileNotFoundError as error:
        raise HardwonError("Hardwon needs git, and none is on PATH. Install it.") from error
