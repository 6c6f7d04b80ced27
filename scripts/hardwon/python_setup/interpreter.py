"""The Python that runs the worker and the commands: which one is ready, and building one.

An environment holds only the dependencies. The code always comes from beside this file.
"""

from __future__ import annotations

import fcntl
import os
import time
from zlib import crc32

from hardwon.disk import locations

PYTHON_VARIABLE = "HARDWON_PYTHON"
# In the home folder. Each entry's name starts with the fingerprint of the lock file it serves.
ENVIRONMENTS = "environments"
_READY = "ready"  # Written last, so a build that was killed counts for nothing.
_FIRST_PAUSE, _LONGEST_PAUSE = 60, 3600
# Sessions from before an update may still run. Without this, each would remove the other's.
_GRACE = 24 * 3600


def ready_python() -> str | None:
    """An interpreter that has the dependencies, if there is one. Starts no process."""
    chosen = os.environ.get(PYTHON_VARIABLE)
    if chosen:
        return _find(chosen)
    folder = _folder()
    python, _, witness = locations.read_line(folder + ".borrowed").partition("\n")
    if os.path.exists(witness) and _can_run(python):
        return python
    python = os.path.join(folder, "bin", "python")
    return python if os.path.exists(os.path.join(folder, _READY)) and _can_run(python) else None


def borrow(python: str, witness: str) -> None:
    """Use `python`, with no build, for as long as `witness`, a file of its packages, exists."""
    locations.replace_file(_folder() + ".borrowed", os.fsencode(f"{python}\n{witness}\n"))


def command(python: str, *arguments: str) -> list[str]:
    return [python, "-E", "-X", "utf8", os.path.join(locations.PACKAGE, "__main__.py"), *arguments]


def build_is_due() -> bool:
    """Whether `build` would try now. Cheap enough for a hook to ask before it starts a process."""
    return not (os.environ.get(PYTHON_VARIABLE) or ready_python() or _seconds_to_retry())


def build() -> str | None:
    """The ready interpreter, built if need be. May take minutes: never call it from a hook."""
    if not build_is_due():
        return ready_python()
    folder = _folder()
    try:
        locations.create_home(locations.home())
        os.makedirs(os.path.dirname(folder), exist_ok=True)
        with open(os.path.join(os.path.dirname(folder), ".lock"), "ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if build_is_due():
                _build(folder, lock.fileno())
    except (OSError, ValueError):
        pass  # The store cannot be written, not even to say so. `explain` finds that out itself.
    return ready_python()


def explain() -> str:
    """Why no command can run yet, and what to do about it."""
    chosen = os.environ.get(PYTHON_VARIABLE)
    if chosen:
        fault = "lacks Hardwon's packages" if _find(chosen) else "is not a program"
        return (
            f"{PYTHON_VARIABLE} is set to {chosen}, which {fault}. Unset it, and Hardwon sets up "
            "a Python of its own; or point it at a Python 3.10 or later that has Hardwon installed."
        )
    home = locations.home()
    try:
        locations.create_home(home)
        locations.touch(os.path.join(home, locations.FORMAT))
    except ValueError as error:
        return str(error)
    except OSError as error:
        return (
            f"Hardwon cannot write to {home}: {error.strerror}. Check its permissions and free "
            "space, or set HARDWON_HOME to another folder."
        )
    if ready_python():
        return f"Hardwon's Python packages are damaged. Delete {os.path.dirname(_folder())}."
    _, reason = _failure()
    if not reason:
        return (
            "Hardwon is installing its Python packages in the background, which takes about a "
            "minute. Your sessions are being recorded already. Try again shortly."
        )
    minutes = -(-_seconds_to_retry() // 60)
    return f"Hardwon records your sessions, but cannot learn or answer commands yet. {reason}\n" + (
        f"It tries again when you work, in {minutes} min or later." if minutes else "Retrying."
    )


def cannot_work() -> bool:
    """Whether `explain` has a fault to tell, rather than a build to wait for."""
    return bool(os.environ.get(PYTHON_VARIABLE) or _failure()[0])


def _build(folder: str, lock: int) -> None:
    import shutil

    from hardwon.python_setup import make_venv

    shutil.rmtree(folder, ignore_errors=True)
    try:
        make_venv.provide(folder, _lock_file(), lock)
    except make_venv.CannotProvide as error:
        shutil.rmtree(folder, ignore_errors=True)
        locations.replace_file(folder + ".failed", os.fsencode(f"{_failure()[0] + 1}\n{error}\n"))
        return
    os.sync()  # Or a power cut could leave it marked as ready, with empty files.
    locations.touch(os.path.join(folder, _READY))
    locations.remove_file(folder + ".failed")
    for entry in list(os.scandir(os.path.dirname(folder))):
        is_current = entry.name.startswith(".") or entry.path.startswith(folder)
        if not is_current and time.time() - entry.stat().st_mtime > _GRACE:
            if entry.is_dir():
                locations.remove_file(os.path.join(entry.path, _READY))
                shutil.rmtree(entry.path, ignore_errors=True)
            else:
                locations.remove_file(entry.path)


def _failure() -> tuple[int, str]:
    """How many builds in a row have failed, and why the last one did."""
    count, _, reason = locations.read_line(_folder() + ".failed").partition("\n")
    return (int(count), reason) if count.isdecimal() else (0, "")


def _seconds_to_retry() -> int:
    count, _ = _failure()
    try:
        waited = time.time() - os.path.getmtime(_folder() + ".failed")
    except OSError:
        return 0
    pause = min(_FIRST_PAUSE << min(count - 1, 10), _LONGEST_PAUSE) if count else 0
    return int(pause - waited) if 0 <= waited + 1 < pause else 0


def _lock_file() -> str:
    return os.path.join(locations.plugin_root(), "requirements.lock")


def _folder() -> str:
    fingerprint = crc32(os.fsencode(locations.read_line(_lock_file())))
    return os.path.join(locations.home(), ENVIRONMENTS, f"{fingerprint:08x}")


def _find(program: str) -> str | None:
    program = os.path.expanduser(program)
    folders = [""] if os.sep in program else os.environ.get("PATH", "").split(os.pathsep)
    paths = (os.path.abspath(os.path.join(folder, program)) for folder in folders)
    return next(filter(_can_run, paths), None)


def _can_run(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)
